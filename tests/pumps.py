"""A simulated pump that stops now and then, and whose bearing follows the weather."""

import numpy as np
import pandas as pd

from monitoring.engine.frame import Frame
from monitoring.engine.times import MINUTE
from tests import plants

TAG_LIST = """signal,kind,high_limit,formula
ambient_temp,driver,,
bearing_temp,,90,
pressure_rise,,7.5,discharge_pressure - suction_pressure
"""


def lagging(values, readings):
    return pd.Series(values).ewm(span=readings).mean().to_numpy()


def pump(days=6, seed=0, stopped=lambda hour: hour % 30 > 25):
    """A reading every five minutes. The bearing runs hot from hour 100, and the suction collapses from hour 130."""
    random = np.random.default_rng(seed)
    hour = np.arange(1, days * 288 + 1) / 12
    noise = random.normal(size=(6, len(hour)))
    ambient = 15 + 6 * np.sin(2 * np.pi * hour / 24) + 0.05 * noise[0].cumsum()
    load = ~stopped(hour) * (1 + 0.05 * np.sin(hour / 1.3))
    columns = {
        "ambient_temp": ambient,
        "motor_current": load * (20 + 0.2 * noise[1]),
        "flow": load * (100 + noise[2]),
        "suction_pressure": 3 + 0.03 * noise[3] - 2.5 * ((hour > 130) & (hour <= 132)),
        "discharge_pressure": 3 + 6 * load + 0.05 * noise[4],
        "bearing_temp": ambient + 45 * lagging(load, 4) + 0.3 * noise[5] + 40 * ((hour > 100) & (hour <= 102)),
    }
    times = plants.START + 5 * MINUTE * np.arange(1, len(hour) + 1)
    return Frame(times, {name: values.round(2) for name, values in columns.items()})
