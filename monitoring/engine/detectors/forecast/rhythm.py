"""Daily and weekly rhythms, as tables with a row for each slot of the day or week, or one row if there is none."""

from collections.abc import Sequence

import numpy as np

from monitoring.engine.clock import SlotRuns, widened
from monitoring.engine.constants import BASELINE_PERIODS, GAUSSIAN_PEAK, HABIT_MARGIN, LEAST_RHYTHM_GAIN
from monitoring.engine.scaling import quantile, run_statistics
from monitoring.engine.times import DAY, WEEK, Floats, Times


def profile(values: Floats, ends: Times) -> Floats:
    """Each feature's usual level in each slot. A rhythm counts only where it predicts cycles it was not fitted on."""
    runs, result = SlotRuns.of(ends), np.zeros((1, values.shape[1]))
    means = run_statistics(values, runs.starts).means
    for cycle in (DAY, WEEK):
        if (table := runs.by_cycle(means, cycle)) is None:
            break
        shorter = repeated(result, table.shape[1])
        table -= shorter
        even, odd = table[::2], table[1::2]
        errors = np.concatenate([even - quantile(odd, 0.5), odd - quantile(even, 0.5)])
        helps = np.nansum(np.abs(errors), axis=(0, 1)) < (1 - LEAST_RHYTHM_GAIN) * np.nansum(np.abs(table), axis=(0, 1))
        if helps.any():
            result = shorter + quantile(table, 0.5) * helps
    return result


def habits(residuals: Floats, ends: Times, floor: Floats) -> Floats:
    """How many times its usual room each feature needs in each slot, for what it does then on most days or weeks."""
    runs, result = SlotRuns.of(ends), np.ones((1, residuals.shape[1]))
    peaks = run_statistics(residuals, runs.starts).peaks
    usual = None
    # There are few weeks to go by, so a weekly habit must show in nearly all of them.
    for cycle, share in ((DAY, 0.5), (WEEK, 0.2)):
        if (table := runs.by_cycle(peaks, cycle)) is None:
            break
        table = widened(table, axis=1)
        recurring = quantile(table, share)
        if cycle == DAY:  # a habit may have begun late in training
            recurring = np.maximum(recurring, quantile(table[-BASELINE_PERIODS:], 0.25))
        if usual is None:
            usual = np.maximum(HABIT_MARGIN * quantile(recurring, 0.5), GAUSSIAN_PEAK * floor)
        shorter = repeated(result, len(recurring))
        if (recurring > usual * shorter).any():
            result = np.maximum(shorter, recurring / usual)
    return result


def repeated(table: Floats, slots: int) -> Floats:
    return np.tile(table, (slots // table.shape[-2], 1))


def side_by_side(tables: Sequence[np.ndarray]) -> np.ndarray:
    """One table from those of different features. Slots are along the last axis but one."""
    slots = max(table.shape[-2] for table in tables)
    return np.concatenate([repeated(table, slots) for table in tables], axis=-1)
