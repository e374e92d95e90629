import numpy as np
import pytest

from monitoring.engine.episodes import DetectedEpisode, Ending
from monitoring.engine.evidence import explain
from monitoring.engine.excerpts import BEFORE
from monitoring.engine.features import Feature
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import MINUTE
from tests.engine.machines import SIGNALS, changed, later, machine, trained


def explained(values, ending=Ending.RECOVERED, drivers=(), before=0.0, **columns):
    """Of an anomaly over all the values given for each signal. Unless told otherwise, 0 ± 1 is expected."""
    specs = tuple(SignalSpec(name, SignalKind.DRIVER if name in drivers else SignalKind.ANALOGUE) for name in values)
    layout = Layout(MINUTE, 0, 0, specs, tuple(Feature(name, "mean") for name in values))
    actual = np.column_stack(list(values.values())).astype(float)
    zeros = np.zeros(actual.shape)
    usual = {"expected": zeros, "tolerance": zeros + 1, "deviations": actual**2, "score": zeros[:, 0] + 5}
    during = {"values": actual, "state": zeros[:, 0]} | usual | columns
    whole = {name: np.concatenate([each[:1].repeat(BEFORE, axis=0), each]) for name, each in during.items()}
    whole["values"][:BEFORE] = before
    windows = Frame(MINUTE * np.arange(1 - BEFORE, len(actual) + 1), whole)
    return explain(DetectedEpisode(0, MINUTE, len(actual) * MINUTE, 5, 30, ending), windows, layout)


def blamed(values, **more):
    return [deviation.signal for deviation in explained(values, **more)]


def test_the_signal_that_deviated_first_is_blamed_over_one_that_followed():
    assert blamed({"second": [0] * 10 + [9] * 10, "first": [9] * 10 + [0] * 10}) == ["first", "second"]


def test_what_is_new_is_blamed_over_what_merely_goes_on():
    values = {"old": [0] * 3 + [9] * 500, "new": [9] * 3 + [0] * 500}
    assert blamed(values, novelty=np.repeat([9, 0.5], [3, 500]))[0] == "new"


def test_a_grave_fault_that_was_there_before_does_not_take_the_blame_for_a_new_one():
    assert blamed({"old": [40] * 60, "new": [3] * 60}, before=[40, 0]) == ["new", "old"]


def test_one_wild_window_does_not_decide_a_long_episode_but_its_signal_is_shown():
    assert blamed({"wild": [0] * 100 + [1e12] + [0] * 99, "lasting": [20] * 200}) == ["lasting", "wild"]


def test_nothing_is_blamed_where_nothing_deviates():
    assert blamed({"a": [0] * 3, "b": [0] * 3}) == []


def test_a_signal_well_within_its_range_has_no_share_whatever_its_part_in_the_score():
    assert blamed({"inside": [0.3] * 20, "outside": [4] * 20}, deviations=np.ones((20, 2))) == ["outside"]


def test_a_shift_too_slight_to_leave_any_range_is_blamed_as_the_detector_says():
    assert blamed({"a": [0.5] * 20, "b": [0.4] * 20}, deviations=np.tile([0.0, 1], (20, 1))) == ["b"]


def test_a_driver_is_never_blamed():
    [only] = explained({"ambient": [50] * 20, "bearing": [2] * 20}, drivers=["ambient"])
    assert (only.signal, only.share) == ("bearing", 1)


@pytest.mark.parametrize(("signal", "step"), [("pressure", 1.5), ("flow", -9), ("current", 0.75)])
def test_a_fault_is_blamed_on_its_own_signal_and_not_on_those_that_move_with_it(signal, step):
    model, windows = trained(machine()), changed(later(machine()), signal, slice(100, 160), step)
    scored = model.score(windows, model.state)
    answers = {name: getattr(scored, name)[100:160] for name in ("expected", "tolerance", "deviations")}
    values = dict(zip(SIGNALS, windows.values[100:160].T, strict=True))
    assert blamed(values, score=scored.scores[100:160], **answers)[0] == signal


def test_a_faulty_neighbour_makes_no_impossible_expectation():
    model, windows = trained(machine()), changed(later(machine()), "pressure", slice(100, 160), 30)
    scored = model.score(windows, model.state)
    assert np.abs(scored.expected[:, SIGNALS.index("flow")] - 40).max() < 9


def test_the_window_quoted_is_typical_of_the_fault_and_not_of_a_spike_a_long_tail_or_an_overshoot():
    [deviation] = explained({"a": [-900] + [-30] * 20 + [-1.5] * 200 + [2] * 50})
    assert deviation.actual == -30


def test_no_window_from_after_the_fault_is_quoted():
    """The pressure lies at the edge of its range during the leak, and is furthest out as it jumps back."""
    leak, pressure = explained({"leak": [20] * 30 + [0] * 10, "pressure": [-0.9] * 29 + [-1.1, 9, 3] + [0] * 8})
    assert (leak.actual, pressure.actual) == (20, -1.1) and pressure.at <= 30 * MINUTE


def test_an_episode_that_goes_on_quotes_the_present():
    [deviation] = explained({"a": np.linspace(5, 50, 1000)}, Ending.ONGOING)
    assert (deviation.at, deviation.actual, deviation.now) == (1000 * MINUTE, 50, 50)


def test_a_signal_that_is_back_while_the_episode_goes_on_keeps_the_figures_of_its_fault():
    [deviation] = explained({"a": [9] * 20 + [0.2] * 5}, Ending.ONGOING)
    assert (deviation.actual, deviation.now, deviation.movement.course) == (9, 0.2, "back")


@pytest.mark.parametrize(
    ("values", "before", "told"),
    [
        ([9] * 40, 0, (0, 9, "steady")),
        (9 + np.random.default_rng(0).normal(size=40), 0, (0, pytest.approx(9, abs=1), "steady")),
        (np.linspace(1, 30, 40), 0, (0, None, "rising")),
        (np.linspace(30, 10, 40), 0, (0, pytest.approx(29, abs=1), "falling")),
        ([9] * 40, 9, (None, None, "steady")),
    ],
    ids=["step", "noisy step", "ramp", "fading step", "only the expectation moved"],
)
def test_a_movement_tells_from_where_a_signal_came_how_fast_and_where_it_is_heading(values, before, told):
    moved = explained({"a": values}, Ending.ONGOING, before=before)[0].movement
    assert (moved.before, moved.onset, moved.course) == told
