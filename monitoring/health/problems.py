"""Data problems: reasons why an asset's quiet queue cannot be trusted. They are never episodes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import Q, QuerySet
from django.utils import timezone

from monitoring.engine import strays
from monitoring.engine.specs import SignalKind
from monitoring.models import Asset, Job, Signal, SignalProblem
from monitoring.models.base import MAX_ATTEMPTS

PATIENCE = timedelta(minutes=1)  # work that has waited longer means that the worker is behind


class ProblemKind(StrEnum):
    """The gravest first."""

    FAILED = "failed"
    BEHIND = "behind"
    SILENT = "silent"
    STALE = "stale"
    AHEAD = "ahead"
    MISSING = "missing"
    STUCK = "stuck"
    NEW = "new"


MESSAGES = {
    ProblemKind.FAILED: "Readings are not being scored, because the work failed. An admin can see why under Jobs.",
    ProblemKind.BEHIND: "The worker is behind, so the latest readings are not scored yet.",
    ProblemKind.SILENT: "The feed is silent.",
    ProblemKind.STALE: "The feed is sending, but nothing recent. Check its source, its clock and its time zone.",
    ProblemKind.AHEAD: "Readings are dated in the future. Check the feed's clock and time zone, then shift them.",
    ProblemKind.MISSING: "{signal} has no valid readings.",
    ProblemKind.STUCK: "{signal} is stuck at {value}.",
    ProblemKind.NEW: "{signal} appeared after training, and is not monitored until the asset is retrained.",
}


@dataclass(frozen=True)
class Problem:
    asset: Asset
    kind: ProblemKind
    since: datetime
    signal: Signal | None = None
    value: float | None = None

    @property
    def message(self) -> str:
        value = f"{self.value:g} {self.signal.unit}".strip() if self.signal and self.value is not None else ""
        return MESSAGES[self.kind].format(signal=self.signal, value=value)


def of_feeds(assets: QuerySet[Asset], now: datetime) -> Iterator[Problem]:
    recently = now - timedelta(minutes=2)  # no default limit is shorter
    doubtful = Q(fed_at__lt=recently) | Q(last_reading_at__lt=recently) | Q(silence__isnull=False)
    future = now + timedelta(microseconds=strays.CLOCK_SKEW)
    doubtful |= Q(last_reading_at__gt=future)
    for asset in assets.filter(doubtful, fed_at__isnull=False).select_related("monitor__model"):
        fed_at = asset.fed_at or now
        if asset.silent:
            yield Problem(asset, ProblemKind.SILENT, fed_at)
        elif asset.last_reading_at and fed_at - asset.last_reading_at > asset.silence_limit:
            yield Problem(asset, ProblemKind.STALE, asset.last_reading_at)
        elif asset.last_reading_at and asset.last_reading_at > future:
            yield Problem(asset, ProblemKind.AHEAD, fed_at)


def of_workers(assets: QuerySet[Asset], now: datetime) -> Iterable[Problem]:
    """From timestamps alone, since a dead worker reports nothing."""
    found = {}
    # While a monitor is live its jobs are only improvements, and the Jobs page answers for them.
    for job in Job.objects.filter(asset__in=assets.filter(monitor=None), finished_at=None).select_related("asset"):
        if job.failed:
            found[job.asset_id] = Problem(job.asset, ProblemKind.FAILED, job.created_at)
        elif (job.leased_until or job.created_at) < now - PATIENCE:
            found[job.asset_id] = Problem(job.asset, ProblemKind.BEHIND, job.created_at)
        else:
            found.pop(job.asset_id, None)
    for asset in assets.filter(Q(behind_since__lt=now - PATIENCE) | Q(attempts__gt=MAX_ATTEMPTS)):
        found[asset.pk] = Problem(
            asset, ProblemKind.FAILED if asset.failed else ProblemKind.BEHIND, asset.behind_since or now
        )
    return found.values()


def of_signals(assets: QuerySet[Asset]) -> Iterator[Problem]:
    rows = SignalProblem.objects.filter(signal__asset__in=assets).exclude(signal__kind=SignalKind.IGNORED)
    for row in rows.select_related("signal__asset"):
        yield Problem(row.signal.asset, ProblemKind(row.kind), row.since, row.signal, row.value)


def of(assets: Iterable[Asset]) -> list[Problem]:
    """The problems that these assets have now, gravest and then oldest first, from four queries."""
    keys = assets.values_list("pk", flat=True) if isinstance(assets, QuerySet) else [asset.pk for asset in assets]
    watched, now = Asset.objects.filter(pk__in=keys, retired_at=None), timezone.now()
    rank = {kind: index for index, kind in enumerate(ProblemKind)}
    found = [*of_workers(watched, now), *of_feeds(watched, now), *of_signals(watched)]
    return sorted(found, key=lambda problem: (rank[problem.kind], problem.since))
