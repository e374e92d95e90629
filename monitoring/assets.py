"""An asset's life, from its creation to its retirement, and telling the worker that one has changed."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from monitoring import group_settings, names, turns
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.errors import Refusal
from monitoring.hooks import criticality_changed, retirement_changed, work_added
from monitoring.models import Asset, AuditEntry, Group, ReadingChunk
from monitoring.models.base import Author
from monitoring.models.prepared import prepared


def get(name: str) -> Asset:
    if asset := names.find(name):
        return asset
    known = ", ".join(Asset.objects.values_list("slug", flat=True)[:20]) or "none yet"
    raise Refusal(f"There is no asset “{name}”. Assets: {known}.")


def get_or_create(name: str, **defaults: Any) -> tuple[Asset, bool]:
    while True:
        slug = names.free_slug(name)  # first, so that of two who create one name at once, the slower finds it taken
        if asset := names.find(name):
            return asset, False
        asset, created = Asset.objects.get_or_create(slug=slug, defaults={"name": name, **defaults})
        if created:
            return asset, True


@prepared
def locked(pk: int) -> QuerySet[Asset]:
    return Asset.objects.select_for_update(of=["self"], no_key=True).select_related("monitor__model").filter(pk=pk)


def lock(asset: Asset) -> Asset:
    """The asset as it is now, held until the transaction ends. On SQLite the transaction itself is the lock."""
    if not (found := locked(asset.pk)):
        raise Asset.DoesNotExist
    return found[0]


def announce(asset: Asset) -> None:
    transaction.on_commit(partial(work_added.send, Asset, asset_id=asset.pk))


def falling_behind(all_episodes: bool) -> dict[str, Any]:
    fields = {"sequence": F("sequence") + 1, "behind_since": Coalesce("behind_since", Value(timezone.now()))}
    return fields | {"rules_sequence": F("sequence") + 1, "attempts": 0} if all_episodes else fields


def touch(asset: Asset, all_episodes: bool = False, **fields: Any) -> None:
    """Put the asset behind, so that the worker looks at it again; with `all_episodes`, at what mutes each too."""
    Asset.objects.filter(pk=asset.pk).update(**fields | falling_behind(all_episodes))
    announce(asset)


def touch_all(rows: QuerySet[Asset]) -> None:
    """With `all_episodes`, and however many there are. The sweeper announces them."""
    list(rows.select_for_update(no_key=True).order_by("pk").values_list("pk"))  # one order of locks for all
    rows.update(**falling_behind(all_episodes=True))


@transaction.atomic
def add(name: str, group: Group | None, author: Author, **fields: Any) -> Asset:
    names.require_free(name)
    asset, _ = Asset.objects.get_or_create(slug=names.free_slug(name), defaults={"name": name, **fields})
    AuditEntry.record(author, "added an asset", asset)
    set_group(asset, group, author)
    return asset


def rename(asset: Asset, name: str, author: Author) -> None:
    if name != asset.name:
        names.require_free(name, asset)
        Asset.objects.filter(pk=asset.pk).update(name=name)
        AuditEntry.record(author, "renamed an asset", name, f"{asset} → {name}")


@transaction.atomic
def set_group(asset: Asset, group: Group | None, author: Author) -> None:
    if group != asset.group:
        group_settings.hand_down(lock(asset), group)
        touch(asset, all_episodes=True, group=group)
        AuditEntry.record(author, "moved an asset", asset, f"{asset.group or 'no group'} → {group or 'no group'}")


def set_criticality(asset: Asset, criticality: str, author: Author) -> None:
    with transaction.atomic():
        asset = lock(asset)
        if criticality == asset.criticality:
            return
        AuditEntry.record(author, "changed criticality", asset, f"{asset.criticality} → {criticality}")
        asset.criticality = criticality
        asset.save(update_fields=["criticality"])
    criticality_changed.send(Asset, asset=asset)


@transaction.atomic
def set_feed(asset: Asset, author: Author, detail: str, **fields: Any) -> None:
    touch(asset, **fields)
    AuditEntry.record(author, "changed feed settings", asset, detail)


def set_retired(asset: Asset, retired: bool, author: Author) -> None:
    if retired != bool(asset.retired_at):
        with transaction.atomic():
            Asset.objects.filter(pk=asset.pk).update(retired_at=timezone.now() if retired else None)
            AuditEntry.record(author, "retired an asset" if retired else "brought back an asset", asset)
        retirement_changed.send(Asset, asset=asset)


def lock_to_delete(asset: Asset) -> Asset:
    asset = lock(asset)
    if asset.jobs.pending().exists():
        raise Refusal(f"A job on {asset} has not finished. Wait for it or cancel it, then delete the asset.")
    # Limit episodes follow from its readings, and go with them.
    if asset.monitor_id or asset.labels.exists() or asset.episodes.exclude(kind=EpisodeKind.LIMIT).exists():
        raise Refusal(f"{asset} has a monitor or labels, which are never deleted. Retire it instead.")
    return asset


def delete(asset: Asset, author: Author) -> None:
    """Only for a false start. Once an asset has a monitor it is retired instead, so that its history stays.

    It loses all its readings at once, and their space is freed in turns.
    """
    with transaction.atomic():
        asset = lock_to_delete(asset)
        asset.imports.update(sequence=None)
        Asset.objects.filter(pk=asset.pk).update(readings=0, first_reading_at=None, last_reading_at=None)
    turns.delete(ReadingChunk.objects.filter(asset=asset, source__sequence=None), turns.CHUNKS)
    turns.delete(asset.imports.filter(sequence=None), turns.ROWS)
    if asset.episodes.exists():
        Asset.objects.filter(pk=asset.pk).update(retired_at=timezone.now())
        retirement_changed.send(Asset, asset=asset)  # so that other assets stand for the cases that it shares
        turns.delete(asset.episodes.all(), turns.EPISODES)
    with transaction.atomic():
        lock_to_delete(asset).delete()
        AuditEntry.record(author, "deleted an asset", asset, f"{asset.readings:,} readings")
