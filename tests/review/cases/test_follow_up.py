"""A confirmed case, from its verdict to its repair."""

import numpy as np
import pytest

from monitoring import assets
from monitoring.engine.times import HOUR
from review import labels
from review.models import Case
from tests import plants
from tests.cases import Machine, at, blips, queue_rows
from tests.desk import configure, label
from tests.forms import button

pytestmark = pytest.mark.django_db


@pytest.fixture
def desk(client, analyst):
    client.force_login(analyst)
    return client


def confirmed(analyst, faults, **fields):
    machine = Machine(faults, 64)
    label(machine.episodes[0], analyst, "confirmed", **fields)
    return machine, machine.episodes[0].triage.case.get_absolute_url()


def faults(desk, **query):
    return [fault.case.get_absolute_url() for fault in desk.get("/faults/", query).context["faults"]]


def repair(desk, case, hour):
    return button(desk.get(case), "Mark repaired").press(desk, follow=True, at=at(hour))


def test_a_confirmed_case_is_an_open_fault_until_it_is_marked_repaired(desk, analyst, viewer):
    machine, case = confirmed(analyst, blips(60), work_order="WO-7", note="Valve <stuck>")
    button(desk.get(case), "Save").press(desk, owner=analyst.pk)
    page = button(desk.get(case), "Add").press(desk, follow=True, text="Parts are ordered")
    assert all(words in page.text for words in ("WO-7", "Valve &lt;stuck&gt;", "Parts are ordered"))
    assert faults(desk, mine="on") == [case] and "1 open fault" in desk.get("/fleet/").text

    assert "Too early to say" in repair(desk, case, 64).text
    assert (faults(desk), faults(desk, show="repaired")) == ([], [case])
    assert "1 open fault" not in desk.get("/fleet/").text
    machine.run_until(70)
    assert "Back to normal" in desk.get(case).text

    reopen = button(desk.get(case), "It is not repaired")
    reopen.press(desk)
    assert faults(desk) == [case]
    desk.force_login(viewer)
    assert "WO-7" in desk.get(case).text and desk.post(case, {"form": "repair"}).status_code == 403


def test_the_same_fault_again_is_tracked_and_its_owner_is_told_but_a_worse_one_is_queued(desk, analyst):
    machine, case = confirmed(analyst, [*blips(60, 70), *blips(80, step=4)])
    button(desk.get(case), "Save").press(desk, owner=analyst.pk)
    assert machine.run_until(75).states == ["reviewed", "tracked"]
    assert "1 of your faults came again" in desk.get("/").text
    assert queue_rows() == [] and "Worse" not in desk.get(case).text
    worse = machine.run_until(85).episodes[2]
    assert queue_rows() == [[worse.pk]]
    assert "Worse" in desk.get("/faults/").text


def test_a_fault_that_returns_after_its_repair_reopens_its_case_unless_it_is_called_benign(desk, analyst):
    machine, case = confirmed(analyst, blips(60, 70, 80))
    machine.run_until(75)
    assert "Back after repair" in repair(desk, case, 65).text
    assert machine.states == ["reviewed", "open"] and faults(desk) == [case]

    label(machine.episodes[1], analyst, "benign")
    assert faults(desk) == []
    label(machine.episodes[1], analyst, "confirmed")
    assert machine.run_until(85).states == ["reviewed", "reviewed", "tracked"] and faults(desk) == [case]
    repair(desk, case, 85)
    assert faults(desk) == []


def test_a_fault_that_goes_on_through_its_repair_is_open_again(desk, analyst):
    machine, case = confirmed(analyst, blips(60, length=40))
    repair(desk, case, 64)
    machine.run_until(72)
    assert "Not back to normal" in desk.get(case).text and faults(desk) == []
    machine.run_until(92)
    assert "Outlasted its repair" in desk.get("/faults/").text


@pytest.mark.parametrize(("hour", "words"), [(10, "before the fault began"), (900_000, "in the future")])
def test_a_repair_at_an_impossible_time_is_refused(desk, analyst, hour, words):
    _, case = confirmed(analyst, blips(60))
    assert words in repair(desk, case, hour).text
    assert faults(desk) == [case]


def test_repairing_from_the_list_leaves_a_colleagues_date_alone(desk, analyst):
    machine, case = confirmed(analyst, [*blips(60), *blips(66, signal="current")])
    label(machine.run_until(70).episodes[1], analyst, "confirmed")
    mark = button(desk.get("/faults/"), "Mark those picked")
    repair(desk, case, 63)
    mark.press(desk, case=[each.triage.case_id for each in machine.episodes])
    assert faults(desk) == [] and machine.episodes[0].triage.case.repaired_at == at(63)


def test_a_fault_outlives_a_threshold_that_withdraws_its_episode_but_not_an_undo(desk, analyst):
    machine, case = confirmed(analyst, blips(60))
    configure(machine.asset, threshold=900)
    assert machine.episodes == [] and faults(desk) == [case] and desk.get(case).status_code == 200
    labels.undo(analyst)
    assert faults(desk) == [] and not Case.objects.exclude(fault="").exists()


def test_a_retired_assets_fault_leaves_the_list_and_comes_back_with_it(desk, analyst, admin):
    machine, case = confirmed(analyst, blips(60))
    assets.set_retired(machine.asset, True, admin)
    assert faults(desk) == [] and faults(desk, asset="compressor") == [case]
    machine.asset.refresh_from_db()
    assets.set_retired(machine.asset, False, admin)
    assert faults(desk) == [case]


def test_a_signal_whose_cycle_is_wider_than_its_fault_is_back_after_the_repair(desk, analyst):
    readings = plants.readings(100, blips(64.25, step=1.5, length=0.5)).take(slice(4, None, 5))  # at the cycle's low
    load = np.sin(2 * np.pi * (readings.times - plants.START) / (6 * HOUR))
    readings["pressure"][:] += 2 * load
    readings["temperature"][:] += 20 * load
    [episode] = plants.load("pump", readings, plants.settings("assm")).episodes.all()
    label(episode, analyst, "confirmed")
    page = repair(desk, episode.triage.case.get_absolute_url(), 70).text
    assert "Back to normal" in page and "Not back to normal" not in page
