"""What happens by the clock. Each chore has a thread, so it never overlaps itself, waits on another or needs Redis."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from celery import Task, signals
from celery.worker import state
from django.conf import settings
from django.db import close_old_connections, transaction
from django.db.models import QuerySet
from django.utils import timezone
from kombu.exceptions import ChannelError

from monitoring import assets, leases
from monitoring.models import Asset, FleetJob, Job
from monitoring.models.prepared import prepared
from monitoring.work import worker
from review import triage
from review.notifications.delivery import deliver_due
from review.notifications.posting import post_problems, post_summaries
from sentinel import demo, housekeeping, tasks
from sentinel.celery import app

logger = logging.getLogger(__name__)

SWEEP = 0.25
SCORING_SWEEP = SWEEP if settings.REDIS_URL else 0.05  # without Redis, only the sweeper tells of new readings
NEW_RULES_AT_ONCE = 10  # assets, for each sweep
LONGEST_PAUSE = 10


def backed_up(queue: str) -> bool:
    if not settings.REDIS_URL:  # the worker in this process takes all messages at once
        return len(state.reserved_requests) > len(state.active_requests)
    with app.pool.acquire(block=True) as broker, suppress(ChannelError):  # Redis has no empty queues
        return broker.default_channel.queue_declare(queue, passive=True).message_count > 0
    return False


def enqueue(task: Task, asset_ids: Iterable[int]) -> None:
    """Only into an empty queue, so that it stays short however slow the workers are, and all assets get a turn."""
    if not backed_up(task.queue):
        for asset_id in dict.fromkeys(asset_ids):
            task.delay(asset_id)


@prepared
def waiting_assets(now: datetime) -> QuerySet:
    return leases.free(worker.behind(), now).order_by("behind_since").values_list("pk", "sequence", "rules_sequence")


def to_score() -> Iterator[int]:
    """Assets that wait only for new rules come a few at a time, so that a group's thousands hold up no feed.

    Nothing is read until the first is asked for, so a backlog is not listed again at every sweep.
    """
    waiting = waiting_assets(timezone.now())
    yield from (pk for pk, sequence, rules_sequence in waiting if sequence != rules_sequence)
    yield from [pk for pk, sequence, rules_sequence in waiting if sequence == rules_sequence][:NEW_RULES_AT_ONCE]


def sweep_scoring() -> None:
    enqueue(tasks.catch_up, to_score())


def sweep_jobs() -> None:
    enqueue(tasks.import_fleet, leases.free(FleetJob.objects.pending()).values_list("pk", flat=True))
    pending = Job.objects.pending()
    busy = pending.filter(leased_until__gte=timezone.now()).values("asset_id")
    enqueue(tasks.run_job, pending.exclude(asset_id__in=busy).values_list("asset_id", flat=True))


def wake_quiet_feeds() -> None:
    """The last window of a feed that has stopped is scored now, since no later reading will complete it."""
    for asset in Asset.objects.filter(quiet_at__lte=timezone.now()).only("quiet_at"):
        with transaction.atomic():
            if assets.lock(asset).quiet_at == asset.quiet_at:
                assets.touch(asset, quiet_at=None)


# Seconds between two runs, by the queue whose process runs it. What may take long keeps away from scoring.
CHORES: dict[str, dict[Callable[[], object], float]] = {
    "scoring": {sweep_scoring: SCORING_SWEEP, wake_quiet_feeds: 1, deliver_due: 1, demo.play: 5},
    "jobs": {sweep_jobs: SWEEP, triage.wake_all: 1, post_problems: 15, post_summaries: 15, housekeeping.tidy: 3600},
}


def repeat(chore: Callable[[], object], seconds: float) -> None:
    pause = seconds
    while True:
        try:
            close_old_connections()
            chore()
            pause = seconds
        except Exception as error:
            outage = isinstance(error, tasks.DATABASE_FAULTS + tasks.BROKER_FAULTS)
            logger.error("%s failed: %s", chore.__name__, error, exc_info=not outage)
            pause = max(seconds, min(2 * pause, LONGEST_PAUSE))
        time.sleep(pause)


def start(queues: list[str]) -> None:
    for queue in queues:
        for chore, seconds in CHORES[queue].items():
            threading.Thread(target=repeat, args=(chore, seconds), name=chore.__name__, daemon=True).start()


@signals.beat_init.connect
def start_in_beat(**_: object) -> None:
    start(list(CHORES))


@signals.worker_ready.connect
def start_in_worker(**_: object) -> None:
    """Without Redis no message leaves its process, so each worker is its own beat."""
    if not settings.REDIS_URL:
        start(list(app.amqp.queues.consume_from))
