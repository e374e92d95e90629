"""Finding a long episode again from its latest scores alone, with the same result as from all of them."""

from dataclasses import dataclass

import numpy as np

from monitoring.engine.curve import Curve
from monitoring.engine.episodes import (
    REBASE_WINDOWS,
    DetectedEpisode,
    Ending,
    EpisodeKind,
    find_anomalies,
    find_trends,
)
from monitoring.engine.rules import Rules

LAG = 600  # windows by which a bookmark stays out of the reach of new scores, so that most late readings leave it valid


@dataclass(frozen=True)
class Bookmark:
    """How an episode stood once. Its fields are a stored format."""

    after: int  # it takes the place of the scores up to here
    episode: DetectedEpisode
    highs: tuple[tuple[int, float], ...] = ()  # of its sparkline

    def holds(self, unchanged_until: int, width: int) -> bool:
        """An episode's ending looks back from its end."""
        return self.after + (REBASE_WINDOWS + 1) * width <= unchanged_until


def find(kind: EpisodeKind, curve: Curve, rules: Rules, bookmark: Bookmark | None) -> list[DetectedEpisode]:
    """With a bookmark, `curve` is what follows it, and the first episode is the one that it marks."""
    earlier = bookmark.episode if bookmark else None
    return find_anomalies(curve, rules, earlier) if kind == EpisodeKind.ANOMALY else find_trends(curve, earlier)


def place(found: DetectedEpisode, curve: Curve, rules: Rules, bookmark: Bookmark | None) -> Bookmark | None:
    """A new one for an episode that `find` gave, if that would spare reading many scores."""
    lag = LAG * curve.width
    until = curve.horizon - rules.reach(curve.width) - lag
    going_on = found.end > until or found.ending is Ending.ONGOING
    if not going_on or until - max(found.start, bookmark.after if bookmark else found.start) < lag:
        return None
    so_far = find(found.kind, curve.until(until), rules, bookmark)
    if not so_far or (then := so_far[-1]).start != found.start:
        return None
    if found.kind == EpisodeKind.TREND:
        return Bookmark(until, then)
    splitting = curve.novelty[np.searchsorted(curve.ends, then.end)] > rules.threshold  # later windows will tell
    return None if splitting else Bookmark(then.end - 1, then)
