"""Filling the outbox, in the transaction that stores the news."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from monitoring.health import problems
from monitoring.hooks import episodes_changed
from monitoring.models import Asset, Episode
from review import triage  # noqa: F401  # its receiver must come first, and sort the episodes into cases
from review.hooks import labels_given
from review.models import Destination, Label, Notification, Verdict
from review.notifications import messages, news, schedule
from review.notifications.news import Topic

RECENT = timedelta(minutes=15)
TIME_TO_UNDO = timedelta(seconds=10)


@receiver(episodes_changed)
def post_episodes(asset: Asset, episodes: list[Episode], **kwargs: Any) -> None:
    """An episode can be news if it reaches up to about now, however long ago it began. Any other is history."""
    recently = timezone.now() - max(RECENT, asset.silence_limit) - asset.grace
    live = [episode.pk for episode in episodes if episode.end >= recently]
    if not live or not (destinations := list(Destination.objects.exclude(min_severity=None))):
        return
    earlier = list(Notification.objects.filter(destination__in=destinations, episode__in=live))
    posts = []
    for row in news.wanting_attention().filter(pk__in=live):
        for destination in destinations:
            told = [each for each in earlier if (each.destination_id, each.episode_id) == (destination.pk, row.pk)]
            if topic := news.untold(destination, row, told):
                posts.append(Notification(destination=destination, episode_id=row.pk, topic=topic))
    Notification.objects.bulk_create(posts, ignore_conflicts=True)


@receiver(labels_given)
def post_confirmation(labels: list[Label], **kwargs: Any) -> None:
    if not (confirmed := [label for label in labels if label.verdict == Verdict.CONFIRMED]):
        return
    step = {"topic": Topic.CONFIRMED, "action": confirmed[0].action}
    for destination in Destination.objects.filter(confirmations=True):
        waiting = destination.notifications.filter(due_at__isnull=False, **step)  # undone, and given again
        if destination.assets.filter(pk__in=[label.asset_id for label in confirmed]).exists() and not waiting.exists():
            destination.notifications.create(due_at=timezone.now() + TIME_TO_UNDO, **step)


def post_problems() -> None:
    """Those that leave a live asset unwatched. One that has ended is forgotten, so that its return is news."""
    if not (listeners := Destination.objects.filter(problems=True)).exists():
        return
    found = [problem for problem in problems.of(Asset.objects.exclude(fed_at=None)) if not problem.signal]
    with transaction.atomic():
        for destination in listeners.select_for_update(no_key=True):
            lasting = {f"{each.asset.pk} {each.kind}": each for each in found if destination.covers(each.asset)}
            if fresh := [lasting[key] for key in lasting if key not in destination.told]:
                lines = messages.problem_lines(fresh, destination)
                destination.notifications.create(topic=Topic.PROBLEMS, problems="\n".join(lines))
            listeners.filter(pk=destination.pk).update(told=list(lasting))


def post_summaries() -> None:
    """Whoever moves `summarised_until` posts the summary, so there is one however many workers look."""
    for destination in Destination.objects.exclude(summary=""):
        if period := schedule.period_due(destination, timezone.now()):
            start, end = period
            unmoved = Destination.objects.filter(pk=destination.pk, summarised_until=destination.summarised_until)
            with transaction.atomic():
                if unmoved.update(summarised_until=end):
                    destination.notifications.create(topic=Topic.SUMMARY, period_start=start, period_end=end)
