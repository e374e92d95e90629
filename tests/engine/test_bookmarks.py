"""An episode that is continued from a bookmark is the one that all its scores give."""

import numpy as np
import pytest

from monitoring.engine import bookmarks
from monitoring.engine.curve import Curve
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.frame import Frame
from monitoring.engine.rules import Rules
from monitoring.engine.times import MINUTE

WINDOWS = 3000


def restless_scores(seed):
    """Long spells about the thresholds, with lulls, gaps, news, rebases and trends."""
    random = np.random.default_rng(seed)

    def spells(length, values, chances):
        return np.repeat(random.choice(values, WINDOWS // length, p=chances), length)

    score = spells(10, [0.3, 1.5, 3, 40], [0.15, 0.35, 0.49, 0.01]) * random.uniform(0.8, 1.2, WINDOWS)
    columns = {
        "score": score * spells(15, [1, np.nan], [0.99, 0.01]),
        "novelty": score * spells(5, [0, 1], [0.98, 0.02]),
        "rebase": spells(1, [0.0, 2.0], [0.99, 0.01]),
        "trend": spells(100, [0.0, 2.0, 3.0, 4.0], [0.1, 0.4, 0.4, 0.1]),
        "trend_onset": spells(1, [0.0, 1.0], [0.999, 0.001]),
    }
    return Frame(np.arange(1, WINDOWS + 1) * MINUTE, columns)


@pytest.mark.parametrize("kind", [EpisodeKind.ANOMALY, EpisodeKind.TREND])
@pytest.mark.parametrize("seed", range(6))
def test_a_bookmark_changes_no_episode(monkeypatch, kind, seed):
    monkeypatch.setattr(bookmarks, "LAG", 70)
    rules = Rules(persistence=1 + seed % 3)
    whole, bookmark, continued = Curve.of(restless_scores(seed), MINUTE, rules), None, 0
    for horizon in whole.ends[::13].tolist():
        curve = whole.until(horizon)
        recent = curve.since(bookmark.after) if bookmark else curve
        found = bookmarks.find(kind, recent, rules, bookmark)
        if bookmark:
            expected = [each for each in bookmarks.find(kind, curve, rules, None) if each.start >= found[0].start]
            for one, other in zip(found, expected, strict=True):
                assert one._replace(severity=0, excess=0) == other._replace(severity=0, excess=0)
                assert one.severity == pytest.approx(other.severity)
            continued += 1
        moved = [bookmarks.place(each, recent, rules, bookmark) for each in found]
        bookmark = next(filter(None, moved), bookmark)
    assert continued
