"""What verdicts, cases, shelves and notifications do with a passed limit, and with a trend towards one."""

from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from django.utils import timezone

from monitoring.engine.times import DAY, HOUR, MINUTE, micros, moment
from monitoring.models import Episode
from monitoring.work import worker
from review import faults, follow_up, outlook, recovery, shelves
from review.export import tables
from review.models import NEW_NORMAL, Case
from review.notifications.delivery import deliver_due
from tests import plants
from tests.desk import configure, hours, label, listed, send, triage
from tests.limits import breaches, set_limits
from tests.review.receivers import Feed

pytestmark = pytest.mark.django_db


class Plant:
    """Trained, with limits on its temperature and its pressure, and fed as far as a test says."""

    def __init__(self, *faults):
        self.frame, self.hour = plants.readings(160, faults), 50
        self.asset = plants.load(frame=hours(self.frame, 0, self.hour))
        set_limits(self.asset, "temperature", high=75)
        set_limits(self.asset, "pressure", low=6)

    def until(self, hour):
        send(self.asset, hours(self.frame, self.hour, hour))
        self.hour = hour
        return breaches(self.asset)


def hot(start, end, step=15):
    return "temperature", start, end, step


@pytest.mark.parametrize(("verdict", "reason"), [("benign", ""), ("benign", NEW_NORMAL), ("confirmed", "")])
def test_no_verdict_holds_the_next_breach_back_or_trains_a_model(analyst, verdict, reason):
    plant = Plant(hot(60, 61), hot(150, 151))
    label(plant.until(62)[0], analyst, verdict, reason=reason)
    first, second = plant.until(160)
    assert (triage(first).state, triage(second).state) == ("reviewed", "open")
    assert triage(second).comparison["verdict"] == verdict and plant.asset.monitors.count() == 1
    assert (triage(second).case == triage(first).case) == (verdict == "confirmed")


def test_a_new_normal_that_the_model_has_learnt_leaves_the_limit_passed(analyst):
    plant = Plant(hot(60, 160))
    [breach] = plant.until(64)
    label(plant.asset.episodes.get(kind="anomaly"), analyst, "benign", reason=NEW_NORMAL)
    assert plant.until(130) == [breach] == plant.until(140)
    assert "New normal" in plant.asset.monitor.reason
    assert (triage(breach).state, breaches(plant.asset)[0].ending) == ("open", "ongoing")


def test_a_second_signal_passing_its_limit_is_raised_during_a_confirmed_breach(analyst):
    plant = Plant(hot(60, 90), ("pressure", 70, 70.02, -4))
    label(plant.until(65)[0], analyst, "confirmed")
    states = [(each.top_signals, triage(each).state) for each in plant.until(75)]
    assert states == [(["temperature"], "reviewed"), (["pressure"], "open")]


def test_a_verdict_on_a_breach_and_one_on_its_anomaly_say_nothing_of_each_other(analyst):
    plant = Plant(hot(60, 61), hot(70, 71, 30))
    first, second = plant.until(75)
    early, late = plant.asset.episodes.filter(kind="anomaly").order_by("start")
    label(first, analyst, "benign")
    label(late, analyst, "benign")
    assert not triage(early).verdict and triage(second).state == "open"


@pytest.mark.parametrize("verdict", ["benign", "confirmed"])
def test_a_labelled_breach_comes_back_when_it_goes_twice_as_far(analyst, verdict):
    plant = Plant(hot(60, 90, 13), hot(66.1, 90, 15))
    label(breach := plant.until(66)[0], analyst, verdict)
    plant.until(66.1)
    assert triage(breach).state == "reviewed"
    plant.until(66.2)
    assert (triage(breach).state, triage(breach).returned) == ("open", "worsened")
    assert triage(breach).case.fault == ("open" if verdict == "confirmed" else "")
    label(breaches(plant.asset)[0], analyst, verdict)
    assert triage(breach).state == "reviewed"


def test_a_breach_that_was_called_benign_comes_back_if_it_goes_on_for_half_an_hour(analyst):
    plant = Plant(hot(60, 90))
    label(breach := plant.until(60.02)[0], analyst, "benign")
    plant.until(60.4)
    assert triage(breach).state == "reviewed"
    plant.until(60.6)
    assert (triage(breach).state, triage(breach).returned) == ("open", "grew")


def test_breaches_that_are_alike_share_a_row_at_the_top_and_a_far_larger_one_has_its_own(client, analyst):
    plant = Plant(hot(60, 60.1), hot(66, 66.1), hot(72, 72.1, 40))
    first, second, worst = plant.until(80)
    client.force_login(analyst)
    assert triage(first).case == triage(second).case and listed(client)[0] == worst.pk
    assert len(listed(client, kind="limit")) == 2


def test_no_shelf_holds_one(analyst):
    plant = Plant(hot(60, 61))
    shelves.shelve(plant.asset, analyst, "Noisy", timezone.now() + timedelta(days=1))
    [breach] = plant.until(70)
    assert (triage(breach).state, triage(plant.asset.episodes.get(kind="anomaly")).state) == ("open", "shelved")


def test_only_a_confirmed_breach_is_left_out_of_training(analyst):
    plant = Plant(hot(60, 61), hot(70, 71))
    first, _ = plant.until(80)
    label(first, analyst, "confirmed")
    assert faults.for_training(plant.asset).confirmed == (first.span,)
    configure(plant.asset, training={"train_until": plants.START + 78 * HOUR})
    assert [triage(each).state for each in breaches(plant.asset)] == ["reviewed", "open"]


def test_a_confirmed_single_reading_is_exported_and_marks_its_window_for_export_and_training(analyst):
    plant = Plant(hot(60.02, 60.04))
    label(breach := plant.until(80)[0], analyst, "confirmed")
    [row] = pa.Table.from_batches(tables.table("label").batches).to_pylist()
    assert (row["kind"], row["top_signals"], row["end"]) == ("limit", "temperature", breach.raised_at)
    [window] = [row for row in pa.Table.from_batches(tables.table("window").batches).to_pylist() if row["label"]]
    assert window["kind"] == "limit" and window["window_start"] < breach.raised_at < window["window_end"]
    configure(plant.asset, training={"train_until": plants.START + 78 * HOUR})
    assert plant.asset.monitor.model.left_out == []  # or it would have been found to be wild


def test_a_repair_shows_the_signal_back_within_its_limit_until_a_breach_reopens_the_fault(analyst):
    plant = Plant(hot(60, 61), hot(90, 91))
    label(plant.until(70)[0], analyst, "confirmed")

    def fault():
        return follow_up.described(Case.objects.exclude(fault=""))[0]

    follow_up.set_repair(fault(), moment(plants.START + 62 * HOUR), analyst)
    [row] = recovery.of(fault())
    assert row.back and 65 < row.now < 68
    plant.until(92)
    assert fault().reopened and not recovery.of(fault())[0].back


def test_each_live_breach_is_announced_once_and_those_of_the_past_are_not(hook, destination, analyst):
    feed = Feed(("valve", 70, 70.02, 5), ("valve", 93, 93.02, 5), ("valve", 95.9, 96, 5))
    destination.min_severity = 60
    destination.save()
    configure(feed.asset, threshold=1e9)
    set_limits(feed.asset, "valve", high=2)
    feed.send(minutes_ago=60)
    label(breaches(feed.asset)[1], analyst, "confirmed")
    for minutes_ago in (3, 0):
        feed.send(minutes_ago)
        deliver_due()
    [message] = hook.received
    assert message["title"].startswith("compressor: critical limit breach")
    assert message["signals"][0].items() >= {"name": "valve", "value": 6, "high": 2}.items()
    assert (message["event"], message["kind"]) == ("episode", "limit")


def test_a_trend_says_when_it_will_reach_the_limit_in_the_api_and_its_notification(
    client, bearer, viewer, hook, destination
):
    start = micros(timezone.now()) // MINUTE * MINUTE - 36 * DAY
    frame = plants.readings(36 * 24, [], start=start).take(slice(14, None, 15))
    frame["temperature"][:] += 0.5 * np.clip((frame.times - start) / DAY - 21, 0, None)
    settings = plants.settings("kalman", window=15 * MINUTE, train_until=start + 20 * DAY)
    asset = plants.load(frame=frame.between(0, start + 21 * DAY), first_settings=settings)
    set_limits(asset, "temperature", low=5, high=80, unit="°C")
    send(asset, frame.between(start + 21 * DAY, start + 36 * DAY))
    deliver_due()
    trend = asset.episodes.get(kind="trend")
    found = client.get(f"/api/v1/episodes/{trend.pk}", headers=bearer(viewer)).json()["outlook"]
    assert (found["course"], found["limit"], found["per_day"]) == ("approaching", 80, pytest.approx(0.5, abs=0.06))
    assert outlook.of(trend).forecast.at == pytest.approx(start + 48.4 * DAY, abs=2 * DAY)
    assert found["text"].startswith("At this rate, temperature reaches its high limit of 80 °C in about")
    [message] = [each for each in hook.received if each["kind"] == "trend"]
    assert found["text"] in message["message"] and message["outlook"]["course"] == "approaching"

    for limits, words in [
        ({"high": 73}, "temperature has reached its high limit of 73 °C"),
        ({"high": 900}, "At this rate, temperature is more than"),
        ({"low": 5}, "temperature is moving away from its low limit of 5 °C"),
    ]:
        set_limits(asset, "temperature", **limits)
        worker.finish(asset)
        assert outlook.of(Episode.objects.get(pk=trend.pk)).sentence.startswith(words)
