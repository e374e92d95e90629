"""What is particular to one detector."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest

from monitoring.engine.detectors import DETECTORS
from monitoring.engine.detectors.contract import Training
from monitoring.engine.detectors.iforest import SAMPLE, TREES, grow
from monitoring.engine.detectors.networks.encoder import WIDTH
from monitoring.engine.detectors.networks.recurrence import GatedStateSpace
from monitoring.engine.detectors.networks.training import Trainer, bounded, huber
from monitoring.engine.features import Labels
from monitoring.engine.model import Model
from monitoring.engine.times import Span
from tests.engine.machines import SIGNALS, TRAINING, changed, episodes, later, machine, trained

NETWORK = {"network": "always"}


def encoder_in_float64(inputs):
    encoder = GatedStateSpace(inputs, np.random.default_rng(0), gate=True)
    encoder.weights = {name: array.astype(float) for name, array in encoder.weights.items()}
    return encoder


def test_the_scan_follows_equations_1_and_2():
    encoder, inputs = encoder_in_float64(3), np.random.default_rng(0).normal(size=(7, 3))
    drive, a, c, d, gamma = (encoder.weights[f"encoder.{name}"] for name in ("drive", "a", "c", "d", "gamma"))
    hidden, gate, expected = np.zeros(WIDTH), np.zeros(WIDTH), []
    for x in inputs:
        hidden = a @ hidden + drive[:WIDTH] @ x + c @ (gate / (1 + np.abs(gate)))
        gate = gamma * np.maximum(d @ hidden + drive[WIDTH:] @ x, 0)
        expected.append(hidden)
    np.testing.assert_allclose(encoder.forward(inputs[None])[0][0], expected, atol=1e-12)


@pytest.mark.parametrize("term", ["forecast", "class"])
def test_the_written_out_gradients_equal_finite_differences(term):
    random, rows = np.random.default_rng(0), np.arange(48)
    values, every = random.normal(size=(48, 3)), rows >= 0
    training = Training(
        values,
        values[:0],
        rows,
        1,
        np.ones(3),
        every,
        every,
        rows % 3 == 0,
        every,
        random,
        np.array([0, 3]),
        np.zeros(3, bool),
    )
    trainer = Trainer(encoder_in_float64(3), values, values, training, ahead=0)
    trainer.inputs, trainer.targets = values, 2 * values
    for name in [name for name in trainer.weights if not name.startswith("encoder.")]:
        trainer.weights[name] = random.normal(0, 0.3, trainer.weights[name].shape)
    last = np.array([47])

    def loss():
        errors, kept, _ = trainer.batch(last, every)
        if term == "forecast":
            return huber(errors)
        odds = np.square(errors * bounded(trainer.weights["emphasis"])).mean(axis=1) / 4 + 1e-6
        return np.mean(np.log1p(odds) - training.confirmed[kept] * np.log(odds))

    errors, _, backward = trainer.batch(last, every)
    gradients = backward(errors.clip(-3, 3) / errors.size) if term == "forecast" else trainer.class_gradients(every)
    for name, gradient in gradients.items():
        step, before = 1e-7 * random.normal(size=gradient.shape), loss()
        trainer.weights[name] += step
        assert loss() - before == pytest.approx(np.vdot(gradient, step), rel=1e-2), name


@pytest.mark.parametrize("name", ["assm", "lstm", "transformer"])
def test_a_network_scores_as_it_was_trained(name):
    detector = trained(machine(), name, options=NETWORK).detector
    random = np.random.default_rng(0)
    inputs, encoder = random.normal(size=(100, 2 * len(SIGNALS))), detector.encoder(2 * len(SIGNALS), random)
    for part, array in encoder.weights.items():
        array[:] = detector.weights[part]
    streamed = detector.encode(inputs, {"hidden": np.zeros(WIDTH)})
    np.testing.assert_allclose(streamed, encoder.forward(inputs[None].astype(np.float32))[0][0], atol=1e-4)


def test_the_state_matrix_is_stable_and_the_gate_can_be_shut():
    for gate in (True, False):
        weights = trained(machine(), options=NETWORK | {"gate": gate}).detector.weights
        assert np.linalg.norm(weights["encoder.a"], 2) < 1
        assert (weights["encoder.gamma"] != 0) == gate


@pytest.mark.parametrize("name", ["assm", "lstm", "transformer"])
def test_a_network_counts_where_it_wins_and_not_on_noise(name):
    windows = machine(1500)
    rule = windows.values[:, SIGNALS.index("pressure")]
    rule[1:] = np.abs(windows.values[:-1, SIGNALS.index("vibration")] - 1)  # no linear forecast can learn this
    model = Model.fit(windows, name)
    trusted = dict(zip((feature.signal for feature in model.features), model.detector.weights["trusted"], strict=True))
    assert (trusted["pressure"], trusted["vibration"], trusted["setpoint"]) == (1, 0, 0)


def test_the_literal_equation_scores_the_distance_from_a_reconstruction():
    model, windows = trained(machine(), "literal"), later(machine())
    scored = Model.loads(model.dumps()).score(windows, model.state)
    order = [windows.features.index(feature) for feature in model.features]
    distance = np.linalg.norm((windows.values - scored.expected)[:, order] / model.scale, axis=1)
    np.testing.assert_allclose(scored.scores * model.unit, distance)
    assert np.median(distance) < 0.3


def test_labels_weigh_a_confirmed_signal_up_and_a_benign_one_down():
    noise = np.random.default_rng(1).normal(size=30)
    windows = changed(changed(machine(), "vibration", slice(100, 130), noise * 0.4), "flow", slice(300, 330), noise * 9)
    labels = Labels((Span(windows.ends[99], windows.ends[129]),), (Span(windows.ends[299], windows.ends[329]),))
    on, off = (trained(windows, labels=labels, options=options) for options in ({}, {"class_weight": 0}))
    emphasis = dict(zip((feature.signal for feature in on.features), on.detector.weights["emphasis"], strict=True))
    assert 1.5 >= emphasis["vibration"] > 1 > emphasis["flow"] >= 1 / 1.5
    assert (off.detector.weights["emphasis"] == 1).all()


def test_adaptation_learns_from_ordinary_windows_and_never_from_a_fault():
    model = trained(machine(), options=NETWORK | {"adapt": True})
    windows = later(machine())
    assert np.abs(model.score(windows, model.state).state["adjustment"] - model.state["adjustment"]).max() > 0
    windows.values[:, 0] = 8 - np.sign(windows.values[:, 0] - 8)  # in its usual range, but against the load
    first = model.score(windows.take(slice(64)), model.state)
    rest = model.score(windows.take(slice(64, None)), first.state)
    assert rest.scores.min() > 1.5
    np.testing.assert_array_equal(rest.state["adjustment"], first.state["adjustment"])


def test_the_stored_forest_scores_as_scikit_learns_does():
    values = np.random.default_rng(0).normal(size=(600, 70))
    reference = IsolationForest(n_estimators=TREES, max_samples=SAMPLE, random_state=3).fit(values)
    stored = DETECTORS["iforest"]({}, grow(values, seed=3))
    np.testing.assert_allclose(stored.isolation(2 * values), -reference.score_samples(2 * values))


def test_a_broken_relation_is_seen_although_every_value_is_ordinary():
    windows = later(machine())
    windows.values[200:260, 0] = windows.values[188:248, 0].copy()
    [(first, _)] = episodes(trained(machine()), windows)
    assert 200 <= first <= 203
    assert episodes(trained(machine(), "mad"), windows) == []


def test_a_season_of_drift_raises_nothing():
    windows = changed(machine(20_000), "vibration", slice(None), np.sin(np.arange(20_000) / 8000))
    model = Model.fit(windows.take(slice(3000)), "assm", options={"network": "never"})
    assert episodes(model, windows.take(slice(3000, None))) == []


def test_gaps_raise_nothing():
    windows = machine(3000)
    windows = windows.take((np.arange(3000) % 200 < 200 - np.arange(3000) // 200 * 7) | (np.arange(3000) < TRAINING))
    assert episodes(trained(windows, options=NETWORK), later(windows)) == []


def test_a_fault_does_not_seem_to_recover_after_a_skipped_window():
    windows = changed(later(machine()), "vibration", slice(100, None), 0.4)
    model = trained(machine())
    scores = model.score(
        replace(windows, ends=windows.ends + (np.arange(600) >= 200) * windows.width), model.state
    ).scores
    assert scores[200] > 0.9 * scores[199] > 2


def wandering():
    """The machine, but its vibration makes less than one slow swing in training."""
    windows = machine(1500)
    noise = windows.values[:, SIGNALS.index("vibration")]
    return changed(windows, "vibration", slice(None), np.sin(np.arange(1500) / 110) + noise)


def test_a_wandering_signal_that_runs_away_is_caught_and_out_of_its_range():
    model = trained(wandering())
    windows = changed(later(wandering()), "vibration", slice(300, 360), np.linspace(0, 30, 60))
    [(first, last)] = episodes(model, windows)
    assert 300 < first < 355 < last < 370
    scored = model.score(windows, model.state)
    assert (np.abs(windows.values - scored.expected) > scored.tolerance)[355, SIGNALS.index("vibration")]


def test_a_wandering_signal_may_go_far_slowly_or_during_a_silence():
    model, windows = trained(wandering()), later(wandering())
    slowly = changed(windows, "vibration", slice(None), np.linspace(0, 5, len(windows)))
    assert episodes(model, slowly) == []
    assert episodes(model, changed(slowly, "vibration", slice(100, 800), np.nan)) == []
