from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from monitoring import assets
from monitoring.engine.frame import Frame
from monitoring.engine.times import HOUR, MINUTE, micros, moment
from monitoring.health import problems
from monitoring.models import Asset, Job
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from tests import plants

pytestmark = pytest.mark.django_db


def kinds(asset):
    return [(problem.kind, problem.signal and problem.signal.name) for problem in problems.of([asset])]


def update(asset, **fields):
    Asset.objects.filter(pk=asset.pk).update(**fields)


def ago(**length):
    return timezone.now() - timedelta(**length)


def hour(number):
    return plants.START + number * HOUR


def test_an_asset_loaded_from_an_old_file_has_no_problem(asset):
    assert kinds(asset) == []


def test_a_feed_that_has_stopped_is_silent_unless_its_asset_is_retired_or_allows_it(asset):
    update(asset, fed_at=(stopped := ago(minutes=20)))
    [problem] = problems.of(Asset.objects.all())
    assert (problem.asset, problem.kind, problem.since) == (asset, "silent", stopped)
    update(asset, silence=timedelta(hours=1), last_reading_at=stopped)
    assert kinds(asset) == []
    update(asset, silence=None, retired_at=timezone.now())
    assert kinds(asset) == []


def test_a_feed_that_sends_nothing_recent_is_stale(asset):
    batches.store(asset, Frame(), Report())
    assert kinds(asset) == [("stale", None)]


def test_work_that_waits_shows_without_any_worker_and_goes_once_it_is_done(asset):
    assets.touch(asset)
    assert kinds(asset) == []
    update(asset, behind_since=ago(minutes=2))
    assert kinds(asset) == [("behind", None)]
    worker.finish(asset)
    assert kinds(asset) == []


def test_scoring_that_has_given_up_is_a_problem(asset):
    update(asset, attempts=6)
    assert kinds(asset) == [("failed", None)]


def test_a_first_training_that_waits_or_has_failed_is_a_problem():
    asset, _ = assets.get_or_create("pump")
    Job.objects.create(asset=asset, kind="train", params={}, created_at=ago(minutes=5))
    assert kinds(asset) == [("behind", None)]
    asset.jobs.update(leased_until=ago(seconds=-10))
    assert kinds(asset) == []
    asset.jobs.update(attempts=6)
    assert kinds(asset) == [("failed", None)]


def test_missing_stuck_and_new_signals_are_named_with_when_it_began():
    frame = plants.readings(faults=())
    frame["pressure"][frame.times > hour(70)] = np.nan
    frame["temperature"][frame.times >= hour(80)] = 60.76
    frame["current"][frame.times >= hour(60)] = 0
    frame.columns["flow"] = np.where(frame.times >= hour(90), 1.5, np.nan)
    asset = plants.load(frame=frame)
    asset.signals.filter(name="temperature").update(display_name="Oil temperature", unit="°C")
    assert [(problem.message, problem.since) for problem in problems.of([asset])] == [
        ("pressure has no valid readings.", moment(hour(70))),
        ("Oil temperature is stuck at 60.76 °C.", moment(hour(80))),
        ("flow appeared after training, and is not monitored until the asset is retrained.", moment(hour(90))),
    ]
    asset.signals.update(kind="ignored")
    assert kinds(asset) == []


def test_a_live_signal_is_missing_until_it_comes_back():
    start = micros(timezone.now()) - 96 * HOUR
    frame = plants.readings(faults=(), start=start)
    settings = plants.settings(train_until=start + 48 * HOUR)
    asset = plants.load(frame=frame.between(start, start + 94 * HOUR), first_settings=settings)
    update(asset, silence=timedelta(hours=3))
    batches.store(asset, frame.between(start + 94 * HOUR, start + 95 * HOUR).only(["pressure"]), Report())
    worker.finish(asset)
    assert sorted(kinds(asset)) == [("missing", name) for name in ("current", "temperature", "valve")]
    batches.store(asset, frame.between(start + 95 * HOUR, start + 95 * HOUR + 20 * MINUTE), Report())
    worker.finish(asset)
    assert kinds(asset) == []


def test_the_number_of_queries_does_not_grow_with_the_fleet(asset, django_assert_num_queries):
    fields = {"monitor": asset.monitor, "fed_at": ago(hours=1), "behind_since": ago(hours=1)}
    Asset.objects.bulk_create(Asset(slug=f"pump-{number}", **fields) for number in range(50))
    with django_assert_num_queries(4):
        assert len([(problem.asset.name, problem.message) for problem in problems.of(Asset.objects.all())]) == 100
