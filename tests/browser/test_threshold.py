import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from monitoring.models import Group
from monitoring.work import worker
from tests.desk import label, ranked


@pytest.fixture
def studio(transactional_db, asset, sign_in, admin, analyst, live_server):
    """An admin's page at the studio, where the one of three episodes with the lowest peak is confirmed."""
    label(asset.episodes.earliest("peak_intensity"), analyst, "confirmed", note="Belt slipped")
    page = sign_in(admin)
    page.goto(f"{live_server.url}/manage/assets/compressor/threshold/")
    expect(page.locator("#timeline-chart .main-svg").first).to_be_visible()
    yield page
    page.close()


def per_day(page):
    return page.locator("#figures strong").first


def drag(page, element, start, end):
    box = page.locator(element).bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 50, steps=4)
    page.mouse.up()


def serious(page):
    violations = Axe().run(page).response["violations"]
    return [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")]


def test_typing_a_capacity_shows_its_cost_and_saving_makes_it_live(studio, asset):
    expect(per_day(studio)).to_have_text("1.50")
    studio.get_by_label("We can review").fill("plenty")
    expect(studio.locator("#errors-capacity")).to_contain_text("Give a number")
    studio.get_by_label("We can review").fill("1 a day")
    expect(per_day(studio)).to_have_text("1.00")
    expect(studio.locator("#errors-capacity")).to_be_empty()
    expect(studio.locator("#consequences")).to_contain_text("Belt slipped")
    shown = float(studio.locator("#handle").inner_text())
    assert not serious(studio)

    studio.get_by_label("Reason").fill("One analyst this month")
    studio.keyboard.press("Enter")
    expect(studio.locator("#toasts")).to_contain_text("Saved as version 2")
    worker.finish(asset)
    assert asset.monitor.rules.threshold == pytest.approx(shown, rel=1e-3)
    assert len(ranked(asset)) == 2


def test_the_curve_follows_the_pointer_and_the_keys_and_the_intensity_follows_the_rules(studio):
    studio.get_by_label("We can review").fill("1 a day")
    drag(studio, "#curve", 0.5, 0.99)
    expect(per_day(studio)).to_have_text("0.00")
    expect(studio.get_by_label("We can review")).to_have_value("")
    studio.get_by_role("slider").press("Home")
    expect(studio.locator("#consequences")).to_contain_text("No confirmed episode is lost")

    studio.get_by_text("Intensity and episode rules").click()
    studio.get_by_label("Span").fill("12")
    expect(studio.locator("#timeline-chart")).to_contain_text("Live intensity")
    drag(studio, "#timeline-chart", 0.3, 0.35)
    expect(studio.locator("#timeline-chart")).not_to_contain_text("4 May")


def test_a_groups_capacity_is_set_the_same_way_and_every_page_passes_axe(studio, asset, live_server):
    group = Group.objects.create(name="Depot")
    group.assets.add(asset)
    studio.goto(f"{live_server.url}/manage/groups/{group.pk}/capacity/")
    studio.get_by_label("We can review").fill("3.5 a week")
    expect(per_day(studio)).to_have_text("0.50")
    assert not serious(studio)
    studio.get_by_label("Reason").fill("Holidays")
    studio.get_by_role("button", name="Save for the group").click()
    expect(studio.locator("#toasts")).to_contain_text("Saved the severity cut of Depot")

    studio.emulate_media(color_scheme="dark")
    for tab in ("evaluation", "models", "maintenance", "versions", "versions/1"):
        studio.goto(f"{live_server.url}/manage/assets/compressor/{tab}/")
        assert not serious(studio), tab
