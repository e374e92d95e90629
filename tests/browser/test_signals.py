import pytest
from playwright.sync_api import expect

from monitoring import assets, group_settings, signals
from monitoring.engine.times import DAY
from monitoring.models import Asset, Group, Job
from monitoring.work import worker
from tests import plants
from tests.browser.test_onboarding import serious
from tests.limits import breaches
from tests.pumps import pump

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def tab(sign_in, admin, live_server):
    """The Signals tab of one of two pumps."""
    group = Group.objects.create(name="Pumps")
    for seed in (1, 2):
        asset = plants.load(f"p{seed}", pump(seed=seed), plants.settings(train_until=plants.START + 3 * DAY))
        assets.set_group(asset, group, None)
    page = sign_in(admin)
    page.goto(f"{live_server.url}/manage/assets/p1/signals/")
    return page


def test_on_a_phone_a_formula_gets_a_limit_and_one_click_trains_on_it(tab):
    tab.set_viewport_size({"width": 390, "height": 844})
    tab.get_by_text("Add a formula").click()
    tab.fill("[name=new-name]", "Pressure rise")
    tab.fill("[name=new-formula]", "discharge_pressure - suction")
    tab.keyboard.press("Enter")
    expect(tab.locator(".field:has([name=new-formula]) .errorlist")).to_contain_text("no signal “suction”")
    tab.fill("[name=new-formula]", "discharge_pressure - suction_pressure")
    tab.keyboard.press("Enter")
    tab.get_by_label("High limit of Pressure rise").fill("7.5")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert serious(tab) == []
    with tab.expect_navigation():
        worker.finish(asset := assets.get("p1"))
    assert (len(breaches(asset)), asset.monitors.count()) == (1, 1)
    with tab.expect_download() as download:
        tab.get_by_text("Upload or download a tag list").click()
        tab.get_by_role("link", name="Download the present list").click()
    assert "Pressure rise,,,,,7.5,discharge_pressure - suction_pressure" in download.value.path().read_text()
    with tab.expect_navigation():
        tab.get_by_role("button", name="Retrain").click()
    worker.finish(asset)
    assert "Pressure rise" in asset.monitor.model.layout.made_from


def start_work_by_saving_a_limit(tab):
    tab.get_by_label("High limit of bearing_temp").fill("80")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    expect(tab.get_by_text("Catching up")).to_be_visible()


def test_work_that_ends_while_a_formula_is_typed_offers_a_reload_and_keeps_the_formula(tab):
    start_work_by_saving_a_limit(tab)
    tab.get_by_text("Add a formula").click()
    tab.fill("[name=new-name]", "Pressure rise")
    worker.finish(assets.get("p1"))
    expect(tab.get_by_text("This page is out of date")).to_be_visible()
    tab.keyboard.type(" of the pump")
    expect(tab.locator("[name=new-name]")).to_have_value("Pressure rise of the pump")
    with tab.expect_navigation():
        tab.get_by_role("link", name="Reload it").click()
    expect(tab.get_by_text("This page is out of date")).to_have_count(0)


def test_work_that_ends_does_not_send_a_refused_form_again(tab):
    start_work_by_saving_a_limit(tab)
    sent = []
    tab.on("request", lambda request: request.method == "POST" and sent.append(request))
    tab.get_by_label("High limit of bearing_temp").fill("hot")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    worker.finish(assets.get("p1"))
    expect(tab.get_by_text("This page is out of date")).to_be_visible()
    tab.wait_for_timeout(500)
    expect(tab.get_by_label("High limit of bearing_temp")).to_have_value("hot")
    assert len(sent) == 1


def test_suggestions_are_accepted_for_the_group_in_a_click_each(tab):
    for words in ("ambient_temp seems to be a driver", "It seems to run while motor_current"):
        with tab.expect_navigation():
            tab.locator("li", has_text=words).get_by_role("button", name="For its whole group").click()
    expect(tab.get_by_role("region", name="Suggestions")).to_have_count(0)
    for asset in Asset.objects.all():
        worker.finish(asset)
        assert asset.monitor.model.layout.running.signal == "motor_current"
        assert [spec.name for spec in asset.monitor.model.layout.signals if spec.kind == "driver"] == ["ambient_temp"]
    assert group_settings.declarations(asset.group) == {"ambient_temp": {"kind": "driver"}}


def test_a_driver_that_is_turned_down_is_not_suggested_again_and_needs_no_training(tab):
    tab.get_by_role("button", name="It is not").click()
    expect(tab.get_by_text("seems to be a driver")).to_have_count(0)
    assert not Job.objects.pending().exists() and not signals.need_training(assets.get("p1"))
