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
    """The lowest threshold at which the scored history gives no more than `per_day` episodes a day.

    It does not go blind to meet a bound: the worst episode stays if the history is too short to hold even one at
    this rate, and so does a fault that is longer than the bound on time in alert, if nothing else would be left.
    """
    monitored = len(curve.ends) * curve.width
    allowed, too_long = per_day * monitored / DAY, []
    for threshold in grid(curve, floor(calibration), 200).tolist():
        if not (found := find_episodes(curve, replace(rules, threshold=threshold))):
            break
        clearly_abnormal = threshold >= Rules.threshold
        if len(found) <= allowed or (len(found) == 1 and clearly_abnormal):
            if in_alert(curve.ends, found).sum() * curve.width <= ALERT_SHARE * monitored + ALERT_ALLOWANCE:
                return threshold
            if clearly_abnormal:
                too_long.append(threshold)
    return min(too_long, default=threshold)


def severity_cut(severities: Floats, rates: Floats, per_day: float) -> float:
    """The lowest cut that fits the capacity, where each episode adds its rate to the day's. The worst one stays."""
    order = np.argsort(-severities)
    kept = max(int(np.searchsorted(np.cumsum(rates[order]), per_day + 1e-9, side="right")), 1)
    if kept >= len(order):
        return 0.0
    return min(float(severities[order[kept]]) + 1e-6, float(severities.max()))


def resolve(rules: Rules, target: Target | None, scores: Frame, calibration: Frame, width: int) -> Rules:
    """The rules with the target turned into a plain threshold."""
    if target is None:
        return rules
    ordinary = Curve.of(calibration, width, rules)
    if target.kind == "percentile":
        return replace(rules, threshold=max(float(np.percentile(ordinary.intensity, target.amount)), 1e-9))
    return replace(rules, threshold=for_capacity(Curve.of(scores, width, rules), ordinary, rules, target.amount))
