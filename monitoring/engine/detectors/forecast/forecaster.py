"""The scoring that every forecasting detector shares. They differ only in how they predict the next window."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from monitoring.engine.clock import slot_of
from monitoring.engine.constants import RECOVERY_DISTANCE, Residual
from monitoring.engine.detectors.contract import Detector, Training, as_weights, between, blocks, from_weights
from monitoring.engine.detectors.forecast import (
    baseline,
    channels,
    drivers,
    jolts,
    operating_point,
    regression,
    rhythm,
    room,
    trends,
)
from monitoring.engine.detectors.forecast.baseline import OFFSET, TRACKED
from monitoring.engine.detectors.forecast.calibration import Calibration, calibrate
from monitoring.engine.detectors.forecast.expectations import describe
from monitoring.engine.detectors.forecast.operating_point import OperatingPoint
from monitoring.engine.detectors.forecast.regression import Regression
from monitoring.engine.detectors.forecast.trends import SlowRelations
from monitoring.engine.features import Changes, Scored, State, joined
from monitoring.engine.scaling import furthest, root_mean_square
from monitoring.engine.threads import map_ahead
from monitoring.engine.times import BEGINNING, Floats, Mask, Times

LONGEST_GAP = 1_000_000  # windows; it also stands for the time before the first
FORECAST, RELATION, LEVEL = Residual.FORECAST, Residual.RELATION, Residual.LEVEL


class LinearFit(NamedTuple):
    """What the linear models made of a training."""

    training: Training
    gaps: Times
    predictors: Floats
    residuals: Floats  # residual × window × feature, cross-fitted
    scores: Floats


class Forecaster(Detector):
    """Compares each feature with its forecast, with the other features, and with its usual level at that time.

    The residuals are measured from their recent `baseline`, and pooled into a score by `channels` and `jolts`. The
    baseline's own distance from training gives the `trends`. The forecast is linear in the window before;
    subclasses change what it is made from, or correct it.
    """

    takes_drivers = True
    screened: LinearFit | None = None  # kept for `fit`, in case nothing is left out of its training

    def screen(self, training: Training) -> Floats:
        # Pulses stay in training, so that the channels learn them and only the jolt score raises them.
        self.screened = self.fit_linear(training)
        return self.screened.scores

    def unit(self, scores: Floats) -> float:
        return 1.0  # the calibration has given each of the pooled scores its own

    def fit(self, training: Training) -> Floats:
        linear, self.screened = self.screened, None
        if not linear or linear.training is not training:
            del linear
            linear = self.fit_linear(training)
        _, gaps, predictors, residuals, scores = linear
        errors = residuals[FORECAST].copy()  # a correction does little for the rare errors that set a jolt's scale
        corrected = self.fit_correction(training, predictors, errors)
        emphasis = self.weights.get("emphasis", np.ones(1))
        if corrected is not errors or (emphasis != 1).any():
            residuals[FORECAST] = corrected
            calibration, scores = calibrate(training, residuals, gaps, emphasis)
            self.weights |= as_weights(calibration, "calibration")
        del linear, predictors, residuals, corrected
        scales = self.weights["jolt_scales"] = jolts.fit(training, errors) / emphasis
        return np.maximum(scores, jolts.replay(scales, errors, training.ends, gaps))

    def fit_linear(self, training: Training) -> LinearFit:
        """Fit and calibrate all but the correction and the jolts."""
        values, floor, weights = training.values, training.floor, self.weights
        weights["width"], weights["group_edges"] = np.array([training.width]), training.group_edges
        weights["profile"] = rhythm.profile(values, training.ends)
        gaps, predictors = self.recall(values, training.ticks, self.start_memory() | self.prepare(training))
        point = operating_point.fit(values, gaps)
        straightened = point.straighten(values, gaps, operating_point.start())
        residuals = np.empty((TRACKED, *values.shape))
        for rows in blocks(*values.shape):
            residuals[LEVEL, rows] = values[rows] - self.profile(training.ends[rows])
        weights["error"], weights["suspicion"] = np.empty((2, self.feature_count))

        def fit_group(own: slice) -> tuple[Regression, SlowRelations]:
            group, errors, residuals[RELATION][:, own] = regression.fit(
                values[:, own], straightened[:, own], predictors[:, own], floor[own]
            )
            residuals[FORECAST][:, own] = errors
            weights["error"][own] = np.maximum(root_mean_square(errors), floor[own])
            weights["suspicion"][own] = trends.suspicion(values[:, own], weights["error"][own], floor[own])
            return group, trends.fit(residuals[LEVEL][:, own], group.precision)

        for index, (group, slow) in enumerate(map_ahead(fit_group, between(training.group_edges), threads=2)):
            weights |= as_weights(group, f"regression.{index}") | as_weights(slow, f"slow_relations.{index}")
        weights["drivers"] = training.drivers
        if training.drivers.any():
            weights["forecast_effects"] = drivers.effects(residuals[FORECAST], weights["drivers"])
            weights["level_effects"] = drivers.effects(residuals[LEVEL], weights["drivers"])
        calibration, scores = calibrate(training, residuals, gaps, np.ones(1))
        weights |= as_weights(point, "operating_point") | as_weights(calibration, "calibration")
        return LinearFit(training, gaps, predictors, residuals, scores)

    @property
    def feature_count(self) -> int:
        return int(self.weights["group_edges"][-1])

    @cached_property
    def calibration(self) -> Calibration:
        return from_weights(Calibration, self.weights, "calibration")

    @cached_property
    def operating_point(self) -> OperatingPoint:
        return from_weights(OperatingPoint, self.weights, "operating_point")

    @cached_property
    def groups(self) -> list[tuple[slice, Regression, SlowRelations]]:
        return [
            (
                columns,
                from_weights(Regression, self.weights, f"regression.{index}"),
                from_weights(SlowRelations, self.weights, f"slow_relations.{index}"),
            )
            for index, columns in enumerate(between(self.weights["group_edges"]))
        ]

    @cached_property
    def relation_error(self) -> Floats:
        """Infinite for a driver, so that its broken relation takes no blame from the others."""
        errors = np.concatenate([group.precision.diagonal() ** -0.5 for _, group, _ in self.groups])
        errors[self.weights["drivers"]] = np.inf
        return errors

    def profile(self, ends: Times) -> Floats:
        return self.weights["profile"][slot_of(ends, len(self.weights["profile"]))]

    def start(self) -> State:
        state, count = self.start_memory() | baseline.start(self.calibration.healthy), self.feature_count
        state |= channels.start(count) | jolts.start(count) | trends.start(count)
        self.calibration.renew_room(state)
        return state

    def start_memory(self) -> State:
        last = np.full(self.feature_count, np.nan)
        return {"tick": np.array([BEGINNING]), "last": last, "distance": np.zeros(1)} | operating_point.start()

    def score(self, values: Floats, ticks: Times, state: State) -> Scored:
        width, before, parts = int(self.weights["width"][0]), baseline.reach(state), []
        for rows, renewed in baseline.periods(ticks * width, width, state):
            onset = renewed and self.follow_trends(state)
            if renewed:
                self.calibration.renew_room(state)
            parts.append(self.score_period(values[rows], ticks[rows], state))
            if renewed and (changes := parts[-1].changes):
                changes.trend_onset[0] = onset
                changes.rebase[0] = self.calibration.rebase(before, baseline.reach(state))
            before = baseline.reach(state)
        return joined(parts)

    def score_period(self, values: Floats, ticks: Times, state: State) -> Scored:
        """Score windows that share one baseline."""
        calibration, ends = self.calibration, ticks * self.weights["width"]
        gaps, predictors = self.recall(values, ticks, state)
        profile = self.profile(ends)
        residuals, widening = self.residuals(values, gaps, predictors, profile, state)
        departures = baseline.departures(residuals, state)
        if (causes := self.weights["drivers"]).any():
            departures[LEVEL] = drivers.excused(departures[LEVEL], causes, self.weights["level_effects"])
        allowed = room.allow(departures, widening, state["growth"], ends, calibration, self.weights["jolt_scales"])
        if ((wavering := calibration.wavering(state)) > 1).any():
            allowed.departures[:TRACKED] /= wavering[:, None]
            allowed.jolts[:] /= wavering[FORECAST]
        averages = channels.average(allowed.departures, gaps, calibration.room, state)
        sums, parts = channels.pool(averages, calibration.scales, state)
        pooled, novel = channels.roots(sums)
        jolt, new_jolt = jolts.score(allowed.jolts, gaps, parts, state)
        usual = profile + state["baseline"][OFFSET, LEVEL]
        deviations, expected, tolerance = describe(values, departures, allowed.room, self.relation_error, parts, usual)
        changes = Changes(
            novelty=np.maximum(calibration.novelty(novel), new_jolt),
            rebase=np.zeros(len(values)),
            trend=np.full(len(values), state["trend_sizes"].max()),
            trend_onset=np.zeros(len(values)),
            offsets=np.broadcast_to(state["trend_offsets"], values.shape),
            trend_deviations=np.broadcast_to(trends.deviations(state), values.shape),
        )
        scores = np.maximum(calibration.score(pooled), jolt)
        return Scored(scores, deviations, expected, tolerance, state, changes)

    def residuals(
        self, values: Floats, gaps: Times, predictors: Floats, profile: Floats, state: State
    ) -> tuple[Floats, Floats]:
        """Residual × window × feature, and how many times its usual error each has because others are missing."""
        straightened = self.operating_point.straighten(values, gaps, state)
        offsets, causes = state["baseline"][OFFSET, LEVEL], self.weights["drivers"]
        residuals, widening = self.linear_residuals(values, straightened, predictors, offsets)
        if causes.any():
            usual, reach = profile + offsets, self.calibration.room[LEVEL]
            related, past = (drivers.without_strays(each, causes, usual, reach) for each in (straightened, predictors))
            without, wider = (each[:LEVEL] for each in self.linear_residuals(values, related, past, offsets))
            calmer = np.abs(without) / wider < np.abs(residuals[:LEVEL]) / widening[:LEVEL]
            residuals[:LEVEL][calmer], widening[:LEVEL][calmer] = without[calmer], wider[calmer]
        if (doubt := self.operating_point.doubt(gaps, state)) is not None:
            errors = np.hstack([doubt[:, own] @ group.relation_weights for own, group, _ in self.groups])
            widening[RELATION] = np.hypot(
                widening[RELATION], errors / channels.lasting_relation(self.calibration.scales)
            )
        np.subtract(values, profile, out=residuals[LEVEL])
        residuals[FORECAST] = self.correct(values, predictors, residuals[FORECAST], state)
        if causes.any():
            residuals[FORECAST] = drivers.excused(residuals[FORECAST], causes, self.weights["forecast_effects"])
        residuals[FORECAST, self.recovering(residuals, state)] = np.nan
        return residuals, widening

    def linear_residuals(
        self, values: Floats, straightened: Floats, predictors: Floats, offsets: Floats
    ) -> tuple[Floats, Floats]:
        """The arrays that `residuals` returns, with those of the linear forecast and the relations filled in."""
        residuals, widening = np.empty((TRACKED, *values.shape)), np.ones((TRACKED, *values.shape))
        for own, group, _ in self.groups:
            usual, (of_forecast, of_relation) = offsets[own], widening[:LEVEL, :, own]
            residuals[FORECAST][:, own] = group.forecast(values[:, own], predictors[:, own], usual, of_forecast)
            residuals[RELATION][:, own] = group.relation(straightened[:, own], usual, of_relation)
        return residuals, widening

    def recovering(self, residuals: Floats, state: State) -> Mask:
        """The windows in which the machine jumps over half way back to health, which no forecast sees coming."""
        peaks, health = self.calibration.peaks, np.zeros(self.feature_count)
        sizes = (furthest(residuals[kind], health, peaks[kind], 0.0) for kind in (RELATION, LEVEL))
        distances = np.append(state["distance"], np.maximum(*sizes))
        state["distance"] = distances[-1:]
        return (distances[:-1] > RECOVERY_DISTANCE) & (distances[1:] < distances[:-1] / 2)

    def follow_trends(self, state: State) -> bool:
        """Find the trends in a new baseline. Returns whether a further signal has joined them."""
        levels, trending = state["period_means"][:, OFFSET, LEVEL], state["trend_ages"] > 0
        misfit = self.calibration.misfit(state)[RELATION]
        least, suspicion = self.calibration.trend_scale * misfit, self.weights["suspicion"]
        absent, causes = state["absent"], self.weights["drivers"]
        offsets, sizes = np.empty((2, levels.shape[1]))
        for own, _, slow in self.groups:
            offsets[own], sizes[own] = slow.isolate(
                levels[:, own], least[own], suspicion[own], trending[own], absent[own], causes[own]
            )
        return trends.update(offsets, sizes, state)

    def recall(self, values: Floats, ticks: Times, state: State) -> tuple[Times, Floats]:
        """How many windows were skipped before each, and what it is forecast from."""
        gaps = np.clip(np.diff(ticks, prepend=state["tick"]) - 1, 0, LONGEST_GAP)
        state["tick"] = ticks[-1:].copy()
        predictors = self.predictors(values, gaps, state)
        predictors[gaps > 0] = np.nan
        return gaps, predictors

    def prepare(self, training: Training) -> State:
        """Fit whatever `predictors` needs, and return its first state."""
        return {}

    def predictors(self, values: Floats, gaps: Times, state: State) -> Floats:
        """For each window, one number a feature that was known before it."""
        before = np.vstack([state["last"], values[:-1]])
        state["last"] = values[-1].copy()
        return before

    def fit_correction(self, training: Training, predictors: Floats, residuals: Floats) -> Floats:
        """Fit whatever `correct` needs, and return the corrected residuals of training: the very same, if none are."""
        return residuals

    def correct(self, values: Floats, predictors: Floats, residuals: Floats, state: State) -> Floats:
        """The linear forecast's residuals, less whatever more can be predicted of them."""
        return residuals
