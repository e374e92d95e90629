import numpy as np
import pytest

from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.limits import limits_of
from monitoring.engine.outlook import Course, daily_extremes, forecast
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import BEGINNING, DAY, HOUR

LOW, HIGH = limits_of(SignalSpec("heat", fault_codes=(999,)), 10, 90)
DAYS = np.arange(30)


def ahead(values, limit=HIGH, noise=0.0, since=0, silent=0, seed=0):
    """The course, and in how many days from the middle of the last."""
    values = values + np.random.default_rng(seed).normal(0, noise, len(values))
    found = forecast(limit, list(enumerate(values)), since * DAY, (len(values) + silent) * DAY)
    return found.course, found.at and found.at / DAY - len(values) + 0.5


def test_a_steady_rise_reaches_a_high_limit_and_a_steady_fall_a_low_one():
    assert ahead(51.0 + DAYS) == (Course.APPROACHING, pytest.approx(10))
    assert ahead(49.0 - DAYS, LOW) == (Course.APPROACHING, pytest.approx(10))


def test_scatter_a_spike_and_a_day_off_move_the_date_little():
    values = 51.0 + DAYS
    values[[12, 20]] = 20, 140
    dates = [ahead(values, noise=1, seed=seed)[1] for seed in range(40)]
    assert np.quantile(np.abs(np.subtract(dates, 10)), 0.9) < 3


def test_a_level_signal_seldom_gets_a_date():
    assert ahead(np.full(30, 85.0)) == (Course.LEVEL, None)
    assert sum(ahead(np.full(30, 80.0), noise=1, seed=seed)[0] is Course.APPROACHING for seed in range(100)) <= 3


def test_a_step_that_has_held_gets_no_date():
    assert ahead(np.minimum(60.0 + 2 * DAYS, 85), noise=0.2) == (Course.LEVEL, None)


def test_wear_that_speeds_up_is_judged_by_its_latest_pace():
    course, days = ahead(np.maximum(60 + 0.2 * DAYS, 22.0 + 2 * DAYS), noise=0.1)
    assert (course, days) == (Course.APPROACHING, pytest.approx(5, abs=1))


def test_the_healthy_days_before_the_trend_do_not_count():
    assert ahead(np.maximum(74, 51.0 + DAYS), since=23) == (Course.APPROACHING, pytest.approx(10))


def test_a_signal_that_moves_away_is_said_to():
    assert ahead(51.0 + DAYS, LOW) == (Course.RECEDING, None)


def test_a_date_further_ahead_than_four_times_the_evidence_is_only_a_bound():
    assert ahead(50 + 0.05 * DAYS) == (Course.DISTANT, pytest.approx(118.5))


def test_too_few_days_or_only_old_ones_give_no_forecast():
    assert ahead(np.array([])) == ahead(80.0 + DAYS[:4]) == ahead(51.0 + DAYS, silent=40) == (Course.UNKNOWN, None)


def test_a_signal_that_passes_the_limit_daily_has_reached_it():
    assert ahead(70.0 + DAYS) == (Course.REACHED, None)


def test_a_days_extreme_is_its_valid_reading_that_is_nearest_to_the_limit():
    frame = Frame(np.array([1, 5, 9, 24, 30, 75]) * HOUR, {"heat": np.array([50, 70, 999, 40, np.nan, 60])})
    found = daily_extremes(History.of(frame), [LOW, HIGH], BEGINNING, 3 * DAY - 1)
    assert found == {LOW.name: [(0, 50), (1, 40)], HIGH.name: [(0, 70), (1, 40)]}
