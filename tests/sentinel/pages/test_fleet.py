from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.times import HOUR, MINUTE, micros
from monitoring.models import Asset, Group
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review import labels
from review.shown import ShownEpisode
from review.standings import Status
from tests import plants


def live(name, faults=(), hours_ago=0, lost=(0, 0)):
    """Four days of history and then a live batch, which ended and arrived some hours ago."""
    start = micros(timezone.now()) // MINUTE * MINUTE - (96 + hours_ago) * HOUR
    frame = plants.readings(faults=faults, start=start)
    frame = frame.take((frame.times <= start + lost[0] * HOUR) | (frame.times > start + lost[1] * HOUR))
    asset = plants.load(name, frame.take(slice(-5)), Settings(TrainingSettings("mad", train_until=start + 48 * HOUR)))
    batches.store(asset, frame.take(slice(-5, None)), Report())
    Asset.objects.filter(pk=asset.pk).update(fed_at=timezone.now() - timedelta(hours=hours_ago))
    worker.finish(asset)
    return asset


@pytest.fixture
def fleet(client, viewer):
    client.force_login(viewer)
    return lambda **query: {row.asset.name: row for row in client.get("/fleet/", query).context["page"]}


def test_assets_that_nobody_is_watching_come_before_alerts_and_calm_ones(fleet):
    live("a calm"), live("b alert", [("pressure", 95, 96, 3)]), live("c dead", hours_ago=6)
    assert [(name, row.status) for name, row in fleet().items()] == [
        ("c dead", Status.SILENT),
        ("b alert", Status.ALERT),
        ("a calm", Status.WATCHING),
    ]
    assert list(fleet(show="blind")) == ["c dead"]


def test_a_dead_feed_loses_coverage_and_its_last_intensity_is_not_shown(fleet, client):
    live("dead", hours_ago=6)
    row = fleet()["dead"]
    assert row.coverage == pytest.approx(0.75, abs=0.01) and row.sparkline[-10:] == [None] * 10
    page = client.get("/fleet/").text
    assert "Feed silent" in page and "Unknown" in page


def test_a_dead_worker_shows_although_the_feed_is_alive(fleet):
    asset = live("waiting")
    batches.store(asset, plants.readings(hours=1 / 60, start=micros(asset.last_reading_at)), Report())
    Asset.objects.update(behind_since=timezone.now() - timedelta(minutes=5))
    assert (fleet()["waiting"].status, fleet()["waiting"].current) == (Status.BEHIND, False)


def test_a_gap_counts_against_coverage(fleet):
    live("gappy", lost=(80, 92))
    assert fleet()["gappy"].coverage == pytest.approx(0.5, abs=0.01)


def test_only_episodes_to_review_are_counted(fleet, asset, analyst):
    worst, second, _ = asset.episodes.order_by("-severity")
    labels.record([ShownEpisode.of(worst)], analyst, "confirmed")
    row = fleet()["compressor"]
    assert (row.open, row.worst, row.status) == (2, second.severity, Status.FILES)


def test_the_fleet_is_filtered_by_group_and_name_and_leaves_out_retired_assets(fleet):
    north = Group.objects.create(name="North")
    Asset.objects.create(slug="a", name="Pump A", group=north)
    Asset.objects.create(slug="b", name="Fan B")
    Asset.objects.create(slug="c", name="Pump C", retired_at=timezone.now())
    assert list(fleet(group=north.pk)) == list(fleet(q="pump")) == ["Pump A"]
    assert list(fleet(group="x", show="x", page="x")) == ["Fan B", "Pump A"]


def test_a_thousand_assets_take_as_many_queries_as_one(fleet):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            fleet()
        return len(captured)

    live("first", plants.FAULTS)
    few = queries()
    live("second", hours_ago=2), live("third", plants.FAULTS)
    Asset.objects.bulk_create(Asset(slug=f"s{index}", name=f"z{index}") for index in range(1000))
    assert queries() == few
