"""A live batch does the same work however old its episode is, and gives what one import would."""

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from monitoring import codec
from monitoring.engine.frame import merge
from monitoring.engine.running import Running
from monitoring.engine.times import DAY, MINUTE
from tests import plants
from tests.desk import hours, send

pytestmark = pytest.mark.django_db

WINDOW = 15 * MINUTE
TRAINED = 24 * 20  # hours


def stuck_high(days):
    return plants.readings(TRAINED + 24 * days, [("pressure", TRAINED + 5, np.inf, 3.0)]).take(slice(14, None, 15))


def wearing(days):
    frame = plants.readings(TRAINED + 24 * days, []).take(slice(14, None, 15))
    frame["temperature"][:] += 0.2 * np.clip((frame.times - plants.START) / DAY - 21, 0, None)
    return frame


KINDS = {"anomaly": (stuck_high, "mad"), "trend": (wearing, "kalman")}


def load(name, frame, detector, **training):
    settings = plants.settings(detector, window=WINDOW, train_until=plants.START + 20 * DAY, **training)
    return plants.load(name, frame, settings)


def described(asset):
    fields = ("kind", "start", "raised_at", "end", "ending", "tail", "sparkline")
    return [
        (*(getattr(each, name) for name in fields), round(each.severity, 6), each.top_signals, len(each.profile))
        for each in asset.episodes.filter(withdrawn=False).order_by("start", "kind")
    ]


@pytest.fixture
def rows_read(monkeypatch):
    """Send a batch, and count the rows of every chunk that is decoded for it."""
    monkeypatch.setattr("monitoring.engine.frame.PART_ROWS", 100)

    def rows_read(asset, batch):
        frames, decode = [], codec.decode
        with monkeypatch.context() as patch:
            patch.setattr(codec, "decode", lambda *args: frames.append(decode(*args)) or frames[-1])
            send(asset, batch)
        return sum(map(len, frames))

    return rows_read


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_reads_no_more_for_an_older_episode(rows_read, kind):
    readings, detector = KINDS[kind]
    counts = {}
    for days in (60, 300):
        frame, now = readings(days), TRAINED + 24 * days - 1
        asset = load(f"pump-{days}", hours(frame, 0, now), detector)
        counts[days] = rows_read(asset, hours(frame, now))
        episode = asset.episodes.get(kind=kind, ending="ongoing")
        assert (episode.end - episode.start).days > days - 20
    assert counts[300] < 1.2 * counts[60]


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_episode_is_the_same_fed_with_late_readings_as_loaded(kind):
    readings, detector = KINDS[kind]
    frame = readings(70)
    hours(frame, 24 * 50, 24 * 50 + 2)["pressure"][:] += 20
    asset = load("fed", hours(frame, 0, TRAINED + 24), detector)
    batches = [hours(frame, start, start + 72) for start in range(TRAINED + 24, TRAINED + 24 * 70, 72)]
    late = batches[9].take(slice(4))
    batches[9] = batches[9].take(slice(4, None))
    for batch in [*batches[:-3], late, *batches[-3:]]:
        send(asset, batch)
    assert described(asset) == described(load("loaded", frame, detector))
    assert asset.episodes.filter(kind=kind, ending="ongoing").get().bookmark


def test_a_trend_that_waits_through_a_long_stop_is_not_read_again(rows_read):
    counts = {}
    for days in (90, 300):
        frame, now = wearing(days), TRAINED + 24 * days - 1
        hours(frame, 24 * 60)["current"][:] = 0
        asset = load(f"pump-{days}", hours(frame, 0, now), "kalman", running=Running("current", 1))
        trend = asset.episodes.get(kind="trend", ending="ongoing")
        counts[days] = rows_read(asset, hours(frame, now))
        assert asset.episodes.get(kind="trend", ending="ongoing", withdrawn=False) == trend
    assert counts[300] < 1.2 * counts[90]


def test_a_signal_that_always_comes_late_rewinds_only_as_far_as_it_lags():
    frame = plants.readings(hours=110)
    asset, others = plants.load(frame=hours(frame, 0, 96)), ["pressure", "temperature", "current"]
    for hour in range(96, 104):
        send(asset, merge([hours(frame, hour, hour + 1).only(others), hours(frame, hour - 1, hour).only(["valve"])]))
    assert asset.monitor.model.score_chunks.last().rows <= 2 * 12


def test_a_calm_batch_takes_few_queries():
    frame = plants.readings(hours=98)
    asset = plants.load(frame=hours(frame, 0, 96))
    send(asset, hours(frame, 96, 97))
    with CaptureQueriesContext(connection) as queries:
        send(asset, hours(frame, 97, 97.1))
    assert len(queries) <= 38  # with those of `finish`, and the savepoints of a test
