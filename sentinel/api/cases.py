"""Cases: the rows of the queue, and one verdict for several of a case's episodes."""

from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from monitoring.engine.errors import Refusal
from monitoring.models import Episode
from review.cases.neighbours import MOST_OPEN
from review.models import Case, Label, Triage
from review.queue import others_in_case
from review.shown import ShownEpisode
from sentinel.api.auth import Bearer
from sentinel.api.episodes import EpisodeOut, QueueFilter, episodes
from sentinel.api.labels import LabelOut, VerdictIn
from sentinel.api.schemas import REFUSALS
from sentinel.pages.base import Request

router = Router(tags=["cases"])
LATEST = 1000  # of a case's episodes are given


class CaseRow(Schema):
    id: int
    severity: float = Field(description="Of its most severe episode to review.")
    assets: list[str]
    episodes: list[EpisodeOut] = Field(description="Those to review, in order of rank.")


class CasePage(Schema):
    items: list[CaseRow]
    count: int


class CaseDetail(CaseRow):
    episodes: list[EpisodeOut] = Field(description=f"In any state but withdrawn: the latest {LATEST}, newest first.")
    fault: Case.Fault | None = Field(description="Null unless one of its episodes is confirmed.")
    owner: str | None
    work_order: str
    repaired_at: datetime | None


class CaseVerdict(VerdictIn):
    episodes: list[int] = Field(min_length=1, max_length=MOST_OPEN, description="The ids of those that you saw.")


def row(case: int, members: list[Episode]) -> dict[str, Any]:
    assets = list(dict.fromkeys(each.asset.slug for each in members))
    severity = max((each.severity for each in members), default=0)
    return {"id": case, "severity": severity, "assets": assets, "episodes": members}


@router.get("/cases", response={200: CasePage} | REFUSALS)
def list_cases(request: Request, wanted: Query[QueueFilter]) -> dict[str, Any]:
    """The cases to review, in the queue's order."""
    queue = wanted.queue(request, "open")
    rows = queue.rows("open")
    pks = list(rows.order_by(*queue.order).values_list("pk", flat=True)[wanted.offset : wanted.offset + wanted.limit])
    found = episodes().in_bulk(pks)
    others = others_in_case(list(found.values()), episodes())
    ranked = [sorted([found[pk], *others[pk]], key=lambda each: -each.triage.rank) for pk in pks]
    return {"items": [row(members[0].triage.case_id, members) for members in ranked], "count": rows.count()}


@router.get("/cases/{id}", response={200: CaseDetail} | REFUSALS)
def get_case(request: Request, id: int) -> dict[str, Any]:
    case = get_object_or_404(Case, pk=id)
    members = episodes().filter(triage__case=case).exclude(triage__state=Triage.State.WITHDRAWN).order_by("-start")
    follow_up = {"owner": case.owner and case.owner.username, "work_order": case.work_order}
    return (
        row(case.pk, list(members[:LATEST]))
        | follow_up
        | {"fault": case.fault or None, "repaired_at": case.repaired_at}
    )


@router.post("/cases/{id}/labels", response={201: list[LabelOut]} | REFUSALS, auth=Bearer("sentinel.label"))
def add_labels(request: Request, id: int, given: CaseVerdict) -> Status[list[Label]]:
    """Labels exactly the episodes named, in one step, which one undo takes back."""
    members = Episode.objects.filter(triage__case=get_object_or_404(Case, pk=id)).prefetch_related("monitor")
    found = members.in_bulk([pk for pk in given.episodes if 0 < pk < 2**63])
    if strangers := [pk for pk in given.episodes if pk not in found]:
        raise Refusal(f"Episode {strangers[0]} is not in this case, or no longer is. Nothing was labelled.")
    first, *rest = (ShownEpisode.of(found[pk]) for pk in dict.fromkeys(given.episodes))
    return Status(201, given.record([first, *(each._replace(listed=True) for each in rest)], request.user))
