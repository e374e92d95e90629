"""Telling the worker that an asset has changed."""

from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Coalesce
from django.utils import timezone

from monitoring.hooks import work_added
from monitoring.models import Asset


def announce(asset: Asset) -> None:
    transaction.on_commit(partial(work_added.send, Asset, asset_id=asset.pk))


def touch(asset: Asset, all_episodes: bool = False, **fields: Any) -> None:
    """Put the asset behind, so that the worker looks at it again; with `all_episodes`, at what mutes each too."""
    if all_episodes:
        fields |= {"rules_sequence": F("sequence") + 1, "attempts": 0}
    behind_since = Coalesce("behind_since", Value(timezone.now()))
    Asset.objects.filter(pk=asset.pk).update(sequence=F("sequence") + 1, behind_since=behind_since, **fields)
    announce(asset)
