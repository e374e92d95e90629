"""The state that a form is drawn from, in words, so that a change can be told as well as noticed."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Model
from django.utils import timezone

from monitoring import declarations, training
from monitoring.engine.times import format_duration, micros
from monitoring.models import Asset, Signal
from review.evaluation import differences
from review.models import ReasonList, Shelf, Triage
from review.wording import when

DrawnState = dict[str, str]
NOTHING = "none"


def monitor_settings(asset: Asset) -> dict[str, Any]:
    if not asset.monitor:
        return {"monitor": None, "settings for the first training": asset.first_settings}
    return {"monitor": asset.monitor} | differences.describe(asset.monitor)


def latest_training(asset: Asset) -> dict[str, Any]:
    job = training.jobs(asset).select_related("author").last()
    return {"latest training": job and f"ordered by {job.author or 'Sentinel'} on {when(job.created_at, True)} UTC"}


def signal_settings(signal: Signal) -> dict[str, Any]:
    return {name.replace("_", " "): getattr(signal, name) for name in declarations.SETTINGS}


def shelves(asset: Asset) -> dict[str, Any]:
    return {"shelved because": [shelf.reason for shelf in Shelf.objects.active().filter(asset=asset)]}


# What a form can depend on besides a row's own fields.
ASPECTS: dict[str, Callable[[Any], dict[str, Any]]] = {
    "monitor_settings": monitor_settings,
    "latest_training": latest_training,
    "signal_settings": signal_settings,
    "shelves": shelves,
    "events": lambda asset: {"known events": asset.events.count()},
    "tokens": lambda person: {"tokens ending in": [token.hint for token in person.tokens.order_by("pk")]},
    "reasons": lambda person: {"reasons": ReasonList.current()},
}


def written(value: Any) -> str:
    match value:
        case None | "" | []:
            return NOTHING
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{when(value, True)} UTC"
        case timedelta():
            return format_duration(micros(value)) if value else NOTHING
        case list() | tuple():
            return ", ".join(map(written, value))
        case dict():
            return "; ".join(f"{name} {written(value[name])}" for name in sorted(value)) or NOTHING
    return str(value)


def state_of(row: Model, aspects: list[str]) -> DrawnState:
    """Times are in UTC, so that a change of the user's zone is no change of state."""
    values: dict[str, Any] = {}
    with timezone.override(UTC):
        for name in aspects:
            values |= ASPECTS[name](row) if name in ASPECTS else {name.replace("_", " "): getattr(row, name)}
        return {name.lower(): written(value) for name, value in values.items()}


def changes(row: Model, before: DrawnState, after: DrawnState, name_row: bool) -> list[str]:
    title = f"Episode {row.pk}" if isinstance(row, Triage) else str(row)
    found = []
    for name in before | after:
        if (old := before.get(name, NOTHING)) != (new := after.get(name, NOTHING)):
            found.append(f"{title}, {name}: {old} → {new}" if name_row else f"{name.capitalize()}: {old} → {new}")
    return found
