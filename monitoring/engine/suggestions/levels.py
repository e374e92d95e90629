"""The signals' mean levels over the last weeks, from which suggestions are made."""

from dataclasses import dataclass

import numpy as np

from monitoring.engine.clock import run_starts
from monitoring.engine.features import LEVELS
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.running import Running
from monitoring.engine.times import BEGINNING, DAY, Floats, Mask, Span, Times

MOST_ROWS = 4_000
LONGEST = 42 * DAY  # unless that holds fewer windows
LEAST_ROWS = 100
LEAST_FOLLOWERS = 2


@dataclass(frozen=True)
class Levels:
    """Each signal's mean level in equal steps of time, NaN where it is unknown."""

    names: tuple[str, ...]
    times: Times
    values: Floats  # step × signal

    def running(self, condition: Running | None) -> Mask:
        if not condition or condition.signal not in self.names:
            return np.ones(len(self.times), bool)
        own = self.values[:, self.names.index(condition.signal)]
        stopped = own <= condition.value if condition.above else own >= condition.value
        stopped_at = np.maximum.accumulate(np.where(stopped, self.times, BEGINNING))
        return self.times - stopped_at > condition.settle

    @property
    def step(self) -> int:
        return int(self.times[1] - self.times[0])


class LevelMeans:
    """Gathers `Levels` for the end of a span. Formulas are left out, since they only repeat their inputs."""

    def __init__(self, layout: Layout, span: Span) -> None:
        length = min(span.end - span.start, max(LONGEST, MOST_ROWS * layout.width))
        self.step = max(-(-length // (MOST_ROWS * layout.width)), 1) * layout.width
        self.times = np.arange(span.end, span.end - length, -self.step)[::-1]
        self.columns = {
            feature.signal: column
            for column, feature in enumerate(layout.features)
            if feature.statistic in LEVELS and feature.signal not in layout.made_from
        }
        self.sums, self.counts = np.zeros((2, len(self.times), len(self.columns)))

    def add(self, windows: Frame) -> None:
        if len(windows) and len(windows := windows.between(self.times[0] - self.step, self.times[-1])):
            rows, values = np.searchsorted(self.times, windows.times), windows["values"][:, list(self.columns.values())]
            starts, known = run_starts(rows), np.isfinite(values)
            self.sums[rows[starts]] += np.add.reduceat(np.where(known, values, 0), starts)
            self.counts[rows[starts]] += np.add.reduceat(known, starts, dtype=float)

    def levels(self) -> Levels:
        return Levels(tuple(self.columns), self.times, self.sums / np.where(self.counts, self.counts, np.nan))
