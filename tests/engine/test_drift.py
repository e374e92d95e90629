import numpy as np
import pytest

from monitoring.engine import drift
from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, Span

WIDTH = 5 * MINUTE


def detect(days, explained=()):
    """A character a day: ordinary (.), doubled (#) or without scores (_)."""
    levels = np.repeat([{".": 1, "#": 2, "_": np.nan}[day] for day in days], DAY // WIDTH)
    scores = levels * np.random.default_rng(0).lognormal(-0.7, 0.3, len(levels))
    frame = Frame(np.arange(1, len(scores) + 1) * WIDTH, {"score": scores})
    return drift.detect(frame, drift.recent(len(days) * DAY, WIDTH), explained)


@pytest.mark.parametrize("days", ["...#######", "..#####", "##__###", "#####__"])
def test_high_scores_day_after_day_are_a_moved_normal(days):
    assert detect(days).share > 0.3


@pytest.mark.parametrize("days", ["", "_______", ".......", ".....##", "###", "######.", "#######......."])
def test_a_short_fault_or_one_that_has_passed_is_not(days):
    assert detect(days) is None


def test_a_confirmed_fault_is_not_however_long():
    assert detect("#######", [Span(DAY, 7 * DAY)]) is None


def test_the_period_holds_a_bounded_number_of_windows():
    assert [-drift.recent(0, width).start // width for width in (SECOND, WIDTH, 6 * HOUR)] == [10_080, 2016, 168]
