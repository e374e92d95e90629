"""Finding the opening threshold from a percentile or from a review capacity."""

from dataclasses import replace

import numpy as np

from monitoring.engine.episodes import Curve, Rules, find_episodes, in_alert
from monitoring.engine.frame import Frame
from monitoring.engine.settings import Target
from monitoring.engine.times import DAY, Floats

# A very low threshold gives one endless episode, which no capacity should be allowed to buy.
# The allowance on top of the share keeps one long fault in a short history.
ALERT_SHARE, ALERT_ALLOWANCE = 0.15, 2 * DAY


def floor(calibration: Curve) -> float:
    """The lowest threshold that a capacity may choose: clear of ordinary scores, and no higher than the default."""
    return float(np.clip(calibration.intensity.max(), Rules().closing_threshold, Rules.threshold))


def grid(curve: Curve, lowest: float, points: int) -> Floats:
    """Thresholds from `lowest` to one that nothing reaches, closer together at the low end."""
    highest = max(1.001 * curve.intensity.max(initial=0), 2 * lowest)
    return lowest * (highest / lowest) ** np.linspace(0, 1, points) ** 2


def for_capacity(curve: Curve, calibration: Curve, rules: Rules, per_day: float) -> float:
    """The lowest threshold at which the scored history gives no more than `per_day` episodes a day."""
    monitored = len(curve.ends) * curve.width
    for threshold in grid(curve, floor(calibration), 200):
        found = find_episodes(curve, replace(rules, threshold=threshold))
        alert_time = in_alert(curve.ends, found).sum() * curve.width
        if len(found) <= per_day * monitored / DAY and alert_time <= ALERT_SHARE * monitored + ALERT_ALLOWANCE:
            break
    return float(threshold)


def severity_cut(severities: list[float], episodes: float) -> float:
    """The lowest cut that lets no more than this many of the episodes through."""
    ranked = sorted(severities, reverse=True)
    return ranked[int(episodes)] + 1e-6 if int(episodes) < len(ranked) else 0.0


def resolve(rules: Rules, target: Target | None, scores: Frame, calibration: Frame, width: int) -> Rules:
    """The rules with the target turned into a plain threshold."""
    if target is None:
        return rules
    ordinary = Curve.of(calibration, width, rules)
    if target.kind == "percentile":
        return replace(rules, threshold=max(float(np.percentile(ordinary.intensity, target.amount)), 1e-9))
    threshold = for_capacity(Curve.of(scores, width, rules), ordinary, rules, target.amount)
    return replace(rules, threshold=threshold, severity_cut=0.0)
