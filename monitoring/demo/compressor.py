"""A simulated air compressor, with the set points and currents that the MetroPT-3 data set shows.

Every reading is a function of its time and the seed alone, so any range can be made on its own.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, Floats, Times

CADENCE = 10 * SECOND
CYCLE = 15 * MINUTE
CUT_IN, CUT_OUT = 8.05, 10.03  # bar
LOADED, IDLING = 0.15, 0.55  # the shares of a cycle at which the compressor unloads, and the motor stops


class Sensor(NamedTuple):
    label: str
    unit: str = ""
    noise: float = 0
    resolution: float = 1


SENSORS = {
    "discharge_pressure": Sensor("Discharge pressure", "bar", 0.004, 0.002),
    "line_pressure": Sensor("Line pressure", "bar", 0.006, 0.002),
    "separator_pressure": Sensor("Separator pressure", "bar", 0.006, 0.002),
    "drain_pressure": Sensor("Dryer drain pressure", "bar", 0.003, 0.002),
    "reservoir_pressure": Sensor("Reservoir pressure", "bar", 0.006, 0.002),
    "oil_temperature": Sensor("Oil temperature", "°C", 0.25, 0.025),
    "motor_current": Sensor("Motor current", "A", 0.03, 0.0025),
    "intake_closed": Sensor("Intake valve closed"),
    "outlet_open": Sensor("Outlet valve open"),
    "dryer_tower": Sensor("Second dryer tower"),
    "motor_running": Sensor("Motor running"),
    "low_pressure": Sensor("Low-pressure switch"),
    "drain_open": Sensor("Drain valve open"),
    "oil_level_ok": Sensor("Oil level switch"),
    "air_flowing": Sensor("Air flow switch"),
}


class SimulatedFault(NamedTuple):
    """It acts on the readings with `start < time <= end`."""

    kind: str  # one of FAULTS
    start: int
    end: int


FAULTS = {
    "air leak": "the compressor never unloads, and the dryer's drain is under pressure",
    "overheating": "the oil climbs to 25 °C above normal",
    "worn motor": "the motor draws half as much current again",
    "sensor drift": "the reservoir's sensor creeps away from the line's",
    "blocked drain": "pressure stands in the dryer's drain",
    "low oil": "the level switch drops, and the oil runs warm",
    "fouling cooler": "the oil creeps up to 40 °C above normal",
    "demand surge": "the plant draws more air than it gets, and the line falls to 6.5 bar",
    "cooler wash": "harmless: the oil runs 15 °C cooler",
    "new thermostat": "harmless: the oil runs 8 °C warmer",
    "stuck sensor": "the oil temperature repeats one value",
    "dead sensor": "the separator pressure is missing",
    "outage": "nothing is logged",
}


def noise(seed: int, channel: int, first: int, count: int) -> Floats:
    """Items `first` onwards of an endless sequence with a bell-shaped spread of 1."""
    draws = np.random.Generator(np.random.PCG64([seed, channel]).advance(first)).random(count)
    return np.arcsin(2 * draws - 1) / 0.684


def wander(times: Times, seed: int, channel: int, step: int) -> Floats:
    """Noise that takes `step` to change."""
    slots, rests = np.divmod(times, step)
    knots = noise(seed, channel, int(slots[0]), int(slots[-1] - slots[0]) + 2)
    before, after = knots[slots - slots[0]], knots[slots - slots[0] + 1]
    return before + (after - before) * (rests / step)


def weather(times: Times, seed: int) -> Floats:
    """By how much the air around a compressor warms its oil."""
    return np.sin(times % DAY / DAY * 2 * np.pi) + 0.3 * wander(times, seed, 101, 20 * MINUTE)


def with_ambient_temperature(frame: Frame, seed: int) -> Frame:
    """A sixteenth signal, which the data set lacks."""
    return Frame(frame.times, frame.columns | {"ambient_temperature": (18 + 4 * weather(frame.times, seed)).round(1)})


def machine(times: Times, seed: int, progress: Callable[[str], Floats]) -> dict[str, Floats]:
    """What perfect sensors would read. `progress` rises from 0 to 1 through each fault of a kind."""
    daytime = np.sin(times % DAY / DAY * 2 * np.pi)
    phase = times % CYCLE / CYCLE + 0.6 * daytime + 0.2 * wander(times, seed, 100, HOUR) + seed % 100 * 0.37
    phase -= np.floor(phase)
    leak, low_oil, surge = (progress(kind) > 0 for kind in ("air leak", "low oil", "demand surge"))
    loaded = (phase < LOADED) | leak | surge
    running = (phase < IDLING) | loaded
    line = np.where(leak, 7.9, np.interp(phase, [0, LOADED, 1], [CUT_IN, CUT_OUT, CUT_IN]))
    line = np.where(surge, 6.5, line)
    oil = np.where(leak, 76, np.interp(phase, [0, LOADED, IDLING, 1], [62.5, 71, 67, 62.5]))
    oil += weather(times, seed) + seed % 5 - 2
    oil += 40 * progress("fouling cooler") - 15 * (progress("cooler wash") > 0) + 8 * (progress("new thermostat") > 0)
    current = np.where(loaded, 5.5 + 0.35 * (line - CUT_IN), 3.75 * running)
    return {
        "discharge_pressure": loaded * (line + 0.35),
        "line_pressure": line,
        "separator_pressure": ~loaded * (line - 0.012),
        "drain_pressure": 2.1 * leak + 0.6 * (progress("blocked drain") > 0),
        "reservoir_pressure": line - 0.9 * progress("sensor drift"),
        "oil_temperature": oil + 25 * np.minimum(3 * progress("overheating"), 1) + 6 * low_oil,
        "motor_current": 0.1 + current * (1 + 0.5 * (progress("worn motor") > 0)),
        "intake_closed": ~loaded,
        "outlet_open": loaded,
        "dryer_tower": ~loaded | (phase * 15 % 2 > 1),
        "motor_running": running,
        "low_pressure": line < 7,
        "drain_open": (phase >= LOADED) & (phase < LOADED + 0.03) & ~loaded,
        "oil_level_ok": ~low_oil,
        "air_flowing": line > 0,
    }


def compressor(start: int, end: int, seed: int, faults: Iterable[SimulatedFault] = ()) -> Frame:
    """The readings with `start < time <= end`: seven analogue and eight digital signals, every ten seconds."""
    first = start // CADENCE + 1
    times = np.arange(first, end // CADENCE + 1) * CADENCE
    if not len(times):
        return Frame()
    faults = tuple(faults)

    def progress(kind: str) -> Floats:
        shares = np.zeros(len(times))
        for fault in faults:
            if fault.kind == kind:
                rows = slice(*np.searchsorted(times, fault[1:], side="right"))
                shares[rows] = (times[rows] - fault.start) / (fault.end - fault.start)
        return shares

    columns = {}
    for channel, (name, values) in enumerate(machine(times, seed, progress).items()):
        if (sensor := SENSORS[name]).noise:
            values = values + sensor.noise * noise(seed, channel, first, len(times))
            values = (np.rint(values / sensor.resolution) * sensor.resolution).round(4) + 0.0  # no negative zero
        columns[name] = values.astype(np.float64)
    columns["oil_temperature"][progress("stuck sensor") > 0] = 66.725
    columns["separator_pressure"][progress("dead sensor") > 0] = np.nan
    logged = progress("outage") == 0
    return Frame(times, columns).take(slice(None) if logged.all() else logged)
