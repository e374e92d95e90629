import math

import numpy as np
import pytest

from monitoring.demo.compressor import compressor
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.planning import plan
from monitoring.engine.running import Running
from monitoring.engine.settings import TrainingSettings
from monitoring.engine.specs import SignalKind
from monitoring.engine.suggestions.drivers import Influence, likely_drivers
from monitoring.engine.times import DAY, HOUR, MINUTE
from monitoring.health.grades import assess
from monitoring.readers import ReadOptions, Report, read_file
from tests import plants
from tests.pumps import lagging, pump


def suggested(*frames):
    """The running condition, and the drivers' names."""
    history = History.of(*frames)
    layout = plan(history, TrainingSettings())
    found = assess(history, layout, {spec.name: spec.name for spec in layout.signals})
    analogue = {spec.name: spec.name for spec in layout.signals if spec.kind == SignalKind.ANALOGUE}
    return found.stops and found.stops.condition, [each.signal for each in likely_drivers(found.influences, analogue)]


def test_the_motor_tells_when_a_pump_runs_and_the_weather_is_its_driver():
    running, drivers = suggested(pump())
    assert (running.signal, running.value, running.above, drivers) == ("motor_current", 4, True, ["ambient_temp"])
    assert 30 * MINUTE <= running.settle <= HOUR


def test_a_flow_is_no_running_signal_since_its_loss_is_a_fault():
    frame = pump()
    assert suggested(frame.only(set(frame.columns) - {"motor_current"}))[0] is None


def test_a_single_stop_may_be_a_trip():
    assert suggested(pump(stopped=lambda hour: (hour > 50) & (hour < 60)))[0] is None


def test_a_compressors_own_cycle_is_no_stop():
    assert suggested(compressor(plants.START, plants.START + 6 * DAY, seed=1)) == (None, [])


@pytest.mark.parametrize(("lag", "expected"), [(30, ["TI_100"]), (1, [])])
def test_a_tag_that_says_nothing_is_a_driver_only_if_others_follow_it_later(lag, expected):
    frame, noise = pump(), np.random.default_rng(0).normal(0, 0.3, (2, 6 * 288))
    weather = frame["ambient_temp"]
    columns = {
        "TI_100": weather,
        "TI_101": lagging(weather, lag) + noise[0],
        "TI_102": lagging(weather, lag) + noise[1],
    }
    assert suggested(Frame(frame.times, columns))[1] == expected


@pytest.mark.parametrize(
    ("name", "alone", "followed"),
    [
        *((name, True, True) for name in ("T_amb", "WTG01.WindSpeed", "Outside air temp", "Außentemperatur")),
        *((name, False, True) for name in ("Heat demand", "speed_setpoint", "Load", "Inlet water temp")),
        *(
            (name, False, False)
            for name in ("Temp over ambient", "setpoint_error", "Oxygen demand", "Chamber", "Float")
        ),
        *((name, False, False) for name in ("Outside bearing temp", "Oil inlet temp", "Download", "motor_current")),
    ],
)
def test_a_name_counts_for_as_much_as_it_says(name, alone, followed):
    for followers, expected in [((), alone), (("a", "b"), followed)]:
        assert bool(likely_drivers({name: Influence(followers, False, False)}, {name: name})) == expected


@pytest.mark.parametrize(
    "path",
    ["metropt3/fragments.csv", "batadal/BATADAL_dataset03.csv", "asd/omi-1.parquet", "bibmon/process.parquet"],
)
def test_nothing_is_suggested_that_would_hide_the_faults_of_a_real_plant(datasets, path):
    assert suggested(*read_file(datasets / path, ReadOptions(), Report())) == (None, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("motor_current > 5", Running("motor_current", 5)),
        ('"Suction head"<-1.5e1 for 10 min', Running("Suction head", -15, False, 10 * MINUTE)),
        ("Motor on >= 1", Running("Motor on", math.nextafter(1, 0))),
        ("Always", None),
    ],
)
def test_a_running_condition_is_read_as_it_is_typed(text, expected):
    assert Running.parse(text) == expected
    assert expected is None or Running.parse(expected.as_typed()) == expected


@pytest.mark.parametrize("text", ["", "current", "current = 1", "current > 1,5", "a > 1 and b > 2", "a > nan", "> 5"])
def test_any_other_running_condition_is_refused(text):
    with pytest.raises(Refusal, match="not a running condition"):
        Running.parse(text)
