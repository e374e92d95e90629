"""Drivers and formulas in the detectors, on a simulated chiller."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks.detection.chiller import chiller
from monitoring.demo.compressor import SimulatedFault, compressor, with_ambient_temperature
from monitoring.engine import pipeline
from monitoring.engine.episodes import EpisodeKind, of_kind
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.model import Model
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import Span
from tests.engine.test_behaviours import at, days, hours, raised

DRIVERS = tuple(SignalSpec(name, SignalKind.DRIVER) for name in ("outside_temp", "water_flow"))


def scan(table, signals=(), detector="assm"):
    training = TrainingSettings(detector=detector, train_until=at(30), signals=signals)
    return pipeline.backtest(History.of(Frame.from_pandas(table)), Settings(training))


def blamed(result):
    return {signal for episode in result.episodes for signal in result.top_signals(episode)}


def test_a_rush_of_demand_is_an_anomaly_until_demand_is_declared_a_driver():
    table = chiller(42, seed=1, rush=lambda day: hours(day, 40, 3))
    assert raised(scan(table), 40)
    assert scan(table, DRIVERS).episodes == []


@pytest.mark.parametrize("detector", ["assm", "mad"])
def test_a_drivers_faulty_sensor_blames_nobody(detector):
    table = chiller(42, seed=2)
    table.loc[hours(days(table), 40, 2), "outside_temp"] = -9999
    assert "outside_temp" in blamed(scan(table, detector=detector))
    assert scan(table, DRIVERS, detector).episodes == []


def test_a_fault_is_raised_during_a_rush_and_no_driver_is_blamed():
    table = chiller(42, seed=3, rush=lambda day: hours(day, 40, 6))
    table["vibration"] += 2 * hours(days(table), 40.1, 1)
    result = scan(table, DRIVERS)
    assert result.top_signals(raised(result, 40.1))[0] == "vibration"
    assert not blamed(result) & {"outside_temp", "water_flow"}


def test_a_lasting_disagreement_with_a_driver_is_the_other_signals_trend():
    table = chiller(60, seed=4)
    table["oil_temp"] += 8 * (days(table) > 40)
    result = scan(table, DRIVERS)
    [trend] = of_kind(result.episodes, EpisodeKind.TREND)
    assert result.top_signals(trend) == ["oil_temp"]


def test_with_drivers_live_batches_give_the_windows_of_one_pass():
    table = chiller(33, seed=5, rush=lambda day: hours(day, 31, 3))
    table.loc[hours(days(table), 32, 1), "outside_temp"] = np.nan
    history = History.of(Frame.from_pandas(table))
    layout, model, _ = pipeline.train(history, TrainingSettings(train_until=at(30), signals=DRIVERS))

    def scored(model, *cuts):
        spans = [Span(*pair) for pair in pairwise(at(30) + cut * layout.width for cut in cuts)]
        return merge([windows for windows, _ in pipeline.score(history, layout, model, model.state, spans)])

    whole, live = scored(model, 0, 800), scored(Model.loads(model.dumps()), 0, 287, 288, 289, 300, 577, 580, 800)
    for name, column in live.columns.items():
        np.testing.assert_allclose(column, whole[name], rtol=1e-6, atol=1e-6, err_msg=name)


def test_drivers_alone_leave_nothing_to_judge():
    with pytest.raises(Refusal, match="Every signal is a driver"):
        scan(chiller(31, seed=6)[["outside_temp", "water_flow"]], DRIVERS)


def test_a_formula_neither_hides_a_fault_in_its_input_nor_moves_the_blame():
    table = chiller(42, seed=7)
    table["suction_pressure"] -= 0.2 * hours(days(table), 40, 4)
    plain, result = scan(table), scan(table, (SignalSpec("lift", formula="discharge_pressure - suction_pressure"),))
    assert result.top_signals(raised(result, 40))[0] == "suction_pressure"
    assert raised(result, 40).peak == pytest.approx(raised(plain, 40).peak, rel=0.1)


def test_a_signal_at_its_usual_level_is_not_blamed_for_what_a_wild_neighbour_implies():
    surge = SimulatedFault("demand surge", at(4.2), at(4.25))
    readings = with_ambient_temperature(compressor(at(0), at(4.5), 0, [surge]), 0)
    training = TrainingSettings(train_until=at(4), signals=(SignalSpec("ambient_temperature", SignalKind.DRIVER),))
    result = pipeline.backtest(History.of(readings), Settings(training))
    assert "low_pressure" in blamed(result) and "oil_temperature" not in blamed(result)
