"""How large each residual is when nothing is wrong, learnt by replaying training."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitoring.engine import constants
from monitoring.engine.clock import slot_of
from monitoring.engine.constants import GAUSSIAN_PEAK, RANGE_SCALES, Residual
from monitoring.engine.detectors.contract import Training, blocks
from monitoring.engine.detectors.forecast import baseline, channels, rhythm
from monitoring.engine.detectors.forecast.baseline import NOISE, OFFSET, SWING, TRACKED
from monitoring.engine.detectors.forecast.drivers import UNJUDGED
from monitoring.engine.features import State
from monitoring.engine.intensity import held_intensity
from monitoring.engine.rules import Rules
from monitoring.engine.scaling import block_statistics, quantile, routine_peak, typical_quantile
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Times

SWING_SCALES = np.array(constants.SWING_SCALES)[:, None]


@dataclass(frozen=True)
class Calibration:
    healthy: Floats  # the baseline of training
    habits: NDArray[np.float32]  # residual × slot × feature: how many times its usual room a departure has at that time
    peaks: Floats  # residual × feature: how far a single window's departure goes
    scales: Floats  # channel × feature: how far an average goes; see UNJUDGED
    units: Floats  # of the sudden and the sustained score
    novelty_units: Floats
    trend_scale: Floats

    @property
    def room(self) -> Floats:
        """Residual × feature: the reach of the expected range, to each side."""
        return RANGE_SCALES * self.peaks

    def misfit(self, state: State) -> Floats:
        """Residual × feature: how many times its usual room it needs in a season that training did not see.

        Linear models fit worse the further the levels have moved from training, and their residuals then swing with
        each day. So the room grows with that swing, but by no more than the move of the levels allows.
        """
        recent = state["baseline"]
        moves = np.sort(np.abs(recent[OFFSET, Residual.LEVEL] - state["trend_offsets"]))
        season = moves[int(constants.SEASON_QUANTILE * (len(moves) - 1))]
        swings = np.sqrt(np.maximum(recent[SWING], 0)) * SWING_SCALES / self.peaks[:TRACKED]
        return np.maximum(np.minimum(swings, 1 + season**2), 1)

    def renew_room(self, state: State) -> None:
        """After a new baseline: by how many times each residual's room has grown, for its noise and its misfit."""
        allowed = np.maximum(
            self.peaks[:TRACKED] / constants.NOISE_SCALES, constants.NOISE_GROWTH * self.healthy[NOISE] ** 2
        )
        noise, misfit = np.maximum(state["baseline"][NOISE] ** 2 / allowed, 1), self.misfit(state)
        state["growth"] = np.vstack([np.maximum(noise, misfit), np.sqrt(noise[Residual.FORECAST])])
        state["swing_clip"] = constants.SWING_CLIP * misfit * self.peaks[:TRACKED]

    def wavering(self, state: State) -> Floats:
        """Residual × feature: how many times less a departure scores, since a large lasting offset is never steady.

        The expected range does not widen with it, or a trend would stretch the healthy range that it is shown against.
        """
        offsets = np.abs(state["baseline"][OFFSET] - self.healthy[OFFSET]) / self.peaks[:TRACKED]
        return np.maximum(constants.OFFSET_ROOM * offsets / state["growth"][:TRACKED], 1)

    def rebase(self, before: Floats, after: Floats) -> float:
        """How much of a score the move from one baseline to the next could take away."""
        moves = np.vstack([np.abs(after - before)[OFFSET], (after - before)[NOISE, Residual.FORECAST]])
        return float((moves[channels.SOURCES] / self.scales).max())

    def score(self, pooled: Floats) -> Floats:
        return np.maximum(*(pooled / self.units).T)

    def novelty(self, pooled: Floats) -> Floats:
        return np.maximum(*(pooled / self.novelty_units).T)


class Replay(NamedTuple):
    """What a replay of training shows of some features. The features are along the last axis."""

    healthy: Floats
    habits: NDArray[np.float32]
    peaks: Floats
    scales: Floats
    sums: Floats  # see `channels.pool`


def calibrate(training: Training, residuals: Floats, gaps: Times, emphasis: Floats) -> tuple[Calibration, Floats]:
    """From the cross-fitted residuals of training. Also returns its scores."""
    wander, emphasis = training.wander, np.broadcast_to(emphasis, len(training.floor))

    def replay_columns(own: slice) -> Replay:
        return replay(training, own, residuals[..., own], gaps, wander[own], emphasis[own])

    healthy, tables, peaks, scales, sums = zip(*by_columns(replay_columns, training.values.shape), strict=True)
    habits = rhythm.side_by_side(tables)
    pooled, novel = channels.roots(np.sum(sums, axis=0))
    units, novelty_units = (units_of(each[training.fitted | training.held_out]) for each in (pooled, novel))

    # A lasting offset that is large enough to open an anomaly is large enough to be a trend.
    opening = channels.lasting_relation(np.hstack(scales) * units[1] / channels.WEIGHTS[:, None])
    trend_scale = constants.LEAST_TREND_SCALE * opening
    calibration = Calibration(
        np.dstack(healthy), habits, np.hstack(peaks), np.hstack(scales), units, novelty_units, trend_scale
    )
    return calibration, calibration.score(pooled)


def replay(training: Training, own: slice, residuals: Floats, gaps: Times, wander: Floats, emphasis: Floats) -> Replay:
    ends, floor, width = training.ends, training.floor[own], residuals.shape[2]
    healthy = baseline.of_training(residuals)
    state = baseline.start(healthy) | channels.start(width)
    departures = np.empty((len(Residual), *residuals.shape[1:]))
    for rows, _ in baseline.periods(ends, training.width, state):
        departures[:, rows] = baseline.departures(np.ascontiguousarray(residuals[:, rows]), state)

    floors = [floor] * TRACKED + [np.sqrt(floor) / GAUSSIAN_PEAK]
    tables = [rhythm.habits(departures[kind], ends, floors[kind]) for kind in Residual]
    habits = np.array([rhythm.repeated(table, max(map(len, tables))) for table in tables], np.float32)
    if (slots := habits.shape[1]) > 1:
        departures /= habits.take(slot_of(ends, slots), axis=1)
    peaks = np.array([scale_of(departures[kind], kind, floors[kind], np.zeros(width)) for kind in Residual])

    averages = channels.average(departures, gaps, RANGE_SCALES * peaks, state)
    del departures
    sources = map(Residual, channels.SOURCES)
    scales = np.array(
        [scale_of(each, kind, floors[kind], wander) for each, kind in zip(averages, sources, strict=True)]
    )
    scales = np.where(training.drivers[own], UNJUDGED, scales / emphasis)
    parts = (np.ascontiguousarray(averages[:, rows]) for rows in blocks(len(ends), width))
    sums = np.concatenate([channels.pool(part, scales, state)[0] for part in parts], axis=1)
    return Replay(healthy, habits, peaks, scales, sums)


def scale_of(averages: Floats, residual: Residual, floor: Floats, wandering: Floats) -> Floats:
    """How far a channel goes when nothing is wrong, with more room for a feature that training has shown little of."""
    if residual == Residual.FORECAST:
        share, widening, least = constants.SUDDEN_PEAK_QUANTILE, constants.SUDDEN_WANDER, 0.0
    else:
        share, widening = constants.SUSTAINED_PEAK_QUANTILE, constants.SUSTAINED_WANDER
        least, wandering = constants.LEAST_SUSTAINED_SCALE, np.minimum(wandering, constants.MOST_WANDER)
    _, mean_squares, peaks = block_statistics(averages)
    peak = np.maximum(quantile(peaks, share), GAUSSIAN_PEAK * np.sqrt(quantile(mean_squares, 0.75)))
    return np.maximum(np.hypot(peak * (1 + widening * wandering), least), GAUSSIAN_PEAK * floor)


def units_of(pooled: Floats) -> Floats:
    """What the sudden and the sustained score are divided by, given those of training.

    Besides the bulk of the scores, what is routine must stay below the default threshold: a change of
    operating mode is too brief to move a quantile.
    """
    sudden = constants.SUDDEN_MARGIN * typical_quantile(pooled[:, 0], constants.SUDDEN_UNIT_QUANTILE)
    sudden = max(sudden, constants.LEAST_SUDDEN_UNIT)
    sustained = max(constants.SUSTAINED_MARGIN * typical_quantile(pooled[:, 1], 0.99), 1)
    routine = routine_peak(np.column_stack([held_intensity(each) for each in pooled.T]))
    sudden = max(sudden, float(routine_peak(pooled[:, 0])) / constants.ROUTINE_SCORE)
    return np.maximum([sudden, sustained], constants.ROUTINE_MARGIN * routine / Rules.threshold)
