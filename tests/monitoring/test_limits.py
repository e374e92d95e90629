"""Limit episodes on a site: as readings come and go, and as the limits change."""

import numpy as np
import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from monitoring import assets, breaches, codec, groups, limits, maintenance, signals
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.limits import find_breaches
from monitoring.engine.times import HOUR, MINUTE, SECOND, moment
from monitoring.models import Asset, Group, Import, LimitCheck
from monitoring.models.base import MAX_ATTEMPTS
from monitoring.readers import Report
from monitoring.storage import batches, holdings, imports, retention, withdrawals
from monitoring.work import worker
from sentinel import housekeeping
from tests import plants
from tests.desk import configure, hours, label, send, triage
from tests.limits import breaches as standing
from tests.limits import set_limits

pytestmark = pytest.mark.django_db
END = plants.START + 96 * HOUR


def at(hour):
    return plants.START + round(hour * HOUR)


def reading(time, **values):
    return Frame(np.array([time]), {name: np.array([value], dtype=float) for name, value in values.items()})


def limit(asset, name="temperature", **fields):
    set_limits(asset, name, **fields)
    worker.finish(asset)
    return standing(asset)


def add_file(asset, frame):
    with imports.Staging(asset) as staging:
        staging.add(source := Import(asset=asset, name="more.csv"), [frame], Report(stored=len(frame)))
    worker.finish(asset)
    return source


def as_in_one_pass(asset):
    history = holdings.history(asset)
    found = find_breaches(history, limits.of(asset)) if history.pieces else []
    return sorted((each.name, episode) for each, episode in found)


def stored(asset):
    return sorted((episode.source, episode.detected) for episode in standing(asset))


@pytest.fixture
def untrained():
    asset, _ = assets.get_or_create("pump", awaits_person=True)
    set_limits(asset, "temperature", high=90)
    set_limits(asset, "pressure", low=2, high=10)
    return asset


def test_the_very_first_reading_can_raise_one(untrained):
    send(untrained, reading(at(0), temperature=103.2))
    [episode] = standing(untrained)
    assert not untrained.monitor and not episode.monitor
    assert (episode.raised_at, episode.ending, triage(episode).state) == (moment(at(0)), "ongoing", "open")
    assert episode.deviations[0].items() >= {"signal": "temperature", "actual": 103.2, "limit": 90}.items()


def test_a_limit_applies_at_once_to_all_readings_and_leaves_the_model_alone(db):
    asset = plants.load(frame=plants.readings(faults=[("temperature", 10, 10.02, 30), *plants.FAULTS]))
    monitor, others = asset.monitor, list(asset.episodes.values())
    found = limit(asset, high=75)
    assert [episode.raised_at for episode in found] == [moment(at(10) + MINUTE), moment(at(75) + MINUTE)]
    assert asset.monitor == monitor and not asset.monitor.model.outdated and not signals.need_training(asset)
    assert list(asset.episodes.exclude(kind="limit").values()) == others


def test_a_reading_past_the_limit_does_not_wait_for_its_window(asset):
    limit(asset, high=90)
    send(asset, reading(END + SECOND, temperature=65))
    batches.store(asset, reading(END + 2 * SECOND, temperature=65), Report())
    assert not worker.behind().exists()
    send(asset, reading(END + 3 * SECOND, temperature=95))
    assert [episode.ending for episode in standing(asset)] == ["ongoing"]
    send(asset, reading(END + 4 * SECOND, temperature=65))
    assert [episode.ending for episode in standing(asset)] == ["recovered"]


def test_limits_hold_while_scoring_has_failed(asset):
    limit(asset, high=90)
    Asset.objects.update(attempts=MAX_ATTEMPTS + 1, error="Out of memory")
    batches.store(asset, reading(END + HOUR, temperature=95), Report())
    worker.catch_up(asset.pk)
    assert len(standing(asset)) == 1


def test_no_cut_mutes_one_and_no_retraining_ends_one(asset):
    [episode] = limit(asset, high=75)
    assets.set_group(asset, group := Group.objects.create(name="Depot"), None)
    groups.set_cut(group, 900, None, "Quiet")
    configure(asset, threshold=500, severity_cut=900, training={"train_until": at(90)})
    assert stored(asset) == [("temperature high limit", episode.detected)] and triage(episode).state == "open"


def test_maintenance_mutes_only_one_that_lies_wholly_within_it(asset):
    [episode] = limit(asset, high=75)
    maintenance.add(asset, None, moment(at(74)), moment(at(75.9)), "Calibration")
    worker.finish(asset)
    assert triage(episode).state == "open"
    maintenance.add(asset, None, moment(at(75.9)), moment(at(76)), "Calibration")
    worker.finish(asset)
    assert triage(episode).state == "muted"


def test_its_id_and_its_label_outlive_moving_removing_and_restoring_the_limit(asset, analyst):
    [episode] = limit(asset, high=75)
    label(episode, analyst, "confirmed")
    [moved] = limit(asset, high=72)
    assert (moved.pk, moved.deviations[0]["limit"], triage(moved).state) == (episode.pk, 72, "reviewed")
    assert limit(asset) == [] and triage(episode).state == "withdrawn" and not asset.has_limits
    assert limit(asset, high=75) == [episode] and triage(episode).verdict == "confirmed"


def test_declaring_a_fault_code_withdraws_what_it_raised(untrained):
    send(untrained, reading(at(0), temperature=999))
    assert len(standing(untrained)) == 1
    assert limit(untrained, high=90, fault_codes=[999]) == []


def test_a_formula_has_limits_like_any_signal_and_follows_what_is_said_of_its_inputs(asset):
    [episode] = limit(asset, "margin", formula="temperature - 10 * current", high=25)
    assert (episode.top_signals, episode.end) == (["margin"], moment(at(76)))
    send(asset, reading(END + SECOND, temperature=99, current=5))
    assert [each.deviations[0]["now"] for each in standing(asset)] == [None, 49]
    assert limit(asset, fault_codes=[99]) == [episode]


def test_a_late_reading_joins_two_under_the_older_id_and_its_withdrawal_parts_them(untrained):
    frame = plants.readings(6, [("temperature", 1, 1.1, 30), ("temperature", 2.5, 2.6, 30)])
    for hour in range(6):
        send(untrained, hours(frame, hour, hour + 1))
    first, second = standing(untrained)
    late = add_file(untrained, reading(at(1.8), temperature=99))
    assert [(each.pk, each.end) for each in standing(untrained)] == [(first.pk, second.end)]
    withdrawals.withdraw(late, None)
    worker.finish(untrained)
    assert [(each.pk, each.span) for each in standing(untrained)] == [(each.pk, each.span) for each in (first, second)]


def test_withdrawing_its_readings_withdraws_it_and_sets_its_label_aside(untrained, analyst):
    source = add_file(untrained, frame := plants.readings(3, [("temperature", 1, 1.5, 30)]))
    label(episode := standing(untrained)[0], analyst, "confirmed")
    withdrawals.withdraw(source, None)
    worker.finish(untrained)
    assert standing(untrained) == [] and untrained.labels.set_aside().count() == 1
    add_file(untrained, frame)
    assert standing(untrained) == [episode] and triage(episode).verdict == "confirmed"


def test_episodes_that_retention_has_left_behind_stay_and_one_that_reaches_past_it_stays_whole(db):
    frame = plants.readings(120, [("temperature", 55, 56, 30), ("temperature", 70, 110, 30)])
    asset = plants.load(frame=hours(frame, 0, 90))
    old, long = limit(asset, high=80)
    send(asset, hours(frame, 90, 120))
    retention.prune(asset, moment(at(100)), housekeeping.evidence)
    asset.refresh_from_db()
    assert long.start < asset.pruned_until < moment(at(110))
    after = [(each.pk, each.start, each.deviations[0]["limit"]) for each in limit(asset, high=85)]
    assert after == [(old.pk, old.start, 80), (long.pk, long.start, 85)]
    assert limit(asset) == [old]


def test_a_false_start_can_be_deleted_with_its_episodes_unless_one_is_labelled(untrained, analyst):
    twin, _ = assets.get_or_create("twin", awaits_person=True)
    set_limits(twin, "temperature", high=90)
    for asset in (untrained, twin):
        send(asset, reading(at(0), temperature=99))
    [kept], [leading] = standing(untrained), standing(twin)
    assert triage(kept).case == triage(leading).case and triage(leading).leads
    assets.delete(twin, None)
    assert list(Asset.objects.all()) == [untrained] and triage(kept).leads
    label(kept, analyst, "benign")
    with pytest.raises(Refusal, match="Retire it instead"):
        assets.delete(untrained, None)


def test_a_live_batch_reads_little_however_old_its_episode_is(untrained, monkeypatch):
    frame = plants.readings(24 * 60, [("temperature", 1, 9999, 30)])
    add_file(untrained, hours(frame, 0, 1430))
    for hour in range(1430, 1435):
        send(untrained, hours(frame, hour, hour + 1))
    rows, decode = [], codec.decode
    monkeypatch.setattr(codec, "decode", lambda *args: rows.append(len(found := decode(*args))) or found)
    batches.store(untrained, hours(frame, 1436, 1437), Report())
    batches.store(untrained, hours(frame, 1435, 1436), Report())
    untrained.refresh_from_db()
    rows.clear()
    breaches.check(untrained)
    assert sum(rows) == 120 and stored(untrained) == as_in_one_pass(untrained)


def test_checkpoints_thin_out_with_age_but_leave_one_near_every_moment():
    kept = []
    for now in range(1, 100_001, 7):
        kept = breaches.thinned([*kept, breaches.Checkpoint(now, {})])
    assert len(kept) < 20
    for late in (7, 100, 5000):
        assert any(late <= now - each.at <= 4 * late + 7 for each in kept)


def test_of_two_workers_that_check_at_once_only_one_saves(untrained):
    batches.store(untrained, reading(at(0), temperature=99), Report())
    untrained.refresh_from_db()
    LimitCheck.objects.create(asset=untrained)
    passes = [breaches.LimitPass(untrained, LimitCheck.objects.get()) for _ in range(2)]
    assert [each.run() for each in passes] == [True, False] and untrained.episodes.count() == 1


def test_an_asset_without_limits_pays_no_query_for_them(asset):
    with CaptureQueriesContext(connection) as queries:
        send(asset, reading(END + SECOND, temperature=65))
        send(asset, reading(END + HOUR, temperature=65))
    assert not [each for each in queries if "limitcheck" in each["sql"] or 'high_limit" IS NOT NULL' in each["sql"]]


STEPS = st.tuples(
    st.sampled_from(["feed", "feed", "feed", "file", "withdraw", "limit"]),
    st.integers(0, 11),
    st.sampled_from([["temperature"], ["pressure"], ["temperature", "pressure"]]),
    st.booleans(),
)


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(seed=st.integers(0, 99), steps=st.lists(STEPS, min_size=8, max_size=14))
def test_live_batches_in_any_order_give_the_episodes_of_one_pass(untrained, seed, steps):
    random, times = np.random.default_rng(seed), at(0) + np.arange(1, 24) * 20 * MINUTE
    levels = {"temperature": [70, 70, 70, 89, 89, 89.5, 93, 104], "pressure": [5, 5, 5, 5, 5, 2.2, 1, 11]}
    with transaction.atomic():
        for number, (step, block, names, look) in enumerate(steps):
            values = {name: np.repeat(random.choice(levels[name], 12), 2)[:23].astype(float) for name in names}
            frame = Frame(times + (block if look else number) * 7 * HOUR, values)
            if step == "feed":
                batches.store(untrained, frame, Report())
            elif step == "file":
                add_file(untrained, frame)
            elif step == "limit":
                set_limits(untrained, "temperature", high=[None, 89.2, 90, 100][block % 4])
            elif source := untrained.imports.filter(live=False, withdrawn_at=None).first():
                withdrawals.withdraw(source, None)
            if block % 4:
                worker.finish(untrained)
                assert stored(untrained) == as_in_one_pass(untrained)
        transaction.set_rollback(True)
