from datetime import timedelta

import pytest
from django.utils import timezone

from monitoring.engine.features import Labels
from monitoring.engine.times import END, HOUR, moment
from review import faults, labels, shelves
from review import triage as queue_rows
from review.models import Label, Triage
from tests import plants
from tests.desk import configure, hours, label, ranked, send, set_rules, triage


def under_way(faults, until):
    """An asset whose fault is still going on, its episode, and the readings to come."""
    frame = plants.readings(72, faults)
    asset = plants.load(frame=hours(frame, 0, until))
    [episode] = ranked(asset)
    return asset, episode, hours(frame, until)


@pytest.fixture
def later(monkeypatch):
    def later(**length):
        then = timezone.now() + timedelta(**length)
        monkeypatch.setattr(timezone, "now", lambda: then)
        queue_rows.wake()

    return later


def test_a_correction_and_an_undo_are_new_rows(asset, analyst):
    episode = ranked(asset)[0]
    first, second = label(episode, analyst, "benign"), label(episode, analyst, "confirmed")
    assert (list(Label.objects.current()), triage(episode).verdict) == ([second], "confirmed")
    assert labels.undo(analyst) == [second]
    assert (list(Label.objects.current()), triage(episode).verdict) == ([first], "benign")
    assert labels.undo(analyst) == [first]
    assert (triage(episode).state, triage(episode).verdict, labels.undo(analyst)) == ("open", "", [])
    assert Label.objects.count() == 4


def test_nobody_undoes_anothers_label(asset, analyst, second_analyst):
    given = label(ranked(asset)[0], analyst, "benign")
    assert labels.undo(second_analyst, given.action) == labels.undo(second_analyst) == []
    assert list(Label.objects.current()) == [given]


def test_a_benign_episode_that_grows_comes_back(analyst):
    asset, episode, rest = under_way([("pressure", 60, 66, 3.0)], until=60.5)
    given = label(episode, analyst, "benign")
    send(asset, hours(rest, 0, 60.7))
    assert triage(episode).state == "reviewed"
    send(asset, hours(rest, 60.7))
    row = triage(episode)
    assert (row.state, row.returned, row.verdict) == ("open", "grew", "")
    assert row.queued_at > given.created_at == row.first_reviewed_at
    assert faults.for_training(asset) == Labels(benign=(episode.span,))


def test_a_benign_episode_that_worsens_comes_back(analyst):
    asset, episode, rest = under_way([("pressure", 60, 66.5, 3.0), ("pressure", 66, 66.5, 60.0)], until=66)
    label(episode, analyst, "benign")
    send(asset, rest)
    assert (triage(episode).state, triage(episode).returned) == ("open", "worsened")
    label(ranked(asset)[0], analyst, "benign")
    assert (triage(episode).state, triage(episode).returned) == ("reviewed", "")


def test_a_confirmed_episode_that_goes_on_does_not_nag(analyst):
    asset, episode, rest = under_way([("pressure", 60, 66, 3.0), ("pressure", 64, 66, 60.0)], until=60.5)
    label(episode, analyst, "confirmed")
    send(asset, rest)
    assert (triage(episode).state, triage(episode).verdict) == ("reviewed", "confirmed")
    assert Label.objects.get().span == episode.span
    assert faults.for_training(asset) == Labels(confirmed=(ranked(asset)[0].span,))


def test_a_label_ends_at_the_last_window_that_was_shown(analyst):
    asset, shown, rest = under_way([("pressure", 60, 66, 3.0)], until=60.5)
    send(asset, rest)
    given = label(shown, analyst, "benign")
    assert given.end == shown.end < ranked(asset)[0].end
    assert given.evidence["peak_intensity"] == shown.peak_intensity
    assert triage(shown).state == "open"


def test_no_threshold_loses_a_label(asset, analyst):
    verdicts = dict(zip(ranked(asset), ["benign", "confirmed", "unclear"], strict=True))
    for episode, verdict in verdicts.items():
        label(episode, analyst, verdict)
    for threshold, state in [(1e9, "withdrawn"), (2.5, "reviewed"), (2, "reviewed")]:
        set_rules(asset, threshold=threshold)
        assert {each: (triage(each).state, triage(each).verdict) for each in verdicts} == {
            each: (state, verdict) for each, verdict in verdicts.items()
        }
    assert Label.objects.current().count() == 3


def test_joining_episodes_stretches_no_label_and_parting_them_restores_it(asset, analyst):
    first = asset.episodes.earliest("start")
    label(first, analyst, "benign")
    set_rules(asset, cooldown=500)
    [joined] = ranked(asset)
    assert (triage(joined).state, triage(joined).verdict) == ("open", "")
    set_rules(asset)
    assert [triage(each).verdict for each in sorted(ranked(asset), key=lambda each: each.start)] == ["benign", "", ""]


def test_relabelling_one_part_of_a_split_episode_leaves_the_others(asset, analyst):
    set_rules(asset, cooldown=500)
    label(ranked(asset)[0], analyst, "benign")
    set_rules(asset)
    label(ranked(asset)[0], analyst, "confirmed")
    assert [triage(each).verdict for each in ranked(asset)] == ["confirmed", "benign", "benign"]
    assert not Triage.objects.filter(disputed=True)


def test_reviewers_who_differ_make_an_episode_disputed_until_they_agree(asset, analyst, second_analyst):
    episode = ranked(asset)[0]
    label(episode, analyst, "benign"), label(episode, second_analyst, "confirmed")
    assert (triage(episode).verdict, triage(episode).disputed) == ("unclear", True)
    assert faults.for_training(asset) == Labels(contested=(episode.span,))
    label(episode, analyst, "confirmed")
    assert (triage(episode).verdict, triage(episode).disputed) == ("confirmed", False)


def test_a_fault_that_one_reviewer_disputes_is_still_not_learnt_as_normal(asset, analyst, second_analyst):
    episode = asset.episodes.earliest("start")
    label(episode, analyst, "benign"), label(episode, second_analyst, "confirmed")
    configure(asset, training={"train_until": plants.START + 70 * HOUR})
    asset.refresh_from_db()
    learnt = asset.monitor.model.calibration
    assert len(learnt.between(episode.span.end, END)) > 0 == len(learnt.between(*episode.span))


def test_a_missed_event_shorter_than_a_window_labels_that_window(asset, analyst):
    start = moment(plants.START + 50 * HOUR)
    missed = labels.record_missed(asset, analyst, start + timedelta(minutes=1), start + timedelta(minutes=2))
    assert missed.end == start + timedelta(minutes=5)


def test_a_missed_event_reviews_the_episode_that_a_later_threshold_finds(asset, analyst):
    episode = ranked(asset)[0]
    set_rules(asset, threshold=1e9)
    labels.record_missed(asset, analyst, episode.start, episode.end, "Heard it hiss")
    set_rules(asset)
    assert (triage(episode).state, triage(episode).verdict) == ("reviewed", "confirmed")


def test_an_unclear_episode_comes_back_on_its_date(asset, analyst, later):
    episode = ranked(asset)[0]
    label(episode, analyst, "unclear", come_back_at=timezone.now() + timedelta(days=2))
    later(days=1)
    assert triage(episode).state == "reviewed"
    later(days=1)
    assert (triage(episode).state, triage(episode).returned) == ("open", "due")


def test_a_shelved_signal_is_still_scored_and_its_episodes_come_back(analyst, later):
    frame = plants.readings()
    asset = plants.load(frame=hours(frame, 0, 70))
    shelves.shelve(asset, analyst, "Probe is loose", timezone.now() + timedelta(hours=8), "temperature")
    send(asset, hours(frame, 70))
    states = dict(Triage.objects.values_list("top_signal", "state"))
    assert states == {"pressure": "open", "temperature": "shelved", "current": "open"}
    later(hours=8)
    assert Triage.objects.to_review().count() == 3


def test_a_label_of_weeks_covers_an_episode_near_its_start(asset, analyst):
    episode = ranked(asset)[0]
    weeks = {"start": episode.start - timedelta(hours=1), "end": episode.end + timedelta(weeks=3)}
    labels.append(Label(asset=asset, reviewer=analyst, verdict="confirmed", **weeks))
    assert triage(episode).verdict == "confirmed"
