"""The contract. A detector gets all of it by being registered."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from monitoring.engine.detectors import DETECTORS
from monitoring.engine.features import Changes, Labels
from monitoring.engine.model import MIN_WINDOWS, Model
from monitoring.engine.times import Span
from tests.engine.machines import SIGNALS, TRAINING, changed, episodes, later, machine, trained

ANSWERS = ("scores", "deviations", "expected", "tolerance")
# So little training data would leave the networks out.
RECIPES = {
    name: (name, {"network": "always"} if "network" in kind.defaults else {}) for name, kind in DETECTORS.items()
}
RECIPES |= {"adapting": ("assm", {"network": "always", "adapt": True})}
CALM = later(machine())


@pytest.fixture(scope="module", params=RECIPES)
def fit(request):
    detector, options = RECIPES[request.param]
    return lambda windows, **more: trained(windows, detector, options=options, **more)


@pytest.fixture(scope="module")
def model(fit):
    return fit(machine())


@pytest.fixture(scope="module")
def rough():
    """A fault, a wild reading, a dead signal, scattered blanks, a skipped window and a long gap."""
    windows = changed(CALM, "pressure", slice(100, 130), 9)
    windows = changed(changed(windows, "flow", 200, 1e100), "current", slice(250, 300), np.nan)
    windows.values[400:][np.random.default_rng(1).random((200, len(SIGNALS))) < 0.1] = np.nan
    return windows.take(~np.isin(np.arange(len(windows)), [50, *range(320, 390)]))


def agree(one, other, rows=slice(None)):
    for name in ANSWERS:
        np.testing.assert_allclose(getattr(one, name)[rows], getattr(other, name), rtol=1e-8, atol=1e-8, err_msg=name)
    for name, whole, part in zip(Changes._fields, one.changes, other.changes, strict=True):
        np.testing.assert_allclose(whole[rows], part, rtol=1e-8, atol=1e-8, err_msg=name)


@settings(max_examples=8)
@given(cuts=st.lists(st.integers(0, 520), max_size=12))
def test_any_chunking_agrees(model, rough, cuts):
    whole, state = model.score(rough, model.state), model.state
    for start, end in pairwise([0, *sorted(cuts), len(rough)]):
        part = model.score(rough.take(slice(start, end)), state)
        agree(whole, part, slice(start, end))
        state = part.state


def test_one_window_at_a_time_from_stored_state_agrees(model, rough):
    whole, state = model.score(rough, model.state), model.state
    for row in range(0, 340):
        part = model.score(rough.take(slice(row, row + 1)), state)
        agree(whole, part, slice(row, row + 1))
        state = safetensors.numpy.load(safetensors.numpy.save(part.state))


def test_future_windows_change_nothing(model, rough):
    other = changed(rough, "vibration", slice(150, None), 50)
    np.testing.assert_allclose(*(model.score(w, model.state).scores[:150] for w in (rough, other)), rtol=1e-12)


def test_scoring_leaves_its_arguments_alone(model, rough):
    stored, values = model.dumps(), rough.values.copy()
    model.score(rough, model.state)
    assert model.dumps() == stored
    np.testing.assert_array_equal(rough.values, values)


def test_saving_and_loading_changes_nothing(model, rough):
    loaded = Model.loads(model.dumps())
    agree(model.score(rough, model.state), loaded.score(rough, loaded.state))


def test_a_seed_repeats_whatever_the_order_of_columns(fit, model, rough):
    def turned(windows):
        return replace(windows, features=windows.features[::-1], values=windows.values[:, ::-1])

    assert fit(turned(machine())).dumps() == model.dumps()
    straight, back = (model.score(windows, model.state) for windows in (rough, turned(rough)))
    np.testing.assert_array_equal(back.scores, straight.scores)
    np.testing.assert_array_equal(back.expected[:, ::-1], straight.expected)


def test_every_answer_is_finite_and_nothing_missing_is_blamed(model, rough):
    scored = model.score(rough, model.state)
    assert all(np.isfinite(getattr(scored, name)).all() for name in ANSWERS)
    assert min(scored.scores.min(), scored.deviations.min(), scored.tolerance.min()) >= 0
    assert not scored.deviations[np.isnan(rough.values)].any()


def test_it_trains_on_few_rough_windows_and_never_blames_a_signal_that_it_did_not_see(fit, rough):
    few = changed(rough, "vibration", slice(None), np.nan).take(slice(310, 310 + MIN_WINDOWS))
    model = fit(changed(few, "flow", 30, 1e100))
    scored = model.score(rough.take(slice(400, None)), model.state)
    assert all(np.isfinite(getattr(scored, name)).all() for name in ANSWERS)
    assert not scored.deviations[:, SIGNALS.index("vibration")].any()


@pytest.mark.parametrize("detector", ["assm", "mad", "iforest", "kalman"])
@given(seed=st.integers(0, 2**32), step=st.sampled_from([1, 3]))
def test_signals_of_any_size_and_with_any_blanks_score_finitely(detector, seed, step):
    random, windows = np.random.default_rng(seed), machine(130)
    values = (windows.values + random.standard_cauchy((130, 5)) * random.integers(0, 2, 5)).clip(-99, 99)
    values *= 10.0 ** random.choice([-200, -9, 0, 9, 98], 5)
    values[:, 1:][random.random((130, 4)) < random.random(4)] = np.nan
    values[random.integers(130), random.integers(5)] = 1e100
    windows = replace(windows, ends=windows.ends * step, values=values)
    model = Model.fit(windows.take(slice(80)), detector)
    scored = model.score(windows.take(slice(80, None)), model.state)
    assert all(np.isfinite(getattr(scored, name)).all() for name in ANSWERS)


def test_scores_are_in_units_of_the_top_of_ordinary(model):
    lowest = 0 if model.name == "literal" else 0.6  # it copies so well that its least unit holds
    for scores in (model.calibration["score"], model.score(CALM, model.state).scores):
        assert lowest < np.quantile(scores, 0.99) < 1.6


def test_a_healthy_machine_raises_nothing_and_stays_in_its_expected_range(model):
    scored = model.score(CALM, model.state)
    assert episodes(model, CALM) == []
    assert (np.abs(CALM.values - scored.expected) <= scored.tolerance).mean() > 0.99


def test_a_dead_sensor_neither_raises_an_episode_nor_hides_one(model):
    dead = changed(CALM, "flow", slice(100, None), np.nan)
    assert episodes(model, dead) == []
    [(first, _)] = episodes(model, changed(dead, "vibration", slice(300, 340), 2))
    assert 300 <= first <= 302


def test_a_constant_is_flagged_when_it_moves(model):
    moved = changed(CALM, "setpoint", slice(300, 340), 1)
    [(first, last)] = episodes(model, moved)
    assert 300 <= first <= 302 and 339 <= last <= 350
    assert SIGNALS[model.score(moved, model.state).deviations[305].argmax()] == "setpoint"


def test_a_long_step_stays_open_and_is_outside_its_expected_range(model):
    stepped = changed(CALM, "pressure", slice(100, None), 10)
    scored = model.score(stepped, model.state)
    [(first, last)] = episodes(model, stepped)
    assert 100 <= first <= 102 and last == len(CALM) - 1
    assert (stepped.values - scored.expected > scored.tolerance)[100:, 0].all()


def test_one_wild_reading_is_soon_over(model):
    [(first, last)] = episodes(model, changed(CALM, "flow", 200, 1e100))
    assert first == 200 and last <= 210


def test_a_fault_that_ended_in_a_long_gap_leaves_nothing_after_it(model):
    windows = changed(CALM, "pressure", slice(100, 200), 500)
    [(_, last)] = episodes(model, windows.take((np.arange(600) < 190) | (np.arange(600) >= 230)))
    assert last == 189


def test_neither_a_confirmed_fault_nor_a_wild_reading_is_learnt_as_ordinary(fit):
    windows = changed(changed(machine(), "vibration", slice(480, 540), 2), "vibration", 100, 1e100)
    fault = Span(windows.ends[479], windows.ends[539])
    model = fit(windows, labels=Labels(confirmed=(fault,)))
    assert len(model.calibration.between(*fault)) == 0
    assert model.calibration.times[-1] == windows.ends[TRAINING - 1]
    [(first, _)] = episodes(model, changed(CALM, "vibration", slice(300, 340), 2))
    assert 300 <= first <= 302
