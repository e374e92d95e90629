"""How an episode compares with the judged ones like it, in the plant's words."""

from typing import Any

from monitoring.engine.profile import Departure
from monitoring.models import Signal
from monitoring.signals import find_signal
from review.cases.precedents import Because, Comparison
from review.wording import duration, number, worded_as

MEASURES = {"spread": "varying by ", "changes": "switching "}


def amount(departure: Departure, signal: Signal) -> str:
    if worded_as(departure.statistic, departure.actual) == "on":
        return f"on {100 * departure.actual:.0f}% of the time"
    return f"{MEASURES.get(departure.statistic, '')}{number(departure.actual)} {signal.unit}".strip()


def beyond(detail: dict[str, Any], signals: dict[str, Signal]) -> str:
    departure = Departure(*detail["departure"])
    signal = find_signal(signals, departure.signal)
    if detail["seen"]:
        return f"{signal} {amount(departure, signal)} against {amount(Departure(*detail['seen']), signal)}"
    expected = departure.actual + (-departure.amount if departure.upward else departure.amount)
    return f"{signal} {amount(departure, signal)} against a usual {number(expected)}"


def explain(stored: dict[str, Any] | None, signals: dict[str, Signal]) -> str:
    """“Like 27 benign episodes, but vibration 4.4 mm/s against 2.3 mm/s”."""
    if not stored:
        return ""
    comparison = Comparison(**stored)
    like, detail = f"Like {episodes(comparison.count, comparison.verdict)}", comparison.detail
    match comparison.because:
        case Because.CONFLICT:
            return f"{like}, but also like {episodes(detail['others'], detail['other'])}"
        case Because.REPAIRED:
            return f"{like}, and back after the repair"
        case Because.LARGER:
            return f"{like}, but {beyond(detail, signals)}"
        case Because.STRONGER:
            return f"{like}, but with a peak intensity of {number(detail['peak'])} against {number(detail['seen'])}"
        case Because.LONGER:
            return f"{like}, but lasting {duration(detail['length'])} against {duration(detail['seen'])}"
        case Because.LASTING:
            return f"{like}, but this is a lasting change"
        case Because.MORE_OFTEN:
            return f"{like}, but {detail['count']} times in a day against {detail['seen']}"
    return like


def episodes(count: int, verdict: str) -> str:
    return f"{count:,} {verdict} episode" if count == 1 else f"{count:,} {verdict} episodes"
