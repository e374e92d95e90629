from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from monitoring import assets, monitors, readiness
from monitoring.engine.episodes import Ending
from monitoring.engine.errors import Refusal
from monitoring.engine.settings import Target
from monitoring.engine.times import BEGINNING, END, HOUR, MINUTE, moment
from monitoring.models import Asset
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from tests import plants
from tests.desk import configure

pytestmark = pytest.mark.django_db


def hour(count):
    return plants.START + int(count * HOUR)


def standing(asset):
    return list(asset.episodes.filter(withdrawn=False).order_by("start"))


def send(asset, frame):
    batches.store(asset, frame, Report(rows=len(frame), stored=len(frame)))
    worker.finish(asset)


def test_a_load_gives_an_episode_for_each_fault_with_its_signal_out_of_range(asset):
    tops = [episode.deviations[0] for episode in standing(asset)]
    assert [top["signal"] for top in tops] == ["pressure", "temperature", "current"]
    assert all(not top["low"] <= top["actual"] <= top["high"] for top in tops)


def test_a_step_inside_a_window_is_described_by_its_level():
    asset = plants.load(frame=plants.readings(faults=[("pressure", 90.04, 92, 3.0)]))
    assert standing(asset)[0].deviations[0]["statistic"] in ("mean", "last")


def test_a_training_range_lost_to_maintenance_is_refused_with_that_cause(asset):
    asset.maintenance.create(start=moment(hour(0)), end=moment(hour(48)), reason="Overhaul")
    with pytest.raises(Refusal, match="576 are maintenance"):
        configure(asset, training={"seed": 1})


def test_an_episode_keeps_its_identity_through_a_threshold_change_and_a_rollback(asset):
    before, first_version = standing(asset), asset.monitor
    configure(asset, threshold=1e6)
    assert standing(asset) == []
    monitors.roll_back(first_version, None, "Back")
    worker.finish(asset)
    assert standing(asset) == before
    assert asset.monitor.number == 3


def test_a_capacity_is_stored_as_a_plain_threshold(asset):
    configure(asset, Target("capacity", 0.6))
    assert len(standing(asset)) <= 1
    assert asset.monitor.rules.threshold > 2


def test_a_retrained_model_takes_over_after_its_training_range(asset):
    first, *_ = standing(asset)
    configure(asset, training={"train_from": hour(63.5), "train_until": hour(85)})
    assert standing(asset)[0] == first
    assert [episode.monitor.number for episode in standing(asset)] == [1, 1, 2]


def test_a_training_that_fails_leaves_the_live_monitor_in_place(asset):
    live, before = asset.monitor, standing(asset)
    with pytest.raises(Refusal, match="windows"):
        configure(asset, training={"train_until": hour(0.2)})
    assert (asset.monitor, standing(asset)) == (live, before)
    assert asset.caught_up


def test_an_episode_inside_maintenance_is_muted_and_one_that_outlasts_it_is_not(asset):
    for start, end in ((59, 61), (74, 75.5), (75.5, 76)):
        asset.maintenance.create(start=moment(hour(start)), end=moment(hour(end)), reason="Service")
    assets.touch(asset, all_episodes=True)
    worker.finish(asset)
    assert [episode.muted for episode in standing(asset)] == ["", "maintenance", ""]


@pytest.mark.parametrize(("left_over_hours", "muted"), [(1, "maintenance"), (6, "")])
def test_a_machine_may_settle_after_maintenance_but_not_stay_off_its_normal(left_over_hours, muted):
    faults = [("temperature", 60, 62, 200.0), ("temperature", 62, 62 + left_over_hours, 15.0)]
    asset = plants.load(frame=plants.readings(faults=faults))
    asset.maintenance.create(start=moment(hour(60)), end=moment(hour(62)), reason="Service")
    assets.touch(asset, all_episodes=True)
    worker.finish(asset)
    [episode] = standing(asset)
    assert episode.end >= moment(hour(62 + left_over_hours))
    assert episode.muted == muted


def test_an_episode_whose_signal_falls_silent_has_not_recovered():
    readings = plants.readings()
    readings["pressure"][readings.times > hour(62)] = np.nan
    assert standing(plants.load(frame=readings))[0].ending == Ending.DATA_LOST


def test_a_window_waits_for_a_reading_past_its_end_or_for_the_feed_to_go_quiet(asset):
    send(asset, plants.readings(hours=97).between(hour(96), hour(96) + 8 * MINUTE))
    assert asset.monitor.model.scored_until == hour(96) + 5 * MINUTE
    assets.touch(asset, fed_at=timezone.now() - timedelta(hours=1))
    worker.finish(asset)
    assert asset.monitor.model.scores().times[-1] == hour(96) + 10 * MINUTE


def test_a_grace_waits_for_slower_signals(asset):
    Asset.objects.update(grace=timedelta(minutes=4))
    send(asset, plants.readings(hours=97).between(hour(96), hour(96) + 8 * MINUTE))
    assert asset.monitor.model.scored_until == hour(96)


def test_a_late_reading_for_the_training_range_changes_no_score_and_prompts_a_retraining(asset):
    before = asset.monitor.model.scores()["score"]
    send(asset, plants.readings(seed=1).between(hour(3), hour(9)))
    assert asset.monitor.model.outdated
    np.testing.assert_array_equal(asset.monitor.model.scores()["score"], before)


def test_an_asset_fed_only_live_says_what_it_needs_and_then_trains_by_itself():
    asset, _ = assets.get_or_create("pump")
    readings = plants.readings()
    send(asset, readings.between(BEGINNING, hour(12)))
    share, lacking = readiness.still_needs(asset)
    assert (asset.monitor, round(share, 2), lacking[:13]) == (None, 0.25, "36 more hours")
    send(asset, readings.between(hour(12), END))
    assert "pressure" in [episode.top_signals[0] for episode in standing(asset)]
