"""The jolt score: how far one window lands from its forecast, against how far windows land every few hours.

The other scores excuse whatever training did often. This one excuses a rarer move only if it lasted, as a change of
operating mode does. So a violent pulse of a few windows is raised even if it comes every night.
"""

import numpy as np

from monitoring.engine import constants
from monitoring.engine.clock import slot_of
from monitoring.engine.constants import GAUSSIAN_PEAK, PULSE_WINDOWS
from monitoring.engine.detectors.contract import Training, blocks
from monitoring.engine.detectors.forecast import channels, rhythm
from monitoring.engine.detectors.forecast.drivers import UNJUDGED
from monitoring.engine.features import State
from monitoring.engine.scaling import quantile, routine_peak, run_statistics, typical_quantile, zero_filled
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Times

LEAST_STRETCHES = 8


def fit(training: Training, errors: Floats) -> Floats:
    """Slot × feature: the error of a forecast that scores 1 by itself."""
    ends, wander = training.ends, training.wander
    stretch = max(constants.JOLT_WINDOWS, constants.JOLT_TIME // training.width)
    starts = np.arange(0, len(errors), min(stretch, max(len(errors) // LEAST_STRETCHES, 1)))

    def fit_columns(own: slice) -> tuple[Floats, Floats]:
        """Their scales, and each window's sum of squares in them."""
        sizes = np.abs(errors[:, own])
        common = quantile(run_statistics(sizes, starts).peaks, 0.5)
        least = np.maximum(GAUSSIAN_PEAK * training.floor[own], constants.LEAST_JOLT_SCALE)
        scales = np.maximum(common * (1 + constants.SUDDEN_WANDER * wander[own]), least)
        scales[training.drivers[own]] = UNJUDGED
        without_pulses = np.minimum(sizes, np.fmax(common, lasting_moves(training.values[:, own])))
        scales = scales * rhythm.habits(without_pulses, ends, scales / GAUSSIAN_PEAK)
        return scales, np.square(zero_filled(without_pulses / at(scales, ends))).sum(axis=1)

    tables, squares = zip(*by_columns(fit_columns, errors.shape), strict=True)
    scales, scores = rhythm.side_by_side(tables), np.sqrt(np.sum(squares, axis=0))
    bulk = constants.JOLT_MARGIN * typical_quantile(scores, constants.SUDDEN_UNIT_QUANTILE)
    return scales * max(bulk, float(routine_peak(scores)) / constants.ROUTINE_SCORE, constants.LEAST_JOLT_UNIT)


def replay(scales: Floats, errors: Floats, ends: Times, gaps: Times) -> Floats:
    """The scores of training."""
    state, scores = start(errors.shape[1]), np.empty(len(errors))
    for rows in blocks(*errors.shape):
        sizes = errors[rows] / at(scales, ends[rows])
        scores[rows] = score(sizes, gaps[rows], np.zeros((1, *sizes.shape)), state)[0]
    return scores


def at(scales: Floats, ends: Times) -> Floats:
    return scales[slot_of(ends, len(scales))]


def lasting_moves(values: Floats) -> Floats:
    """How far each feature moved from shortly before each window to shortly after it. Across a pulse that is little."""
    padded = np.pad(values, ((PULSE_WINDOWS, PULSE_WINDOWS), (0, 0)), mode="edge")
    return np.abs(padded[2 * PULSE_WINDOWS :] - padded[: len(values)])


def start(width: int) -> State:
    return {"jolt_envelopes": np.zeros((1, width)), "last_jolt": np.zeros((2, 1))}


def score(sizes: Floats, gaps: Times, parts: Floats, state: State) -> Floats:
    """Each window's score and its novelty, from errors that are measured in scales. Adds to the features' `parts`.

    A jolt counts in the next window too, since it may be over before it has met the rule of persistence.
    """
    unscaled, sums = np.ones((1, sizes.shape[1])), np.zeros((2, len(sizes), 2))
    weights, sources, envelopes = np.ones(1), np.array([channels.FORECAST]), state["jolt_envelopes"]
    channels.add_up(sizes[None], unscaled, weights, sources, *channels.ENVELOPE, envelopes, sums, parts)
    jolts = np.hstack([state["last_jolt"], np.sqrt(sums[..., 0])])
    state["last_jolt"] = jolts[:, -1:].copy()
    return np.maximum(jolts[:, 1:], jolts[:, :-1] * (gaps == 0))
