"""The context charts of an episode: its last 90 days, its sister machines, and its scatter."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from monitoring import assets, outside, signals
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.times import DAY, HOUR, MINUTE, Span, moment
from monitoring.models import Asset, Group
from monitoring.readers import Report
from monitoring.storage import batches, retention
from monitoring.work import worker
from sentinel.pages.charts.context import sisters
from sentinel.pages.charts.context.courses import sample
from tests import plants
from tests.limits import breaches, set_limits


@pytest.fixture
def panel(client, viewer):
    """A panel's data, or None if it has nothing to show."""
    client.force_login(viewer)

    def get(episode, name):
        answer = client.get(f"/episodes/{episode.pk}/context/", {"panel": name})
        assert answer.status_code in (200, 204)
        return answer.json() if answer.status_code == 200 else None

    return get


def pump(name="pump", days=120, spikes=((115, 30),), seed=0):
    """Hourly readings of a bearing that follows the weather a little, and its load more. A spike is (day, size)."""
    random, times = np.random.default_rng(seed), plants.START + np.arange(1, days * 24 + 1) * HOUR
    ambient, load = random.uniform(0, 20, (2, len(times)))
    bearing = 40 + 0.3 * ambient + 0.4 * load + random.normal(0, 0.1, len(times))
    for day, size in spikes:
        bearing[day * 24 : day * 24 + 6] += size
    frame = Frame(times, {"bearing": bearing, "ambient": ambient, "load": load})
    return plants.load(name, frame, plants.settings(window=HOUR, train_until=plants.START + 20 * DAY))


def latest(asset):
    return asset.episodes.filter(kind="anomaly").latest("start")


def grouped(*members):
    Asset.objects.filter(pk__in=[each.pk for each in members]).update(group=Group.objects.create(name="Pumps"))


def test_the_strip_shows_90_days_keeps_a_spike_and_says_when_it_was_last_this_high(panel):
    data = panel(latest(pump(spikes=[(60, 50), (115, 30)])), "strip")
    assert data["title"] == "bearing over 90 days" and len(data["mean"]["y"]) in (90, 91)
    assert max(data["high"]) > 90 and len(data["marks"]) == 1
    assert data["finding"] == "It was this high before, on 30 Jun."


def test_the_strip_outlives_the_retention_period(panel):
    asset = pump(days=100, spikes=[])
    later = Frame(plants.START + np.arange(2401, 2500) * HOUR, dict.fromkeys(("ambient", "load"), np.full(99, 10.0)))
    later.columns["bearing"] = np.repeat([47.0, 90], [90, 9])
    batches.store(asset, later, Report())
    worker.finish(asset)
    retention.prune(asset, moment(plants.START + 101 * DAY), lambda asset: [])
    assert Asset.objects.get().pruned_until
    assert None not in panel(latest(asset), "strip")["mean"]["y"]


def test_a_history_past_the_budget_is_sampled_evenly_from_end_to_end():
    parts = [Frame(np.arange(start, start + 10) + 1, {"a": np.zeros(10)}) for start in range(0, 1000, 10)]
    spans, whole = sample(History.of(*parts), Span(0, 1000), budget=100)
    assert not whole and sum(end - start for start, end in spans) == 100
    assert (spans[0].start, spans[-1].end) == (0, 1000)
    assert sample(History.of(*parts), Span(0, 1000), budget=1000) == ([Span(0, 1000)], True)


def test_sisters_tell_one_machines_fault_from_one_that_all_share(panel):
    ours, hit, spared = pump("a", 30, [(25, 30)]), pump("b", 30, [(25, 30)], seed=1), pump("c", 30, [], seed=2)
    assert panel(latest(ours), "sisters") is None
    grouped(ours, hit, spared)
    data = panel(latest(ours), "sisters")
    assert [(each["name"], each["affected"], max(each["y"]) > 65) for each in data["sisters"]] == [
        ("b", True, True),
        ("c", False, False),
    ]
    assert data["finding"].startswith("1 of its 2 sisters had an episode on it at the time. They were at ")


def test_a_sister_in_another_unit_or_out_of_service_is_left_out(panel):
    ours, other, retired = pump("a", 30, [(25, 30)]), pump("b", 30, []), pump("c", 30, [])
    grouped(ours, other, retired)
    ours.signals.update(unit="°C")
    other.signals.update(unit="°F")
    Asset.objects.filter(pk=retired.pk).update(retired_at=moment(plants.START))
    assert panel(latest(ours), "sisters") is None


def test_of_a_large_group_a_few_neighbours_are_drawn_without_a_query_for_each_of_the_rest(panel):
    ours, times = pump("pump 20", 30, [(25, 30)]), plants.START + np.arange(24 * 24, 26 * 24) * HOUR
    others = [assets.get_or_create(f"pump {number:02}b")[0] for number in range(40)]
    for each in others:
        batches.store(each, Frame(times, {"bearing": np.full(len(times), 47.0)}), Report())
    grouped(ours, *others)
    with CaptureQueriesContext(connection) as queries:
        data = panel(latest(ours), "sisters")
    assert [each["name"] for each in data["sisters"]] == [f"pump {number}b" for number in range(16, 24)]
    assert data["key"] == f"{sisters.SHOWN} of 40 are drawn." and len(queries) < 40


def test_the_scatter_takes_a_driver_over_a_closer_signal_and_keeps_faults_out_of_the_healthy_history(panel):
    asset = pump(spikes=[(60, 50), (115, 30)])
    assert panel(latest(asset), "scatter")["title"] == "bearing against load"
    asset.signals.filter(name="ambient").update(kind="driver")
    data = panel(latest(asset), "scatter")
    assert (data["title"], data["key"]) == ("bearing against ambient", "ambient is a driver.")
    assert max(data["healthy"]["y"]) < 55 < min(data["during"]["y"]) and ". Here it was " in data["finding"]


def test_a_signal_that_follows_no_other_has_no_scatter(panel):
    frame = plants.readings()
    frame["pressure"][:] = np.random.default_rng(1).normal(8, 0.1, len(frame)) + 3 * (frame.times > frame.times[-99])
    assert panel(latest(plants.load(frame=frame)), "scatter") is None


def test_a_limit_on_an_untrained_asset_shows_its_readings_against_the_limit(panel, client):
    asset, _ = assets.get_or_create("new", awaits_person=True)
    frame = plants.readings(72, [("temperature", 70, 70 + 1 / 59, 38)])
    batches.store(asset, frame, Report())
    set_limits(asset, "temperature", high=90)
    worker.finish(asset)
    [episode] = breaches(asset)
    page = client.get(episode.get_absolute_url())
    [lane] = page.context["figure"].data()["lanes"]
    assert lane["limits"] == [None, 90] and max(lane["readings"]["y"]) == frame["temperature"].max()
    assert page.context["figure"].span.start <= episode.span.start - 30 * MINUTE
    assert "above its limit of 90" in page.text and episode.source not in page.text
    assert max(panel(episode, "strip")["high"]) > 100 and panel(episode, "scatter") is None


def test_a_formula_that_is_newer_than_the_model_has_its_page_and_its_strip(asset, panel, client):
    signals.save(asset, {"double": {"formula": "2 * pressure", "high_limit": 20}}, None)
    worker.finish(asset)
    [episode] = breaches(asset)
    assert max(client.get(episode.get_absolute_url()).context["figure"].data()["lanes"][0]["readings"]["y"]) > 22
    assert max(panel(episode, "strip")["high"]) > 22 and panel(episode, "scatter") is None


@pytest.mark.parametrize(("hour", "named"), [(-500, ()), (10, ("pressure",)), (61, ("valve",)), (61, ()), (5000, ())])
def test_an_outside_alert_at_any_time_gets_the_charts_that_can_be_drawn(asset, panel, client, hour, named):
    grouped(asset)
    alert, _ = outside.post(asset, outside.Alert("SCADA", moment(plants.START + hour * HOUR), signals=named))
    page = client.get(alert.get_absolute_url())
    drawn = {name for name in ("strip", "sisters", "scatter") if panel(alert, name)}
    assert page.status_code == 200 and drawn <= set(page.context["panels"])
    assert bool(page.context["figure"].lanes[0].deviation) == (hour == 61)


def test_an_unknown_panel_is_refused(asset, client, viewer):
    client.force_login(viewer)
    assert client.get(f"/episodes/{latest(asset).pk}/context/", {"panel": "pie"}).status_code == 422
