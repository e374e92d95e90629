"""Renews the guide's pictures by following its steps on a new demo site: `python -m docs.screenshots`."""

import base64
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

from tests.sites import Api, Site, eventually

IMAGES = Path(__file__).parent / "images"
WIDTH, HEIGHT = 1366, 768
DRAWING_MS = 2000  # for the charts to fetch and draw


def save(page: Page, name: str, height: int = HEIGHT) -> None:
    """As WebP, which is smaller than PNG, and which only Chromium's own protocol offers."""
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_timeout(DRAWING_MS)
    clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": 1}
    options = {"format": "webp", "quality": 70, "clip": clip, "captureBeyondViewport": height > HEIGHT}
    picture = page.context.new_cdp_session(page).send("Page.captureScreenshot", options)
    (IMAGES / f"{name}.webp").write_bytes(base64.b64decode(picture["data"]))


def demo_is_ready(api: Api) -> bool:
    """Its last step is to learn compressor 5's new normal."""
    assets = api.get("assets").json()["items"]
    return all(asset["caught_up"] for asset in assets) and any((asset["monitor_version"] or 0) > 1 for asset in assets)


def review(page: Page) -> None:
    page.goto("/")
    save(page, "queue", 700)
    rows = page.get_by_role("row").filter(has_text="0.6 bar")
    rows.get_by_role("link", name="Demo compressor 1").click()
    page.get_by_text("in any of the earlier days").wait_for()
    save(page, "episode")


def cases(page: Page, api: Api) -> None:
    largest = max(api.get("cases").json()["items"], key=lambda case: len(case["assets"]))
    page.goto(f"/episodes/{largest['episodes'][0]['id']}/")
    save(page, "case")


def repair(page: Page) -> None:
    page.goto("/faults/")
    page.get_by_role("link", name="Demo compressor 2").click()
    page.get_by_label("Owner").select_option(label="admin")
    page.get_by_label("Work order").fill("WO-1042")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    page.get_by_label("Repaired at").fill(f"{datetime.now(UTC) - timedelta(days=1):%Y-%m-%d %H:%M}")
    page.get_by_role("button", name="Mark repaired").click()
    save(page, "fault", 484)


def knowledge(page: Page, api: Api) -> None:
    page.goto("/manage/assets/demo-compressor-3/signals/?q=temperature")
    page.get_by_label("High limit of oil_temperature").fill("85")
    save(page, "signals", 520)
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()
    api.patch("assets/demo-compressor-3", json={"criticality": "high"}).raise_for_status()
    api.caught_up("demo-compressor-3")
    page.goto("/now/")
    save(page, "now", 520)


def threshold(page: Page) -> None:
    page.goto("/manage/assets/demo-compressor-1/threshold/")
    page.get_by_label("We can review").press_sequentially("3 a week")
    save(page, "threshold")


def team(page: Page) -> None:
    page.goto("/manage/notifications/")
    page.get_by_label("Name").fill("Day shift")
    page.get_by_label("Apprise URL").fill("mailtos://sentinel:PASSWORD@example.com?to=day-shift@example.com")
    page.get_by_label("Episodes").select_option(label="High (40) and above")
    page.get_by_label("Data problems").check()
    page.get_by_label("Summary", exact=True).select_option(label="Every day")
    page.get_by_label("Summary at").select_option(label="06:00")
    save(page, "notifications")


def feed(page: Page, api: Api, readings: bytes) -> None:
    api.post("assets/fed-compressor/readings", data=readings, headers={"Content-Type": "text/csv"}).raise_for_status()
    eventually(lambda: api.caught_up("fed-compressor")["monitor_version"])
    page.goto("/fleet/")
    save(page, "fleet", 560)


def load(page: Page, readings: bytes) -> None:
    page.goto("/manage/upload/")
    page.set_input_files("[name=file]", {"name": "compressor.csv", "mimeType": "text/csv", "buffer": readings})
    page.get_by_role("button", name="Import").click()
    page.get_by_role("button", name="Make it a driver").click()
    page.get_by_role("button", name="Save and continue").click()
    expect(page.locator(".js-plotly-plot")).to_have_count(3)
    chart = page.locator(".chart .nsewdrag").first.bounding_box()
    page.mouse.move(chart["x"] + 2, chart["y"] + 30)
    page.mouse.down()
    page.mouse.move(chart["x"] + chart["width"] * 4 / 11, chart["y"] + 30, steps=4)
    page.mouse.up()
    save(page, "training")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site = Site(Path(folder, "site"))
        try:
            api = site.add_user("admin", "admin")
            site.start("--demo")
            eventually(lambda: demo_is_ready(api), seconds=600)
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-lcd-text"])
            page = browser.new_page(base_url=site.url, viewport={"width": WIDTH, "height": HEIGHT}, timezone_id="UTC")
            site.sign_in(page, "admin")
            readings = api.get("assets/demo-compressor-1/readings").content
            review(page)
            cases(page, api)
            repair(page)
            knowledge(page, api)
            threshold(page)
            team(page)
            feed(page, api, readings)
            load(page, readings)
        finally:
            site.stop()


if __name__ == "__main__":
    main()
