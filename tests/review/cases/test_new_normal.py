"""Accepting a change that lasts."""

import pytest

from monitoring.work import worker
from review import labels
from review.models import NEW_NORMAL
from tests.cases import Machine, at, blips, ids, judge, queue_rows
from tests.desk import configure, label
from tests.forms import button

pytestmark = pytest.mark.django_db
WARMER = ("temperature", 70, 400, 10)


def learnt_from(machine):
    worker.finish(machine.asset)
    return machine.asset.monitor.model.layout.train_from


def accept(machine, analyst):
    return label(machine.episodes[-1], analyst, "benign", reason=NEW_NORMAL)


def test_a_new_normal_is_learnt_by_itself_and_other_faults_are_still_raised(client, analyst):
    machine = Machine([WARMER, *blips(90, step=8), *blips(140, signal="temperature", step=10)], 78, detector="assm")
    url = machine.episodes[0].get_absolute_url()
    client.force_login(analyst)
    button(client.get(url), "New normal").press(client)
    assert "learns it by itself" in client.get(url).text

    fault = next(each for each in machine.run_until(95).episodes if each.top_signals[0] == "pressure")
    assert fault.triage.state == "open" and machine.asset.monitor.number == 1

    later = [each for each in machine.run_until(125).run_until(150).episodes if each.start > at(125)]
    assert "The monitor learnt it as version 2" in client.get(url).text
    assert [(each.top_signals[0], each.triage.state) for each in later] == [("temperature", "open")]


def test_undoing_a_new_normal_rolls_the_model_back_and_keeps_a_threshold_set_since(analyst):
    machine = Machine([WARMER], 78)
    first = learnt_from(machine)
    accept(machine, analyst)
    assert learnt_from(machine.run_until(130)) > first
    configure(machine.asset, threshold=3)
    labels.undo(analyst)
    assert learnt_from(machine) == first and machine.asset.monitor.rules.threshold == 3
    assert machine.states[0] == "open"


def test_a_colleagues_dissent_rolls_it_back_and_another_note_does_not(analyst, second_analyst):
    machine = Machine([WARMER], 78)
    first = learnt_from(machine)
    accept(machine, analyst)
    version = machine.run_until(130).asset.monitor
    label(machine.episodes[0], analyst, "benign", note="New cooler")
    assert learnt_from(machine) > first and machine.asset.monitor == version
    label(machine.episodes[0], second_analyst, "confirmed")
    assert learnt_from(machine) == first


def test_two_new_normals_undone_oldest_first_leave_neither_learnt(analyst):
    machine = Machine([WARMER, ("current", 140, 400, 1)], 78)
    first, older = learnt_from(machine), accept(machine, analyst)
    newer = accept(machine.run_until(130).run_until(148), analyst)
    latest = learnt_from(machine.run_until(200))
    labels.undo(analyst, older.action)
    assert learnt_from(machine) == latest == newer.span.start
    labels.undo(analyst, newer.action)
    assert learnt_from(machine) == first


def test_a_new_normal_that_would_lose_a_confirmed_fault_waits_as_a_candidate(client, analyst):
    machine = Machine([*blips(55, signal="temperature", step=10, length=3), WARMER], 78)
    label(machine.episodes[0], analyst, "confirmed")
    accepted = accept(machine, analyst)
    candidate = machine.run_until(130).asset.monitors.get(effective_from=None)
    assert machine.asset.monitor.number == 1 and "would lose the fault of 3 May" in candidate.reason
    client.force_login(analyst)
    assert "waits as a candidate" in client.get(accepted.episode.get_absolute_url()).text

    labels.undo(analyst)
    worker.finish(machine.asset)
    assert machine.asset.monitors.count() == 1


def test_a_verdict_on_a_trend_says_nothing_of_a_spike_within_it(analyst):
    machine = Machine([("temperature", 70, 400, 6), *blips(300, signal="temperature", step=20)], 320, detector="assm")
    [trend] = [each for each in machine.episodes if each.kind == "trend"]
    label(trend, analyst, "benign")
    spike = next(each for each in machine.episodes if each.start > at(299))
    assert trend.start < spike.start < trend.end and spike.triage.state == "open"


def test_a_lasting_anomaly_and_the_trend_that_it_leaves_are_one_review(analyst):
    machine = Machine([("temperature", 70, 400, 6), *blips(200)], 120, detector="assm").run_until(150).run_until(220)
    anomaly, trend, spike = machine.episodes
    assert (anomaly.ending, trend.kind) == ("persisted", "trend")
    assert sorted(queue_rows()) == [ids([anomaly, trend]), ids([spike])]
    judge([anomaly, trend], analyst, "confirmed")
    assert machine.run_until(260).states[:2] == ["reviewed", "reviewed"] and queue_rows() == [ids([spike])]
