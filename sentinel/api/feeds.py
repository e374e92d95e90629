"""The readings that feeds send."""

import gzip
import io
import zlib
from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from monitoring.engine.errors import Refusal
from monitoring.readers import Report, limits, read_payload
from monitoring.storage import feeds
from sentinel.api.schemas import REFUSALS, Refused
from sentinel.pages.base import Request

router = Router(tags=["readings"])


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


@router.post(
    "/assets/{slug}/readings",
    response={200: Receipt, frozenset({413, 415}): Refused} | REFUSALS,
    openapi_extra={"requestBody": BODY},
)
def add_readings(request: Request, slug: str) -> Report:
    """Answers 200 only once the readings are stored, and a retry is harmless. A new slug creates its asset."""
    intake = feeds.Intake(request.user)
    memory = intake.memory_of(slug)
    report = Report(origins=dict(memory.origins))
    frame = read_payload(body_of(request), request.headers["Content-Type"], memory.options, report, memory.signals)
    intake.receive(slug, frame, report)
    return report
