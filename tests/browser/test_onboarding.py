import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from monitoring.engine.times import HOUR, MINUTE
from monitoring.models import Asset, Group
from monitoring.readers import Report, limits
from monitoring.storage import batches
from monitoring.work import worker
from sentinel.models import Token
from tests import plants

pytestmark = pytest.mark.django_db(transaction=True)
PATIENCE = 60_000


def serious(page):
    found = Axe().run(page).response["violations"]
    return [(page.url, each["id"]) for each in found if each["impact"] in ("serious", "critical")]


def drag(page, start, end):
    """Between two instants on the first chart. Returns the time that one pixel stands for."""
    page.wait_for_function("() => document.querySelectorAll('.js-plotly-plot').length === 3")
    first, last = page.evaluate("() => document.querySelector('.chart').layout.xaxis.range")
    box = page.locator(".chart .nsewdrag").first.bounding_box()
    pixel = 1000 * (last - first) / box["width"]
    x0, x1 = (box["x"] + (time - 1000 * first) / pixel for time in (start, end))
    before = page.input_value("[name=train_until]")
    page.mouse.move(x0, box["y"] + 30)
    page.mouse.down()
    page.mouse.move(x1, box["y"] + 35, steps=4)
    page.mouse.up()
    expect(page.locator("[name=train_until]")).not_to_have_value(before, timeout=PATIENCE)
    return pixel


def test_a_file_becomes_episodes_without_leaving_the_browser(sign_in, admin, live_server, tmp_path):
    table = plants.readings().to_pandas().assign(anomaly=0)
    table.to_csv(tmp_path / "pump.csv", date_format="%d/%m/%Y %H:%M")
    page = sign_in(admin)
    page.goto(f"{live_server}/manage/")
    page.get_by_role("link", name="Upload a file").click()
    page.wait_for_load_state()
    page.set_input_files("[name=file]", tmp_path / "pump.csv")

    expect(page.locator("#id_day_first_error")).to_contain_text("day or the month first", timeout=PATIENCE)
    page.select_option("[name=day_first]", "day")
    page.get_by_label("Ignore anomaly").check()
    expect(page.locator(".sample")).to_contain_text("1 May 2024")
    assert not serious(page)
    page.get_by_role("button", name="Import").click()
    page.get_by_text("Waiting for a worker").wait_for()
    worker.finish(asset := Asset.objects.get())

    page.get_by_label("Kind of valve").select_option("ignored")
    assert not serious(page)
    page.get_by_role("button", name="Save and continue").click()
    pixel = drag(page, plants.START + 6 * HOUR, plants.TRAIN_UNTIL)
    page.select_option("[name=detector]", "mad")
    assert not serious(page)
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_text("Waiting for a worker").wait_for()
    worker.finish(asset)

    page.get_by_role("link", name="Review episodes").click()
    page.locator(f"a[href^='{asset.episodes.first().get_absolute_url()}']").first.wait_for()
    layout = asset.monitor.model.layout
    assert [spec.name for spec in layout.modelled] == ["current", "pressure", "temperature"]
    assert layout.train_from == pytest.approx(plants.START + 6 * HOUR, abs=2 * pixel)
    assert layout.train_until == pytest.approx(plants.TRAIN_UNTIL, abs=2 * pixel + layout.width)


def test_a_range_dragged_into_the_repeated_hour_ends_at_the_instant_pointed_at(sign_in, admin, live_server):
    clocks_go_back = 20_023 * 24 * HOUR + HOUR  # 2024-10-27 01:00 UTC
    asset = Asset.objects.create(slug="compressor", name="Compressor", awaits_person=True)
    batches.store(asset, plants.readings(hours=2, start=clocks_go_back - HOUR), Report())
    admin.timezone = "Europe/Berlin"
    admin.save()
    page = sign_in(admin)
    page.goto(f"{live_server}/manage/assets/compressor/training/")
    pixel = drag(page, clocks_go_back - 30 * MINUTE, clocks_go_back + 30 * MINUTE)
    page.get_by_role("button", name="Train", exact=True).click()
    page.get_by_text("Waiting for a worker").wait_for()
    training = asset.jobs.pending().get().params["settings"]["training"]
    assert training["train_until"] - training["train_from"] == pytest.approx(HOUR, abs=4 * pixel)


def test_a_file_past_the_limit_is_refused_before_it_is_sent(sign_in, admin, live_server, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 10)
    page = sign_in(admin)
    page.goto(f"{live_server}/manage/upload/")
    page.set_input_files("[name=file]", {"name": "big.csv", "mimeType": "text/csv", "buffer": b"x" * 11})
    assert "at most" in page.eval_on_selector("[name=file]", "field => field.validationMessage")


def test_picked_assets_are_changed_together_and_a_token_is_shown_once(sign_in, admin, asset, live_server):
    Asset.objects.create(slug="pump", name="Pump")
    group = Group.objects.create(name="Line 1")
    page = sign_in(admin)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{live_server}/manage/")
    page.get_by_label("Pick all on this page").check()
    assert not serious(page)
    page.get_by_role("button", name="Change together").click()
    page.get_by_label("To group").select_option("Line 1")
    assert not serious(page)
    page.get_by_role("button", name="Move").click()
    page.get_by_text("2 assets moved").wait_for()
    assert group.assets.count() == 2

    page.goto(f"{live_server}/manage/people/{admin.pk}/")
    page.get_by_role("button", name="New token").click()
    assert Token.owner(page.locator("#tokens pre").inner_text()) == admin
    assert not serious(page)
    page.get_by_role("button", name="Revoke").click()
    page.get_by_text("No tokens.").wait_for()
    assert not Token.objects.exists()
