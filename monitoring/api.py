"""Assets, and the feeds that send their readings, over HTTP."""

import gzip
import io
import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from ninja.errors import HttpError

from monitoring import assets, imports, monitors, problems
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, AuditEntry, Job
from monitoring.models.base import from_json
from monitoring.readers import ReadOptions, Report, limits, read_payload

reading, feeding = Router(tags=["assets"]), Router(tags=["readings"])


class Refused(Schema):
    detail: str | list[dict[str, Any]]


REFUSALS: dict[Any, Any] = {frozenset({400, 401, 403, 404, 422, 429, 503}): Refused}


class ProblemOut(Schema):
    kind: problems.Kind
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
        needs = None if asset.monitor else monitors.still_needs(asset)
        return dict(zip(("progress", "lacking"), needs, strict=True)) if needs else None


class AssetPage(Schema):
    items: list[AssetOut]
    count: int


class Paging(Schema):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, le=10**12)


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


@reading.get("/assets", response={200: AssetPage} | REFUSALS)
def list_assets(request: HttpRequest, paging: Query[Paging]) -> dict[str, Any]:
    """In order of slug, retired ones too."""
    page = list(described()[paging.offset : paging.offset + paging.limit])
    return {"items": with_problems(page), "count": Asset.objects.count()}


@reading.get("/assets/{slug}", response={200: AssetOut} | REFUSALS)
def get_asset(request: HttpRequest, slug: str) -> Asset:
    return with_problems([get_object_or_404(described(), slug=assets.slug_of(slug))])[0]


class Rejection(Schema):
    line: int
    reason: str


class Receipt(Schema):
    """rows = stored + repeated + rejected"""

    rows: int
    stored: int
    repeated: int = Field(description="Rows that were stored already.")
    rejected: int
    conflicts: int = Field(description="Readings that replaced a different value for the same signal and time.")
    invalid: dict[str, int] = Field(description="By signal, the values that cannot be used.")
    rejections: list[Rejection]
    left_out: dict[str, str] = Field(description="Columns that are not signals, and why.")
    notes: list[str]


EXAMPLE = {"timestamp": "2024-05-01T14:30:00Z", "pressure": 8.2, "temperature": 64.5}
BODY = {
    "required": True,
    "description": f"At most {limits.BODY_BYTES // limits.MB} MB, also once unpacked from `Content-Encoding: gzip`.",
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "timestamp,pressure\n2024-05-01T14:30:00Z,8.2\n"},
        "application/json": {
            "schema": {"type": ["array", "object"], "description": "A row, a list of rows, or Telegraf's metrics."},
            "example": [EXAMPLE],
        },
    },
}


def bounded(stream: Any) -> bytes:
    """A stream's bytes, without ever holding much more than the limit."""
    data = stream.read(limits.BODY_BYTES + 1)
    if len(data) > limits.BODY_BYTES:
        limit = limits.BODY_BYTES // limits.MB
        raise HttpError(413, f"A batch may hold at most {limit} MB, also once unpacked. Send smaller batches.")
    return data


def body_of(request: HttpRequest) -> bytes:
    kind, encoding = request.content_type or "", request.headers.get("Content-Encoding", "identity").lower()
    if not (kind.startswith("text/") or kind.endswith(("json", "csv"))):
        raise HttpError(415, "Send the readings with Content-Type: text/csv or application/json.")
    if encoding not in ("identity", "gzip"):
        raise HttpError(415, "Send the readings uncompressed, or with Content-Encoding: gzip.")
    body = bounded(request)
    try:
        return bounded(gzip.GzipFile(fileobj=io.BytesIO(body))) if encoding == "gzip" else body
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal("The body is not complete gzip, though its Content-Encoding says so.") from error


@feeding.post(
    "/assets/{slug}/readings",
    response={200: Receipt, frozenset({413, 415}): Refused} | REFUSALS,
    openapi_extra={"requestBody": BODY},
)
def add_readings(request: HttpRequest, slug: str) -> Report:
    """Answers 200 only once the readings are stored, and a retry is harmless. A new slug creates its asset."""
    asset = Asset.objects.filter(slug=assets.slug_of(slug)).only("read_options", "origins").first()
    options = from_json(ReadOptions, asset.read_options if asset else {})
    report = Report(origins=dict(asset.origins) if asset else {})
    signals = imports.known_signals(asset) if asset else {}
    frame = read_payload(body_of(request), request.content_type or "", options, report, signals)
    with transaction.atomic():
        if not asset:
            asset, created = assets.get_or_create(slug)
            if created:
                AuditEntry.record(request.user, "created an asset by sending readings", asset)
        if not imports.store_batch(asset, frame, report):
            report.stored, report.repeated = 0, report.stored + report.repeated
    return report
