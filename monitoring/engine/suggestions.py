"""Likely drivers and a likely running condition, from signals' names and how their levels move together.

Both can hide a fault: a driver is never blamed, and a stopped machine is not judged. So in doubt nothing is suggested.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from monitoring.engine.clock import run_starts
from monitoring.engine.features import LEVELS
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.running import Running
from monitoring.engine.scaling import quantile
from monitoring.engine.settings import ROUND_WINDOWS
from monitoring.engine.times import BEGINNING, DAY, HOUR, MINUTE, Floats, Mask, Span, Times

MOST_ROWS = 4_000
LONGEST = 42 * DAY  # unless that holds fewer windows
LEAST_ROWS = 100

LAGS = (10 * MINUTE, 30 * MINUTE, 90 * MINUTE)
RELATED = 0.6  # the correlation from which one signal follows another
LATER = 0.1  # the share of what is unexplained at the same moment that a lag must explain, for a signal to come later
DAILY = 0.4  # the share of a signal's variance that the hour of the day must explain
LEAST_FOLLOWERS = 2

OFF, ON = 0.1, 0.25  # shares of a signal's top level, below which it is off and above which it is on
CLEAR = 0.97  # the share of the time in which it must be one or the other
LEAST_STOPS = 2  # a single stop may be the very fault
MOST_STOPPED = 0.85  # of the time; what is on more seldom may be a fault
SHORTEST_STATE = 30 * MINUTE  # shorter stops or runs are part of the machine's cycle, as with a compressor
LEAST_MOVED = 0.4  # of the signals; fewer are one part of a plant, which the rest runs without
MOST_TRIED = 8


def any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({words})\b")


WEATHER = any_of(
    r"t?amb|ambient\w*|outdoor\w*|outside ?(air|temp\w*|humidity)|oat|weather|wind ?(speed|spd)|irradia\w+|insolation"
    r"|solar radiation|ghi|barometric|atmospheric|rainfall|precipitation|(wet|dry) ?bulb"
    r"|(aussen|umgebungs)(temp|luft)\w*|windgeschwindigkeit"
)
COMMAND = any_of(r"(?<!oxygen )demand|set ?(point|pt)|soll(wert)?")
INPUT = any_of(
    r"load|throughput|production|feed ?rate|occupancy|humidity|sp|sea ?water temp\w*|(inlet|intake) (\w+ )?temp\w*"
)
SYMPTOM = any_of(
    r"vib\w*|accel\w*|bearings?|brg|windings?|stator|oil|lube|exhaust|discharge|outlet|leak\w*|alarm|fault|trip"
    r"|err(or)?|dev(iation)?|diff\w*|delta|rise|over|above|minus|actual|feedback|pv"
)
DRIVE = any_of(r"run|running|on|status|speed|rpm|current|amps?|power|kw|mw|load|drehzahl|strom|leistung")
OUTPUT = any_of(r"flow\w*|press\w*|temp\w*|level|valve|[fptl]i?t?")  # at zero while the drive runs, it is a fault


def words_in(name: str) -> str:
    """“TT101.AmbientTemp” as “tt ambient temp”."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


@dataclass(frozen=True)
class Levels:
    """Each signal's mean level in equal steps of time, NaN where it is unknown."""

    names: tuple[str, ...]
    times: Times
    values: Floats  # step × signal

    def running(self, condition: Running | None) -> Mask:
        if not condition or condition.signal not in self.names:
            return np.ones(len(self.times), bool)
        own = self.values[:, self.names.index(condition.signal)]
        stopped = own <= condition.value if condition.above else own >= condition.value
        stopped_at = np.maximum.accumulate(np.where(stopped, self.times, BEGINNING))
        return self.times - stopped_at > condition.settle

    @property
    def step(self) -> int:
        return int(self.times[1] - self.times[0])


class LevelMeans:
    """Gathers `Levels` for the end of a span. Formulas are left out, since they only repeat their inputs."""

    def __init__(self, layout: Layout, span: Span) -> None:
        length = min(span.end - span.start, max(LONGEST, MOST_ROWS * layout.width))
        self.step = max(-(-length // (MOST_ROWS * layout.width)), 1) * layout.width
        self.times = np.arange(span.end, span.end - length, -self.step)[::-1]
        self.columns = {
            feature.signal: column
            for column, feature in enumerate(layout.features)
            if feature.statistic in LEVELS and feature.signal not in layout.made_from
        }
        self.sums, self.counts = np.zeros((2, len(self.times), len(self.columns)))

    def add(self, windows: Frame) -> None:
        if len(windows) and len(windows := windows.between(self.times[0] - self.step, self.times[-1])):
            rows, values = np.searchsorted(self.times, windows.times), windows["values"][:, list(self.columns.values())]
            starts, known = run_starts(rows), np.isfinite(values)
            self.sums[rows[starts]] += np.add.reduceat(np.where(known, values, 0), starts)
            self.counts[rows[starts]] += np.add.reduceat(known, starts, dtype=float)

    def levels(self) -> Levels:
        return Levels(tuple(self.columns), self.times, self.sums / np.where(self.counts, self.counts, np.nan))


@dataclass(frozen=True)
class Influence:
    """How a signal stands to the others."""

    followers: tuple[str, ...]  # they move with it, at once or later; the closest first
    leads: bool  # it has a daily cycle, several follow it later, and none moves as early as it does
    led: bool  # another moves before it


@dataclass(frozen=True)
class Stops:
    """A signal's off state, which others follow."""

    condition: Running
    count: int
    share: float  # of the time
    followers: tuple[str, ...]


@dataclass(frozen=True)
class DriverSuggestion:
    signal: str
    why: str
    followers: tuple[str, ...]


def correlations(standard: Floats, known: Floats, lag: int) -> Floats:
    """Their sizes, between the row's signal and the column's `lag` windows later."""
    early, late = slice(len(standard) - lag), slice(lag, None)
    squares = standard**2
    norms = (squares[early].T @ known[late]) * (known[early].T @ squares[late])
    return np.abs(standard[early].T @ standard[late]) / np.sqrt(np.maximum(norms, LEAST_ROWS**2 / 4))


def daily_share(standard: Floats, known: Floats, times: Times) -> Floats:
    if times[-1] - times[0] < 3 * DAY:
        return np.zeros(standard.shape[1])
    hours = (times % DAY // HOUR == np.arange(24)[:, None]).astype(standard.dtype)
    explained = ((hours @ standard) ** 2 / np.maximum(hours @ known, 1)).sum(axis=0)
    return explained / np.maximum(known.sum(axis=0), 1)


def influences(levels: Levels, condition: Running | None) -> dict[str, Influence]:
    """Of the signals that vary. Only running time counts, since a stop makes everything move together."""
    values = np.where(levels.running(condition)[:, None], levels.values, np.nan)
    low, high = quantile(values, 0.01), quantile(values, 0.99)
    varies = (high > low) & (np.isfinite(values).sum(axis=0) >= LEAST_ROWS)
    if not varies.any():
        return {}
    values, names = values.clip(low, high)[:, varies], np.array(levels.names)[varies]
    known = np.isfinite(values).astype(float)
    standard = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    lags = {min(max(round(lag / levels.step), 1), len(values) // 20) for lag in LAGS}
    at_once = correlations(standard, known, 0)
    later = np.max([correlations(standard, known, lag) for lag in lags], axis=0)
    closeness = np.maximum(at_once, later)
    np.fill_diagonal(closeness, 0)
    before = (closeness >= RELATED) & (later - np.maximum(at_once, later.T) > LATER * (1 - at_once) + 0.01)
    follows = (closeness >= RELATED) & ~before.T
    daily = daily_share(standard, known, levels.times) >= DAILY
    led = before.any(axis=0)
    leads = daily & ~led & (before.sum(axis=1) >= LEAST_FOLLOWERS) & (before == follows).all(axis=1)
    found = {}
    for row, name in enumerate(names.tolist()):
        order = np.argsort(-closeness[row])
        found[name] = Influence(tuple(names[order[follows[row, order]]][:5].tolist()), bool(leads[row]), bool(led[row]))
    return found


def likely_drivers(found: Mapping[str, Influence], labels: Mapping[str, str]) -> list[DriverSuggestion]:
    """Among the signals in `labels`, which gives all that each is called. Those with followers come first."""
    suggestions = []
    for name, label in labels.items():
        if not (influence := found.get(name)) or SYMPTOM.search(words := words_in(label)):
            continue
        if WEATHER.search(words):
            why = "Its name says that it is weather."
        elif COMMAND.search(words) and influence.followers:
            why = "Its name says that it is asked of the machine."
        elif INPUT.search(words) and len(influence.followers) >= LEAST_FOLLOWERS and not influence.led:
            why = "Its name says that it is an input."
        elif influence.leads and not DRIVE.search(words):
            why = "It has a daily cycle, and moves before all that move with it."
        else:
            continue
        suggestions.append(DriverSuggestion(name, why, influence.followers))
    return sorted(suggestions, key=lambda each: -len(each.followers))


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
