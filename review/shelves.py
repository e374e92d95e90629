"""Putting an asset or a signal aside for a while. Its unreviewed episodes come back when the shelf expires."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from monitoring.engine.times import iso, micros
from monitoring.models import Asset, AuditEntry
from monitoring.models.base import Author
from review import triage
from review.models import Shelf, Triage


def sort_again(asset: Asset) -> None:
    triage.refresh_states(asset, Triage.State.OPEN, Triage.State.SHELVED)


def shelve(asset: Asset, author: Author, reason: str, until: datetime, signal: str = "") -> Shelf:
    with transaction.atomic():
        shelf = Shelf.objects.create(asset=asset, signal=signal, reason=reason, until=until, author=author)
        AuditEntry.record(author, "shelved", shelf, f"until {iso(micros(until))}: {reason}")
    sort_again(asset)
    return shelf


def lift(shelf: Shelf, author: Author) -> None:
    with transaction.atomic():
        shelf.until = timezone.now()
        shelf.save(update_fields=["until"])
        AuditEntry.record(author, "unshelved", shelf)
    sort_again(shelf.asset)
