"""Every page at every width, with long names wherever people can give one."""

import re
from pathlib import Path

import pytest
from django.utils import timezone

from monitoring import advice, assets, outside
from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY
from monitoring.models import Asset, Group, SignalProblem
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review.models import Case, Destination, Notification, Triage
from tests import plants
from tests.cases import Machine, at, blips
from tests.desk import label
from tests.everything import Names, one_of_everything
from tests.limits import breaches, set_limits
from tests.pumps import pump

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
PUMP = "Standby feed water pump P-1204A, south boiler house"
PUMP_PATH = "PLANT04_UTILITIES_P1204A_ANALOGUE_INPUTS_"
SISTER = "Spare aftercooler fan K-1203C, roof of the compressor hall"
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
CHARTS_FIT = """() => [...document.querySelectorAll(".chart")].every(
    (chart) => !chart.clientWidth || chart.querySelector("svg")?.clientWidth === chart.clientWidth)"""


def busy_machine(group, admin):
    """A critical asset with a live feed. Returns the URLs of a case, and of each kind and state of episode."""
    machine = Machine([*blips(54, 60, 66), *blips(72, step=1.5, length=8), ("current", 90, 200, 1)], 94, TAG)
    asset, (in_a_case, *_, longer, lasting) = machine.asset, machine.episodes
    assets.set_group(asset, group, admin)
    assets.set_criticality(asset, "high", admin)
    set_limits(asset, "current", high=5.5, unit=LONG.unit, display_name=LONG.signal)
    machine.run_until(95)
    batches.store(assets.add(SISTER, group, admin), machine.readings, Report())
    alert, _ = outside.post(asset, outside.Alert("analyser", at(85), signals=("pressure",), note=LONG.text))
    label(longer, admin, "unclear", note=LONG.text)
    episodes = in_a_case, longer, lasting, alert, *breaches(asset)
    return [f"/assets/{asset.slug}/", *(episode.get_absolute_url() for episode in episodes)]


def pump_with_suggestions(group, admin):
    """Returns the URL of its Signals tab."""
    frame = pump(seed=1)
    frame = Frame(frame.times, {f"{PUMP_PATH}{name}": column for name, column in frame.columns.items()})
    asset = plants.load(PUMP, frame, plants.settings(train_until=plants.START + 3 * DAY))
    assets.set_group(asset, group, admin)
    formula = f"{PUMP_PATH}discharge_pressure - {PUMP_PATH}suction_pressure"
    edits = {LONG.text: {"formula": formula}, f"{PUMP_PATH}bearing_temp": {"high": 80}}
    advice.declare(asset, None, edits, admin, LONG.text)
    worker.finish(asset)
    return f"/manage/assets/{asset.slug}/signals/"


def fill_site(admin, analyst, person):
    """Returns the URL of every route, and of the states that look different."""
    for user in admin, analyst, person:
        user.username = f"{user.username}.condition.monitoring@maintenance.northern.example.org"
        user.save()
    urls = one_of_everything(LONG, admin, analyst, person)
    asset, group = Asset.objects.get(), Group.objects.get()
    Case.objects.update(owner=person)
    SignalProblem.objects.create(signal=asset.signals.first(), kind="stuck", since=timezone.now(), value=1234.5)
    Notification.objects.create(destination=Destination.objects.get(), episode=asset.episodes.first(), error=LONG.text)
    states = [*busy_machine(group, admin), pump_with_suggestions(group, admin)]
    Triage.objects.to_review().update(assignee=person)
    states += ["/?view=all", "/?view=shelved", "/summary/?start=2024-05-01", "/nowhere/"]
    return [*(url for route, url in urls.items() if not route.startswith("/api/")), *states]


def is_page(response):
    return response.get("Content-Type", "").startswith("text/html") and response.text.startswith("<!doctype")


def faults_of(page, must_name_asset=False):
    return page.evaluate(
        LAYOUT_FAULTS, {"assetNames": [LONG.asset, TAG, PUMP, SISTER], "mustNameAsset": must_name_asset}
    )


def at_each_width(page, url):
    page.set_viewport_size({"width": WIDTHS[0], "height": 3000})  # some charts load only once they are in sight
    page.goto(url)
    page.wait_for_function(CHARTS_FIT)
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
        about_one_asset = bool(re.search("/(assets|episodes|cases)/", url))
        for width in at_each_width(page, live_server.url + url):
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
