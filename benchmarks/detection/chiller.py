"""A simulated air-cooled chiller, whose pressure and power curve with the weather."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.detection.fan import START, When, lagging, never
from monitoring.engine.times import Floats

A_DAY = 288  # readings


def chiller(days: int, seed: int, rush: When = never) -> pd.DataFrame:
    """It starts in summer. `rush` adds 60% of the rated load."""
    rng, day = np.random.default_rng(seed), np.arange(days * A_DAY) / A_DAY

    def noise(size: float, memory: float = 0) -> Floats:
        return lfilter([1], [1, -memory], rng.normal(0, size * np.sqrt(1 - memory**2), len(day)))

    outside = 14 + 8 * np.sin(2 * np.pi * (day + 40) / 365) + 5 * np.sin(2 * np.pi * (day - 0.35)) + noise(2.5, 0.998)
    demand = 0.38 + 0.012 * outside + 0.12 * np.sin(2 * np.pi * (day - 0.3)) - 0.12 * (day % 7 >= 5) + noise(0.06, 0.97)
    load = demand.clip(0.15, 1) + 0.6 * rush(day)
    condenser = lagging(outside + 6 + 9 * load, 3) + noise(0.15)
    signals = {
        "outside_temp": outside + noise(0.1),
        "water_flow": 30 + 60 * load + noise(0.5),
        "water_temp": 7 + noise(0.15, 0.8),
        "condenser_temp": condenser,
        "discharge_pressure": 7 * np.exp(0.027 * (condenser - 25)) + noise(0.03),
        "suction_pressure": 3.4 - 0.6 * load + noise(0.015),
        "power": 20 + 150 * load * (1 + 0.012 * (condenser - 25)) + noise(1.2),
        "oil_temp": lagging(40 + 0.5 * condenser + 12 * load, 10) + noise(0.3, 0.9),
        "vibration": 1.8 + 0.7 * load + noise(0.09, 0.6),
    }
    return pd.DataFrame(signals, pd.date_range(START, periods=len(day), freq="5min")).round(3)
