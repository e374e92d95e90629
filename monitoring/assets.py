"""Creating assets, and telling the worker that one has changed."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.text import slugify

from monitoring.engine.errors import Refusal
from monitoring.models import Asset
from monitoring.signals import work_added


def slug_of(name: str) -> str:
    slug = slugify(name, allow_unicode=True)
    if not slug or len(name) > 100 or len(slug) > 100 or not name.isprintable():
        raise Refusal("An asset's name needs a letter or a digit, and at most 100 printable characters.")
    return slug


def get(name: str) -> Asset:
    if asset := Asset.objects.select_related("monitor__model").filter(slug=slug_of(name)).first():
        return asset
    known = ", ".join(Asset.objects.values_list("slug", flat=True)[:20]) or "none yet"
    raise Refusal(f"There is no asset “{name}”. Assets: {known}.")


def get_or_create(name: str, **defaults: Any) -> tuple[Asset, bool]:
    return Asset.objects.get_or_create(slug=slug_of(name), defaults={"name": name, **defaults})


def lock(asset: Asset) -> Asset:
    """The asset as it is now, held until the transaction ends. On SQLite the transaction itself is the lock."""
    rows = Asset.objects.select_for_update(of=["self"], no_key=True)
    return rows.select_related("monitor__model").get(pk=asset.pk)


def announce(asset: Asset) -> None:
    transaction.on_commit(partial(work_added.send, Asset, asset_id=asset.pk))


def touch(asset: Asset, all_episodes: bool = False, **fields: Any) -> None:
    """Put the asset behind, so that the worker looks at it again."""
    if all_episodes:
        fields |= {"rules_sequence": F("sequence") + 1, "attempts": 0}
    behind_since = Coalesce("behind_since", Value(timezone.now()))
    Asset.objects.filter(pk=asset.pk).update(sequence=F("sequence") + 1, behind_since=behind_since, **fields)
    announce(asset)
