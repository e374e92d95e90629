"""Standby, learnt from training: several signals idle at once, for an hour or more."""

from dataclasses import dataclass

import numpy as np

from monitoring.engine.clock import SlotRuns, run_starts, slot_of, widened
from monitoring.engine.constants import IDLE_SHARE, SETTLING_FACTOR, SHORTEST_STANDBY
from monitoring.engine.features import LEVELS, Feature, State
from monitoring.engine.scaling import quantile, run_statistics
from monitoring.engine.times import BEGINNING, DAY, WEEK, Floats, Mask, Times

LEAST_IDLE_SIGNALS = 2  # one signal at zero is a dead sensor or a fault
LEAST_MOVED = 0.4  # of the signals; fewer are one part of a plant, which the rest runs without
SETTLED_SHARE = 0.2  # of the way from running to rest, that is left
LEAST_WINDOWS = 6  # in a stop


@dataclass(frozen=True)
class Standby:
    """All fields are arrays, so that they are stored with the model."""

    idle_below: Floats  # for each feature that idles; NaN for the others
    settle: Times  # one duration: how long after a stop the machine is not yet judged
    must_run: Mask  # for each slot of the day or week, if the stops kept to a schedule
    limits: Floats  # the lowest and highest of each feature, running or not

    def idle(self, values: Floats) -> Mask:
        members = ~np.isnan(self.idle_below)
        sizes, limits = np.abs(values[:, members]), self.idle_below[members]
        return ((sizes <= limits).sum(axis=1) >= LEAST_IDLE_SIGNALS) & ~(sizes > limits).any(axis=1)

    def excused(self, values: Floats, ends: Times, state: State) -> Mask:
        """The windows on standby or settling after it. A stop at a time when the machine always ran is not excused."""
        idle = self.idle(values)
        stopped_at = np.maximum.accumulate(
            np.append(state.get("stopped_at", BEGINNING), np.where(idle, ends, BEGINNING))
        )
        state["stopped_at"] = stopped_at[-1:]
        missed_run = idle & self.must_run[slot_of(ends, len(self.must_run))]
        return (ends - stopped_at[1:] <= self.settle) & ~missed_run

    def beyond(self, values: Floats) -> Floats:
        """How far each value is outside all that training saw, in widths of that range."""
        low, high = self.limits
        return np.fmax(np.maximum(low - values, values - high), 0) / np.where(high > low, high - low, np.inf)


def find_standby(values: Floats, features: tuple[Feature, ...], ends: Times, width: int) -> Standby | None:
    levels = np.array([feature.statistic in LEVELS for feature in features])
    sizes = np.abs(values[:: len(values) // 4096 + 1])
    idle_below = np.where(levels, IDLE_SHARE * quantile(sizes, 0.9), np.nan)
    idle, running = sizes < idle_below, sizes > 2 * idle_below
    # A signal that idles is either off or clearly on. One that passes through zero is often in between.
    two_state = idle.any(axis=0) & ((idle | running | np.isnan(sizes)).mean(axis=0) > 0.97)
    candidates = np.flatnonzero(two_state)
    idle = idle[:, candidates].astype(np.float32)
    together = idle.T @ idle
    alike = together > 0.9 * np.maximum.outer(together.diagonal(), together.diagonal())
    if not len(candidates) or alike.sum(axis=1).max() < LEAST_IDLE_SIGNALS:
        return None
    members = np.isin(np.arange(len(features)), candidates[alike[alike.sum(axis=1).argmax()]])
    standby = Standby(np.where(members, idle_below, np.nan), np.zeros(1, np.int64), np.zeros(1, bool), np.empty(0))
    stopped = standby.idle(values)
    starts = run_starts(stopped.astype(np.int64))
    lengths = np.diff(starts, append=len(values))
    stops, runs = lengths[stopped[starts]], lengths[~stopped[starts]]
    if not len(stops) or not len(runs) or np.median(stops) < max(SHORTEST_STANDBY / width, LEAST_WINDOWS):
        return None
    limits = np.array([quantile(values, 0.001), quantile(values, 0.999)])
    low, high = quantile(values[~stopped], 0.1), quantile(values[~stopped], 0.9)
    at_rest = quantile(values[stopped], 0.5)
    moved = levels & (members | (np.abs(at_rest - (low + high) / 2) > high - low))
    if moved.sum() < LEAST_MOVED * (levels & (limits[1] > limits[0])).sum():
        return None
    # How long the signals take to follow a stop, which nothing else disturbs, is how long they take to follow a start.
    gap = np.abs((low + high) / 2 - at_rest)
    unsettled = np.count_nonzero((np.abs(values - at_rest) > SETTLED_SHARE * gap)[:, moved], axis=1) > 0
    delays = [
        unsettled[start : start + length].cumprod().sum()
        for start, length in zip(starts[stopped[starts]], stops, strict=True)
    ]
    settle = min(SETTLING_FACTOR * (np.median(delays) + 1), np.median(runs) / 4)
    return Standby(standby.idle_below, np.array([int(settle) * width]), schedule(stopped, ends), limits)


def schedule(stopped: Mask, ends: Times) -> Mask:
    """The slots in which the machine must run: none, unless nearly all its stops kept to a daily or weekly pattern."""
    runs = SlotRuns.of(ends)
    shares = run_statistics(stopped[:, None].astype(float), runs.starts).means
    for cycle in (DAY, WEEK):
        if (table := runs.by_cycle(shares, cycle)) is not None:
            usually_stopped = widened(quantile(table, 0.5)) > 0
            if np.nansum(table * usually_stopped) >= 0.9 * np.nansum(table):
                return ~usually_stopped[:, 0]
    return np.zeros(1, bool)
