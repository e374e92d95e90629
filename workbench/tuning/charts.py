"""The numbers that static/studio.js draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitoring.engine import thresholds
from monitoring.engine.evaluation import during
from monitoring.engine.intensity import weights
from monitoring.engine.times import Mask, Span, covered
from review.evidence.series import Series, thin
from workbench.tuning.trial import Trial

POINTS = 900


def shares(parts: Sequence[int], whole: int) -> list[float] | None:
    return [part / whole for part in parts] if whole else None


def sweep(trial: Trial, live: Trial) -> dict[str, Any]:
    trials = trial.sweep()
    return {
        "field": "threshold",
        "title": "Opening threshold",
        "log": True,
        "x": [each.monitor.rules.threshold for each in trials],
        "perDay": [each.result.episodes_per_day for each in trials],
        "inAlert": [each.result.time_in_alert for each in trials],
        "caught": shares([each.result.events_caught for each in trials], trial.result.events),
        "kept": shares([len(each.kept) for each in trials], len(trial.faults)),
        "ordinary": thresholds.floor(trial.ordinary),
        "live": live.monitor.rules.threshold,
    }


def timeline(trial: Trial, live: Trial, view: Span) -> dict[str, Any]:
    """The intensity within `view`, and under it a strip for each kind of span."""
    width, rules = trial.curve.width, trial.monitor.rules
    rows = slice(*np.searchsorted(trial.curve.ends, [view.start - width, view.end + width]))
    ends = trial.curve.ends[rows]

    def line(values: Any) -> Series:
        return thin(ends, values, POINTS, gap=width)

    def strip(mask: Mask) -> Series:
        return line(np.where(mask, 0.0, np.nan))

    def spans(of: Trial) -> Mask:
        return covered(ends, [Span(episode.start, episode.end) for episode in of.episodes])

    strips = {
        "Proposed": spans(trial),
        "Live": spans(live),
        "Confirmed": covered(ends, [fault.span for fault in trial.faults]),
        "Events": during(ends, width, trial.facts.events),
        "Maintenance": covered(ends, trial.facts.maintenance),
    }
    reshaped = (rules.kernel, rules.span) != (live.monitor.rules.kernel, live.monitor.rules.span)
    scores = trial.monitor.model.scores(int(ends[0]) - 1, int(ends[-1])) if 0 < len(ends) <= POINTS else None
    return {
        "range": [view.start // 1000, view.end // 1000],
        "intensity": line(trial.curve.intensity[rows]),
        "live": line(live.curve.intensity[rows]) if reshaped else None,
        "scores": line(scores["score"][~np.isnan(scores["score"])]) if scores else None,
        "strips": {name: strip(mask) for name, mask in strips.items() if mask.any() or name in ("Proposed", "Live")},
        "opens": rules.threshold,
        "closes": rules.closing_threshold,
    }


def kernel_bars(trial: Trial) -> list[float]:
    """Each window's weight as a percentage of the newest one's, oldest first."""
    values = weights(trial.monitor.rules.kernel, trial.monitor.rules.span)
    return (100 * values[::-1] / values[0]).round().tolist()
