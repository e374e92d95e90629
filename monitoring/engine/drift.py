"""Whether normal seems to have moved: many high scores, day after day, that no known fault explains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, Span, covered

PARTS, MOVED_PARTS = 7, 5
HIGH_SHARE = 0.25  # of a part's windows above 1, a score that one in a hundred passed in calibration
LEAST_WINDOWS = 12  # in a part, for it to say anything


class Drift(NamedTuple):
    period: Span
    share: float  # of the period's windows that scored above 1


def recent(until: int, width: int) -> Span:
    """The last week; longer if a day holds under 24 windows, and shorter if it holds over 1,440."""
    return Span(until - PARTS * min(max(DAY, 24 * width), 1440 * width), until)


def detect(scores: Frame, period: Span, explained: Sequence[Span]) -> Drift | None:
    """It has moved if the scores are high in five of the period's seven parts, the latest with data among them."""
    scores = scores.between(*period)
    if not len(scores):
        return None
    scores = scores.take(~np.isnan(scores["score"]) & ~covered(scores.times, list(explained)))
    part, high = (scores.times - period.start - 1) * PARTS // (period.end - period.start), scores["score"] > 1
    windows = np.bincount(part, minlength=PARTS)
    moved = (np.bincount(part, high, PARTS) > HIGH_SHARE * windows)[windows >= LEAST_WINDOWS]
    return Drift(period, float(high.mean())) if moved.sum() >= MOVED_PARTS and moved[-1] else None
