"""Taking in a live feed's batch."""

from contextlib import suppress

from django.db import transaction

from monitoring import assets, names
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.models import Asset, AuditEntry
from monitoring.models.base import Author, from_json
from monitoring.readers import AssetMemory, ReadOptions, Report
from monitoring.storage import batches, imports


def locked_asset(name: str, author: Author) -> Asset:
    """One that is deleted while the batch waits for it is made anew, as it would be a moment later."""
    while True:
        if not (asset := names.fed_as(name)):
            asset, created = assets.get_or_create(name)
            if created:
                AuditEntry.record(author, "created an asset by sending readings", asset)
        try:
            return assets.lock(asset)
        except Asset.DoesNotExist:
            continue


def require_one_sender(asset: Asset, name: str) -> None:
    """Two names that differ only in punctuation can lead to one slug, and are more likely two machines."""
    if not asset.feed_name:
        Asset.objects.filter(pk=asset.pk).update(feed_name=names.folded(name))
    elif names.confusable(name, asset.feed_name):
        raise Refusal(
            f"“{name}” leads to the asset that is fed as “{asset.feed_name}”. If it is another machine, give it "
            "another name. If it is the same, have the asset forget its senders, on its Data tab."
        )


class Intake:
    """One request's batches. Each asset is looked up once, before its batch is read."""

    def __init__(self, author: Author) -> None:
        self.author = author
        self.found: dict[str, Asset] = {}

    def memory_of(self, name: str) -> AssetMemory:
        """What a batch for this name is read with."""
        try:
            asset = names.fed_as(name)
        except Refusal:  # raised again, for this asset alone, when its readings are stored
            asset = None
        if not asset:
            return AssetMemory()
        self.found[name] = asset
        return AssetMemory(from_json(ReadOptions, asset.read_options), asset.origins, imports.known_signals(asset))

    def store(self, name: str, frame: Frame, report: Report) -> bool:
        if (asset := self.found.get(name)) and asset.feed_name == names.folded(name):
            with suppress(Asset.DoesNotExist):
                return batches.store(asset, frame, report)
        with transaction.atomic():
            asset = locked_asset(name, self.author)
            require_one_sender(asset, name)
            return batches.store(asset, frame, report)

    def receive(self, name: str, frame: Frame, report: Report) -> None:
        """A new name creates its asset, and a batch that was seen before counts as repeated."""
        if not self.store(name, frame, report):
            report.stored, report.repeated = 0, report.stored + report.repeated
