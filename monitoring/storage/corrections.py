"""Shifting a file, and shifting or withdrawing a stretch of fed readings.

Corrected copies are stored out of sight, and one short transaction swaps them in. What is taken from a feed gets an
import of its own, so it is listed, and can be corrected again, like a file.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial

from django.utils import timezone

from monitoring import assets
from monitoring.engine import strays
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History, Piece
from monitoring.engine.times import BEGINNING, END, format_duration, iso, micros
from monitoring.leases import Lease
from monitoring.models import Asset, AuditEntry, Import, Job, ReadingChunk
from monitoring.models.base import from_json
from monitoring.readers import Report
from monitoring.storage import imports, withdrawals
from monitoring.storage.withdrawals import Removal


@dataclass(frozen=True)
class Correction:
    """What a job is to do. Its fields are a stored format."""

    name: str = "Fed readings"
    file: int | None = None  # an import; without one, the fed readings that the next three select
    start: int = BEGINNING  # both ends are included
    end: int = END
    signals: tuple[str, ...] = ()  # none: all
    shift: int = 0  # 0: withdraw them

    @classmethod
    def of(cls, job: Job) -> "Correction":
        return from_json(cls, job.params)

    @property
    def direction(self) -> str:
        return f"{format_duration(abs(self.shift))} {'later' if self.shift > 0 else 'earlier'}"

    @property
    def title(self) -> str:
        what = self.name if self.file else self.name.lower()
        return f"Shift of {what}, {self.direction}" if self.shift else f"Withdrawal of {what}"

    def selected(self, frame: Frame) -> Frame:
        return frame.between(self.start - 1, self.end).only(self.signals or frame.columns).with_values()

    def rest(self, frame: Frame) -> Frame:
        others = frame.only(name for name in frame.columns if self.signals and name not in self.signals)
        before, after = frame.between(BEGINNING, self.start - 1), frame.between(self.end, END)
        return merge([before, others.between(self.start - 1, self.end), after]).with_values()


def check(asset: Asset, correction: Correction) -> None:
    """Refuse what is sure to fail, from the chunks' index alone."""
    chunks = ReadingChunk.objects.of_asset(asset).within(correction.start - 1, correction.end)
    chunks = chunks.filter(source=correction.file) if correction.file else chunks.filter(source__live=True)
    if not (spans := list(chunks.values_list("first", "last"))):
        raise Refusal("This file is withdrawn." if correction.file else "No fed readings lie in this time.")
    first, last = max(correction.start, min(spans)[0]), min(correction.end, max(last for _, last in spans))
    asset.require_readings(first + min(correction.shift, 0), "Readings can be corrected only after that.")
    if correction.shift > 0 and last + correction.shift > micros(timezone.now()) + strays.CLOCK_SKEW:
        raise Refusal("This would put readings in the future. Check the amount and the direction.", "amount")


def selection(chunks: History, correction: Correction) -> History:
    def load(piece: Piece) -> Frame:
        return correction.selected(piece.load())

    return History([piece._replace(load=partial(load, piece)) for piece in chunks.pieces])


class Corrector:
    def __init__(self, job: Job, lease: Lease) -> None:
        self.asset, self.author, self.lease = job.asset, job.author, lease
        self.correction = Correction.of(job)
        self.hidden: list[Import] = []  # whichever of these does not count in the end is deleted
        self.swaps: list[tuple[Import, Import]] = []  # a batch, and what is left of it

    def hide(self, source: Import) -> Import:
        source.save()
        self.hidden.append(source)
        return source

    def each(self, pieces: list[Piece], stage: str) -> Iterator[Frame]:
        for done, piece in enumerate(pieces):
            self.lease.renew(stage=stage, progress=done / len(pieces))
            if len(frame := piece.load()):
                yield frame

    def carve(self) -> Removal:
        """Copy each batch that the correction touches, without the selected readings."""
        asset, correction = self.asset, self.correction
        chunks = ReadingChunk.objects.of_asset(asset)
        spanning = chunks.filter(source__live=True).within(correction.start - 1, correction.end)
        batches = list(asset.imports.filter(pk__in=spanning.values("source")).order_by("sequence"))
        leaving: list[Piece] = []
        spans: list[tuple[int, int]] = []
        for done, batch in enumerate(batches):
            self.lease.renew(stage="Finding the readings", progress=done / len(batches))
            own = chunks.filter(source=batch).history()
            selected = selection(own, correction).pieces
            if found := [(int(times[0]), int(times[-1])) for each in selected if len(times := each.load().times)]:
                rest = self.hide(Import(asset=asset, live=True, first=batch.first, last=batch.last))
                for frame in filter(len, (correction.rest(piece.load()) for piece in own.pieces)):
                    ReadingChunk.of(frame, asset=asset, source=rest).save()
                self.swaps.append((batch, rest))
                leaving, spans = leaving + selected, spans + found
        if not spans:
            raise Refusal("No fed readings of these signals lie in this time.")
        first, last, rows = min(spans)[0], max(last for _, last in spans), sum(map(len, History(leaving).times()))
        note = f"Signals: {', '.join(correction.signals)}." if correction.signals else "All signals."
        report = asdict(Report(rows=rows, stored=rows, format="a feed", notes=[note]))
        record = Import(asset=asset, name=correction.name, first=first, last=last, report=report, author=self.author)
        untouched = chunks.exclude(source__in=[batch for batch, _ in self.swaps])
        rests = ReadingChunk.objects.filter(source__in=[rest for _, rest in self.swaps]).order_by("pk")
        staying = History(untouched.history().pieces + rests.history().pieces)
        return Removal(self.hide(record), History(leaving), staying, shift=correction.shift)

    def shifted_copy(self, removal: Removal) -> Import:
        old, shift = removal.record, removal.shift
        report = Report(**old.report)
        report = replace(report, notes=[*report.notes, f"Shifted {self.correction.direction}."])
        copy = Import(asset=self.asset, name=old.name, digest=old.digest, options=old.options, author=self.author)
        copy.first, copy.last, copy.report = (old.first or 0) + shift, (old.last or 0) + shift, asdict(report)
        copy.shift = old.shift + shift
        self.hide(copy)
        for frame in self.each(removal.leaving.pieces, "Shifting"):
            ReadingChunk.of(Frame(frame.times + shift, frame.columns), asset=self.asset, source=copy).save()
        return copy

    def swap_batches(self, record: Import) -> None:
        for batch, rest in self.swaps:
            rest.sequence, batch.sequence = batch.sequence, None
            self.hidden.append(batch)
        Import.objects.bulk_update([each for pair in self.swaps for each in pair], ["sequence"], batch_size=200)
        if self.swaps and not self.correction.shift:  # so that the same readings can be sent again
            sent = self.asset.imports.filter(live=True).exclude(last__lt=record.first).exclude(first__gt=record.last)
            sent.update(digest="")

    def correct(self) -> None:
        asset, correction = self.asset, self.correction
        check(asset, correction)
        file = asset.imports.get(pk=correction.file) if correction.file else None
        removal = withdrawals.of_file(file, correction.shift) if file else self.carve()
        record, copy = removal.record, self.shifted_copy(removal) if correction.shift else None
        take_out = withdrawals.prepare(removal)
        with self.lease.commit(release=True, finished_at=timezone.now(), progress=1):
            if withdrawals.is_withdrawn(record):
                raise Refusal("This file is withdrawn.")
            self.swap_batches(record)
            take_out()
            if copy:
                locked = assets.lock(asset)
                assets.touch(locked, **imports.accept(locked, copy, 0, [], {}))
            signals = f" ({', '.join(correction.signals)})" if correction.signals else ""
            detail = f"{correction.title}: {iso(record.first or 0)} to {iso(record.last or 0)}{signals}"
            AuditEntry.record(self.author, "shifted readings" if copy else "withdrew readings", asset, detail)


def run(job: Job, lease: Lease) -> None:
    corrector = Corrector(job, lease)
    try:
        corrector.correct()
    finally:
        imports.discard_unfinished(corrector.hidden)
    withdrawals.tidy_up(job.asset)
