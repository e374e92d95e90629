"""How the machine has run lately: the median, over the last few days, of each residual's daily offset, noise and swing.

A median ignores a fault until it has lasted for days, and then takes it in whole. From then on it is a trend's to
report, and anomalies are judged afresh on top of it. A median also lags steady wear, so the baseline is a band, from
the median to where the drift of those days leads.
"""

from collections.abc import Iterator

import numpy as np

from monitoring.engine.clock import baseline_period, run_starts
from monitoring.engine.compiled import compiled
from monitoring.engine.constants import BASELINE_PERIODS, DRIFT_PERIODS, LEAST_PERIOD_WINDOWS, Residual
from monitoring.engine.features import State
from monitoring.engine.scaling import column_means
from monitoring.engine.times import BEGINNING, Floats, Times

OFFSET, NOISE, SWING = range(3)
"""Noise is the mean square root of the step between windows, which a spike hardly moves. Swing is the variance within
a period, of residuals that are clipped so that a fault hardly moves it."""

TRACKED = len(Residual) - 1  # roughness is made here, from the forecast residual's noise


def of_training(residuals: Floats) -> Floats:
    """The healthy baseline: statistic × residual × feature."""
    offsets = [column_means(each) for each in residuals]
    noises = [column_means(np.sqrt(np.abs(np.diff(each, axis=0)))) for each in residuals]
    return np.array([offsets, noises, np.zeros_like(offsets)])


def start(healthy: Floats) -> State:
    return {
        "baseline": healthy.copy(),
        "lead": np.zeros_like(healthy[OFFSET]),  # from the median offset to the far edge of the band
        "swing_clip": np.zeros_like(healthy[OFFSET]),
        "period_means": np.array([healthy] * BASELINE_PERIODS),
        "period_sums": np.zeros_like(healthy),
        "period_counts": np.zeros_like(healthy),
        "period": np.array([BEGINNING]),
        "absent": np.zeros(healthy.shape[2], bool),  # the features that had no value in the last period
        "last_residuals": np.full_like(healthy[OFFSET], np.nan),
    }


def periods(ends: Times, width: int, state: State) -> Iterator[tuple[slice, bool]]:
    """The rows of each period in turn, and whether the baseline in `state` was renewed just before them."""
    numbers = (ends - 1) // baseline_period(width)
    starts = run_starts(numbers).tolist()
    for first, stop in zip(starts, [*starts[1:], len(ends)], strict=True):
        # A period with only a few windows runs on into the next.
        due = numbers[first] != state["period"][0] and state["period_counts"].max() >= LEAST_PERIOD_WINDOWS // 4
        if due:
            renew(state)
        state["period"] = numbers[first : first + 1].copy()
        yield slice(first, stop), bool(due)


def renew(state: State) -> None:
    sums, counts = state["period_sums"], state["period_counts"]
    means = np.where(counts > 0, sums / np.maximum(counts, 1), state["baseline"])
    means[SWING] -= np.minimum(np.abs(means[OFFSET] - state["baseline"][OFFSET]), state["swing_clip"]) ** 2
    state["period_means"] = np.concatenate([state["period_means"][1:], means[None]])
    state["baseline"] = median_period(state["period_means"])
    state["lead"] = DRIFT_PERIODS * steady_drift(state["period_means"][:, OFFSET])
    state["absent"] = counts[OFFSET, Residual.LEVEL] == 0
    sums[:] = counts[:] = 0


def median_period(by_period: Floats) -> Floats:
    return np.sort(by_period, axis=0)[BASELINE_PERIODS // 2]


def steady_drift(means: Floats) -> Floats:
    """The change a period that all periods but one reached, in one direction. A step or a bad day gives none."""
    changes = np.sort(np.diff(means, axis=0), axis=0)
    return np.maximum(changes[1], 0) + np.minimum(changes[-2], 0)


def reach(state: State) -> Floats:
    """The baseline, with its offsets at the far edge of their bands."""
    return np.array([state["baseline"][OFFSET] + state["lead"], state["baseline"][NOISE]])


def departures(residuals: Floats, state: State) -> Floats:
    """Residual × window × feature, with roughness added. The windows must lie in one period."""
    result = np.empty((len(Residual), *residuals.shape[1:]))
    memory = state["last_residuals"], state["period_sums"], state["period_counts"]
    subtract(residuals, state["baseline"], state["lead"], state["swing_clip"], *memory, result)
    return result


@compiled
def subtract(
    residuals: Floats,
    baseline: Floats,
    lead: Floats,
    swing_clip: Floats,
    last: Floats,
    sums: Floats,
    counts: Floats,
    result: Floats,
) -> None:
    """Measure each residual from its baseline, or from zero if that is nearer: a repair is no anomaly."""
    for kind in range(TRACKED - 1, -1, -1):  # the forecast comes last, so that its roughness is the one that stays
        for t in range(residuals.shape[1]):
            # In several loops, because one that writes to many arrays is not vectorised.
            for j in range(residuals.shape[2]):
                value = residuals[kind, t, j]
                shifted = value - baseline[OFFSET, kind, j]
                shifted -= min(max(shifted, min(lead[kind, j], 0.0)), max(lead[kind, j], 0.0))
                result[kind, t, j] = value if abs(value) < abs(shifted) else shifted
            for j in range(residuals.shape[2]):
                value = residuals[kind, t, j]
                swing = min(abs(value - baseline[OFFSET, kind, j]), swing_clip[kind, j]) ** 2
                sums[OFFSET, kind, j] += 0.0 if np.isnan(value) else value
                sums[SWING, kind, j] += 0.0 if np.isnan(value) else swing
                counts[OFFSET, kind, j] += 0.0 if np.isnan(value) else 1.0
            for j in range(residuals.shape[2]):
                step = np.sqrt(abs(residuals[kind, t, j] - last[kind, j]))
                result[TRACKED, t, j] = step - baseline[NOISE, kind, j]
                last[kind, j] = residuals[kind, t, j]
                sums[NOISE, kind, j] += 0.0 if np.isnan(step) else step
                counts[NOISE, kind, j] += 0.0 if np.isnan(step) else 1.0
    for kind in range(TRACKED):
        for j in range(residuals.shape[2]):
            counts[SWING, kind, j] = counts[OFFSET, kind, j]
