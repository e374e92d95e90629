"""What is announced once episodes form cases, and verdicts answer some."""

from datetime import timedelta

import pytest
from django.utils import timezone

from monitoring import outside
from monitoring.engine.times import DAY, HOUR, MINUTE, micros
from monitoring.models import Asset, Group
from review import follow_up, labels, shelves
from review.models import Destination, Notification, Triage
from review.notifications.delivery import deliver_due
from review.shown import ShownEpisode
from review.triage import take_out
from tests import plants
from tests.desk import configure, label, send, triage
from tests.review.receivers import ONGOING, PAGE, Feed, in_workers_at_once

pytestmark = pytest.mark.usefixtures("destination")

EARLIER = ("pressure", 60, 62, 3.0)
JUST_BEGUN = ("pressure", 95, 96, 3.0)


def pumps(*faults):
    """One for each list of faults."""
    return [Feed(*own, name=f"pump-{number}") for number, own in enumerate(faults, 1)]


def heard(hook):
    """The messages since the last call."""
    deliver_due()
    received, hook.received = hook.received, []
    return received


def slugs(message):
    return sorted(asset["slug"] for asset in message["assets"])


def latest(feed):
    return feed.asset.episodes.latest("start")


def test_an_upset_on_several_assets_is_one_message_that_names_those_known_by_then(hook, client, admin):
    *early, late = pumps(*[[JUST_BEGUN]] * 4)
    for feed in early:
        feed.send(minutes_ago=10)
    [message] = heard(hook)
    assert slugs(message) == ["pump-1", "pump-2", "pump-3"]
    assert "and 2 more" in message["title"] and "On 3 assets: pump-1, pump-2, pump-3" in message["message"]
    for feed in (late, *early):
        feed.send()
        assert heard(hook) == []
    client.force_login(admin)
    assert "and 3 more" in client.get(PAGE).text


@pytest.mark.django_db(transaction=True)
def test_several_workers_announce_an_upset_once(hook):
    for feed in pumps(*[[JUST_BEGUN]] * 4):
        feed.send()
    in_workers_at_once(deliver_due, 4)
    assert len(heard(hook)) == 1


def test_different_faults_at_the_same_time_are_each_announced(hook):
    for feed in pumps([JUST_BEGUN], [("temperature", 95, 96, 15.0)]):
        feed.send()
    assert sorted(map(slugs, heard(hook))) == [["pump-1"], ["pump-2"]]


@pytest.mark.parametrize("odd", [0, 2])
def test_a_member_that_comes_to_differ_from_its_upset_is_announced_once(hook, odd):
    faults = [[("pressure", 95.5, 96, 3.0)] for _ in range(3)]
    faults[odd].append(("current", 95.85, 96, 6.0))
    feeds = pumps(*faults)
    for minutes_ago, events in ((12, ["episode"]), (2, ["diverged"]), (0, [])):
        for feed in feeds:
            feed.send(minutes_ago)
        messages = heard(hook)
        assert [message["event"] for message in messages] == events
        assert events != ["diverged"] or slugs(messages[0]) == [feeds[odd].asset.slug]


def test_an_upset_that_grows_on_all_its_assets_is_not_announced_again_as_the_workers_reach_them(hook):
    feeds = pumps(*[[("pressure", 95.5, 96, 3.0), ("pressure", 95.85, 96, 20.0)]] * 3)
    for feed in feeds:
        feed.send(minutes_ago=12)
    assert len(heard(hook)) == 1
    for feed in feeds:
        feed.send()
        assert heard(hook) == []


def test_a_member_that_a_person_takes_out_is_not_announced(hook, analyst):
    feeds = pumps(*[[JUST_BEGUN]] * 3)
    for feed in feeds:
        feed.send(minutes_ago=10)
    assert len(heard(hook)) == 1
    take_out(latest(feeds[2]), analyst)
    for feed in feeds:
        feed.send()
    assert heard(hook) == []


def test_the_rest_of_an_upset_is_announced_if_its_message_failed_and_its_first_member_is_shelved(hook, analyst):
    feeds = pumps(*[[JUST_BEGUN]] * 2)
    for feed in feeds:
        feed.send()
    hook.status = 500
    deliver_due()
    deliver_due()
    shelves.shelve(feeds[0].asset, analyst, "Known", timezone.now() + timedelta(days=1))
    hook.status = 200
    Notification.objects.exclude(due_at=None).update(due_at=timezone.now())
    assert list(map(slugs, heard(hook) + heard(hook))) == [["pump-2"]]


def judged(analyst, verdict, *later, **fields):
    """A feed whose first episode has this verdict."""
    feed = Feed(EARLIER, *later)
    label(feed.asset.episodes.earliest("start"), analyst, verdict, **fields)
    return feed


def test_a_repeat_is_silent_until_it_differs_and_then_says_how(hook, analyst):
    feed = judged(analyst, "benign", ("pressure", 95.5, 96, 3.0), ("pressure", 95.85, 96, 6.0))
    feed.send(minutes_ago=12)
    assert (triage(latest(feed)).state, heard(hook)) == (Triage.State.REPEAT, [])
    feed.send()
    [message] = heard(hook)
    assert message["comparison"].startswith("Like 1 benign episode, but pressure ")
    assert message["comparison"] in message["message"]


def test_a_spot_check_is_silent(hook, analyst):
    feed = Feed(*(("pressure", hour, hour + 0.5, 3.0) for hour in (*range(50, 90, 3), 95.5)))
    for episode in feed.asset.episodes.order_by("start")[:5]:  # which leaves nine repeats
        label(episode, analyst, "benign")
    feed.send()
    assert (triage(latest(feed)).spot_check, heard(hook)) == (True, [])


def test_taking_back_a_verdict_does_not_announce_the_repeats_that_are_over(hook, analyst):
    feed = judged(analyst, "benign", ("pressure", 75, 77, 3.0), ("pressure", 91, 93, 3.0))
    feed.send(minutes_ago=10)
    labels.undo(analyst)
    feed.send()
    assert (Triage.objects.to_review().count(), heard(hook)) == (3, [])


def test_many_episodes_that_a_person_brings_back_share_one_message(hook, analyst):
    steps = [("pressure", 3.0), ("pressure", -3.0), ("temperature", 15.0), ("current", 2.0)]
    feeds = pumps(*([(signal, 94, 96, step)] for signal, step in steps))
    shelved = [shelves.shelve(feed.asset, analyst, "Works", timezone.now() + timedelta(days=1)) for feed in feeds]
    for feed, shelf in zip(feeds, shelved, strict=True):
        feed.send(minutes_ago=10)
        shelves.lift(shelf, analyst)
    assert heard(hook) == []
    for feed in feeds:
        feed.send()
    [message] = heard(hook)
    assert message["event"] == "backlog" and all(f"{feed.asset}, severity" in message["message"] for feed in feeds)


def owned(owner):
    [fault] = follow_up.described(follow_up.confirmed_cases())
    follow_up.assign(fault.case, owner, "WO-7", owner)
    return fault


def test_a_tracked_episode_names_its_case_and_is_announced_again_when_it_reopens_it(hook, analyst):
    feed = judged(analyst, "confirmed", ("pressure", 95.5, 96, 3.0), ("pressure", 95.85, 96, 6.0))
    case = owned(analyst).case.pk
    for minutes_ago, event in ((12, "tracked"), (0, "reopened")):
        feed.send(minutes_ago)
        [message] = heard(hook)
        assert [message[name] for name in ("event", "case", "owner", "work_order")] == [event, case, "analyst", "WO-7"]
        assert f"Case {case}, owner analyst, work order WO-7" in message["message"]


def test_a_fault_that_is_back_after_its_repair_says_so(hook, analyst):
    feed = judged(analyst, "confirmed", ONGOING)
    follow_up.set_repair(owned(analyst), timezone.now() - timedelta(hours=10), analyst)
    feed.send()
    [message] = heard(hook)
    assert "reopens case" in message["title"] and "back after the repair" in message["message"]


def test_an_episode_that_becomes_much_worse_than_was_labelled_is_announced_again(hook, analyst):
    feed = Feed(("pressure", 95.5, 96, 3.0), ("pressure", 95.85, 96, 30.0))
    feed.send(minutes_ago=12)
    assert len(heard(hook)) == 1
    label(latest(feed), analyst, "benign")
    feed.send()
    assert [message["event"] for message in heard(hook)] == ["worsened"]


def with_history(frame, start, trained_days):
    """All but the last hours are history."""
    settings = plants.settings("kalman", train_until=start + trained_days * DAY)
    return plants.load(frame=frame.between(0, frame.times[-1] - 6 * HOUR), first_settings=settings)


def test_a_new_episode_during_an_old_one_is_announced_in_its_own_words(hook):
    start = micros(timezone.now()) // MINUTE * MINUTE - 96 * HOUR
    frame = plants.readings(faults=[("pressure", 91, 96, 3.0), ("temperature", 95.2, 96, 40.0)], start=start)
    asset = with_history(frame, start, 3)
    Asset.objects.update(silence=timedelta(hours=2))  # so that the first batch is live too
    for after, until, signal in ((90, 95, "pressure"), (95, 96, "temperature")):
        send(asset, frame.between(start + after * HOUR, start + until * HOUR))
        assert [message["signals"][0]["name"] for message in heard(hook)] == [signal]
    assert asset.episodes.filter(ending="overtaken").exists()


def test_a_trend_is_announced_in_its_own_words(hook):
    start = micros(timezone.now()) // MINUTE * MINUTE - 40 * DAY
    frame = plants.readings(40 * 24, faults=(), start=start)
    frame["temperature"][:] += 0.3 * ((frame.times - start) / DAY - 20).clip(0)
    asset = with_history(frame, start, 14)
    send(asset, frame.between(frame.times[-1] - 6 * HOUR, frame.times[-1]))
    [message] = [message for message in heard(hook) if message["kind"] == "trend"]
    assert " trend, severity" in message["title"]
    assert message["message"].startswith("temperature has risen ") and " since " in message["message"]


def test_an_outside_alert_is_announced_with_its_source_once(hook, asset):
    alert = outside.Alert("Vibration route", timezone.now(), signals=("current",), note="Bearing noise", id="7")
    for _ in range(2):
        outside.post(asset, alert)
    [message] = heard(hook)
    assert "outside alert" in message["title"] and "Vibration route: Bearing noise" in message["message"]
    assert (message["kind"], message["signals"][0]["name"], message["signals"][0]["value"]) == (
        "outside",
        "current",
        None,
    )


def test_an_episode_that_a_new_model_finds_again_is_not_announced_again(hook):
    feed = Feed(ONGOING)
    feed.send(minutes_ago=10)
    assert len(heard(hook)) == 1
    configure(feed.asset, training={"train_until": feed.start + 95 * HOUR})
    feed.send()
    assert sorted(feed.asset.episodes.values_list("ending", flat=True)) == ["ongoing", "superseded"]
    assert heard(hook) == []


def confirm(analyst, *feeds, **fields):
    labels.record([ShownEpisode.of(latest(feed)) for feed in feeds], analyst, "confirmed", **fields)


def after_the_time_to_undo(hook):
    assert heard(hook) == []
    Notification.objects.exclude(due_at=None).update(due_at=timezone.now())
    return heard(hook)


@pytest.fixture
def maintenance_system(destination):
    Destination.objects.update(min_severity=None, confirmations=True)


@pytest.mark.usefixtures("maintenance_system")
def test_a_confirmation_is_one_message_with_fields_for_a_maintenance_system(hook, analyst):
    feeds = pumps([ONGOING], [ONGOING])
    for feed in feeds:
        feed.asset.signals.filter(name="pressure").update(unit="bar")
        feed.send()
    confirm(analyst, *feeds, reason="Equipment fault", note='A "wet" seal', work_order="WO-7")
    [message] = after_the_time_to_undo(hook)
    case = triage(latest(feeds[0])).case_id
    expected = {"event": "confirmed", "case": case, "kind": "anomaly", "reviewer": "analyst", "work_order": "WO-7"}
    expected |= {"reason": "Equipment fault", "note": 'A "wet" seal', "link": f"http://plant.test/cases/{case}/"}
    assert message.items() >= (expected | {"version": "1.0", "type": "warning"}).items()
    assert slugs(message) == ["pump-1", "pump-2"] and message["start"] < message["end"] and message["severity"] > 0
    top = message["signals"][0]
    assert (top["name"], top["unit"], top["value"]) == ("pressure", "bar", pytest.approx(11, abs=0.3))


@pytest.mark.usefixtures("maintenance_system")
@pytest.mark.parametrize("then", ["undone", "changed"])
def test_a_confirmation_that_no_longer_stands_is_not_sent(hook, analyst, then):
    confirm(analyst, feed := Feed(EARLIER))
    if then == "undone":
        labels.undo(analyst)
    else:
        label(latest(feed), analyst, "benign")
    assert after_the_time_to_undo(hook) == []


@pytest.mark.usefixtures("maintenance_system")
def test_a_missed_event_is_a_confirmation_without_a_case(hook, analyst, asset):
    labels.record_missed(asset, analyst, asset.last_reading_at - timedelta(hours=1), asset.last_reading_at, "Belt")
    [message] = after_the_time_to_undo(hook)
    assert (message["case"], message["episodes"], message["note"]) == (None, [], "Belt")


def test_fields_that_a_url_adds_or_renames_have_the_last_word(hook):
    Destination.objects.update(url=f"{hook.url}?:source=sentinel&:message=note")
    Feed(ONGOING).send()
    [message] = heard(hook)
    assert message["source"] == "sentinel" and "ongoing" in message["note"] and "message" not in message


def test_a_destination_for_a_group_hears_of_its_assets_alone(hook, analyst):
    group = Group.objects.create(name="North")
    Destination.objects.update(group=group, confirmations=True)
    feeds = pumps([JUST_BEGUN], [JUST_BEGUN], [("temperature", 95, 96, 15.0)])
    group.assets.add(feeds[1].asset)
    for feed in feeds:
        feed.send()
    assert list(map(slugs, heard(hook))) == [["pump-2"]]
    confirm(analyst, *feeds[:2])
    confirm(analyst, feeds[2])
    assert list(map(slugs, after_the_time_to_undo(hook))) == [["pump-2"]]


def test_a_group_is_not_deleted_while_a_destination_is_limited_to_it(client, admin):
    group = Group.objects.create(name="North")
    Destination.objects.update(group=group)
    client.force_login(admin)
    assert "Control room are limited to this group" in client.post(f"/manage/groups/{group.pk}/delete/").text
    assert Destination.objects.get().group == group
    Destination.objects.update(group=None)
    client.post(f"/manage/groups/{group.pk}/delete/")
    assert not Group.objects.exists()
