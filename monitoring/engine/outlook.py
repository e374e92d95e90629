"""When a drifting signal will reach its limit, if it goes on as it has.

One reading passes a limit, so the line is drawn through each day's extreme, and not through means. It is a Theil-Sen
line, which a spike or a day off does not tilt.
"""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from monitoring.engine.history import History
from monitoring.engine.limits import Limit
from monitoring.engine.times import DAY, Floats

DAYS = 60  # that are looked back on
LEAST_DAYS = 5
REACH = 4  # a forecast looks at most this many times as far ahead as it looks back
CONFIDENCE = 1.645  # standard deviations, for 90%


class Course(StrEnum):
    APPROACHING = "approaching"
    REACHED = "reached"
    DISTANT = "distant"  # it approaches, but too slowly for a date
    LEVEL = "level"  # no slope stands out from the scatter
    RECEDING = "receding"
    UNKNOWN = "unknown"  # too few days


class Forecast(NamedTuple):
    course: Course
    at: int | None = None  # when it reaches the limit; if it is distant, before when it does not
    per_day: float | None = None  # in the signal's unit


class Slope(NamedTuple):
    least: float
    likely: float
    most: float


def daily_extremes(
    history: History, limits: Sequence[Limit], after: int, until: int
) -> dict[str, list[tuple[int, float]]]:
    """By limit, the number of each UTC day with valid readings, and the highest or the lowest of them."""
    extremes: dict[Limit, dict[int, float]] = {limit: {} for limit in limits}
    for span in history.strides(after, until):
        readings = history.by_signal(*span)
        for limit, known in extremes.items():
            times, values = limit.valid_readings(readings)
            days, firsts = np.unique(times // DAY, return_index=True)
            highs = np.maximum.reduceat(limit.side.sign * values, firsts)
            for day, high in zip(days.tolist(), highs.tolist(), strict=True):
                known[day] = max(high, known.get(day, high))
    return {limit.name: [(day, limit.side.sign * high) for day, high in extremes[limit].items()] for limit in limits}


def slope_of(days: Floats, values: Floats) -> Slope:
    """The median of the slopes between all pairs of days, with Sen's bounds."""
    count, (earlier, later) = len(days), np.triu_indices(len(days), 1)
    slopes = np.sort((values[later] - values[earlier]) / (days[later] - days[earlier]))
    spread = CONFIDENCE * math.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    outer = max(round((len(slopes) - spread) / 2) - 1, 0)
    return Slope(float(slopes[outer]), float(np.median(slopes)), float(slopes[-1 - outer]))


def present_course(days: Floats, values: Floats) -> tuple[Floats, Floats, Slope]:
    """Of the later half alone, if that contradicts the whole: wear speeds up, and a step levels off."""
    slope, half = slope_of(days, values), max(len(days) // 2, LEAST_DAYS)
    if half == len(days):
        return days, values, slope
    later = present_course(days[-half:], values[-half:])
    return (days, values, slope) if later[2].least <= slope.likely <= later[2].most else later


def forecast(limit: Limit, extremes: Sequence[Sequence[float]], since: int, now: int) -> Forecast:
    """From the daily extremes since the signal began to drift, as of the asset's latest reading."""
    days, values = np.array(extremes, dtype=float).reshape(-1, 2).T
    recent = days >= since // DAY
    days, excess = days[recent] + 0.5 - now / DAY, limit.excess(values[recent])
    if len(days) and days[-1] > -2 and excess[-1] > 0 and np.median(excess[-3:]) > 0:
        return Forecast(Course.REACHED)
    if len(days) < LEAST_DAYS or -days[-1] > days[-1] - days[0]:
        return Forecast(Course.UNKNOWN)
    days, excess, slope = present_course(days, excess)
    reach = -REACH * days[0]
    per_day = limit.side.sign * slope.likely
    if slope.least <= 0:
        return Forecast(Course.RECEDING, None, per_day) if slope.most < 0 else Forecast(Course.LEVEL)
    ahead = max(-float(np.median(excess - slope.likely * days)) / slope.likely, 0)
    if ahead > reach:
        return Forecast(Course.DISTANT, now + int(reach * DAY), per_day)
    return Forecast(Course.APPROACHING, now + int(ahead * DAY), per_day)
