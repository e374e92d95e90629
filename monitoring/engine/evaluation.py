"""Episodes against known events, always with the workload and with what chance would have done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt
from operator import itemgetter

import numpy as np

from monitoring.engine.curve import Curve
from monitoring.engine.episodes import DetectedEpisode, EpisodeKind, find_anomalies, in_alert, of_kind
from monitoring.engine.frame import Frame
from monitoring.engine.rules import Rules
from monitoring.engine.times import DAY, END, MINUTE, Mask, Span, Times, covered

SHIFTS = 200
SLACK = 15 * MINUTE  # by which the raising of an episode may miss an event that it finds


@dataclass(frozen=True)
class EventOutcome:
    """What became of one event. Its span includes both ends."""

    event: Span
    monitored: bool  # a window was scored during it, or in the lead time before it
    delay: int | None  # from its start to the first alert during it, if it was caught
    lead: int | None  # from the first episode raised in the lead time before it, if it was preceded
    found: bool  # an episode was raised for it; one that was open already catches it, but does not find it


@dataclass(frozen=True)
class Evaluation:
    outcomes: list[EventOutcome]
    events: int  # only those that were monitored
    events_found: int
    events_caught: int
    events_preceded: int
    episodes: int
    unlinked_episodes: int
    episodes_per_day: float  # of scored time
    worst_day: int  # the most episodes raised in any 24 hours
    time_in_alert: float  # the share of scored time outside events; a trend is no alert


def found_f1(found: int, events: int, episodes: int) -> float:
    """The harmonic mean of the share of events found, and of events found for each episode to review."""
    return min(2 * found / max(events + episodes, 1), 1)


def during(ends: Times, width: int, events: Sequence[Span]) -> Mask:
    """The windows that overlap an event."""
    return covered(ends, [Span(event.start - 1, event.end + width - 1) for event in events])


def times_of(episodes: Sequence[DetectedEpisode]) -> Times:
    """Rows of starts, raisings and ends. Each row is sorted, which keeps episodes of one kind whole."""
    rows = [np.fromiter(map(itemgetter(column), episodes), np.int64, len(episodes)) for column in range(3)]
    return np.sort(rows, kind="stable")


def evaluate(curve: Curve, episodes: list[DetectedEpisode], events: Sequence[Span], lead: int = DAY) -> Evaluation:
    """With a `lead` of 0, only overlap links an episode to an event.

    A trend stays open for months, so it counts only for the moment of its raising.
    """
    moments = [each._replace(end=each.raised_at) for each in of_kind(episodes, EpisodeKind.TREND)]
    begins, finishes = np.array(events, dtype=np.int64).reshape(-1, 2).T
    alerts, unlinked = np.full(len(events), END), 0
    for own in (of_kind(episodes, EpisodeKind.ANOMALY), moments):
        starts, raised, ends = times_of(own)
        # For each event, the episodes that overlap it are a range of indexes, and so are those that precede it.
        touching = np.searchsorted(ends, begins), np.searchsorted(starts, finishes)
        preceding = np.searchsorted(raised, begins - lead), np.searchsorted(raised, begins)
        linked = np.zeros(len(own), dtype=bool)
        for first, last in zip(*np.concatenate([touching, preceding], axis=1).tolist(), strict=True):
            linked[first:last] = True
        alerts, unlinked = np.minimum(alerts, np.append(raised, END)[touching[0]]), unlinked + int((~linked).sum())
    raised = times_of(episodes)[1]
    warnings, nearest = (np.append(raised, END)[np.searchsorted(raised, begins - by)].tolist() for by in (lead, SLACK))
    scored = np.searchsorted(curve.ends, finishes + curve.width) > np.searchsorted(curve.ends, begins - lead)
    # Nothing is known of an event that begins after the last reading, unless an episode gave warning of it.
    scored &= (begins <= curve.horizon + curve.width) | (np.array(warnings, dtype=np.int64) < begins)
    outcomes = [
        EventOutcome(
            event,
            monitored=seen or alerted <= event.end or near <= event.end + SLACK,
            delay=max(alerted - event.start, 0) if alerted <= event.end else None,
            lead=event.start - warned if warned < event.start else None,
            found=near <= event.end + SLACK,
        )
        for event, seen, alerted, warned, near in zip(
            events, scored.tolist(), alerts.tolist(), warnings, nearest, strict=True
        )
    ]
    normal_alerts = in_alert(curve.ends, episodes)[~during(curve.ends, curve.width, events)]
    return Evaluation(
        outcomes=outcomes,
        events=sum(outcome.monitored for outcome in outcomes),
        events_found=sum(outcome.found for outcome in outcomes),
        events_caught=sum(outcome.delay is not None for outcome in outcomes),
        events_preceded=sum(outcome.lead is not None for outcome in outcomes),
        episodes=len(episodes),
        unlinked_episodes=unlinked,
        episodes_per_day=len(episodes) * DAY / max(len(curve.ends) * curve.width, 1),
        worst_day=int((np.searchsorted(raised, raised + DAY) - np.arange(len(raised))).max(initial=0)),
        time_in_alert=float(normal_alerts.mean()) if len(normal_alerts) else 0.0,
    )


def chance_preceded(curve: Curve, episodes: list[DetectedEpisode], events: Sequence[Span], lead: int = DAY) -> float:
    """The mean number of events preceded when the episodes are shifted around the scored timeline."""
    if not episodes or not events:
        return 0.0
    count = len(curve.ends)
    raised = np.searchsorted(curve.ends, times_of(episodes)[1])
    raised = np.concatenate([raised - count, raised])  # the sequence wraps around
    shifts = np.linspace(0, count, SHIFTS + 2, dtype=np.int64)[1:-1, None]
    starts = np.array([event.start for event in events])
    opens, closes = np.searchsorted(curve.ends, [starts - lead, starts])
    preceded = np.searchsorted(raised, closes - shifts) > np.searchsorted(raised, opens - shifts)
    return float(preceded.sum(axis=1).mean())


def overlapping(episodes: Sequence[DetectedEpisode], spans: Sequence[Span]) -> list[slice]:
    """For each span, which of the episodes, of one kind and in order of time, share a window with it."""
    starts, _, ends = times_of(episodes)
    begins, finishes = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return list(map(slice, np.searchsorted(ends, begins, "right").tolist(), np.searchsorted(starts, finishes).tolist()))


def ranks_without_imputation(
    scores: Frame, curve: Curve, rules: Rules, episodes: Sequence[DetectedEpisode]
) -> list[tuple[DetectedEpisode, int | None]]:
    """The episodes in rank order, each with its rank had the windows that lack a signal gone unscored.

    That rank is None for an episode that would then not arise. A trend always would.
    """
    complete = replace(scores, columns=scores.columns | {"score": np.where(scores["missing"], np.nan, scores["score"])})
    others = find_anomalies(Curve.of(complete, curve.width, rules, curve.horizon), rules)
    ranked = sorted(episodes, key=lambda episode: -episode.severity)
    counterparts = overlapping(others, [Span(episode.start, episode.end) for episode in ranked])
    severities = [
        episode.severity if episode.kind == EpisodeKind.TREND else max((o.severity for o in others[rows]), default=0)
        for episode, rows in zip(ranked, counterparts, strict=True)
    ]
    ranks = np.argsort(np.argsort(np.negative(severities), kind="stable")) + 1
    return [(e, rank if left else None) for e, rank, left in zip(ranked, ranks.tolist(), severities, strict=True)]


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a share, which stays sound for few trials and for shares of 0 or 1."""
    z = 1.959964
    centre, half = successes + z * z / 2, z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max((centre - half) / (trials + z * z), 0), min((centre + half) / (trials + z * z), 1)
