"""A model's windows gathered into equal steps: what it expected of each feature, and how far each signal strayed."""

from itertools import groupby

import numpy as np

from monitoring.engine.evidence import NEAR, blamable, heat_of, in_tolerances
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.times import DAY, HOUR, Floats, Span
from monitoring.engine.windows import WindowState, were_running

STEPS = 360
COLUMNS = ["state", "values", "expected", "tolerance"]
UNSEEN = 99  # the state of a step without windows
WIDER = 1.3  # times a feature's narrow tolerance, from which its range is of the wide kind
MUCH_WIDER = 2.0  # from which the two are worth drawing apart
SELDOM = 0.03  # of the windows. A wide range that applied in fewer is not carried on


def step_for(span: Span, width: int, averaged: bool = False) -> int:
    """Whole windows. Long averages are of whole days, so that the daily rhythm cancels."""
    step = -(-(span.end - span.start) // STEPS)
    if averaged and step > 3 * HOUR:
        step = -(-step // DAY) * DAY
    return -(-step // width) * width


def states_of(windows: Frame) -> np.ndarray:
    """Such that the least of a step's is the one to show."""
    return np.where(windows["state"] == WindowState.NO_DATA, UNSEEN, windows["state"])


def means_of(windows: Frame, step: int) -> Frame:
    """Windows of a step each. A trend shows in these, where the highs and lows of its days would hide it."""
    ends, starts = np.unique(-(-windows.times // step) * step, return_index=True)
    columns = {"state": np.minimum.reduceat(states_of(windows), starts)}
    running = were_running(windows)
    judged = running[:, None] & np.isfinite(windows["values"])
    for name in COLUMNS[1:]:
        known = judged & np.isfinite(windows[name])
        counts = np.add.reduceat(known, starts)
        columns[name] = np.add.reduceat(np.where(known, windows[name], 0), starts) / np.where(counts, counts, np.nan)
    return Frame(ends, columns)


def around(one: Floats, other: Floats) -> Floats:
    """The lows and highs of a band that holds two others."""
    return np.array([np.fmin(one[0], other[0]), np.fmax(one[1], other[1])])


class Steps:
    """Takes windows in consecutive parts, so a range of any length needs the memory of one part.

    A detector holds a feature to a narrow range while the other signals can be trusted, and to a wide one, its own
    usual levels, while they cannot. The two are gathered apart, so that the band does not jump between them.
    """

    def __init__(self, layout: Layout, span: Span, step: int, columns: list[int]) -> None:
        self.step, self.start = step, span.start // step * step
        self.count = -(-(span.end - self.start) // self.step)
        self.span = Span(self.start, self.start + self.count * self.step)
        self.columns, self.blamable = columns, blamable(layout)
        self.signals, self.first_columns = np.unique([feature.signal for feature in layout.features], return_index=True)
        self.signals, self.first_columns = self.signals[np.argsort(self.first_columns)], np.sort(self.first_columns)
        self.state = np.full(self.count, UNSEEN)
        self.narrowest = np.full(len(columns), np.inf)
        self.judged, self.held_wide = np.zeros((2, len(columns)), int)  # counts of windows
        self.left_narrow = np.zeros(len(columns), bool)
        self.narrow, self.wide = np.full((2, 2, self.count, len(columns)), np.nan)  # each the lows and the highs
        self.distance = np.full((self.count, len(self.signals)), np.nan)  # from the expected value, in tolerances

    def tolerance(self, windows: Frame) -> Floats:
        """Of the chosen columns. NaN where nothing is expected, as of a driver."""
        tolerance = windows["tolerance"][:, self.columns]
        return np.where((tolerance > 0) & self.blamable[self.columns], tolerance, np.nan)

    def add(self, windows: Frame) -> None:
        steps, starts = np.unique((windows.times - self.start - 1) // self.step, return_index=True)

        def gather(into: np.ndarray, extreme: np.ufunc, values: np.ndarray) -> None:
            into[steps] = extreme(into[steps], extreme.reduceat(values, starts))

        gather(self.state, np.minimum, states_of(windows))
        distance = in_tolerances(windows["values"], windows["expected"], windows["tolerance"])
        gather(self.distance, np.fmax, np.fmax.reduceat(distance, self.first_columns, axis=1))
        expected, tolerance = windows["expected"][:, self.columns], self.tolerance(windows)
        for index, own in enumerate(tolerance.T):
            if len(known := own[np.isfinite(own)]):
                self.narrowest[index] = min(self.narrowest[index], np.quantile(known, SELDOM))
        is_wide = tolerance > WIDER * self.narrowest
        self.judged += np.isfinite(tolerance).sum(axis=0)
        self.held_wide += is_wide.sum(axis=0)
        self.left_narrow |= ((distance[:, self.columns] > 1) & ~is_wide).any(axis=0)
        for (lows, highs), rows in (self.narrow, ~is_wide), (self.wide, is_wide):
            gather(lows, np.fmin, np.where(rows, expected - tolerance, np.nan))
            gather(highs, np.fmax, np.where(rows, expected + tolerance, np.nan))

    def bands(self, index: int) -> tuple[Floats, Floats | None]:
        """A column's expected range as lows and highs, and a wider one to lie behind it where both are needed.

        The wide range is carried on through the steps in which the narrow one applied. That is then drawn only if the
        feature left it, since it would otherwise look outside for no reason.
        """
        narrow, wide = self.narrow[:, :, index], self.wide[:, :, index]
        applied, judged = np.flatnonzero(np.isfinite(wide[0])), np.isfinite(np.fmin(wide[0], narrow[0]))
        if not len(applied):
            return narrow, None
        widths = (wide[1] - wide[0])[applied]
        applied = applied[widths >= np.quantile(widths, 0.9) / WIDER]  # there may be kinds in between
        far_apart = np.median(wide[1, applied] - wide[0, applied]) > MUCH_WIDER * 2 * self.narrowest[index]
        if self.held_wide[index] <= SELDOM * self.judged[index] or (self.left_narrow[index] and not far_apart):
            return narrow if far_apart else around(narrow, wide), None
        carried = np.array([np.interp(range(self.count), applied, edge[applied]) for edge in wide])
        outer = np.where(judged, around(around(narrow, wide), carried), np.nan)
        return (narrow, outer) if self.left_narrow[index] else (outer, None)

    def unscored(self) -> list[tuple[Span, int]]:
        """Each run of steps in which nothing was scored, with the reason."""
        runs, at = [], self.start
        for state, run in groupby(self.state.tolist()):
            start, at = at, at + len(list(run)) * self.step
            if state != WindowState.SCORED:
                runs.append((Span(start, at), state))
        return runs

    def rows(self, first: list[str]) -> dict[str, Floats]:
        """The distances of all signals but the drivers: those named first, then the others that strayed most."""
        totals = heat_of(np.where(self.distance > NEAR, self.distance, 0)).sum(axis=0)
        order = [column for column in np.argsort(-totals, kind="stable") if self.blamable[self.first_columns[column]]]
        rows = {str(self.signals[column]): self.distance[:, column] for column in order}
        return {name: rows[name] for name in dict.fromkeys([*first, *rows]) if name in rows}
