"""Which signal shows when the machine stands still."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitoring.engine.clock import run_starts
from monitoring.engine.running import Running
from monitoring.engine.scaling import quantile
from monitoring.engine.settings import ROUND_WINDOWS
from monitoring.engine.suggestions.levels import LEAST_FOLLOWERS, LEAST_ROWS, Levels
from monitoring.engine.suggestions.names import DRIVE, OUTPUT, SYMPTOM, words_in
from monitoring.engine.times import DAY, MINUTE, Floats, Mask, Times

OFF, ON = 0.1, 0.25  # shares of a signal's top level, below which it is off and above which it is on
CLEAR = 0.97  # the share of the time in which it must be one or the other
LEAST_STOPS = 2  # a single stop may be the very fault
MOST_STOPPED = 0.85  # of the time; what is on more seldom may be a fault
SHORTEST_STATE = 30 * MINUTE  # shorter stops or runs are part of the machine's cycle, as with a compressor
LEAST_MOVED = 0.4  # of the signals; fewer are one part of a plant, which the rest runs without
MOST_TRIED = 8


@dataclass(frozen=True)
class Stops:
    """A signal's off state, which others follow."""

    condition: Running
    count: int
    share: float  # of the time
    followers: tuple[str, ...]


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits."""
    candidates = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next(value for value in candidates if low <= value <= high)


def settling_time(levels: Levels, starts: Times, length: int, moved: Mask, rest: Floats, edge: Floats) -> int:
    """Twice what the slowest follower takes to come within a tenth of the way from rest to the `edge` of running."""
    rows = (starts[:, None] + np.arange(length)).clip(max=len(levels.times) - 1)
    unsettled = (levels.values[:, moved][rows] - rest[moved]) / (edge - rest)[moved] < 0.9
    windows = np.median(unsettled.cumprod(axis=1).sum(axis=1), axis=0).max() if len(starts) else 0
    return next(each for each in [0, *ROUND_WINDOWS] if each >= min(min(2 * windows, length) * levels.step, DAY))


def stops_of(levels: Levels, column: int, top: float) -> Stops | None:
    own = levels.values[:, column]
    off, on = own < OFF * top, own > ON * top
    rows = np.flatnonzero(off | on)
    starts = run_starts(off[rows].astype(np.int64))
    lengths, is_stop = np.diff(starts, append=len(rows)), off[rows[starts]]
    if is_stop.sum() < LEAST_STOPS:
        return None
    if min(np.median(lengths[is_stop]), np.median(lengths[~is_stop])) < max(SHORTEST_STATE / levels.step, 3):
        return None
    low, high = quantile(levels.values[on], 0.1), quantile(levels.values[on], 0.9)
    rest = quantile(levels.values[off], 0.5)
    edge = rest.clip(low, high)
    moved, varies = np.abs(rest - edge) > (high - low) / 4, (high > low) | (rest != edge)
    judged = np.isfinite(levels.values[on]).any(axis=0) & np.isfinite(levels.values[off]).any(axis=0)
    judged = judged & (np.arange(len(levels.names)) != column)
    moved, varies = moved & judged, varies & judged
    if moved.sum() < max(LEAST_FOLLOWERS, LEAST_MOVED * varies.sum()):
        return None
    quarter_run = int(np.median(lengths[~is_stop])) // 4
    settle = settling_time(levels, rows[starts[1:][~is_stop[1:]]], quarter_run, moved, rest, edge)
    digital = top == 1 and np.isin(own[rows], (0, 1)).mean() > 0.9
    condition = Running(levels.names[column], 0.5 if digital else round_between(OFF * top, ON * top), True, settle)
    followers = tuple(name for name, follows in zip(levels.names, moved, strict=True) if follows)
    return Stops(condition, int(is_stop.sum()), float(off[rows].mean()), followers)


def likely_stops(levels: Levels, labels: Mapping[str, str]) -> Stops | None:
    """Among the signals in `labels`: one that is either off or clearly on, and at best is the drive's own."""
    if len(levels.times) < LEAST_ROWS:
        return None
    top = quantile(levels.values, 0.95)
    known = np.maximum(np.isfinite(levels.values).sum(axis=0), 1)
    off = (np.abs(levels.values) < OFF * top).sum(axis=0) / known
    clearness = off + (levels.values > ON * top).sum(axis=0) / known
    ranks = {}
    for column in np.flatnonzero((top > 0) & (off > 0.02) & (off < MOST_STOPPED) & (clearness >= CLEAR)).tolist():
        words = words_in(labels.get(levels.names[column], ""))
        if levels.names[column] in labels and not (SYMPTOM.search(words) or OUTPUT.search(words)):
            ranks[column] = (not DRIVE.search(words), -round(clearness[column], 2))
    tried = sorted(ranks, key=ranks.__getitem__)[:MOST_TRIED]
    return next(filter(None, (stops_of(levels, column, top[column]) for column in tried)), None)
