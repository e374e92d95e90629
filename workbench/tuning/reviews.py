"""What the reviewers made of the episodes, and how well they keep up."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Min, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone

from monitoring.engine.evaluation import wilson
from monitoring.models import Asset
from review import triage
from review.models import Triage, Verdict
from workbench.pages import Request, administer

OPEN, REVIEWED = Q(state=Triage.State.OPEN), Q(state=Triage.State.REVIEWED)
COUNTS = {
    **{verdict: Count("pk", filter=REVIEWED & Q(verdict=verdict)) for verdict in Verdict.values},
    "backlog": Count("pk", filter=OPEN),
    "waiting_since": Min("queued_at", filter=OPEN),
}


@dataclass(frozen=True)
class Tally:
    confirmed: int
    unclear: int
    benign: int
    backlog: int
    oldest: timedelta | None

    @classmethod
    def of(cls, counts: Mapping[str, Any]) -> "Tally":
        oldest = counts["waiting_since"] and timezone.now() - counts["waiting_since"]
        return cls(counts["confirmed"], counts["unclear"], counts["benign"], counts["backlog"], oldest)

    @property
    def reviewed(self) -> int:
        return self.confirmed + self.unclear + self.benign

    @property
    def share(self) -> float | None:
        return self.confirmed / self.reviewed if self.reviewed else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return wilson(self.confirmed, self.reviewed) if self.reviewed else None


def quantiles(values: QuerySet, *shares: float) -> list:
    """Of a sorted query, without fetching it."""
    count = values.count()
    return [next(iter(values[(at := int(share * count)) : at + 1]), None) for share in shares]


def summary(rows: QuerySet[Triage]) -> dict[str, object]:
    """Waits count from when Sentinel found an episode, which for imported history is long after it happened."""
    triage.wake()
    [since] = quantiles(rows.filter(OPEN).order_by("queued_at").values_list("queued_at", flat=True), 0.5)
    # An episode that was found under an existing label never waited.
    waits = rows.filter(first_reviewed_at__gte=F("episode__created_at"))
    waits = waits.annotate(wait=F("first_reviewed_at") - F("episode__created_at")).order_by("wait")
    return {
        "tally": Tally.of(rows.aggregate(**COUNTS)),
        "median_age": since and timezone.now() - since,
        "first_review": quantiles(waits.values_list("wait", flat=True), 0.5, 0.9),
    }


@administer
def reviews(request: Request) -> HttpResponse:
    context = summary(Triage.objects.all())
    counts = {row["asset"]: Tally.of(row) for row in Triage.objects.values("asset").annotate(**COUNTS).order_by()}
    rows = [(asset, counts[asset.pk]) for asset in Asset.objects.only("name", "slug") if asset.pk in counts]
    rows.sort(key=lambda row: -row[1].backlog)
    return render(request, "workbench/tuning/reviews.html", {"reviews": context, "rows": rows})
