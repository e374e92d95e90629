"""However readings arrive, they give the scores and episodes of one backtest."""

import itertools
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from monitoring.engine import history as history_module
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.pipeline import backtest
from monitoring.engine.rules import Rules
from monitoring.engine.running import Running
from monitoring.engine.times import BEGINNING, END, HOUR, MINUTE
from monitoring.models import ReadingChunk
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review import faults, labels
from tests import plants

pytestmark = pytest.mark.django_db


def send(asset, batch):
    batches.store(asset, batch, Report(rows=len(batch), stored=len(batch)))


def assert_equals_backtest(asset, readings, settings):
    worker.finish(asset)
    expected, model = backtest(History.of(readings), settings), asset.monitor.model
    for stored in (model.scores(), model.windows(plants.TRAIN_UNTIL, END, ["score"])):
        np.testing.assert_array_equal(stored.times, expected.windows.times)
        np.testing.assert_allclose(stored["score"], expected.windows["score"], rtol=1e-7)
    episodes = asset.episodes.filter(withdrawn=False).exclude(kind="limit").order_by("start")
    assert expected.episodes
    assert [(*e.detected[:3], e.ending) for e in episodes] == [(*e[:3], expected.ending(e)) for e in expected.episodes]
    assert [e.severity for e in episodes] == pytest.approx([e.severity for e in expected.episodes])
    assert [e.top_signals for e in episodes] == list(map(expected.top_signals, expected.episodes))
    assert asset.readings == len(readings)


def with_gaps(readings):
    hour = (readings.times - plants.START) / HOUR
    return readings.take(~(((hour > 61) & (hour < 61.4)) | ((hour > 75.5) & (hour < 78))))


@pytest.mark.parametrize(("seed", "detector"), list(enumerate(DETECTORS)))
def test_late_repeated_and_shuffled_batches_give_the_episodes_of_one_import(seed, detector, analyst):
    random, settings = np.random.default_rng(seed), plants.settings(detector)
    readings = with_gaps(plants.readings(seed=seed))
    asset = plants.load(frame=readings.between(BEGINNING, plants.START + 64 * HOUR), first_settings=settings)
    first = asset.episodes.order_by("severity").last()
    labels.record_missed(asset, analyst, first.start, first.end, "Seen on site")
    verdicts = faults.for_training(asset)

    rest = readings.between(plants.START + 64 * HOUR, END)
    cuts = np.unique([0, *random.integers(len(rest), size=25), len(rest)])
    parts = [rest.take(slice(*cut)) for cut in itertools.pairwise(cuts)]
    halves = [b.only(names) for b in parts[::3] for names in (["pressure"], ["temperature", "current", "valve"])]
    parts = halves + parts[1::3] + parts[2::3] + parts[1::6]
    for index in random.permutation(len(parts)):
        send(asset, parts[index])
        if random.random() < 0.6:
            worker.finish(asset)

    assert_equals_backtest(asset, readings, settings)
    first.refresh_from_db()
    assert not first.withdrawn
    assert faults.for_training(asset) == verdicts


@pytest.mark.parametrize("seed", range(4))
def test_any_rules_give_the_same_episodes_live_as_in_a_backtest(seed):
    """A threshold in the noise, and many gaps and stops, so that batches end in every state of an episode."""
    random = np.random.default_rng(seed)
    readings = plants.readings(hours=80, seed=seed)
    outages = np.repeat(random.random(len(readings) // 20) < 0.25, 20) & (readings.times > plants.TRAIN_UNTIL)
    readings = readings.take(~outages)
    lengths = {name: int(random.integers(1, 6)) for name in ("span", "persistence", "cooldown", "gap")}
    settings = plants.settings(running=Running("current", 4.82, settle=7 * MINUTE))
    settings = replace(settings, rules=Rules(threshold=0.5, closing=0.9, **lengths))
    asset = plants.load(frame=readings.between(BEGINNING, plants.TRAIN_UNTIL + HOUR), first_settings=settings)
    cuts = plants.TRAIN_UNTIL + HOUR + np.unique([0, *random.integers(31 * HOUR, size=40), 31 * HOUR])
    parts = [readings.between(*cut) for cut in pairwise(cuts)]
    for index in np.argsort(np.arange(len(parts)) + random.exponential(1.5, len(parts))):
        send(asset, parts[index])
        worker.catch_up(asset.pk)
    assert_equals_backtest(asset, readings, settings)


def test_a_steady_feed_is_compacted_and_a_late_spike_is_still_found():
    readings = plants.readings(hours=66)
    asset = plants.load(frame=readings.between(BEGINNING, after := plants.START + 55 * HOUR))
    for start in range(after, readings.times[-1], 4 * MINUTE):
        send(asset, readings.between(start, start + 4 * MINUTE))
        worker.catch_up(asset.pk)
    assert_equals_backtest(asset, readings, plants.settings())
    assert ReadingChunk.objects.count() < 30
    assert asset.monitor.model.score_chunks.count() < 30

    spike = Frame(plants.START + 57 * HOUR + np.arange(3, 14) * MINUTE, {"current": np.full(11, 9.0)})
    send(asset, spike)
    assert_equals_backtest(asset, merge([readings, spike]), plants.settings())
    assert asset.episodes.count() == 2


def test_a_history_too_large_for_one_stride_gives_the_same_episodes(monkeypatch):
    readings = with_gaps(plants.readings())
    whole = backtest(History.of(readings), plants.settings())
    monkeypatch.setattr(history_module, "STRIDE_CELLS", 2000)
    monkeypatch.setattr("monitoring.engine.frame.PART_ROWS", 300)
    asset = plants.load(frame=readings)
    assert asset.monitor.model.score_chunks.count() > 3
    assert [e.detected[:3] for e in asset.episodes.order_by("start")] == [e[:3] for e in whole.episodes]
