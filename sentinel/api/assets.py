"""Assets and their state."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from monitoring import assets, names, readiness
from monitoring.health import problems
from monitoring.models import Asset, Job
from sentinel.api.auth import Bearer
from sentinel.api.schemas import REFUSALS, Paging
from sentinel.pages.base import Request

router = Router(tags=["assets"])


class ProblemOut(Schema):
    kind: problems.ProblemKind
    signal: str | None = Field(None, alias="signal.name")
    since: datetime
    message: str


class NeedsOut(Schema):
    progress: float = Field(description="From 0 to 1.")
    lacking: str


class AssetOut(Schema):
    slug: str
    name: str
    group: str | None = Field(None, alias="group.name")
    criticality: Asset.Criticality
    simulated: bool
    retired_at: datetime | None
    readings: int = Field(description="Distinct timestamps stored.")
    first_reading_at: datetime | None
    last_reading_at: datetime | None
    fed_at: datetime | None = Field(description="When the last live batch arrived.")
    caught_up: bool = Field(description="Whether the worker has done all that the stored readings ask of it.")
    monitor_version: int | None = Field(None, alias="monitor.number", description="Null until it is trained.")
    intensity: float | None = Field(description="Of the last scored window.")
    needs: NeedsOut | None = Field(description="What it still lacks for its first training.")
    problems: list[ProblemOut]

    @staticmethod
    def resolve_caught_up(asset: Asset) -> bool:
        return asset.watermark >= asset.sequence and not asset.has_jobs  # type: ignore[attr-defined]

    @staticmethod
    def resolve_needs(asset: Asset) -> dict[str, Any] | None:
        needs = None if asset.monitor else readiness.still_needs(asset)
        return dict(zip(("progress", "lacking"), needs, strict=True)) if needs else None


class AssetIn(Schema):
    model_config = {"extra": "forbid"}

    criticality: Asset.Criticality


class AssetPage(Schema):
    items: list[AssetOut]
    count: int


def described() -> QuerySet[Asset]:
    """In one query, since a job that ends between two would make an asset look caught up before it is scored."""
    waiting = Job.objects.pending().filter(asset=OuterRef("pk"))
    return Asset.objects.select_related("monitor", "group").annotate(has_jobs=Exists(waiting)).order_by("slug")


def with_problems(found: Sequence[Asset]) -> Sequence[Asset]:
    lists: dict[int, list[problems.Problem]] = {asset.pk: [] for asset in found}
    for problem in problems.of(found):
        lists[problem.asset.pk].append(problem)
    for asset in found:
        asset.problems = lists[asset.pk]  # type: ignore[attr-defined]
    return found


@router.get("/assets", response={200: AssetPage} | REFUSALS)
def list_assets(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """In order of slug, retired ones too."""
    page = list(described()[paging.offset : paging.offset + paging.limit])
    return {"items": with_problems(page), "count": Asset.objects.count()}


@router.get("/assets/{slug}", response={200: AssetOut} | REFUSALS)
def get_asset(request: HttpRequest, slug: str) -> Asset:
    """By its slug, or by any name under which it takes readings."""
    asset = names.fed_as(slug)
    return with_problems([get_object_or_404(described(), pk=asset.pk if asset else None)])[0]


@router.patch("/assets/{slug}", response={200: AssetOut} | REFUSALS, auth=Bearer("sentinel.administer"))
def change_asset(request: Request, slug: str, given: AssetIn) -> Asset:
    assets.set_criticality(get_asset(request, slug), given.criticality.value, request.user)
    return get_asset(request, slug)
