"""Episodes against known events, always with the workload and with what chance would have done."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitoring.engine.episodes import Curve, Found, in_alert
from monitoring.engine.times import DAY, Mask, Span, Times, covered

SHIFTS = 200


@dataclass(frozen=True)
class Outcome:
    """What became of one event. Its span includes both ends."""

    event: Span
    monitored: bool  # a window was scored during it, or in the lead time before it
    delay: int | None  # from its start to the first alert during it, if it was caught
    lead: int | None  # from the first episode raised in the lead time before it, if it was preceded


@dataclass(frozen=True)
class Evaluation:
    outcomes: list[Outcome]
    events: int  # only those that were monitored
    events_caught: int
    events_preceded: int
    episodes: int
    unlinked_episodes: int
    episodes_per_day: float  # of scored time
    worst_day: int
    time_in_alert: float  # the share of scored time outside events


def during(ends: Times, width: int, events: Sequence[Span]) -> Mask:
    """The windows that overlap an event."""
    return covered(ends, [Span(event.start - 1, event.end + width - 1) for event in events])


def evaluate(curve: Curve, episodes: list[Found], events: Sequence[Span], lead: int = DAY) -> Evaluation:
    """With a `lead` of 0, only overlap links an episode to an event."""
    starts, raised, ends = np.array([episode[:3] for episode in episodes], dtype=np.int64).reshape(-1, 3).T
    linked = np.zeros(len(episodes), dtype=bool)
    outcomes = []
    for event in events:
        alerts = raised[(raised <= event.end) & (ends >= event.start)]
        precedes = (raised >= event.start - lead) & (raised < event.start)
        linked |= precedes | ((starts < event.end) & (ends >= event.start))
        first, last = np.searchsorted(curve.ends, [event.start - lead, event.end + curve.width])
        delay = max(int(alerts.min()) - event.start, 0) if len(alerts) else None
        early = event.start - int(raised[precedes].min()) if precedes.any() else None
        outcomes.append(Outcome(event, bool(last > first) or delay is not None, delay, early))
    normal_alerts = in_alert(curve.ends, episodes)[~during(curve.ends, curve.width, events)]
    return Evaluation(
        outcomes=outcomes,
        events=sum(outcome.monitored for outcome in outcomes),
        events_caught=sum(outcome.delay is not None for outcome in outcomes),
        events_preceded=sum(outcome.lead is not None for outcome in outcomes),
        episodes=len(episodes),
        unlinked_episodes=int((~linked).sum()),
        episodes_per_day=len(episodes) * DAY / max(len(curve.ends) * curve.width, 1),
        worst_day=int(np.unique(raised // DAY, return_counts=True)[1].max(initial=0)),
        time_in_alert=float(normal_alerts.mean()) if len(normal_alerts) else 0.0,
    )


def chance_preceded(curve: Curve, episodes: list[Found], events: Sequence[Span], lead: int = DAY) -> float:
    """The mean number of events preceded when the episodes are shifted around the scored timeline."""
    if not episodes or not events:
        return 0.0
    count = len(curve.ends)
    raised = np.searchsorted(curve.ends, [episode.raised_at for episode in episodes])
    raised = np.concatenate([raised - count, raised])  # the sequence wraps around
    shifts = np.linspace(0, count, SHIFTS + 2, dtype=np.int64)[1:-1, None]
    starts = np.array([event.start for event in events])
    opens, closes = np.searchsorted(curve.ends, [starts - lead, starts])
    preceded = np.searchsorted(raised, closes - shifts) > np.searchsorted(raised, opens - shifts)
    return float(preceded.sum(axis=1).mean())
