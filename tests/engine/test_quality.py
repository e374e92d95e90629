import numpy as np
import pytest

from monitoring.engine.quality import repetition_of, stuck_runs

TIMES = np.arange(5000)


def noisy(level, spread=0.5, decimals=2):
    return np.random.default_rng(0).normal(level, spread, len(TIMES)).round(decimals)


def test_a_noisy_sensor_that_repeats_one_value_is_stuck():
    values = noisy(60)
    values[1000:1745] = 60.76
    assert stuck_runs(TIMES, values) == [(1000, 1744, 745, 60.76)]


def test_missing_readings_do_not_break_a_stuck_run():
    values = noisy(60)
    values[1000:1745] = 60.76
    values[1010:1740:20] = np.nan
    [run] = stuck_runs(TIMES, values)
    assert (run.first, run.last) == (1000, 1744)


@pytest.mark.parametrize("idle", [0, 0.04])
def test_a_power_meter_is_not_stuck_while_its_machine_is_off(idle):
    values = noisy(40)
    values[1000:3000] = idle
    assert not stuck_runs(TIMES, values)


def test_a_valve_that_often_rests_fully_open_is_not_stuck():
    values = noisy(70)
    for start in (500, 1500, 2500):
        values[start : start + 200] = 100
    values[4000:] = 100
    assert not stuck_runs(TIMES, values)


@pytest.mark.parametrize("values", [np.repeat([50.0, 55, 52, 60], 1250), np.full(5000, 3.0), np.full(5000, np.nan)])
def test_set_points_constants_and_empty_signals_are_not_stuck(values):
    assert not stuck_runs(TIMES, values)


def test_a_coarse_slow_sensor_is_not_stuck_between_its_steps():
    assert not stuck_runs(TIMES, (20 + 5 * np.sin(TIMES / 400)).round())


def test_a_sensor_that_is_stuck_throughout_is_known_by_its_earlier_habits():
    assert stuck_runs(TIMES, np.full(len(TIMES), 60.76), repetition_of(noisy(60)))
