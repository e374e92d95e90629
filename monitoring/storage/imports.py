"""Storing readings as imports, all or nothing."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

from django.db import transaction
from django.db.models import QuerySet

from monitoring import assets, hooks
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import FILE_PART_CELLS, Frame
from monitoring.engine.history import History, Piece
from monitoring.engine.threads import map_ahead
from monitoring.engine.times import moment
from monitoring.models import Asset, AuditEntry, Import, ReadingChunk, Signal
from monitoring.models.base import Author, from_json, to_json
from monitoring.models.prepared import prepared
from monitoring.readers import ReadOptions, Report, limits, read_file
from monitoring.storage import digests, holdings, withdrawals
from monitoring.storage.traces import Arrival
from monitoring.text import storable
from monitoring.turns import Transaction


def accept(asset: Asset, source: Import, new_rows: int, names: Iterable[str], units: dict[str, str]) -> dict[str, Any]:
    """Make an import count, once its chunks are in. The asset must be locked. Returns the changes to its row."""
    if asset.retired_at:
        raise Refusal(f"{asset} is retired and takes no readings. An admin can bring it back.")
    Signal.objects.bulk_create(
        [Signal(asset=asset, name=name, unit=storable(units.get(name, "")[:30])) for name in names],
        ignore_conflicts=True,
    )
    if source.sequence is None:  # a live batch is stored with its number
        source.sequence = asset.sequence + 1
        source.save(update_fields=["sequence", "first", "last", "report"])
    if source.first is not None:
        asset.require_readings(source.first, "Leave the rows up to then out of the file.")
        changes_something = source.live or source.shift or source.report.get("stored")
        if changes_something and (not asset.last_reading_at or moment(source.first) <= asset.last_reading_at):
            holdings.note_if_trained_on(asset, source)
    return {"readings": asset.readings + new_rows, **holdings.ends_with(asset, source)}


def name_signals(frame: Frame, known: dict[str, bool]) -> Frame:
    """Match the frame's columns to the known signals, and add the others to `known` as new."""
    frame = frame.spelt_as(known)
    known.update({name: True for name in frame.columns if name not in known})
    if len(known) > limits.SIGNALS:
        raise Refusal(f"This would give the asset more than {limits.SIGNALS:,} signals. Split it into several assets.")
    return frame


@prepared
def signal_names(asset: int) -> QuerySet:
    return Signal.objects.filter(asset=asset).values_list("name")


def known_signals(asset: Asset) -> dict[str, bool]:
    """By name, whether each is new: none is, until `name_signals` adds some."""
    return {name: False for [name] in signal_names(asset.pk)}


def discard_unfinished(sources: Sequence[Import]) -> None:
    unfinished = Import.objects.filter(pk__in=[source.pk for source in sources], sequence=None)
    withdrawals.delete_chunks(unfinished)
    unfinished.delete()


class Staging:
    """Imports whose chunks go in by short transactions, so that feeds go on, and count only once all are in."""

    def __init__(self, asset: Asset, last_transaction: Transaction = transaction.atomic) -> None:
        self.asset, self.last_transaction = asset, last_transaction
        self.began_at = Asset.objects.values_list("sequence", flat=True).get(pk=asset.pk)
        self.known = known_signals(asset)
        self.staged: list[tuple[Import, int]] = []  # with the number of new timestamps in each
        self.pieces: list[Piece] = []  # of all the staged imports
        self.earlier: dict[Import, list[Import]] = {}  # for each staged import, the earlier ones of the same file
        self.replaced: list[Import] = []  # to be withdrawn in favour of the staged ones

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if not failure:
                self.commit()
        finally:
            discard_unfinished([source for source, _ in self.staged])

    def add_file(self, source: Import, file: digests.Recognised, frames: Iterable[Frame], report: Report) -> None:
        """One that was loaded before, with its times read another way, takes the place of that import."""
        source.digest, source.options = file.digest, storable(to_json(file.options))
        for old in file.mistimed:
            report.note(f"It replaces the import of {old.created_at:%Y-%m-%d}, which read its times another way.")
        self.replaced += file.mistimed
        self.add(source, frames, report)
        self.earlier[source] = file.earlier

    def add(self, source: Import, frames: Iterable[Frame], report: Report) -> None:
        source.save()
        self.staged.append((source, 0))
        stored = ReadingChunk.objects.of_asset(self.asset).exclude(source__in=self.replaced)
        earlier = list(self.pieces)
        unsaved: deque[Frame] = deque()

        def counted(frame: Frame) -> Frame:
            frame = name_signals(frame, self.known)
            held = stored.history(int(frame.times[0]) - 1, int(frame.times[-1])).pieces + self.pieces
            report.discount(frame, History(held + History.of(*unsaved).pieces).held_at(frame))
            unsaved.append(frame)
            return frame

        def encoded(frame: Frame) -> list[tuple[Frame, ReadingChunk]]:
            parts = frame.split(FILE_PART_CELLS)
            return [(part, ReadingChunk.of(part, asset=self.asset, source=source)) for part in parts]

        for parts in map_ahead(encoded, map(counted, filter(len, frames))):
            ReadingChunk.objects.bulk_create(chunk for _, chunk in parts)
            self.pieces += (Piece.of(part, ReadingChunk.objects.filter(pk=chunk.pk).frame) for part, chunk in parts)
            unsaved.popleft()
        if not (own := History(self.pieces[len(earlier) :])).pieces:
            raise Refusal(f"{source.name} holds no readings.")
        source.first, source.last, source.report = own.first, own.last, storable(asdict(report))
        span = own.first - 1, own.last
        before = stored.history(*span, columns=[]).pieces + History(earlier).within(*span)
        added = source.chunks.history(columns=[]).pieces
        self.staged[-1] = source, History(before + added).count() - History(before).count()

    def commit(self) -> None:
        others = self.asset.imports.filter(sequence__gt=self.began_at).exclude(pk__in=[s.pk for s, _ in self.staged])
        arrivals = [Arrival(source, self.earlier.get(source, [])) for source, _ in self.staged]
        replacements = [(old, withdrawals.prepare(withdrawals.of_file(old))) for old in self.replaced]
        followers = [hooks.prepare(hooks.readings_arriving, asset=self.asset, arrival=each) for each in arrivals]
        with self.last_transaction():
            for old, take_out in replacements:
                if not withdrawals.is_withdrawn(old):
                    take_out()
            for source, new_rows in self.staged:
                asset = assets.lock(self.asset)
                changes = accept(asset, source, new_rows, filter(self.known.get, self.known), source.report["units"])
                raced = others.filter(first__lte=source.last, last__gte=source.first, withdrawn_at=None).exists()
                assets.touch(asset, **changes | (holdings.extent(asset) if raced else {}))
                AuditEntry.record(source.author, "imported a file", asset, source.name)
            for follow in chain(*followers):
                follow()
        if self.replaced:
            withdrawals.tidy_up(self.asset)


def store_files(
    asset: Asset,
    paths: list[Path],
    options: ReadOptions,
    *,
    name: str = "",
    author: Author = None,
    progress: Callable[[float], None] | None = None,
    last_transaction: Transaction = transaction.atomic,
) -> list[Import | None]:
    """Store all the files or none. One that was loaded before, in the same way, changes nothing and gives None."""
    stored: list[Import | None] = []
    with Staging(asset, last_transaction) as staging:
        for path in paths:
            file = digests.recognise(asset, options, partial(digests.of_file, path))
            if digests.seen_before(asset, file.digest) or any(each and each.digest == file.digest for each in stored):
                stored.append(None)
                continue
            source, report = Import(asset=asset, name=storable(name or path.name)[:255], author=author), Report()
            staging.add_file(source, file, read_file(path, options, report, progress), report)
            stored.append(source)
    remember(asset, options)
    return stored


def file_options(asset: Asset) -> ReadOptions:
    """How to read a file, or a typed time, unless told otherwise: as the asset's last file was read."""
    return from_json(ReadOptions, asset.read_options if asset.file_options is None else asset.file_options)


@transaction.atomic
def remember(asset: Asset, options: ReadOptions) -> None:
    """A feed that has neither begun nor been set up apart starts from the same options as the files."""
    asset = assets.lock(asset)
    before = from_json(ReadOptions, asset.file_options or {}).without_layout()
    follows_files = not asset.fed_at and from_json(ReadOptions, asset.read_options) == before
    feed = {"read_options": to_json(options.without_layout())} if follows_files else {}
    Asset.objects.filter(pk=asset.pk).update(file_options=storable(to_json(options)), **storable(feed))
