"""An asset's scores as the curves that episodes are found in."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from monitoring.engine.frame import Frame
from monitoring.engine.intensity import intensity
from monitoring.engine.rules import Rules
from monitoring.engine.times import BEGINNING, END, Floats, Times, selection
from monitoring.engine.windows import WindowState

CHANGE_COLUMNS = ("novelty", "rebase", "trend", "trend_onset")
"""See `features.Changes`. Where one is absent or blank, as in scores stored by release 0.1.0, it says nothing."""

SUSTAINED_WINDOWS, SUSTAINED_REACH = 3, 6  # so many scored windows, within so many in all


@dataclass(frozen=True)
class Curve:
    """One value for each scored window, with what all thresholds share worked out once."""

    ends: Times
    intensity: Floats
    novelty: Floats  # the intensity of what is new
    sustained: Floats  # the least of the last few scores, which one wild reading does not lift
    width: int
    horizon: int  # every window up to here has been looked at
    stops: Times  # the windows in which the machine was not running
    baseline: Frame  # the columns `rebase`, `trend` and `trend_onset`, for the windows that have them

    @classmethod
    def of(cls, scores: Frame, width: int, rules: Rules, horizon: int | None = None) -> "Curve":
        score, state, novelty, trend = (column(scores, name) for name in ("score", "state", "novelty", "trend"))
        scored = ~np.isnan(score)
        ends, score, novelty = scores.times[scored], score[scored], np.nan_to_num(novelty[scored])
        baseline = Frame(scores.times, {name: column(scores, name) for name in ("rebase", "trend", "trend_onset")})
        return cls(
            ends=ends,
            intensity=intensity(ends, score, width, rules.kernel, rules.span),
            novelty=intensity(ends, novelty, width, rules.kernel, rules.span) if novelty.any() else novelty,
            sustained=sustained(ends, score, width),
            width=width,
            horizon=int(scores.times.max(initial=0)) if horizon is None else horizon,
            stops=scores.times[state == WindowState.STOPPED],
            baseline=baseline.take(selection(scored & ~np.isnan(trend))),
        )

    @cached_property
    def silence(self) -> Times:
        """For how long nothing was scored after each window."""
        return np.append(np.diff(self.ends) - self.width, self.horizon - self.ends[-1:])

    @cached_property
    def excess(self) -> Floats:
        """Doublings above the top of ordinary, levelling off at eight."""
        return 8 * np.tanh(np.maximum(np.log2((1 + self.intensity) / 2), 0) / 8)

    def since(self, after: int) -> "Curve":
        return self.between(after, END)

    def until(self, horizon: int) -> "Curve":
        return replace(self.between(BEGINNING, horizon), horizon=horizon)

    def between(self, after: int, until: int) -> "Curve":
        keep = slice(*np.searchsorted(self.ends, [after, until], side="right"))
        return replace(
            self,
            ends=self.ends[keep],
            intensity=self.intensity[keep],
            novelty=self.novelty[keep],
            sustained=self.sustained[keep],
            baseline=self.baseline.between(after, until),
        )


def sustained(ends: Times, scores: Floats, width: int) -> Floats:
    """The least of the last few scores, or 0 where there are not so many within reach."""
    least = scores.copy()
    for age in range(1, SUSTAINED_WINDOWS):
        within_reach = ends[age:] - ends[:-age] <= SUSTAINED_REACH * width
        np.minimum(least[age:], np.where(within_reach, scores[:-age], 0), out=least[age:])
        least[:age] = 0
    return least


def column(scores: Frame, name: str) -> Floats:
    return np.asarray(scores[name], float) if name in scores.columns else np.full(len(scores), np.nan)
