"""Every page at every width, with long names wherever people can give one."""

import re
from pathlib import Path

import pytest
from django.utils import timezone

from monitoring import assets, outside
from monitoring.models import Asset, Group, SignalProblem
from review.models import Case, Destination, Notification, Triage
from tests.cases import Machine, at, blips
from tests.desk import label
from tests.everything import Names, one_of_everything

WIDTHS = 1366, 1180, 1024, 820, 390
WIDEST_TOUCH_SCREEN = 1024
LONG = Names(
    asset="Cooling water booster pump P-1203B, north compressor hall, second floor",
    group="Utilities and compressed air, northern site, maintenance team B",
    signal="PLANT04_UTIL_P1203B_DRIVE_END_BEARING_OUTBOARD_HORIZONTAL_PV",
    unit="mm/s RMS",
    file="historian_export_PLANT04_utilities_2024_05_01_to_2024_05_05_final_v2.csv",
    text="Seal replaced and coupling aligned during the shutdown",
)
TAG = "SITE04_COMPRESSEDAIR_COMPRESSOR_K1203B_STAGE2_AFTERCOOLER_FAN"  # an asset's name with nowhere to break
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
CHARTS_FIT = """() => [...document.querySelectorAll(".chart")].every(
    (chart) => !chart.clientWidth || chart.querySelector("svg")?.clientWidth === chart.clientWidth)"""


def fill_site(admin, analyst, person):
    """Returns the URL of every route, and of the states that look different."""
    for user in admin, analyst, person:
        user.username = f"{user.username}.condition.monitoring@maintenance.northern.example.org"
        user.save()
    urls = one_of_everything(LONG, admin, analyst, person)
    first, now = Asset.objects.get(), timezone.now()
    Case.objects.update(owner=person)
    SignalProblem.objects.create(signal=first.signals.first(), kind="stuck", since=now, value=1234.5)
    episode = first.episodes.earliest("start")
    Notification.objects.create(destination=Destination.objects.get(), episode=episode, error=LONG.text)

    second = Machine([*blips(54, 60, 66), *blips(72, step=1.5, length=8), ("current", 90, 200, 1)], 94, TAG)
    assets.set_group(second.asset, Group.objects.get(), admin)
    in_a_case, *_, longer, lasting = second.episodes
    alert, _ = outside.post(second.asset, outside.Alert("analyser", at(85), signals=("pressure",), note=LONG.text))
    label(longer, admin, "unclear", note=LONG.text)
    Triage.objects.to_review().update(assignee=person)
    states = [each.get_absolute_url() for each in (in_a_case, longer, lasting, alert)]
    states += ["/?view=all", "/?view=shelved", "/summary/?start=2024-05-01", "/nowhere/"]
    states += [f"/assets/{second.asset.slug}/", f"/manage/assets/{second.asset.slug}/"]
    return [*(url for route, url in urls.items() if not route.startswith("/api/")), *states]


def is_page(response):
    return response.get("Content-Type", "").startswith("text/html") and response.text.startswith("<!doctype")


def faults_of(page, must_name_asset=False):
    return page.evaluate(LAYOUT_FAULTS, {"assetNames": [LONG.asset, TAG], "mustNameAsset": must_name_asset})


def at_each_width(page):
    devtools = page.context.new_cdp_session(page)
    for width in WIDTHS:
        devtools.send("Emulation.setTouchEmulationEnabled", {"enabled": width <= WIDEST_TOUCH_SCREEN})
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(CHARTS_FIT)
        yield width
    devtools.detach()


def test_every_page_fits_every_width(sign_in, client, live_server, admin, analyst, second_analyst):
    urls = fill_site(admin, analyst, second_analyst)
    page, faults = sign_in(admin), []
    pages = [url for url in urls if is_page(client.get(url))]
    assert len(pages) > 45
    for url in pages:
        page.set_viewport_size({"width": WIDTHS[0], "height": 800})
        page.goto(live_server.url + url)
        about_one_asset = bool(re.search("/(assets|episodes|cases)/", url))
        for width in at_each_width(page):
            faults += [f"{url} at {width}: {fault}" for fault in faults_of(page, about_one_asset)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (f"<h1>{LONG.asset}</h1><p>It fits.</p>", None),
        (f"<p>{LONG.asset}</p><p style='margin-top: -2em'>Printed over it</p>", "Overlap"),
        (f"<p>{LONG.asset}</p><input style='margin-top: -2em; display: block'>", "Overlap"),
        (f"<p>{TAG}</p>", "Sideways scroll"),
        (f"<p style='overflow: auto'>{'W' * 99}</p><p>{LONG.asset}</p>", "Sideways scroll"),
        (f"<p style='overflow: hidden; white-space: nowrap'>{LONG.asset}</p>", "Cut-off asset name"),
        (f"<p style='overflow: hidden; height: 1lh'>{LONG.asset}</p>", "Cut-off asset name"),
        (f"<p>{LONG.asset[:24]}…</p><p>{LONG.asset}</p>", "Cut-off asset name"),
        (f"<p hidden>{LONG.asset}</p>", "Cut-off asset name"),
        (f"<p style='width: 2em; overflow-wrap: anywhere'>{LONG.asset}</p>", "Broken word"),
        (f"<p class='card' style='height: 1lh'>{LONG.asset}</p>", "Spill"),
        (f"<p>{LONG.asset}</p><div class='pointer-area' style='width: 106px'></div>", "Narrow plot"),
    ],
    ids=lambda value: value if value and "<" not in value else "",
)
def test_each_kind_of_layout_fault_is_found(page, body, kind):
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(f"<!doctype html>{body}")
    assert {fault.partition(":")[0] for fault in faults_of(page, must_name_asset=True)} == {kind} - {None}
