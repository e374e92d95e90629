"""The episode's charts, the asset timeline and the fleet page, in a real browser."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from monitoring.engine.times import HOUR, micros
from monitoring.models import Asset, Group
from review import labels
from review.models import Label
from review.shown import ShownEpisode
from tests import plants
from tests.desk import hours, send

pytestmark = pytest.mark.django_db(transaction=True)
FIGURE = "[data-figure]:visible"


@pytest.fixture
def visit(sign_in, live_server, analyst):
    def visit(path, user=analyst):
        page = sign_in(user)
        page.goto(live_server.url + path)
        page.locator(f"{FIGURE}[data-drawn]").wait_for()
        return page

    return visit


def drag(page, start, end):
    """Between two shares of the time axis."""
    box = page.locator(f"{FIGURE} .pointer-area").bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 120)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 120, steps=3)
    page.mouse.up()


def plotted(page, expression):
    return page.locator(f"{FIGURE} .chart").evaluate(f"chart => {expression}")


def test_a_laptop_shows_the_headline_the_intensity_and_the_deviations_without_scrolling(asset, visit):
    asset.signals.filter(name="pressure").update(display_name="<b>Tank</b> pressure", unit="bar")
    page = visit(asset.episodes.earliest("start").get_absolute_url())
    figure = page.locator(FIGURE)
    expect(page.locator(".headline")).to_contain_text("<b>Tank</b> pressure jumped to 11")
    for part in "[data-intensity]", "[data-lane] >> nth=-1":
        expect(figure.locator(part)).to_be_in_viewport(ratio=1)
    expect(figure.locator("[data-lane]").first).to_contain_text("<b>Tank</b> pressure")
    expect(figure.locator("[data-lane]").first).to_contain_text("bar, expected 7.")
    drawn = plotted(page, "chart.data.filter(trace => (trace.z ?? trace.x).length).map(trace => trace.name)")
    assert {"intensity", "opening threshold", "closing threshold", "band", "outside", "deviations"} <= set(drawn)
    assert plotted(page, "chart._context.showSendToCloud") is False


def test_context_charts_are_fetched_once_in_sight_and_one_with_nothing_to_show_goes(asset, page, visit):
    Asset.objects.update(group=Group.objects.create(name="Alone"))
    asset.signals.filter(name="pressure").update(high_limit=11.5, unit="<i>bar")
    asked = []
    page.on("request", lambda request: "/context/" in request.url and asked.append(request.url))
    page.set_viewport_size({"width": 1366, "height": 350})
    visit(asset.episodes.earliest("start").get_absolute_url())
    expect(page.locator(FIGURE)).to_contain_text("Limit 11.5 <i>bar")
    page.wait_for_timeout(500)
    assert not asked
    page.set_viewport_size({"width": 1366, "height": 1500})
    expect(page.locator("[data-panel][data-loaded] h2")).to_have_text(["pressure over 3 days", re.compile("against")])
    expect(page.locator("[data-panel=sisters]")).to_have_count(0)
    expect(page.locator("[data-panel=scatter] .chart")).to_contain_text("Limit 11.5 <i>bar")


def test_dragging_zooms_every_lane_and_fetches_detail_and_a_double_click_goes_back(db, visit):
    asset = plants.load(frame=plants.readings(faults=[("pressure", 60, 84, 3)]))
    page = visit(asset.episodes.get().get_absolute_url())
    figure = page.locator(FIGURE)
    whole = figure.get_attribute("data-drawn")
    drag(page, 0.5, 0.55)
    expect(figure).not_to_have_attribute("data-drawn", whole)
    start, end = plotted(page, "chart.layout.xaxis.range")
    times = plotted(page, "chart.data.find(trace => trace.name === 'readings').x")
    assert set(range(-(-start // 60_000) * 60_000, end, 60_000)) <= set(times)
    expect(figure.locator(".tooltip")).to_contain_text("expected")
    figure.locator(".pointer-area").dblclick()
    expect(figure).to_have_attribute("data-drawn", whole)


def test_a_drag_in_the_repeated_hour_records_the_true_instants_and_can_be_undone(db, visit, analyst):
    change = micros(datetime(2024, 10, 27, 1, tzinfo=UTC))  # Berlin's 03:00 becomes 02:00
    start = change - 70 * HOUR
    plants.load(frame=plants.readings(start=start), first_settings=plants.settings(train_until=start + 48 * HOUR))
    analyst.timezone = "Europe/Berlin"
    analyst.save()
    page = visit(f"/assets/compressor/?start={(change - 2 * HOUR) // 1000}&end={(change + 2 * HOUR) // 1000}")
    assert plotted(page, "chart.layout.xaxis.ticktext").count("02:00") == 2
    drag(page, 0.55, 0.7)
    page.keyboard.type("Belt slipped")
    page.get_by_role("button", name="Record event").click()
    expect(page.locator(".track .mark.confirmed")).to_have_count(1)
    label = Label.objects.get()
    assert label.note == "Belt slipped"
    assert [(time - change) / HOUR for time in label.span] == pytest.approx([0.2, 0.8], abs=0.03)
    page.get_by_role("region", name="Missed events").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("region", name="Missed events")).to_have_count(0)
    assert not Label.objects.current().exists()


def test_the_timeline_keeps_its_range_while_signals_are_chosen(asset, visit):
    page = visit("/assets/compressor/?signal=pressure")
    whole = page.locator(FIGURE).get_attribute("data-drawn")
    drag(page, 0.6, 0.7)
    page.get_by_role("button", name="Zoom to selection").click()
    expect(page.locator(FIGURE)).not_to_have_attribute("data-drawn", whole)
    zoomed = page.locator(FIGURE).get_attribute("data-drawn")
    page.locator("summary", has_text="Signals").click()
    page.get_by_role("checkbox", name="valve").check()
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.locator("[data-lane] h2")).to_have_text(["pressure", "valve"])
    expect(page.locator(FIGURE)).to_have_attribute("data-drawn", zoomed)


def test_the_timeline_follows_a_live_feed_and_tells_when_it_falls_silent(db, page, visit):
    frame = plants.readings(72)
    asset = plants.load(frame=hours(frame, 0, 50))
    send(asset, hours(frame, 50, 51))
    page.clock.install()
    visit("/assets/compressor/")
    send(asset, hours(frame, 51))
    page.clock.fast_forward(16_000)
    expect(page.locator(FIGURE)).to_have_attribute("data-drawn", re.compile(f",{frame.times[-1] // 1000}$"))
    expect(page.locator(".track .mark")).to_have_count(1)
    Asset.objects.update(fed_at=timezone.now() - timedelta(hours=2))
    page.clock.fast_forward(16_000)
    expect(page.get_by_text("The feed is silent")).to_be_visible()


def test_escaped_text_is_drawn_as_it_was_typed(asset, visit):
    typed = "<a href='/x'>a</a> &amp; %{y} $x$"
    draw = """async (typed) => {
      const chart = document.body.appendChild(document.createElement("div"));
      const layout = { yaxis: { title: { text: Charts.text(typed) } } };
      await Charts.draw(chart, () => ({ data: [{ y: [1, 2] }], layout }));
      return chart.querySelector(".ytitle").textContent;
    }"""
    assert visit("/assets/compressor/").evaluate(draw, typed) == typed


def test_the_theme_switch_recolours_the_charts_and_is_remembered(asset, visit):
    page = visit("/assets/compressor/")
    light = plotted(page, "chart.layout.font.color")
    page.get_by_role("button", name="Switch between light and dark").click()
    assert plotted(page, "chart.layout.font.color") != light
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1366), ("dark", 768)])
def test_the_pages_fit_and_have_no_serious_accessibility_finding(
    asset, analyst, page, visit, live_server, scheme, width
):
    labels.record([ShownEpisode.of(asset.episodes.earliest("start"))], analyst, "benign", note="A test run")
    twin = plants.load("twin", plants.readings(seed=1))
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 768})

    def check():
        found = Axe().run(page).response["violations"]
        assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(f"{live_server.url}/accounts/login/")
    check()
    for path in twin.episodes.earliest("start").get_absolute_url(), "/assets/compressor/":
        visit(path)
        check()
    page.goto(f"{live_server.url}/fleet/")
    check()
