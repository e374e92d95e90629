"""How much room each departure has in its own window. Arrays are residual × window × feature.

The usual room is widened where other features are missing, grows with the noise and misfit of the last days, and
allows for the machine's habits at that time. A jolt has habits of its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.clock import slot_of
from monitoring.engine.compiled import compiled
from monitoring.engine.constants import RANGE_SCALES, Residual
from monitoring.engine.detectors.forecast.calibration import Calibration
from monitoring.engine.times import Floats, Times

FORECAST, ROUGHNESS = int(Residual.FORECAST), int(Residual.ROUGHNESS)


class Allowed(NamedTuple):
    departures: Floats  # as they would be with the usual room
    room: Floats  # the reach of the expected range, to each side
    jolts: Floats  # window × feature: the forecast's departures, in the scales of a jolt


def allow(
    departures: Floats, widening: Floats, growth: Floats, ends: Times, calibration: Calibration, jolt_scales: Floats
) -> Allowed:
    allowed = Allowed(np.empty(departures.shape), np.empty(departures.shape), np.empty(departures.shape[1:]))
    habits, usual = calibration.habits, calibration.room
    widen(departures, widening, growth, habits, slot_of(ends, habits.shape[1]), usual, allowed.departures, allowed.room)
    slots = slot_of(ends, len(jolt_scales))
    measure_jolts(departures, widening, growth, jolt_scales, slots, RANGE_SCALES, allowed.jolts, allowed.room)
    return allowed


@compiled
def widen(
    departures: Floats,
    widening: Floats,
    growth: Floats,
    habits: NDArray[np.float32],
    slots: Times,
    usual: Floats,
    narrowed: Floats,
    room: Floats,
) -> None:
    for kind in range(len(departures)):
        for_missing = widening[FORECAST if kind == ROUGHNESS else kind]
        for t in range(departures.shape[1]):
            habit = habits[kind, slots[t]]
            for j in range(departures.shape[2]):
                factor = for_missing[t, j] * growth[kind, j] * habit[j]
                narrowed[kind, t, j] = departures[kind, t, j] / factor
                room[kind, t, j] = factor * usual[kind, j]


@compiled
def measure_jolts(
    departures: Floats,
    widening: Floats,
    growth: Floats,
    scales: Floats,
    slots: Times,
    range_scales: float,
    jolts: Floats,
    room: Floats,
) -> None:
    """Also keeps the forecast's range from being wider than a jolt that would be raised."""
    for t in range(departures.shape[1]):
        usual = scales[slots[t]]
        for j in range(departures.shape[2]):
            scale = usual[j] * widening[FORECAST, t, j] * growth[FORECAST, j]
            jolts[t, j] = departures[FORECAST, t, j] / scale
            room[FORECAST, t, j] = min(room[FORECAST, t, j], range_scales * scale)
