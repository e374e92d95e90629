"""Reviewed labels, for the page, the command and the API alike."""

from collections.abc import Iterator
from typing import Any, Literal

from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from monitoring.models import Asset, AuditEntry

Format = Literal["csv", "jsonl", "parquet"]
Per = Literal["label", "window"]
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}


def stream(asset: Asset | None, per: Per, format: Format) -> Iterator[bytes]:
    from review.export import formats, tables  # Arrow's writers are slow to import

    return formats.WRITERS[format](tables.table(per, asset))


def download(user: Any, asset: Asset | None, per: Per, format: Format) -> StreamingHttpResponse:
    AuditEntry.record(user, "exported labels", asset or "all assets", f"per {per}, as {format}")
    name = f"{asset.slug if asset else 'sentinel'}-{per}s-{timezone.localdate()}.{format}"
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(stream(asset, per, format), content_type=MEDIA_TYPES[format], headers=headers)
