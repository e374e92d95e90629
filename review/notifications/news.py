"""What about an episode is news to a destination, and which episodes share a message."""

from collections import Counter
from datetime import timedelta

from django.db.models import Q, QuerySet

from monitoring.engine.episodes import Ending, EpisodeKind
from monitoring.engine.times import DAY, HOUR, moment
from monitoring.models import Episode
from review.cases import likeness
from review.cases.neighbours import around
from review.cases.precedents import shape_of, width_of
from review.models import Destination, Notification, Triage, Verdict

Topic = Notification.Topic

# How soon after a hand-over the new model must find an episode again, for it to count as the same.
FOUND_AGAIN = {EpisodeKind.ANOMALY: HOUR, EpisodeKind.TREND: 7 * DAY}
FOUND_AGAIN_WINDOWS = 12
LATE = timedelta(minutes=15)  # after it was raised
MOST_LATE = 3  # messages about such episodes at once; more become one


def wanting_attention() -> QuerySet[Triage]:
    rows = Triage.objects.filter(state__in=[Triage.State.OPEN, Triage.State.TRACKED], spot_check=False)
    return rows.filter(asset__retired_at=None).select_related("episode__asset", "case__owner")


def topic_of(row: Triage) -> Topic:
    if row.comparison and row.comparison["verdict"] == Verdict.CONFIRMED:
        if row.comparison["because"]:
            return Topic.REOPENED
        if row.episode.kind != EpisodeKind.LIMIT:
            return Topic.TRACKED
    return Topic.WORSENED if row.returned == Triage.Returned.WORSENED else Topic.EPISODE


def untold(destination: Destination, row: Triage, told: list[Notification]) -> Topic | None:
    """`told` holds the destination's notifications of this episode so far."""
    wanted = destination.min_severity is not None and row.severity >= destination.min_severity
    if not wanted or not destination.covers(row.episode.asset):
        return None
    topic, topics = topic_of(row), {each.topic for each in told}
    if topic in (Topic.REOPENED, Topic.WORSENED):
        return None if topic in topics else topic
    if not told:
        return None if heard_before_hand_over(destination, row.episode) else topic
    if topic == Topic.EPISODE and Topic.DIVERGED not in topics and has_diverged(row, told):
        return Topic.DIVERGED
    return None


def heard_before_hand_over(destination: Destination, episode: Episode) -> bool:
    """Whether it only carries on an episode that was announced, and that ended because a new model took over."""
    if not episode.monitor:
        return False
    reach = max(FOUND_AGAIN[EpisodeKind(episode.kind)], FOUND_AGAIN_WINDOWS * width_of(episode))
    cut_short = Episode.objects.filter(asset=episode.asset_id, kind=episode.kind, ending=Ending.SUPERSEDED)
    shape = shape_of(episode)
    for earlier in cut_short.filter(end__range=(episode.start - timedelta(microseconds=reach), episode.start)):
        if shape.is_like(shape_of(earlier)) and not likeness.larger(shape, [shape_of(earlier)]):
            announced = destination.notifications.filter(episode=earlier).exists()
            return announced or heard_before_hand_over(destination, earlier)
    return False


def at_once_with(episode: Episode) -> Q:
    """For rows that point to an episode: those of other assets that began with this one, in its case."""
    together = Q(episode__start__range=tuple(map(moment, around(episode))))
    return together & Q(episode__triage__case=episode.triage.case_id) & ~Q(episode__asset=episode.asset_id)


def upset(destination: Destination, episode: Episode) -> list[Episode]:
    """The episode, and what is known so far of the same on the destination's other assets. Most severe first."""
    others = wanting_attention().filter(at_once_with(episode), asset__in=destination.assets)
    return sorted([episode, *(row.episode for row in others)], key=lambda each: -each.severity)


def announced_with(notification: Notification, episode: Episode) -> Notification | None:
    """The notification that has gone out, or is going, for the same upset."""
    begun = notification.destination.notifications.filter(at_once_with(episode), attempts__gt=0)
    begun = begun.exclude(due_at=None, sent_at=None, settled={})  # given up, and nobody heard
    return begun.filter(topic=notification.topic).order_by("pk").first()


def companions(told: list[Notification]) -> QuerySet[Triage]:
    """The episodes that shared a message with that of these notifications, as one upset. It is among them."""
    firsts = [each.upset_of_id or each.pk for each in told]
    shared = Notification.objects.filter(Q(pk__in=firsts) | Q(upset_of__in=firsts))
    rows = Triage.objects.filter(pk__in=shared.values("episode"), taken_out=False)
    return rows.exclude(state=Triage.State.WITHDRAWN)


def has_diverged(row: Triage, told: list[Notification]) -> bool:
    """Whether it has left the case that holds most of its upset. A whole upset may move to a new case as it grows."""
    cases = Counter(companions(told).exclude(state__in=Triage.HELD_BACK).values_list("case", flat=True))
    if row.taken_out or not cases:
        return False
    return row.case_id != min(cases, key=lambda case: (-cases[case], case))


def companions_lag(episode: Episode, told: list[Notification]) -> bool:
    """Workers reach the assets one by one, so the first to be scored may differ only until the others are."""
    return companions(told).filter(episode__ending=Ending.ONGOING, episode__end__lt=episode.end).exists()


def backlog(notification: Notification) -> list[int]:
    """The other notifications that it should stand for, if it is one of many that tell of no new episode.

    That happens when someone lowers a cut, lifts shelves or takes back a verdict, and when a long outage ends.
    """
    waiting = notification.destination.notifications.filter(topic=Topic.EPISODE, attempts=0, due_at__isnull=False)
    late = waiting.filter(episode__raised_at__lt=notification.created_at - LATE)
    cases = dict(late.filter(episode__triage__in=wanting_attention()).values_list("pk", "episode__triage__case"))
    if notification.pk not in cases or len(set(cases.values())) <= MOST_LATE:
        return []
    return [pk for pk in cases if pk != notification.pk]
