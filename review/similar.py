"""The reviewed episodes that look most like one, found among a bounded number of recent candidates."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from monitoring import signals
from monitoring.models import Episode, Signal
from review.models import Label, Triage

SHOWN = 4
CANDIDATES = 60  # from each of three indexes, so that the work does not grow with the history
LEAST_LIKENESS = 0.3


class Outline(NamedTuple):
    pk: int
    asset: int
    hours: float
    peak: float
    deviations: Sequence[dict[str, Any]]


class Similar(NamedTuple):
    episode: Episode
    deviation: dict[str, Any]  # its largest among the signals that deviate in both
    signal: Signal  # of that deviation
    labels: list[Label]


def agreement(one: dict[str, Any], other: dict[str, Any]) -> float:
    if one["statistic"] != other["statistic"]:
        return 0.6
    return 1 if (one["actual"] > one["expected"]) == (other["actual"] > other["expected"]) else 0.25


def likeness(one: Outline, other: Outline) -> float:
    """From 0 to 1: mostly the share of deviation on the same signals in the same direction, then length and peak."""
    theirs = {deviation["signal"]: deviation for deviation in other.deviations}
    pairs = [(ours, theirs[ours["signal"]]) for ours in one.deviations if ours["signal"] in theirs]
    overlap = sum(math.sqrt(a["share"] * b["share"]) * agreement(a, b) for a, b in pairs)
    lengths, peaks = sorted([one.hours, other.hours]), sorted(map(math.log1p, [one.peak, other.peak]))
    size = 0.6 + 0.2 * lengths[0] / (lengths[1] or 1) + 0.2 * peaks[0] / (peaks[1] or 1)
    return overlap * size * (1 if one.asset == other.asset else 0.85)


def outline(pk: int, asset: int, start: Any, end: Any, peak: float, deviations: Any) -> Outline:
    return Outline(pk, asset, (end - start).total_seconds() / 3600, peak, deviations)


def similar(episode: Episode) -> list[Similar]:
    if not episode.deviations:
        return []
    reviewed = Triage.objects.filter(state=Triage.State.REVIEWED).order_by("-start").values_list("pk", "top_signal")
    own = reviewed.filter(asset=episode.asset_id)
    pools = own.filter(top_signal=episode.top_signals[0]), own, reviewed
    ids = {pk for pool in pools for pk, signal in pool[:CANDIDATES] if signal in episode.top_signals} - {episode.pk}
    fields = "pk", "asset_id", "start", "end", "peak_intensity", "deviations"
    this = outline(*(getattr(episode, name) for name in fields))
    scored = [
        (likeness(this, outline(*row)), row[0]) for row in Episode.objects.filter(pk__in=ids).values_list(*fields)
    ]
    best = [pk for value, pk in sorted(scored, reverse=True)[:SHOWN] if value >= LEAST_LIKENESS]
    episodes = Episode.objects.select_related("asset", "triage").in_bulk(best)
    labels = Label.objects.current().filter(episode__in=best).select_related("reviewer").defer("evidence")
    by_name, found = signals.named(episode.asset, episode.top_signals) if best else {}, []
    for pk in best:
        shared = next(each for each in episodes[pk].deviations if each["signal"] in by_name)
        own_labels = [label for label in labels if label.episode_id == pk]
        found.append(Similar(episodes[pk], shared, by_name[shared["signal"]], own_labels))
    return found
