"""How a feature came to deviate in an anomaly, and where it is heading: what a headline tells."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.times import Floats, Mask

FIRST, LATEST = 5, 3  # windows: of the onset, and of the present
FEWEST, RECENT = 5, 60  # windows from which a course is taken
CLEAR_SLOPE = 4.0  # standard errors
Heading: TypeAlias = Literal["rising", "falling", "steady", "back"]


@dataclass(frozen=True)
class Movement:
    """Its fields are a stored format."""

    began: int  # the start of the episode's first window in which it was out on that side
    upward: bool
    before: float | None  # its earlier level; None if it kept to that, and it is what was expected that moved
    onset: float | None  # the level that it took at once; None if it got there by degrees
    course: Heading  # at the episode's end; "back" is within its range again


def movement(earlier: Floats, own: Frame, typical: int, width: int) -> Movement:
    """From a feature's values before an anomaly, its windows in it, and the row of a typical one."""
    actual, miss = own["values"], own["values"] - own["expected"]
    out = strayed(own, typical)
    first = int(out.argmax())
    before = level_left(earlier, actual[typical], miss[typical])
    onset = None
    if before is not None and out.any():
        level = float(np.median(actual[out][:FIRST]))
        onset = level if (level - before) / (actual[typical] - before) > 0.6 else None
    known = np.isfinite(miss)
    heading = course(own.take(known & (own.times >= own.times[first]))) if out[known][-LATEST:].any() else "back"
    return Movement(int(own.times[first]) - width, bool(miss[typical] > 0), before, onset, heading)


def strayed(own: Frame, typical: int) -> Mask:
    """The windows outside the range on the typical one's side. If that is not outside, those half as far as it."""
    miss, tolerance = own["values"] - own["expected"], own["tolerance"]
    least = tolerance if abs(miss[typical]) > tolerance[typical] else abs(miss[typical]) / 2
    return np.sign(miss[typical]) * miss >= least


def level_left(earlier: Floats, actual: float, miss: float) -> float | None:
    """The median of the earlier values, if the feature has moved clear of them by much of its miss."""
    if not len(earlier := earlier[np.isfinite(earlier)]) or not miss:
        return None
    level, passed = float(np.median(earlier)), ((actual - earlier) / miss > 0).mean()
    return level if passed >= 0.9 and (actual - level) / miss > 0.5 else None


def course(own: Frame) -> Heading:
    """It rises if it did so clearly and by a part of its range, and not only because more was expected of it."""
    recent = own.take(slice(max(len(own) // 2, len(own) - RECENT), None))
    if len(recent) < FEWEST:
        return "steady"
    elapsed = (recent.times - recent.times[0]) / (recent.times[-1] - recent.times[0])
    signs = set()
    for values in recent["values"], recent["values"] - recent["expected"]:
        change, start = np.polyfit(elapsed, values, 1)
        error = np.std(values - start - change * elapsed, ddof=2) / np.std(elapsed) / np.sqrt(len(recent))
        signs.add(np.sign(change) if abs(change) > max(CLEAR_SLOPE * error, recent["tolerance"][-1] / 4) else 0)
    return "rising" if signs == {1} else "falling" if signs == {-1} else "steady"
