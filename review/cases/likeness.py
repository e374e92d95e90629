"""Whether two episodes are alike, and whether one goes beyond what reviewers have seen. No database.

Likeness alone is not safe: a fault often looks like a harmless episode with one signal more. So an episode is only ever
folded or held back if it also stays within bounds, and when in doubt it does not.
"""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from monitoring.engine.profile import CLEAR, Departure
from monitoring.engine.times import MINUTE, Span

# ALIKE and PROMINENT were chosen on replays of simulated pumps and of the ASD and SMD servers; the rest are reasoned.
ALIKE = 0.7  # the cosine of two profiles
PROMINENT, NOTICEABLE = 0.6, 2.0  # a departure short of CLEAR counts at this share of the largest, and these tolerances
LARGER = 1.5  # times the furthest departure that was seen
STRONGER = 2.0  # times the highest peak that was seen, for what no single departure shows
LONGER = 2.0  # times the longest episode that was seen, after some slack
SLACK, SLACK_WINDOWS = 30 * MINUTE, 6
MORE_OFTEN = 3  # times as many in a day as were seen, after one more of slack
COMPARED_WITH = 20  # other members of a case, to find the odd one
ODD = 0.05  # by which its likeness to the rest is below the median member's

Way = tuple[str, str, bool]


@dataclass(frozen=True)
class Shape:
    """What likeness sees of an episode, or of what a reviewer saw of one."""

    span: Span
    peak: float
    departures: dict[Way, Departure]

    @classmethod
    def of(cls, span: Span, peak: float, profile: Iterable[Sequence[Any]]) -> Self:
        return cls(span, peak, {departure.way: departure for departure in map(Departure._make, profile)})

    @classmethod
    def seen_in(cls, evidence: dict[str, Any], span: Span) -> Self:
        """From a label's evidence. One without a profile is like nothing."""
        return cls.of(span, evidence.get("peak_intensity", 0), evidence.get("profile", []))

    @property
    def length(self) -> int:
        return self.span.end - self.span.start

    @cached_property
    def direction(self) -> dict[Way, float]:
        """A unit vector."""
        sizes = {way: departure.excess for way, departure in self.departures.items()}
        norm = math.hypot(*sizes.values())
        return {way: size / norm for way, size in sizes.items()} if norm else {}

    def likeness(self, other: "Shape") -> float:
        mine, theirs = self.direction, other.direction
        return sum(mine[way] * theirs[way] for way in mine if way in theirs)

    def is_like(self, other: "Shape") -> bool:
        return self.likeness(other) >= ALIKE


class Larger(NamedTuple):
    departure: Departure
    seen: Departure | None  # None if it is a signal more


def larger(shape: Shape, seen: Sequence[Shape]) -> Larger | None:
    """Its clearest departure that goes well beyond all that were seen."""
    largest = max((departure.excess for departure in shape.departures.values()), default=0)
    clear = min(CLEAR, max(NOTICEABLE, PROMINENT * largest))
    for way, departure in shape.departures.items():
        known = [each.departures[way] for each in seen if way in each.departures]
        furthest = max(known, key=lambda each: each.amount, default=None)
        if departure.excess > clear and (furthest is None or departure.amount > LARGER * furthest.amount):
            return Larger(departure, furthest)
    return None


def stronger(shape: Shape, seen: Sequence[Shape]) -> bool:
    return shape.peak > STRONGER * max(each.peak for each in seen)


def longer(shape: Shape, seen: Sequence[Shape], width: int) -> bool:
    return shape.length > LONGER * max(each.length for each in seen) + max(SLACK, SLACK_WINDOWS * width)


def more_often(in_a_day: int, seen_in_a_day: int) -> bool:
    return in_a_day > MORE_OFTEN * seen_in_a_day + 1


def interchangeable(one: Shape, other: Shape) -> bool:
    """Whether a verdict on either's signals would answer the other's."""
    return one.is_like(other) and not any(larger(a, [b]) or stronger(a, [b]) for a, b in ((one, other), (other, one)))


def odd_one_out(shapes: Sequence[Shape]) -> int | None:
    """The index of the one that is clearly less like the rest than they are like each other."""
    sample = shapes[:: max(1, len(shapes) // COMPARED_WITH)]
    typical = [statistics.median(shape.likeness(each) for each in sample) for shape in shapes]
    return typical.index(min(typical)) if min(typical) < statistics.median(typical) - ODD else None
