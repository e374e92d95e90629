"""Readings to limit episodes. No model takes part: one valid reading past an engineer's limit begins a breach.

A breach lasts to its last reading past the limit, and readings in between do not end it at once, so a signal that
hovers at its limit is one breach. All that later readings need of earlier ones is in the `Breach`, so a history gives
the same breaches however it is cut.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeVar

import numpy as np

from monitoring.engine.episodes import DetectedEpisode, Ending, EpisodeKind
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import BEGINNING, DAY, HOUR, SECOND, WEEK, Floats, Span, Times

# A reading within the deadband is near its limit, and one further inside is clear of it.
DEADBAND_OF_RANGE, DEADBAND_OF_LIMIT = 0.05, 0.02  # of the range between two limits, or else of the one limit
# A breach is over after CALM clear of the limit, or after a day that is merely not past it. It takes a few readings
# to show either. With fewer, it takes a day and a week.
CALM, CALM_READINGS = HOUR, 3
DAY_READINGS = 12
LEAD = SECOND  # a span leaves out its start, so an episode starts this long before its first reading
LEAST_SEVERITY, EXCESS_SEVERITY, LENGTH_SEVERITY = 80, 15, 5
FAR = 10  # deadbands past the limit, at which three quarters of EXCESS_SEVERITY are reached

Count = TypeVar("Count", int, Times)
Value = TypeVar("Value", float, Floats)


class Side(StrEnum):
    LOW = "low"
    HIGH = "high"

    @property
    def sign(self) -> int:
        return 1 if self is Side.HIGH else -1


@dataclass(frozen=True)
class Limit:
    spec: SignalSpec
    side: Side
    value: float
    deadband: float

    @property
    def name(self) -> str:
        """The source of its episodes. Each limit has a track of its own, so that no breach hides another."""
        return f"{self.spec.name} {self.side} limit"

    def excess(self, values: Value) -> Value:
        """Above 0 for what is past the limit."""
        return self.side.sign * (values - self.value)

    def valid_readings(self, readings: Mapping[str, Frame]) -> tuple[Times, Floats]:
        """From what `History.by_signal` gives. A fault code is the sensor's fault, and says nothing of the machine."""
        if (frame := readings.get(self.spec.name)) is None:
            return Frame().times, np.empty(0)
        values = self.spec.clean(frame[self.spec.name])
        valid = np.isfinite(values)
        return frame.times[valid], values[valid]


def limits_of(spec: SignalSpec, low: float | None, high: float | None) -> list[Limit]:
    def deadband(value: float) -> float:
        return DEADBAND_OF_LIMIT * abs(value) if low is None or high is None else DEADBAND_OF_RANGE * abs(high - low)

    sides = {Side.LOW: low, Side.HIGH: high}
    return [Limit(spec, side, value, deadband(value)) for side, value in sides.items() if value is not None]


class Breach(NamedTuple):
    """Its fields are a stored format."""

    first: int  # the first and the last reading past the limit
    last: int
    furthest: float
    furthest_at: int
    # What the signal has done since:
    reading: float  # its latest valid one
    latest: int  # when that was taken
    interval: int  # since the reading before, if that was of this breach too
    inside: int  # readings since `last`
    clear: int  # of which so many, up to the latest, were clear of the limit
    clear_since: int


def is_over(limit: Limit, at: Count, last: Count, inside: Count, clear: Count, clear_since: Count) -> np.ndarray:
    """Whether a reading past the limit at this time would begin a new breach."""
    calm = np.where(clear >= (1 if limit.spec.hold else CALM_READINGS), CALM, DAY)
    return ((clear > 0) & (at - clear_since > calm)) | (at - last > np.where(inside >= DAY_READINGS, DAY, WEEK))


def is_open(limit: Limit, breach: Breach, at: int) -> bool:
    return not is_over(limit, at, breach.last, breach.inside, breach.clear, breach.clear_since)


def follow(limit: Limit, carried: Breach | None, times: Times, values: Floats) -> list[Breach]:
    """The breaches in some valid readings. The first is what became of the `carried` one, which was open before."""
    excess = limit.excess(values)
    if not len(times) or not (carried or (excess > 0).any()):
        return [carried] if carried else []
    # Row 0 stands for all earlier readings, and each other row for one reading.
    before = carried or Breach(0, BEGINNING, 0, 0, 0, BEGINNING, 0, 0, 0, 0)
    times, excess = np.append(before.latest, times), np.append(0, excess)
    rows = np.arange(len(times))
    last_past = np.maximum.accumulate(np.where(excess > 0, rows, 0))
    last_near = np.maximum.accumulate(np.where(excess >= -limit.deadband, rows, 0))
    last = np.where(last_past > 0, times[last_past], before.last)
    inside = rows - last_past + np.where(last_past > 0, 0, before.inside)
    clear = rows - last_near + np.where(last_near > 0, 0, before.clear)
    clear_since = times[np.minimum(last_near + 1, rows)]
    if before.clear:
        clear_since[last_near == 0] = before.clear_since

    finals = np.flatnonzero(
        np.append(is_over(limit, times[1:], last[:-1], inside[:-1], clear[:-1], clear_since[:-1]), True)
    )
    past = np.flatnonzero(excess > 0)
    begins = past[np.diff(np.searchsorted(finals, past), prepend=0) > 0].tolist()
    breaches = []
    for begin in [0, *begins] if carried else begins:
        final = int(finals[np.searchsorted(finals, begin)])
        peak = begin + int(excess[begin : final + 1].argmax())
        furthest = float(values[peak - 1]), int(times[peak])
        if not begin and excess[peak] <= limit.excess(before.furthest):
            furthest = before.furthest, before.furthest_at
        interval = times[final] - times[final - 1] if final > begin else 0 if begin else before.interval
        since = times[final], interval, inside[final], clear[final], clear_since[final]
        reading = float(values[final - 1]) if final else before.reading
        first = int(times[begin]) if begin else before.first
        breaches.append(Breach(first, int(last[final]), *furthest, reading, *map(int, since)))
    return breaches


def ending(limit: Limit, breach: Breach, until: int) -> Ending:
    """As of the asset's latest reading. One that has recovered goes on again if it is passed before it is over."""
    if breach.clear or (breach.inside >= CALM_READINGS and breach.latest - breach.last > CALM):
        return Ending.RECOVERED
    overdue = max(CALM, limit.spec.hold or 0, 3 * max(limit.spec.cadence or 0, breach.interval))
    if until - breach.latest > overdue or not is_open(limit, breach, until):
        return Ending.RECOVERED if breach.inside else Ending.DATA_LOST
    return Ending.ONGOING


def episode_of(limit: Limit, breach: Breach, until: int) -> DetectedEpisode:
    """It has no intensity. It ranks as critical, and the higher the further and the longer it went."""
    far = math.tanh(limit.excess(breach.furthest) / (FAR * limit.deadband)) if limit.deadband else 0.5
    long = math.tanh(math.log2(1 + (breach.last - breach.first) / HOUR) / 5)
    severity = LEAST_SEVERITY + EXCESS_SEVERITY * far + LENGTH_SEVERITY * long
    span = breach.first - LEAD, breach.first, breach.last
    return DetectedEpisode(*span, 0.0, severity, ending(limit, breach, until), EpisodeKind.LIMIT)


class LimitWatch:
    """Takes an asset's readings in order of time, from the breaches that were open before them."""

    def __init__(self, limits: Sequence[Limit], carried: Mapping[str, Breach] = {}) -> None:
        self.carried = {limit: carried.get(limit.name) for limit in limits}
        self.over: dict[Limit, list[Breach]] = {limit: [] for limit in limits}

    @property
    def open(self) -> dict[str, Breach]:
        return {limit.name: breach for limit, breach in self.carried.items() if breach}

    def take(self, history: History, span: Span, starts: Mapping[str, int] = {}) -> None:
        """A limit that is named in `starts` passes over the readings up to then."""
        readings = history.by_signal(*span)
        for limit, carried in self.carried.items():
            times, values = limit.valid_readings(readings)
            first = np.searchsorted(times, starts.get(limit.name, BEGINNING), side="right")
            breaches = follow(limit, carried, times[first:], values[first:])
            self.carried[limit] = breaches.pop() if breaches and is_open(limit, breaches[-1], span.end) else None
            self.over[limit] += breaches

    def breaches(self) -> Iterator[tuple[Limit, Breach]]:
        """Limit by limit, each in order of time."""
        for limit, carried in self.carried.items():
            yield from ((limit, breach) for breach in (*self.over[limit], carried) if breach)


def find_breaches(history: History, limits: Sequence[Limit]) -> list[tuple[Limit, DetectedEpisode]]:
    """In a whole history."""
    watch = LimitWatch(limits)
    for span in history.strides(until=history.last) if limits else ():
        watch.take(history, span)
    return [(limit, episode_of(limit, breach, history.last)) for limit, breach in watch.breaches()]
