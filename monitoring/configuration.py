"""The one way to change an asset's monitor settings, for pages, commands and groups of assets alike."""

from dataclasses import replace
from enum import Enum, auto
from functools import cache, partial

from django.db import transaction

from monitoring import assets, monitors, signals, training
from monitoring.changes import Change
from monitoring.declarations import spelt_condition
from monitoring.engine import memory
from monitoring.models import Asset, AuditEntry
from monitoring.models.base import Author, to_json
from monitoring.storage import holdings


class Outcome(Enum):
    UNCHANGED = auto()
    SAVED = auto()  # as a new version, which is live
    KEPT = auto()  # for the first training
    TRAINING = auto()


def spelt_for(asset: Asset, change: Change) -> Change:
    """Refuses a running condition on a signal that the asset lacks."""
    if not (asset.readings and (running := change.training.get("running"))):
        return change
    running = spelt_condition(running, asset.signals.values_list("name", flat=True))
    return replace(change, training=change.training | {"running": running})


def apply(
    asset: Asset, change: Change, author: Author, reason: str, *, train: bool = False, candidate: bool = False
) -> Outcome:
    """New rules go live at once. Anything else needs a new model, which goes live when its job has succeeded.

    `train` asks for a new model even if nothing else does, and `candidate` holds that model back for a comparison.
    """
    drafted = cache(partial(monitors.draft, change=Change(rules=change.rules, target=change.target)))
    live = Asset.objects.select_related("monitor__model").get(pk=asset.pk).monitor
    if live and change.target and not train and change.applied_to(live.settings).training == live.settings.training:
        drafted(live)  # now, since finding a threshold is too slow to hold a lock for
    with transaction.atomic():
        asset = assets.lock(asset)
        change = spelt_for(asset, change)
        before = training.starting_point(asset)
        after = change.applied_to(before)
        if after.training.window != before.training.window:
            memory.require_room(holdings.history(asset), after.training.window)
        if train or (asset.monitor and after.training != before.training):
            training.order(asset, training.Order(after, reason, candidate), author)
            return Outcome.TRAINING
        if asset.monitor:
            version = drafted(asset.monitor)
            if version.settings == asset.monitor.settings:
                return Outcome.UNCHANGED
            monitors.save_version(version, author, reason)
            return Outcome.SAVED
        if after == before:
            return Outcome.UNCHANGED
        if after.training != before.training and training.under_way(asset):
            training.order(asset, training.Order(after, reason), author)
        training.forget_failures(asset)
        assets.touch(asset, first_settings=to_json(after))
        AuditEntry.record(author, "changed the settings for a first training", asset, reason)
        return Outcome.KEPT


def apply_load_options(asset: Asset, change: Change, author: Author, source: str, with_tag_list: bool) -> None:
    """The options that came with files, which may be the same at every load. An untrained asset may then train."""
    if change.target == asset.settings.target:
        change = replace(change, target=None)  # it was met once, and the threshold stands
    apply(asset, change, author, f"Options given with {source}", train=with_tag_list and signals.need_training(asset))
    if not asset.monitor:
        training.train_when_ready(asset)
