"""Episodes, labels and the export over HTTP."""

from datetime import datetime
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.errors import HttpError
from pydantic import AwareDatetime, StringConstraints

from monitoring.api import REFUSALS, Paging
from monitoring.engine.errors import Refusal
from monitoring.engine.times import micros
from monitoring.models import Asset, Episode
from review import export, labels, triage
from review.models import MAX_NOTE, MAX_SECONDS, Label, ReasonList, Triage, Verdict

reading, labelling, exporting = Router(tags=["episodes"]), Router(tags=["labels"]), Router(tags=["labels"])

Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]  # PostgreSQL cannot hold a NUL


class EpisodeOut(Schema):
    id: int
    asset: str = Field(alias="asset.slug")
    start: datetime
    raised_at: datetime
    end: datetime
    peak_intensity: float
    top_signals: list[str]
    label: Verdict | None = Field(description="Null until labels cover the episode; unclear if reviewers disagree.")
    severity: float = Field(description="What episodes rank by.")
    signal_state: str
    review_state: Triage.State = Field(alias="triage.state")
    disputed: bool = Field(alias="triage.disputed")
    deviations: list[dict[str, Any]]

    @staticmethod
    def resolve_label(episode: Episode) -> str | None:
        return episode.triage.verdict or None


class EpisodePage(Schema):
    items: list[EpisodeOut]
    count: int


class EpisodeFilter(Paging):
    asset: Text = ""


class LabelIn(Schema):
    label: Verdict
    note: Text = Field("", max_length=MAX_NOTE)
    reason: Text = Field("", description="One of the reasons that the label form offers.")
    work_order: Text = Field("", max_length=100)
    seconds_spent: float | None = Field(None, ge=0, le=MAX_SECONDS)
    end: AwareDatetime | None = Field(None, description="The episode's end as you saw it, in case it has grown since.")


class LabelOut(Schema):
    id: int
    episode: int | None = Field(alias="episode_id")
    start: datetime
    end: datetime
    label: Verdict = Field(alias="verdict")
    reason: str
    note: str
    work_order: str
    reviewer: str = Field(alias="reviewer.username")
    labelled_at: datetime = Field(alias="created_at")


class EpisodeDetail(EpisodeOut):
    labels: list[LabelOut] = Field(description="The current labels on any of its time, oldest first.")

    @staticmethod
    def resolve_labels(episode: Episode) -> QuerySet[Label]:
        return Label.objects.current().touching(episode).select_related("reviewer").order_by("pk")


class ExportOptions(Schema):
    asset: Text = ""
    format: export.Format = "csv"
    per: export.Per = "label"


def episodes() -> QuerySet[Episode]:
    triage.wake()
    return Episode.objects.select_related("triage").prefetch_related("asset")


def asset_named(slug: str) -> Asset | None:
    return get_object_or_404(Asset, slug=slug) if slug else None


@reading.get("/episodes", response={200: EpisodePage} | REFUSALS)
def list_episodes(request: HttpRequest, wanted: Query[EpisodeFilter]) -> dict[str, Any]:
    """In rank order, labelled or not, without withdrawn ones."""
    rows = Triage.objects.order_by("-severity", "-pk")
    if asset := asset_named(wanted.asset):
        rows = rows.filter(asset=asset)
    page = rows.exclude(state=Triage.State.WITHDRAWN).values("pk")[wanted.offset : wanted.offset + wanted.limit]
    count = rows.count() - rows.filter(state=Triage.State.WITHDRAWN).count()  # neither has to look at every state
    return {"items": episodes().filter(pk__in=page).order_by("-severity", "-pk"), "count": count}


@reading.get("/episodes/{id}", response={200: EpisodeDetail} | REFUSALS)
def get_episode(request: HttpRequest, id: int) -> Episode:
    return get_object_or_404(episodes(), pk=id)


@labelling.post("/episodes/{id}/labels", response={201: LabelOut} | REFUSALS)
def add_label(request: HttpRequest, id: int, given: LabelIn) -> Status[Label]:
    """Replaces your earlier verdict on the same time. Other reviewers' verdicts stand."""
    seen = labels.Seen.of(get_object_or_404(Episode, pk=id))
    if given.reason and given.reason not in (reasons := ReasonList.current()):
        raise Refusal(f"The reason must be one of: {', '.join(reasons)}.")
    if given.end:
        seen = seen._replace(end=min(seen.end, micros(given.end)))
        if seen.end <= seen.start:
            raise Refusal("The end must come after the episode's start.")
    [label] = labels.record([seen], request.user, given.label.value, **given.dict(exclude={"label", "end"}))
    return Status(201, label)


@labelling.post("/labels/{id}/undo", response={200: list[LabelOut]} | REFUSALS)
def undo_label(request: HttpRequest, id: int) -> list[Label]:
    """Takes back one of your labels, with any given in the same step, and returns them."""
    label = get_object_or_404(Label, pk=id)
    if label.reviewer_id != request.user.pk:
        raise HttpError(403, "Only its reviewer can undo a label.")
    return labels.undo(request.user, label.action)


FILE = {"description": "OK", "content": {kind.partition(";")[0]: {} for kind in export.MEDIA_TYPES.values()}}


@exporting.get("/export", response={200: None} | REFUSALS, openapi_extra={"responses": {200: FILE}})
def export_labels(request: HttpRequest, options: Query[ExportOptions]) -> StreamingHttpResponse:
    """Each reviewer's current verdicts, a label or a window to a row."""
    return export.download(request.user, asset_named(options.asset), options.per, options.format)
