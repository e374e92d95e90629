"""An admin's word that a concern needs no attention, which holds until its cause changes."""

from django.db import transaction

from monitoring.engine.errors import Refusal
from monitoring.health import attention
from monitoring.health.attention import Concern
from monitoring.models import Asset, AuditEntry, Dismissal
from monitoring.models.base import Author


def present_concern(asset: Asset, cause: str) -> Concern:
    found = attention.survey(Asset.objects.filter(pk=asset.pk))
    for each in found.flagged + found.dismissed:
        for concern in each.concerns:
            if concern.cause == cause:
                return concern
    raise Refusal(f"That concern of {asset} has changed or gone meanwhile.")


def dismiss(asset: Asset, cause: str, author: Author) -> None:
    concern = present_concern(asset, cause)
    with transaction.atomic():
        _, created = Dismissal.objects.get_or_create(asset=asset, cause=cause)
        if created:
            AuditEntry.record(author, "dismissed a concern", asset, concern.message)


def restore(asset: Asset, cause: str, author: Author) -> None:
    concern = present_concern(asset, cause)
    with transaction.atomic():
        deleted, _ = Dismissal.objects.filter(asset=asset, cause=cause).delete()
        if deleted:
            AuditEntry.record(author, "restored a concern", asset, concern.message)


def forget_outdated() -> None:
    """Those whose concern has gone, so that it is listed again if it comes back."""
    stored = list(Dismissal.objects.all())
    found = attention.survey(Asset.objects.filter(pk__in=Dismissal.objects.values("asset")))
    present = {(each.asset.pk, concern.cause) for each in found.dismissed for concern in each.concerns}
    Dismissal.objects.filter(pk__in=[row.pk for row in stored if (row.asset_id, row.cause) not in present]).delete()
