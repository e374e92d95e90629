"""An episode's profile: how far each signal left its expected range, in each direction. Likeness is judged on it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from monitoring.engine.evidence import Deviation, blamable
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout

CLEAR = 3.0  # tolerances. A smaller departure may be noise
MOST = 40  # departures that are kept


class Departure(NamedTuple):
    """One feature's furthest step in one direction."""

    signal: str
    statistic: str
    upward: bool
    excess: float  # in tolerances: above 1 is outside the expected range
    amount: float  # from the expected value, in the signal's unit
    actual: float

    @property
    def way(self) -> tuple[str, str, bool]:
        return self.signal, self.statistic, self.upward


def of_anomaly(windows: Frame, layout: Layout, deviations: Iterable[Deviation]) -> list[Departure]:
    """From its scored windows, the largest first.

    It has every feature that left its range, and those that the episode is blamed on even if they did not. No driver.
    """
    actual, residuals = windows["values"], windows["values"] - windows["expected"]
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = np.nan_to_num(residuals / windows["tolerance"], posinf=0, neginf=0) * blamable(layout)
    blamed = {(each.signal, each.statistic, each.actual > each.expected) for each in deviations}
    departures = []
    for upward, signed in ((True, excess), (False, -excess)):
        rows = signed.argmax(axis=0)
        for column, furthest in enumerate(signed.max(axis=0).tolist()):
            way, at = (*layout.features[column], upward), (rows[column], column)
            if furthest > (0 if way in blamed else 1):
                numbers = (float(f"{each:.5g}") for each in (furthest, abs(residuals[at]), actual[at]))
                departures.append(Departure(*way, *numbers))
    return sorted(departures, key=lambda departure: -departure.excess)[:MOST]


def of_trend(deviations: Iterable[Deviation]) -> list[Departure]:
    """From the healthy baseline. A trend is real however small, so each departure counts as a clear one."""
    departures = []
    for each in deviations:
        amount = abs(each.actual - each.expected)
        excess = CLEAR + 1 + amount / ((each.high - each.expected) or np.inf)
        departures.append(
            Departure(each.signal, each.statistic, each.actual > each.expected, excess, amount, each.actual)
        )
    return departures
