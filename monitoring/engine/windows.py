"""Readings to windows: right-closed, aligned to the epoch, and blind to anything after their end."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.clock import run_starts
from monitoring.engine.compiled import compiled
from monitoring.engine.features import Windows
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import END, HOUR, Floats, Mask, Times, selection

MIN_COVERAGE = 0.5  # of a signal's expected readings
DIED = 3  # readings in a row that a signal lacks at a window's end, while the others went on
MIN_PRESENT = 0.25  # of an asset's signals: one dead controller must not blind the rest, nor one sensor speak for all
STACK_CELLS = 100_000  # values that are summarised at a time: more would not stay in the cache

Edges: TypeAlias = NDArray[np.uint64]
"""Each window's first sample, and the number of samples. Unsigned, so that compiled loops need not check the sign."""


class WindowState(IntEnum):
    SCORED = 0
    NO_DATA = 1
    LOW_COVERAGE = 2
    STOPPED = 3
    WARMING_UP = 4  # only in scores that release 0.1.0 stored
    TRAINING = 5


class Grouping:
    """Sample times grouped by window. Signals that are read together share one."""

    def __init__(self, times: Times, width: int, weights: Floats | None = None) -> None:
        self.times, self.width, self.weights = times, width, weights
        slots = -(-times // width)
        self.starts = run_starts(slots)
        self.ends = slots[self.starts] * width
        edges = np.append(self.starts, len(times))
        self.edges, self.lasts = edges.view(np.uint64), edges[1:] - 1
        self.weight = np.diff(edges).astype(float) if weights is None else np.add.reduceat(weights, self.starts)

    @cached_property
    def latest(self) -> Times:
        return self.times[self.lasts]


class Samples:
    """One signal's valid values, or a row of them for each of several, which have a property for each statistic."""

    def __init__(self, groups: Grouping, values: Floats) -> None:
        self.groups, self.values = groups, values

    def moments(self, values: Floats, origins: Floats | None = None) -> Floats:
        """Each window's mean distance from its origin, and the mean square of that distance."""
        groups, result = self.groups, np.empty((2, len(values), len(self.groups.starts)))
        add_up_windows(values, origins, groups.weights, groups.edges, groups.weight, result)
        return result

    @cached_property
    def last(self) -> Floats:
        return self.values.take(self.groups.lasts, axis=-1)

    @cached_property
    def offsets(self) -> Floats:
        """The moments about the last value: exact for a constant, and precise for a large one."""
        return self.moments(self.values, self.last)

    @property
    def mean(self) -> Floats:
        return self.last + self.offsets[0]

    @property
    def spread(self) -> Floats:
        mean, mean_square = self.offsets
        return np.sqrt(np.maximum(mean_square - mean * mean, 0))

    @property
    def rate(self) -> Floats:
        """A counter's samples are already its increases an hour."""
        return self.mean

    @property
    def sine(self) -> Floats:
        return self.moments(np.sin(np.radians(self.values)))[0]

    @property
    def cosine(self) -> Floats:
        return self.moments(np.cos(np.radians(self.values)))[0]

    @property
    def on(self) -> Floats:
        return self.moments(self.values)[0]

    @property
    def changes(self) -> Floats:
        return count_changes(self.values, self.groups.edges, self.groups.ends, self.groups.width)


@compiled
def add_up_windows(
    values: Floats, origins: Floats | None, weights: Floats | None, edges: Edges, weight: Floats, result: Floats
) -> None:
    for signal in range(len(values)):
        for window in range(len(weight)):
            origin = 0.0 if origins is None else origins[signal, window]
            total = squares = 0.0
            for sample in range(edges[window], edges[window + 1]):
                distance = values[signal, sample] - origin
                weighted = distance if weights is None else distance * weights[sample]
                total += weighted
                squares += weighted * distance
            result[0, signal, window], result[1, signal, window] = total / weight[window], squares / weight[window]


@compiled
def count_changes(values: Floats, edges: Edges, ends: Times, width: int) -> Floats:
    """A change across windows that have no samples happened unseen, and does not count."""
    result = np.empty((len(values), len(ends)))
    for signal in range(len(values)):
        for window in range(len(ends)):
            count, first = 0, edges[window]
            follows = window > 0 and ends[window] - ends[window - 1] == width
            before = values[signal, first - np.uint64(follows)]
            for sample in range(first, edges[window + 1]):
                count += values[signal, sample] != before
                before = values[signal, sample]
            result[signal, window] = count
    return result


def hold(times: Times, values: Floats, limit: int, width: int, until: int) -> Samples:
    """Let each value stand until the next, a bad one or the limit; cut at window ends and weight by duration."""
    arrived = ~np.isnan(values)
    times, values = times[arrived], values[arrived]
    stops = np.minimum(np.append(times[1:], END)[: len(times)], np.minimum(times + limit, until))
    stands = np.isfinite(values) & (stops > times)
    times, stops, values = times[stands], stops[stands], values[stands]
    parts = (stops - 1) // width - times // width + 1
    slots = np.repeat(times // width - (np.cumsum(parts) - parts), parts) + np.arange(parts.sum())
    begins = np.maximum(np.repeat(times, parts), slots * width)
    ends = np.minimum(np.repeat(stops, parts), (slots + 1) * width)
    return Samples(Grouping((begins + ends + 1) // 2, width, (ends - begins) / width), np.repeat(values, parts))


def rates(times: Times, values: Floats, reach: int) -> Floats:
    """A counter's increase an hour up to each reading. A reset, or a silence longer than `reach`, gives none."""
    rows = np.flatnonzero(np.isfinite(values))
    increases, intervals = np.diff(values[rows]), np.diff(times[rows])
    result = np.where(np.isfinite(values), np.nan, values)
    result[rows[1:]] = np.where((increases >= 0) & (intervals <= reach), increases * (HOUR / intervals), np.nan)
    return result


class Sampler:
    """Each signal's samples, from readings as `History.by_signal` gives them."""

    def __init__(self, readings: dict[str, Frame], width: int, until: int) -> None:
        self.readings, self.width, self.until = readings, width, until
        frames = {id(frame): frame for frame in readings.values()}
        self.rows = {key: Grouping(frame.times, width) for key, frame in frames.items()}

    def __call__(self, spec: SignalSpec) -> Samples:
        if (frame := self.readings.get(spec.name)) is None:
            return Samples(Grouping(Frame().times, self.width), np.empty(0))
        values = spec.clean(frame[spec.name])
        if spec.kind == SignalKind.COUNTER:
            values = rates(frame.times, values, spec.rate_reach)
        if spec.hold:
            return hold(frame.times, values, spec.hold, self.width, self.until)
        if (valid := np.isfinite(values)).all():
            return Samples(self.rows[id(frame)], values)
        return Samples(Grouping(frame.times[valid], self.width), values[valid])

    def as_modelled(self, spec: SignalSpec) -> Samples:
        samples = self(spec)
        return Samples(samples.groups, (samples.values != 0).astype(float)) if spec.dormant else samples


def stopped(sample: Sampler, layout: Layout, ends: Times) -> Mask:
    """Windows in which the machine stood still at any time, or was still settling."""
    if not (running := layout.running):
        return np.zeros(len(ends), dtype=bool)
    samples = sample(next(spec for spec in layout.signals if spec.name == running.signal))
    runs = samples.values > running.value if running.above else samples.values < running.value
    stops = samples.groups.ends[~np.logical_and.reduceat(runs, samples.groups.starts)]
    settled = ends - layout.width - running.settle
    return np.searchsorted(stops, ends, side="right") > np.searchsorted(stops, settled, side="right")


def stacked(signals: list[Samples], specs: tuple[SignalSpec, ...]) -> Iterator[tuple[list[int], Samples]]:
    """The indices and the samples of signals that differ only in their values, a few at a time."""
    alike: dict[tuple[object, ...], list[int]] = {}
    for index, (samples, spec) in enumerate(zip(signals, specs, strict=True)):
        if len(samples.values):
            alike.setdefault((samples.groups, spec.kind, spec.cadence), []).append(index)
    for indices in alike.values():
        groups = signals[indices[0]].groups
        count = max(STACK_CELLS // len(groups.times), 1)
        for some in (indices[first : first + count] for first in range(0, len(indices), count)):
            yield some, Samples(groups, np.array([signals[index].values for index in some]))


def summarise(readings: dict[str, Frame], layout: Layout, after: int, until: int) -> Frame:
    """The windows that end in (after, until] and hold anything, from readings since `after - layout.lookback`.

    Columns: `values` (window × feature, NaN where the signal's coverage is too low or it died), `coverage` (window
    × modelled signal), `missing` (how many signals are too low) and `state`, which is SCORED for those that can be.
    """
    sample = Sampler(readings, layout.width, until)
    signals = list(map(sample.as_modelled, layout.modelled))
    held = [samples.groups for samples in signals if samples.groups.weights is not None]
    found = [groups.ends for groups in (*sample.rows.values(), *held)]
    ends = found[0] if len(found) == 1 else np.unique(np.concatenate([Frame().times, *found]))
    latest = ends - layout.width
    for groups in {samples.groups for samples in signals}.difference(held):
        rows = np.searchsorted(ends, groups.ends)
        latest[rows] = np.maximum(latest[rows], groups.latest)
    values = np.full((len(layout.features), len(ends)), np.nan)
    coverage = np.zeros((len(signals), len(ends)), dtype=np.float32)
    columns: dict[str, dict[str, int]] = {}
    for column, (signal, statistic) in enumerate(layout.features):
        columns.setdefault(signal, {})[statistic] = column
    for indices, samples in stacked(signals, layout.modelled):
        specs = [layout.modelled[index] for index in indices]
        spec, groups = specs[0], samples.groups
        at = slice(None) if groups.ends is ends else np.searchsorted(ends, groups.ends)
        share = np.minimum(groups.weight / (1 if spec.hold else spec.per_window(layout.width)), 1).astype(np.float32)
        for index in indices:
            coverage[index, at] = share
        enough = share >= MIN_COVERAGE
        if not spec.hold:  # statistics of a part of a window would seem to disagree with its neighbours' of the whole
            enough &= (latest[at] - groups.latest) * spec.per_window(layout.width) < DIED * layout.width
        for statistic in columns[spec.name]:
            for each, row in zip(specs, np.where(enough, getattr(samples, statistic), np.nan), strict=True):
                values[columns[each.name][statistic], at] = row
    values, coverage = values.T.copy(), coverage.T.copy()
    missing = (coverage < MIN_COVERAGE).sum(axis=1)
    state = np.full(len(ends), WindowState.SCORED, dtype=np.uint8)
    state[missing > (1 - MIN_PRESENT) * len(layout.modelled)] = WindowState.LOW_COVERAGE
    state[~coverage.any(axis=1)] = WindowState.NO_DATA
    state[stopped(sample, layout, ends)] = WindowState.STOPPED
    windows = {"values": values, "coverage": coverage, "missing": missing.astype(np.uint16), "state": state}
    return Frame(ends, windows).between(after, until)


def usable(windows: Frame, layout: Layout) -> Windows:
    rows = selection(windows["state"] == WindowState.SCORED)
    values, formulas = windows["values"][rows], frozenset(layout.made_from)
    return Windows(
        windows.times[rows], layout.width, layout.features, values, layout.resolution, layout.drivers, formulas
    )


def were_running(windows: Frame) -> Mask:
    """The windows that were scored or trained on."""
    return np.isin(windows["state"], [WindowState.SCORED, WindowState.TRAINING])
