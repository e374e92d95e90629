"""The readings that one feed sends for many assets."""

from typing import Any

from ninja import Field, Router, Schema

from monitoring.engine.errors import Refusal
from monitoring.readers import FleetReport, read_fleet_payload
from monitoring.storage import feeds
from sentinel.api.feeds import BODY, EXAMPLE, Receipt, body_of
from sentinel.api.schemas import REFUSALS, Refused
from sentinel.pages.base import Request

router = Router(tags=["readings"])


class FleetReceipt(Schema):
    """Assets go by their names as they were sent. The totals count the rows of `assets` and `unassigned`."""

    rows: int
    stored: int
    repeated: int
    rejected: int
    assets: dict[str, Receipt]
    refused: dict[str, str] = Field(description="The assets of which nothing was stored, and why.")
    unassigned: Receipt = Field(description="The rows that name no asset.")


FLEET_BODY = BODY | {
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "asset,time,pressure\npump-1,2024-05-01T14:30:00Z,8.2\n"},
        "application/json": {
            "schema": {"type": ["array", "object"], "description": "A row, a list of rows, or Telegraf's metrics."},
            "example": [{"asset": "pump-1"} | EXAMPLE],
        },
    }
}


@router.post(
    "/readings",
    response={200: FleetReceipt, frozenset({413, 415}): Refused} | REFUSALS,
    openapi_extra={"requestBody": FLEET_BODY},
)
def add_fleet_readings(request: Request) -> dict[str, Any]:
    """A batch for many assets, told apart by a column, key or Telegraf tag called `asset`.

    Each is read and stored as if it had been sent alone. One that is refused holds up no other.
    """
    report, intake = FleetReport(), feeds.Intake(request.user)
    frames = read_fleet_payload(body_of(request), request.headers["Content-Type"], report, intake.memory_of)
    for name, frame in frames.items():
        try:
            intake.receive(name, frame, report.assets[name])
        except Refusal as refusal:
            report.refusals[name] = refusal
            del report.assets[name]
    parts = [*report.assets.values(), report.unassigned]
    totals = {
        count: sum(getattr(part, count) for part in parts) for count in ("rows", "stored", "repeated", "rejected")
    }
    refused = {name: str(refusal) for name, refusal in report.refusals.items()}
    return totals | {"assets": report.assets, "refused": refused, "unassigned": report.unassigned}
