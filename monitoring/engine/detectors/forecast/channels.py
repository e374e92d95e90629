"""Residuals to a score. Each is averaged over short and long spans, scaled by its peaks in training, and pooled.

The *sudden* score pools the forecast's channel by squares, so that a move of many signals adds up. The *sustained*
score pools the others by fourth powers, so that one deviant feature is not lost among hundreds. A window's score is
the largest of these and that of `jolts`. Arrays are channel × window × feature.
"""

import numpy as np

from monitoring.engine import constants
from monitoring.engine.compiled import compiled
from monitoring.engine.constants import CHANNELS, Residual
from monitoring.engine.features import State
from monitoring.engine.times import Floats, Times

SOURCES = np.array([channel.residual for channel in CHANNELS])
RATES = np.array([2 / (channel.span + 1) for channel in CHANNELS])
WEIGHTS = np.array([channel.weight for channel in CHANNELS])
ENVELOPE = constants.NOVELTY_MARGIN, constants.ENVELOPE_RISE, constants.ENVELOPE_FALL
FORECAST, ROUGHNESS = int(Residual.FORECAST), int(Residual.ROUGHNESS)


def start(width: int) -> State:
    shape = len(CHANNELS), width
    return {"averages": np.zeros(shape), "silences": np.zeros(shape), "envelopes": np.zeros(shape)}


def average(departures: Floats, gaps: Times, slack: Floats, state: State) -> Floats:
    result = np.empty((len(CHANNELS), *departures.shape[1:]))
    memory = state["averages"], state["silences"]
    smooth(departures, gaps, SOURCES, RATES, slack, constants.STALE_WINDOWS, *memory, result)
    return result


def pool(averages: Floats, scales: Floats, state: State) -> tuple[Floats, Floats]:
    """The sums of powers (plain or novel × window × sudden or sustained), and the features' parts in them, by residual.

    The novel sums judge each channel against its recent envelope. Sums over different features may be added.
    """
    sums, parts = np.zeros((2, averages.shape[1], 2)), np.zeros((len(Residual), *averages.shape[1:]))
    add_up(averages, 1 / scales, WEIGHTS, SOURCES, *ENVELOPE, state["envelopes"], sums, parts)
    return sums, parts


def lasting_relation(scales: Floats) -> Floats:
    """Of each feature's scales, the one that a lasting offset of its relation reaches first."""
    return scales[SOURCES == Residual.RELATION].min(axis=0)


def roots(sums: Floats) -> Floats:
    """The sudden and the sustained score of each window, before their units."""
    result = np.sqrt(sums)
    np.sqrt(result[..., 1], out=result[..., 1])
    return result


@compiled
def smooth(
    departures: Floats,
    gaps: Times,
    sources: Times,
    rates: Floats,
    slack: Floats,
    stale: int,
    means: Floats,
    silences: Floats,
    result: Floats,
) -> None:
    """Exponential averages. One that the present window contradicts starts afresh, so a fault leaves no tail."""
    for c in range(len(sources)):
        source, rate = sources[c], rates[c]
        least = 0.0 if source == ROUGHNESS else -np.inf  # a signal that grows calmer is no fault
        mean, silence, room = means[c], silences[c], slack[source]
        for t in range(departures.shape[1]):
            values, averages, gap = departures[source, t], result[c, t], gaps[t]
            for j in range(len(values)):
                value, waited = values[j], silence[j] + gap
                before = 0.0 if waited >= stale else mean[j]
                after = before + rate * (value - before)
                contradicted = abs(after - value / 2) > abs(value / 2) + room[j]  # not between 0 and the value
                after = value - min(max(value, -room[j]), room[j]) if contradicted else after
                missing = np.isnan(value)
                mean[j] = before if missing else after
                silence[j] = waited + 1 if missing else 0.0
                averages[j] = value if missing else max(after, least)


@compiled
def add_up(
    averages: Floats,
    inverse_scales: Floats,
    weights: Floats,
    sources: Times,
    margin: float,
    rise: float,
    fall: float,
    envelopes: Floats,
    sums: Floats,
    parts: Floats,
) -> None:
    """Fill `sums` (plain or novel × window × sudden or sustained) and `parts`, and carry the envelopes forward."""
    for c in range(len(sources)):
        source, weight, sustained = sources[c], weights[c], sources[c] != FORECAST
        for t in range(averages.shape[1]):
            plain_sum = novel_sum = 0.0
            for j in range(averages.shape[2]):
                average, envelope = averages[c, t, j], envelopes[c, j]
                size = 0.0 if np.isnan(average) else abs(average) * inverse_scales[c, j]
                novel = size / max(1.0, margin * envelope)
                # The envelope rises by a bounded factor, so one wild window does not hide what follows it.
                change = min(size, 4 * max(envelope, 1.0)) - envelope
                envelopes[c, j] = envelope + max(rise * change, fall * change)
                plain_square, novel_square = (weight * size) ** 2, (weight * novel) ** 2
                plain_sum += plain_square**2 if sustained else plain_square
                novel_sum += novel_square**2 if sustained else novel_square
                # What is new counts in full; what is merely large levels off, so an old fault is not blamed again.
                parts[source, t, j] += weight * novel * min(plain_square, 16.0)
            sums[0, t, int(sustained)] += plain_sum
            sums[1, t, int(sustained)] += novel_sum
