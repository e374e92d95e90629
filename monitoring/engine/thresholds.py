"""Finding the opening threshold from a percentile or from a review capacity."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from monitoring.engine.curve import Curve
from monitoring.engine.episodes import find_anomalies, in_alert
from monitoring.engine.frame import Frame
from monitoring.engine.rules import Rules
from monitoring.engine.settings import Target
from monitoring.engine.times import DAY, Floats

# A very low threshold gives one endless episode, which no capacity should be allowed to buy.
# The allowance on top of the share keeps one long fault in a short history.
ALERT_SHARE, ALERT_ALLOWANCE = 0.15, 2 * DAY
LOWEST = 1.5  # of the thresholds that a capacity may choose
STANDS_OUT = 1.25  # times a threshold; with no peak this high, all that passes it is the ripple on a long fault


def floor(calibration: Curve) -> float:
    """The lowest threshold that a capacity may choose: clear of ordinary scores, and no higher than the default."""
    return float(np.clip(calibration.intensity.max(), LOWEST, Rules.threshold))


def grid(curve: Curve, start: float, points: int) -> Floats:
    """Thresholds from `start` to one that nothing reaches, closer together at the low end."""
    highest = max(1.001 * curve.intensity.max(initial=0), 2 * start)
    return start * (highest / start) ** np.linspace(0, 1, points) ** 2


def lowest(candidates: list[float], fits: Callable[[float], bool]) -> float:
    """The first candidate that fits, moved down as far as still fits towards the one before.

    The count of episodes does not fall steadily as the threshold rises, so only that last step can be bisected.
    """
    index = next(index for index, candidate in enumerate(candidates) if fits(candidate))
    low, high = candidates[max(index - 1, 0)], candidates[index]
    while high > 1.002 * low:
        middle = (low + high) / 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def for_capacity(curve: Curve, calibration: Curve, rules: Rules, per_day: float) -> float:
    """The lowest threshold at which the scored history gives no more than `per_day` anomalies a day.

    It hides no fault to meet a bound: the worst episode stays if the history is too short to hold even one at
    this rate, and so does a fault that is longer than the bound on time in alert, if nothing stands out from it.
    """
    if not (monitored := len(curve.ends) * curve.width):
        return Rules.threshold

    def fits(threshold: float, alert_time: float) -> bool:
        found = find_anomalies(curve, replace(rules, threshold=threshold))
        few = len(found) <= per_day * monitored / DAY or (len(found) == 1 and threshold >= Rules.threshold)
        return few and in_alert(curve.ends, found).sum() * curve.width <= alert_time

    candidates = sorted({Rules.threshold, *grid(curve, floor(calibration), 100).tolist()})
    threshold = lowest(candidates, partial(fits, alert_time=ALERT_SHARE * monitored + ALERT_ALLOWANCE))
    if threshold > Rules.threshold and curve.intensity.max() < STANDS_OUT * threshold:
        clearly_abnormal = [value for value in candidates if value >= Rules.threshold]
        return lowest(clearly_abnormal, partial(fits, alert_time=np.inf))
    return threshold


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
