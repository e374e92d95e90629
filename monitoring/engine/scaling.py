"""Robust statistics of features. Arrays are window × feature, with NaN for what is missing."""

from typing import NamedTuple

import numpy as np

from monitoring.engine.compiled import compiled
from monitoring.engine.constants import BLOCKS, RESOLUTION_FLOOR, ROUTINE_BLOCKS, ROUTINE_LIKENESS, STEP_FLOOR
from monitoring.engine.features import Feature
from monitoring.engine.frame import LARGEST
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Times

FAR = 1e6
"""Standardised values are clipped here: further away says no more, and their powers must stay finite."""

DIGITAL_FLOORS = {"on": 0.02, "changes": 0.25}
SHORTEST_BLOCK = 8  # windows
TRANSPOSED_ROWS = 128  # at a time, so that they stay in the processor's cache


def quantile(values: Floats, share: float) -> Floats:
    """Along the first axis, skipping NaN; 0 where there is nothing. Many times faster than `np.nanquantile`."""
    transposed = np.moveaxis(values, 0, -1)
    ordered = np.empty(transposed.shape, values.dtype)
    for first in range(0, len(values), TRANSPOSED_ROWS):
        rows = slice(first, first + TRANSPOSED_ROWS)
        ordered[..., rows] = transposed[..., rows]
    ordered.sort()
    position = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True) - 1, 0) * share
    low, high = (np.take_along_axis(ordered, whole(position).astype(int), -1) for whole in (np.floor, np.ceil))
    return np.nan_to_num(low + (high - low) * (position % 1))[..., 0]


def zero_filled(values: Floats) -> Floats:
    """Several times faster than `np.nan_to_num`, which looks for infinities too."""
    return np.where(np.isnan(values), 0, values)


class RunStatistics(NamedTuple):
    """Run × feature; NaN where a run holds nothing."""

    means: Floats
    mean_squares: Floats
    peaks: Floats  # the largest sizes


def run_statistics(values: Floats, starts: Times) -> RunStatistics:
    """Of each run of rows that begins at one of `starts`."""
    totals = np.zeros((4, len(starts), values.shape[1]))
    add_up_runs(np.ascontiguousarray(values, float), np.append(starts, len(values)), *totals)
    counts, sums, squares, peaks = totals
    counts[counts == 0] = np.nan
    return RunStatistics(sums / counts, squares / counts, np.where(counts > 0, peaks, np.nan))


@compiled
def add_up_runs(values: Floats, edges: Times, counts: Floats, sums: Floats, squares: Floats, peaks: Floats) -> None:
    for run in range(len(edges) - 1):
        for row in range(edges[run], edges[run + 1]):
            t = np.uint64(row)  # a signed index would be checked for wrapping, which keeps the loop from vectorising
            for j in range(values.shape[1]):
                present = not np.isnan(values[t, j])
                value = values[t, j] if present else 0.0
                counts[run, j] += present
                sums[run, j] += value
                squares[run, j] += value * value
                peaks[run, j] = max(peaks[run, j], abs(value))


@compiled
def furthest(values: Floats, centre: Floats, reach: Floats, blank: float) -> Floats:
    """Each window's largest distance from the centre, in reaches. A missing value is `blank` away."""
    result, per_reach = np.empty(len(values)), 1 / reach
    for t in range(len(values)):
        largest = 0.0
        for j in range(values.shape[1]):
            distance = abs(values[t, j] - centre[j]) * per_reach[j]
            largest = max(largest, blank if np.isnan(distance) else distance)
        result[t] = largest
    return result


def column_means(values: Floats) -> Floats:
    return np.nan_to_num(run_statistics(values, np.zeros(1, np.int64)).means[0])


def root_mean_square(values: Floats) -> Floats:
    return np.sqrt(np.nan_to_num(run_statistics(values, np.zeros(1, np.int64)).mean_squares[0]))


def block_starts(count: int) -> Times:
    """The first rows of the blocks that training is cut into."""
    blocks = int(np.clip(count // SHORTEST_BLOCK, 1, BLOCKS))
    return np.arange(blocks) * count // blocks


def block_statistics(values: Floats) -> RunStatistics:
    """A quantile across these counts spikes that keep coming, and not one upset."""
    return run_statistics(values, block_starts(len(values)))


def typical_quantile(scores: Floats, share: float) -> float:
    """That quantile, in a block of time where it is higher than in most, so that one long upset does not set it."""
    parts = np.split(scores, block_starts(len(scores))[1:])
    return float(np.quantile([np.quantile(part, share) for part in parts], 0.75))


def routine_peak(scores: Floats) -> Floats:
    """The highest peak that several blocks of time come close to, or else their median one.

    What a machine does on purpose, such as changing its speed, comes back at the same size. Faults do not.
    """
    peaks = np.sort(np.nan_to_num(np.fmax.reduceat(scores, block_starts(len(scores)))), axis=0)
    higher, lower = peaks[ROUTINE_BLOCKS - 1 :], peaks[: max(len(peaks) - ROUTINE_BLOCKS + 1, 0)]
    repeated = np.where(lower > ROUTINE_LIKENESS * higher, higher, 0).max(axis=0, initial=0)
    return np.maximum(repeated, np.median(peaks, axis=0))


def wander(values: Floats) -> Floats:
    """One over each feature's number of independent samples, from its autocorrelation time.

    A temperature that made two slow swings in training has shown little of its range, however many readings it gave.
    """
    sample = values[:: len(values) // 2048 + 1]
    centred, lags = zero_filled(sample - column_means(sample)).T, len(sample) // 4 + 1
    spectrum = np.fft.rfft(np.ascontiguousarray(centred), 512 * ((len(sample) + lags) // 512 + 1))
    covariance = np.fft.irfft(spectrum.real**2 + spectrum.imag**2)[:, :lags]
    correlation = covariance / np.maximum(covariance[:, :1], 1e-300)
    until_first_zero = np.logical_and.accumulate(correlation > 0, axis=1)
    return np.maximum(2 * (correlation * until_first_zero).sum(axis=1) - 1, 1) / len(sample)


def centre_deviation_floor(values: Floats, resolution: Floats) -> Floats:
    """Each feature's centre, its deviation from that, and the least error that can be believed."""
    centre = quantile(values, 0.5)
    steps = np.abs(np.diff(values, axis=0))
    deviation, roughness = root_mean_square(values - centre), root_mean_square(steps)
    # Few instruments are good to a thousandth of their reading, unless a signal's own steady noise shows it.
    smoothness = np.divide(deviation, roughness, out=np.ones_like(centre), where=roughness > 0).clip(max=FAR)
    accuracy = np.where(
        deviation > 0, np.minimum(1e-3 * np.abs(centre), deviation * smoothness**2), 1e-4 * np.abs(centre)
    )
    floor = np.maximum.reduce([0.02 * deviation, accuracy, RESOLUTION_FLOOR * resolution])
    still = (steps == 0).sum(axis=0) > 4 * (steps > 0).sum(axis=0)
    usual_step = quantile(np.where(steps[:, still] > 0, steps[:, still], np.nan), 0.75)
    floor[still] = np.maximum(floor[still], STEP_FLOOR * usual_step)
    return np.array([centre, deviation, floor])


def standardisation(values: Floats, features: tuple[Feature, ...], resolution: Floats) -> tuple[Floats, Floats, Floats]:
    """Each feature's centre and scale, and its noise floor in units of that scale."""
    parts = by_columns(lambda own: centre_deviation_floor(values[:, own], resolution[own]), values.shape)
    centre, deviation, floor = np.hstack(list(parts))
    column = {feature: index for index, feature in enumerate(features)}
    for index, (signal, statistic) in enumerate(features):
        least = DIGITAL_FLOORS.get(statistic, 0.0)
        if (mean := column.get(Feature(signal, "mean"))) is not None:
            least = floor[mean]  # a spread is known no better than the level
        floor[index] = max(max(floor[index], least) or 1e-6, 1 / LARGEST)
    scale = np.maximum(deviation, floor)
    return centre, scale, floor / scale
