"""Groups of assets, and the severity cut that a group holds for all of them."""

from django.db import transaction
from django.utils import timezone

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.models import AuditEntry, Group
from monitoring.models.base import Author


def named(name: str) -> Group:
    """Unsaved if there is none yet. Letter case does not make another group."""
    if not (name := name.strip()) or len(name) > 100 or not name.isprintable():
        raise Refusal("A group's name needs from 1 to 100 printable characters.", "group")
    alike = [group for group in Group.objects.all() if group.name.casefold() == name.casefold()]
    return min(alike, key=lambda group: group.name != name, default=Group(name=name))


@transaction.atomic
def get_or_add(name: str, author: Author) -> Group:
    group, added = Group.objects.get_or_create(name=name)
    if added:
        AuditEntry.record(author, "added a group", group)
    return group


@transaction.atomic
def set_cut(group: Group, cut: float, author: Author, reason: str) -> None:
    if not Group.objects.filter(pk=group.pk).exclude(severity_cut=cut).update(severity_cut=cut, cut_at=timezone.now()):
        raise Refusal("Nothing differs from the group's live cut.", "reason")
    assets.touch_all(group.assets.all())
    AuditEntry.record(author, "set a group's severity cut", group, f"{group.severity_cut:.4g} → {cut:.4g}: {reason}")


@transaction.atomic
def delete(group: Group, author: Author) -> None:
    """Its assets stay, and are free of its cut."""
    assets.touch_all(group.assets.all())
    AuditEntry.record(author, "deleted a group", group)
    group.delete()
