"""Episodes."""

from datetime import UTC, date, datetime, time
from typing import Any, Literal

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_list_or_404, get_object_or_404
from ninja import Field, Query, Router, Schema

from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.errors import Refusal
from monitoring.engine.limits import Side
from monitoring.engine.outlook import Course
from monitoring.models import Episode, Group
from review import outlook, triage
from review.cases.explanation import explain
from review.models import Label, Triage, Verdict
from review.queue import VIEWS, Filters, Queue
from sentinel.api.labels import LabelOut
from sentinel.api.schemas import REFUSALS, Instant, Paging, Text, asset_named, refuse_unknown
from sentinel.pages.base import Request

router = Router(tags=["episodes"])
DAYS = {"first_day", "last_day"}


class OutlookOut(Schema):
    signal: str
    side: Side
    limit: float
    course: Course
    reached_at: datetime | None = Field(description="At the present rate. Null unless the course is `approaching`.")
    per_day: float | None = Field(description="How fast the signal's daily extremes move, in its unit.")
    text: str


class EpisodeOut(Schema):
    id: int
    asset: str = Field(alias="asset.slug")
    start: datetime
    raised_at: datetime
    end: datetime
    peak_intensity: float
    top_signals: list[str]
    label: Verdict | None = Field(description="Null until labels cover the episode; unclear if reviewers disagree.")
    severity: float = Field(description="What episodes rank by, with their asset's criticality.")
    signal_state: str
    review_state: Triage.State = Field(alias="triage.state")
    disputed: bool = Field(alias="triage.disputed")
    deviations: list[dict[str, Any]]
    kind: EpisodeKind
    source: str = Field(description="The system that raised an outside episode, or the limit that was passed.")
    case: int = Field(alias="triage.case_id")
    spot_check: bool = Field(alias="triage.spot_check")
    comparison: str = Field(description="How it compares with the judged episodes like it, if there are any.")
    outside_id: str = Field(description="The source's own id for an outside episode.")
    note: str = Field(description="What the source said of an outside episode.")

    rank: float = Field(alias="triage.rank", description="The severity, and points for the asset's criticality.")
    outlook: OutlookOut | None = Field(description="Of an ongoing trend in a signal that has a limit.")

    @staticmethod
    def resolve_outlook(episode: Episode) -> dict[str, Any] | None:
        return found.fields if (found := outlook.of(episode)) else None

    @staticmethod
    def resolve_comparison(episode: Episode) -> str:
        return explain(episode.triage.comparison, {})

    @staticmethod
    def resolve_label(episode: Episode) -> str | None:
        return episode.triage.verdict or None


class EpisodePage(Schema):
    items: list[EpisodeOut]
    count: int


class QueueFilter(Paging):
    """The queue's own filters, under the names in its URL."""

    q: Text = Field("", max_length=100, description="Words in an asset's or a signal's name, a note or a work order.")
    asset: Text = ""
    group: Text = Field("", description="Its id or its name.")
    severity: Literal["", "low", "medium", "high", "critical"] = Field("", description="The lowest band.")
    verdict: Verdict | None = None
    kind: EpisodeKind | None = None
    sort: Literal["", "newest", "oldest"] = Field("", description="By default, in order of rank.")
    mine: bool = False
    new: bool = Field(False, description="Since your last visit to the queue.")
    first_day: date | None = Field(None, description="In UTC, like `last_day`, and by an episode's start.")
    last_day: date | None = None
    start: Instant | None = Field(None, alias="from", description="With `until`: episodes that reach into this range.")
    until: Instant | None = None

    def queue(self, request: Request, view: str) -> Queue:
        refuse_unknown(request, type(self))
        same = self.dict(include={"q", "severity", "verdict", "kind", "sort", "mine", "new", "start", "until"})
        days = {name: datetime.combine(day, time(), UTC) for name, day in self.dict(include=DAYS).items() if day}
        if any(not 1900 <= each.year <= 2200 for each in (*days.values(), self.start, self.until) if each):
            raise Refusal("A time must lie between the years 1900 and 2200.")
        given: dict[str, Any] = {name: value for name, value in same.items() if value} | days
        return Queue(request.user, Filters(view, asset=asset_named(self.asset), group=group_named(self.group), **given))


class EpisodeFilter(QueueFilter):
    view: Literal[*VIEWS] = Field("all", description="All that are not withdrawn, or one of the queue's views.")  # type: ignore[valid-type]


def group_named(text: str) -> Group | None:
    by_id = Q(pk=text) if text.isdecimal() and len(text) < 18 else Q(pk=None)
    return get_list_or_404(Group.objects.filter(by_id | Q(name=text)))[0] if text else None


class EpisodeDetail(EpisodeOut):
    labels: list[LabelOut] = Field(description="The current labels on any of its time, oldest first.")

    @staticmethod
    def resolve_labels(episode: Episode) -> QuerySet[Label]:
        return Label.objects.current().touching(episode).select_related("reviewer").order_by("pk")


def episodes() -> QuerySet[Episode]:
    triage.wake()
    return Episode.objects.select_related("triage").prefetch_related("asset__monitor__model")


@router.get("/episodes", response={200: EpisodePage} | REFUSALS)
def list_episodes(request: Request, wanted: Query[EpisodeFilter]) -> dict[str, Any]:
    """In rank order, labelled or not, without withdrawn ones. Every member of a case is listed."""
    queue = wanted.queue(request, wanted.view)
    rows = queue.episodes(queue.view)
    pks = list(rows.order_by(*queue.order).values_list("pk", flat=True)[wanted.offset : wanted.offset + wanted.limit])
    found = episodes().in_bulk(pks)
    if queue.view == "all":  # counted so, neither query has to look at every row's state
        rows = queue.narrow(Triage.objects.all(), queue.view)
        return {"items": [found[pk] for pk in pks], "count": rows.count() - rows.filter(state="withdrawn").count()}
    return {"items": [found[pk] for pk in pks], "count": rows.count()}


@router.get("/episodes/{id}", response={200: EpisodeDetail} | REFUSALS)
def get_episode(request: HttpRequest, id: int) -> Episode:
    return get_object_or_404(episodes(), pk=id)
