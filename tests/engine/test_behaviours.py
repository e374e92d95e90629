"""What an engineer expects of the default settings, on simulated machines. The first thirty days train."""

from dataclasses import asdict
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.detection.chiller import chiller
from benchmarks.detection.fan import START, fan
from monitoring.demo.compressor import SimulatedFault, compressor, with_ambient_temperature
from monitoring.engine import pipeline
from monitoring.engine.cleaning import Reason
from monitoring.engine.episodes import Ending, EpisodeKind, of_kind
from monitoring.engine.evidence import explain
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.model import Model
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import DAY, HOUR, MINUTE, Span, micros
from monitoring.engine.windows import WindowState

ORIGIN = micros(START)


def at(day):
    return ORIGIN + round(day * DAY)


def days(table):
    return ((table.index - START) / pd.Timedelta(days=1)).to_numpy()


def hours(day, start, length):
    return (day >= start) & (day < start + length / 24)


def scan(table, training_days=30):
    history = History.of(Frame.from_pandas(table))
    return pipeline.backtest(history, Settings(TrainingSettings(train_until=at(training_days))))


def raised(result, day, within=30 * MINUTE):
    [episode] = [episode for episode in result.episodes if 0 <= episode.raised_at - at(day) <= within]
    return episode


def evidence(table, result, episode):
    history, span = History.of(Frame.from_pandas(table)), Span(result.layout.train_until, result.curve.horizon)
    [(windows, _)] = pipeline.score(history, result.layout, result.model, result.model.state, [span])
    return explain(episode, windows, result.layout)


def test_changes_of_speed_and_a_whole_year_of_weather_raise_next_to_nothing():
    assert len(scan(fan(365, seed=11)).episodes) <= 3


def test_a_winter_that_bends_a_machines_relations_raises_next_to_nothing_and_hides_no_fault():
    table = chiller(300, seed=11)
    table["suction_pressure"] -= 0.4 * hours(days(table), 230, 3)
    result = scan(table)
    assert result.top_signals(raised(result, 230))[0] == "suction_pressure" and len(result.episodes) <= 3


def test_slow_wear_is_one_trend_with_its_size_rate_and_beginning():
    table = fan(240, seed=12)
    table["winding_temp"] += 0.15 * (days(table) - 40).clip(0)  # while the weather cools as fast
    result = scan(table)
    [trend] = of_kind(result.episodes, EpisodeKind.TREND)
    assert trend.ending is Ending.ONGOING and trend.raised_at < at(100) and len(result.episodes) <= 3
    [wear] = evidence(table, result, trend)
    assert wear.signal == "winding_temp" == result.top_signals(trend)[0]
    assert wear.actual - wear.expected == pytest.approx(30, rel=0.15)
    assert wear.per_day == pytest.approx(0.15, rel=0.2)
    assert abs(wear.since - at(40)) < 15 * DAY


def test_a_lasting_fault_becomes_a_trend_that_ends_with_its_repair():
    table = fan(80, seed=13)
    table["duct_pressure"] -= 0.5 * hours(days(table), 40.3, 24 * 20)
    anomaly, trend = scan(table).episodes
    assert (anomaly.ending, trend.kind, trend.ending) == (Ending.PERSISTED, EpisodeKind.TREND, Ending.RECOVERED)
    assert trend.start <= anomaly.end + DAY and at(60.3) < trend.end < at(64.3)


@pytest.mark.parametrize("later", [0.5, 10])
def test_a_second_fault_is_raised_during_the_first_and_described_by_itself(later):
    table = fan(60, seed=14)
    table["duct_pressure"] -= 1.0 * (days(table) >= 40)
    table["vibration"] += 3 * hours(days(table), 40 + later, 2)
    result = scan(table)
    top = evidence(table, result, raised(result, 40 + later))[0]
    assert top.signal == "vibration" and top.actual > top.high
    assert len(result.episodes) <= 4


@pytest.mark.parametrize("later", [0.5, 10])
def test_a_fault_that_gets_much_worse_is_raised_again(later):
    table = fan(60, seed=15)
    table["vibration"] += 2 * (days(table) >= 40) + 16 * (days(table) >= 40 + later)
    result = scan(table)
    assert raised(result, 40 + later).severity > raised(result, 40).severity
    assert len(result.episodes) <= 4


@pytest.mark.parametrize("minutes", [15, 60])
def test_a_lasting_fault_that_lets_up_now_and_then_is_raised_once(minutes):
    table = fan(50, seed=15)
    table["vibration"] += 6 * ((days(table) >= 40) & ((days(table) - 40) * 24 % 7 < 7 - minutes / 60))
    assert [episode.kind for episode in scan(table).episodes] == [EpisodeKind.ANOMALY, EpisodeKind.TREND]


def test_a_large_lasting_fault_may_waver_but_not_grow_by_half():
    table = fan(60, seed=15)
    table["vibration"] += 60 * (days(table) >= 40) + 3 * hours(days(table), 50, 2) + 30 * hours(days(table), 55, 2)
    result = scan(table)
    assert of_kind(result.episodes, EpisodeKind.ANOMALY) == [raised(result, 40), raised(result, 55)]
    [trend] = of_kind(result.episodes, EpisodeKind.TREND)
    healthy = evidence(table, result, trend)[0]
    assert healthy.high - healthy.low < 6


def test_a_second_signal_that_wears_gets_a_trend_of_its_own():
    table = fan(160, seed=16)
    table["winding_temp"] += 25 * (days(table) >= 35)
    table["vibration"] += 0.03 * (days(table) - 80).clip(0)
    result = scan(table)
    trends = of_kind(result.episodes, EpisodeKind.TREND)
    assert [result.top_signals(trend)[0] for trend in trends] == ["winding_temp", "vibration"]


def test_a_violent_quarter_hour_outranks_three_mild_days():
    table = fan(60, seed=17)
    table["duct_pressure"] -= 0.3 * hours(days(table), 40, 72)
    table["vibration"] += 20 * hours(days(table), 50, 0.25)
    result = scan(table)
    assert max(result.episodes, key=lambda episode: episode.severity) == raised(result, 50)


def test_a_fault_of_two_minutes_is_seen_with_no_window_given():
    table = fan(16, seed=18, minutes=1)
    table["vibration"] += 6 * hours(days(table), 15, 2 / 60)
    result = scan(table, training_days=14)
    assert result.top_signals(raised(result, 15, within=3 * MINUTE))[0] == "vibration"


def test_a_dirty_training_range_blinds_nothing_and_is_reported():
    table = fan(50, seed=19)
    table.loc[hours(days(table), 8, 2), "duct_pressure"] = -9999
    table["power"] += 12 * (hours(days(table), 20, 12) | hours(days(table), 45, 3))
    table["duct_pressure"] -= 0.6 * hours(days(table), 40, 3)
    result = scan(table)
    assert [result.top_signals(raised(result, day))[0] for day in (40, 45)] == ["duct_pressure", "power"]
    code, fault = [stretch for stretch in result.model.left_out if stretch.end - stretch.start > HOUR]
    assert (code.reason, code.signal, code.value) == (Reason.WILD, "duct_pressure", -9999)
    assert fault.reason == Reason.ANOMALOUS and abs(fault.start - at(20)) < HOUR and abs(fault.end - at(20.5)) < HOUR
    assert list(map(asdict, Model.loads(result.model.dumps()).left_out)) == list(map(asdict, result.model.left_out))


@pytest.mark.parametrize("every", [1, 7])
def test_a_habit_is_normal_at_its_time_and_at_no_other(every):
    table = fan(70, seed=20, purging=lambda day: hours(day % every, 0.25, 0.5))
    table["vibration"] += 3 * (hours(days(table) % every, 0.25, 0.5) | hours(days(table), 60.7, 0.5))
    result = scan(table)
    assert raised(result, 60.7) and len(result.episodes) <= 2


def test_standby_that_training_saw_is_no_fault_but_a_hot_motor_on_standby_is():
    table = fan(60, seed=21, stopped=lambda day: hours(day, 11, 20) | hours(day, 40, 50) | hours(day, 50, 30))
    table["winding_temp"] += 250 * hours(days(table), 50.5, 1)
    result = scan(table)
    assert result.episodes == [raised(result, 50.5)]
    assert (result.windows.between(at(40), at(42))["state"] == WindowState.STOPPED).all()


def test_a_stop_that_training_never_saw_is_raised():
    assert raised(scan(fan(45, seed=22, stopped=lambda day: hours(day, 40, 5))), 40)


def test_a_run_that_the_weekly_schedule_calls_for_and_does_not_happen_is_raised():
    result = scan(fan(60, seed=23, stopped=lambda day: (day % 7 >= 5) | hours(day, 44.4, 8)))
    assert raised(result, 44.4) and len(result.episodes) <= 2


def test_a_step_of_a_coarse_sensor_and_a_wind_that_passes_north_are_nothing_but_a_racing_meter_is():
    table = fan(60, seed=24)
    day, random = days(table), np.random.default_rng(0)
    table["oil_temp"] = np.where(day < 40, 45, 46)
    table["wind_direction"] = (325 + 20 * np.sin(day) + 20 * (day / 60) ** 3 + random.normal(0, 3, len(day))) % 360
    table["grease"] = (random.uniform(1, 2, len(day)) * np.where(hours(day, 50, 6), 8, 1)).cumsum() % 17_000
    result = scan(table)
    [episode] = result.episodes
    assert episode == raised(result, 50) and result.top_signals(episode)[0] == "grease"


@pytest.mark.parametrize("size", [0.002, -7e6])
def test_a_flow_that_was_shut_throughout_training_comes_on_once_whatever_its_unit(size):
    table = fan(40, seed=15)
    table["bypass"] = size * hours(days(table), 35, 30) * np.random.default_rng(0).uniform(1, 2, len(table))
    result = scan(table)
    assert result.episodes == [raised(result, 35)]
    top = evidence(table, result, result.episodes[0])[0]
    assert (top.signal, top.statistic, top.actual) == ("bypass", "on", 1)


def test_a_vane_that_swings_round_is_described_in_degrees():
    table = fan(45, seed=25)
    swing = 150 * hours(days(table), 40, 3)
    table["yaw_direction"] = (355 + swing + np.random.default_rng(0).normal(0, 3, len(table))) % 360
    result = scan(table)
    vane = evidence(table, result, raised(result, 40))[0]
    assert (vane.statistic, round(vane.actual, -1)) == ("direction", pytest.approx(145, abs=10))
    assert abs((vane.expected - 355 + 180) % 360 - 180) < 10


def test_a_sensor_that_dies_in_another_season_raises_nothing():
    table = fan(200, seed=26)
    table.loc[days(table) > 150, "air_temp"] = np.nan
    assert [episode for episode in scan(table).episodes if episode.raised_at > at(150) and episode.severity > 25] == []


@pytest.fixture(scope="module")
def eventful():
    """A history with standby, a trend, a second fault and a dead sensor, its model, and its windows scored at once."""
    table = fan(24, seed=27, stopped=lambda day: hours(day, 3, 9) | hours(day, 13.8, 10))
    table["duct_pressure"] -= 1.0 * (days(table) >= 12)
    table["vibration"] += 3 * hours(days(table), 13, 2)
    table.loc[hours(days(table), 17, 60), "air_flow"] = np.nan
    history = History.of(Frame.from_pandas(table))
    layout, model, _ = pipeline.train(history, TrainingSettings(train_until=at(10)))
    [(whole, _)] = pipeline.score(history, layout, model, model.state, [Span(at(10), at(23))])
    assert model.standby and np.nanmax(whole["trend"]) > 0
    return history, layout, model, whole


@settings(max_examples=10, deadline=None)
@given(cuts=st.sets(st.integers(1, 13 * 288 - 1) | st.sampled_from([288, 289, 1440]), max_size=6))
def test_live_batches_that_see_no_later_reading_give_the_windows_of_one_pass(eventful, cuts):
    history, layout, model, whole = eventful
    parts, state, model = [], model.state, Model.loads(model.dumps())
    for after, until in pairwise(at(10) + cut * layout.width for cut in [0, *sorted(cuts), 13 * 288]):
        so_far = History.of(history.between(0, until))
        [(windows, state)] = pipeline.score(so_far, layout, model, state, [Span(after, until)])
        parts.append(windows)
    for name, column in merge(parts).columns.items():
        np.testing.assert_allclose(column, whole[name], rtol=1e-6, atol=1e-6, err_msg=name)


def steady_plant(length, minutes=1):
    """Five quiet signals, for so many days."""
    times = pd.date_range(START, periods=length * 24 * 60 // minutes, freq=f"{minutes}min")
    return pd.DataFrame(np.random.default_rng(0).normal(50, 0.3, (len(times), 5)), times, list("abcde"))


def test_a_violent_pulse_is_raised_even_if_training_held_one_every_night():
    table = steady_plant(20)
    table["a"] += 10 * hours(days(table) % 1, 0.1, 2 / 60)
    result = scan(table, training_days=16)
    assert len(result.episodes) == 4
    top = evidence(table, result, raised(result, 17.1))[0]
    assert top.signal == "a" and top.actual > top.high


def test_a_nightly_half_hour_in_another_mode_is_not_raised():
    table = steady_plant(20)
    table += np.outer(hours(days(table) % 1, 0.1, 0.5), [10, 5, -8, 3, 0])
    assert not scan(table, training_days=16).episodes


def test_steady_wear_of_a_quiet_signal_leaves_no_anomaly_open_beside_its_trend():
    table = steady_plant(80, minutes=15)
    table["a"] += 0.5 * (days(table) - 35).clip(0)
    table["b"] += 5 * hours(days(table), 60, 2)
    result = scan(table)
    [trend] = of_kind(result.episodes, EpisodeKind.TREND)
    [spike] = [episode for episode in of_kind(result.episodes, EpisodeKind.ANOMALY) if episode.end > at(45)]
    assert (trend.ending, spike.ending) == (Ending.ONGOING, Ending.RECOVERED)
    assert result.top_signals(spike)[0] == "b" and at(59.9) < spike.start < spike.end < at(60.3)


def test_a_cycling_machine_comes_back_from_outages_without_an_episode():
    outages = [SimulatedFault("outage", at(4.1 + 0.21 * each), at(4.2 + 0.21 * each)) for each in range(15)]
    history = History.of(compressor(at(0), at(8), 0, outages))
    assert pipeline.backtest(history, Settings(TrainingSettings(train_until=at(4)))).episodes == []


def test_fast_wear_is_reported_at_todays_size():
    table = steady_plant(42, minutes=15)
    table["a"] += 3 * (days(table) - 35).clip(0)
    result = scan(table)
    [trend] = of_kind(result.episodes, EpisodeKind.TREND)
    assert evidence(table, result, trend)[0].expected == pytest.approx(50, abs=2.5)


def test_two_days_of_one_fault_and_one_of_another_make_no_trend():
    midnight = 20_817 * DAY
    leak = SimulatedFault("air leak", midnight - 53 * MINUTE, midnight + 7 * MINUTE)
    outage = SimulatedFault("outage", leak.end, leak.end + 3 * HOUR)
    thermostat = SimulatedFault("new thermostat", leak.start + 80 * HOUR, leak.start + 30 * DAY)
    start = leak.start - 124 * HOUR
    readings = with_ambient_temperature(compressor(start, start + 11 * DAY, 4, [leak, outage, thermostat]), 4)
    weather = SignalSpec("ambient_temperature", SignalKind.DRIVER)
    training = TrainingSettings(train_until=start + 4 * DAY, signals=(weather,))
    result = pipeline.backtest(History.of(readings), Settings(training))
    found = [(episode.kind, result.top_signals(episode)[0]) for episode in result.episodes]
    assert found == [("anomaly", "drain_pressure"), ("anomaly", "oil_temperature")]
