"""One bad reading costs that reading only."""

import numpy as np
import pytest
from django.utils import timezone

from monitoring import assets, codec, events
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import DAY, HOUR, MINUTE, Span, micros, moment
from monitoring.health import grades, problems
from monitoring.readers import Report
from monitoring.storage import batches, holdings, withdrawals
from monitoring.text import storable
from tests import plants
from tests.desk import hours, ranked, send

pytestmark = pytest.mark.django_db


def reading(time, **values):
    return Frame(np.array([time]), {name: np.array([float(value)]) for name, value in values.items()})


@pytest.mark.parametrize("position", [0, 2])
def test_a_batch_dated_1970_does_not_start_the_first_training(position):
    asset, _ = assets.get_or_create("pump")
    parts = [hours(plants.readings(), after, after + 6) for after in range(0, 30, 6)]
    parts.insert(position, plants.readings(hours=2, start=0))
    for batch in parts:
        send(asset, batch)
    assert (asset.first_reading_at, asset.jobs.count()) == (moment(plants.START + MINUTE), 0)
    assert grades.assessment_of(asset).empty < 0.01


@pytest.fixture
def live():
    """A feed that is an hour behind, in whose last hour the pressure leaps and the current dies."""
    start = micros(timezone.now()) - 96 * HOUR
    frame = plants.readings(faults=[("pressure", 95, 96, 3.0)], start=start)
    frame["current"][-60:] = np.nan
    asset = plants.load(frame=frame.take(slice(-60)), first_settings=plants.settings(train_until=start + 48 * HOUR))
    batches.store(asset, reading(start + 119 * HOUR, pressure=8, current=5), report := Report())
    assert "lies in the future" in report.notes[0]
    return asset, frame.take(slice(-60, None))


def test_a_reading_a_day_ahead_hides_no_stale_feed(live):
    assert [problem.kind for problem in problems.of(live[:1])] == ["stale"]


def test_a_reading_a_day_ahead_hides_neither_a_live_fault_nor_a_dead_sensor(live):
    asset, last_hour = live
    send(asset, last_hour)
    assert ranked(asset)[0].signal_state == "ongoing"
    assert [(each.kind, each.signal.name) for each in problems.of([asset])] == [("missing", "current")]


def test_a_batch_that_repeats_an_old_reading_reads_and_rescores_no_history(monkeypatch):
    monkeypatch.setattr("monitoring.engine.frame.PART_ROWS", 100)
    frame, set_point = plants.readings(), reading(plants.START + 50 * HOUR, valve=0.5)
    asset = plants.load(frame=hours(frame, 0, 90))
    send(asset, merge([set_point, hours(frame, 90, 91)]))
    scores, decoded, decode = set(asset.monitor.model.score_chunks.values_list("pk")), [], codec.decode
    with monkeypatch.context() as patch:
        patch.setattr(codec, "decode", lambda *args: decoded.append(1) or decode(*args))
        batches.store(asset, merge([set_point, hours(frame, 91, 92)]), report := Report(rows=61, stored=61))
    assert (len(decoded), report.stored, report.repeated) == (2, 60, 1)
    send(asset, set_point)
    assert scores < set(asset.monitor.model.score_chunks.values_list("pk")) and asset.readings == 92 * 60


def test_a_fed_reading_that_repeats_a_files_outlives_that_file(asset):
    send(asset, hours(plants.readings(), 90))
    withdrawals.withdraw(asset.imports.get(live=False), None)
    assert holdings.history(asset).count() == 6 * 60


def test_an_event_that_ends_in_the_future_is_refused_and_one_of_today_is_not(asset):
    now = micros(timezone.now())
    with pytest.raises(Refusal, match="ends in the future"):
        events.add(asset, [(Span(plants.START, now + 5000 * DAY), "Leak")], None)
    assert events.add(asset, [(Span(now - HOUR, now + HOUR), "Le\0ak")], None) == 1


def test_a_nul_is_marked_wherever_it_lies():
    assert storable({"a\0": ["b\0", 1, None]}) == {"a\ufffd": ["b\ufffd", 1, None]}
