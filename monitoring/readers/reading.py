"""From a file or a request to frames."""

import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import Times
from monitoring.readers import limits
from monitoring.readers.archives import Member, unpacked
from monitoring.readers.delimited import Delimited
from monitoring.readers.habits import Habits
from monitoring.readers.layout import NoReadings, NoTable, clean_name
from monitoring.readers.options import ReadOptions
from monitoring.readers.records import Records, is_json
from monitoring.readers.report import Report
from monitoring.readers.tidy import Tidier

if TYPE_CHECKING:
    from monitoring.readers.parquet import Parquet

Table: TypeAlias = "Delimited | Parquet | Records"
Tables: TypeAlias = Callable[[Report], Iterable[tuple[str, Table]]]  # each with its name in the archive
Progress: TypeAlias = Callable[[float], object] | None

INSTALMENT = re.compile(  # what tells the parts of one history apart, in the name of a file or a sheet
    r"(?i)(\.(csv|tsv|txt|xlsx|json|parquet|gz))+\b|\(\d+\)|(?<![a-z\d])((19|20)\d\d([-_.t ]?\d\d){0,5}"
    r"|(part|page|sheet|export|week|q)[-_ ]?\d+|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(uary|ruary|ch|il|e|y|ust|tember|ober|ember)?)(?![a-z\d])"
)


def read_file(path: Path | str, options: ReadOptions, report: Report, progress: Progress = None) -> Iterator[Frame]:
    """Frames in file order, each sorted and without repeats. A refusal may come after some have been yielded."""
    with unpacked(Path(path)) as members:
        tidier = Tidier(options, report, Habits.of(options))
        yield from _frames(partial(_named_tables, members, options), tidier, len(members), progress)


def read_payload(
    body: bytes, content_type: str, options: ReadOptions, report: Report, signals: Collection[str] = ()
) -> Frame:
    """A request's readings. A word sent for one of the known `signals` is a bad reading, never a column of text."""
    limits.check(len(body), limits.BODY_BYTES, "The size of the request in bytes", "Send smaller batches.")
    try:
        as_json = "json" in content_type.lower() or is_json(body[:64])
        table = Records(body, options, signals) if as_json else Delimited(lambda: io.BytesIO(body), options, signals)
    except NoReadings:
        return Frame()
    report.format, report.separator = table.format, table.separator
    tidier = Tidier(options, report, Habits.of(options), live=True, signals=dict.fromkeys(signals))
    return merge(list(_frames(lambda _: [("", table)], tidier, 1)))


def _named_tables(members: list[Member], options: ReadOptions, report: Report) -> Iterator[tuple[str, Table]]:
    """Where members call their only signal “value”, as in an export of one file a sensor, it takes their name."""

    @cache
    def sensors() -> set[str]:
        return {_sensor(name) for name, table in _tables(members, options, Report()) if table.layout.nameless}

    for name, table in _tables(members, options, report):
        if name and table.layout.nameless and len(sensors()) > 1:
            names, [column] = table.layout.names, table.layout.signals
            names[column] = _sensor(name) or names[column]
            report.note("Each column called “value” is named after its file or sheet.")
        yield name, table


def _sensor(member: str) -> str:
    return clean_name(INSTALMENT.sub("", member)[-limits.NAME_LENGTH :].strip("/-_. "))


def _tables(members: list[Member], options: ReadOptions, report: Report) -> Iterator[tuple[str, Table]]:
    skipped = []
    for member in members:
        name = member.name if len(members) > 1 else ""
        try:
            table = _open(member, options)
        except NoTable as refusal:
            skipped.append(refusal)
            report.note(f"Skipped {name}. {refusal}")
            continue
        except Refusal as refusal:
            raise _within(name, refusal) from None
        sheet = "a workbook" in member.packing
        report.format = " in ".join(["a sheet" if sheet else table.format, *member.packing])
        report.separator = "" if sheet else table.separator
        yield name, table
    if len(skipped) == len(members):
        raise skipped[0] if skipped else Refusal("The archive is empty. Export it again.")


def _open(member: Member, options: ReadOptions) -> Table:
    start = member.start()
    if start.startswith(b"PAR1"):
        from monitoring.readers.parquet import Parquet

        return Parquet(member.path, options)
    if is_json(start):
        limits.check(member.path.stat().st_size, limits.BODY_BYTES, "The size of a JSON file in bytes", "Export CSV.")
        return Records(member.path.read_bytes(), options)
    return Delimited(lambda: member.path.open("rb"), options)


def _frames(tables: Tables, tidier: Tidier, count: int, progress: Progress = None) -> Iterator[Frame]:
    def survey() -> Iterator[Frame]:
        return _tidied(
            tables, Tidier(tidier.options, Report(), Habits(tidier.habits.known, surveying=True)), count, None
        )

    tidier.habits.survey = survey
    extent = Extent()
    for frame in _tidied(tables, tidier, count, progress):
        if count > 1 or tidier.report.layout == "long":
            extent.add(frame, 0 if tidier.live else tidier.readings)
        yield frame
    tidier.finish()


def _tidied(tables: Tables, tidier: Tidier, count: int, progress: Progress) -> Iterator[Frame]:
    for number, (name, table) in enumerate(tables(tidier.report)):
        try:
            tidier.habits.decimal = "decimal" if tidier.options.decimal else f"decimal {number}"
            tidier.begin(table.layout, name)
            for block in table.blocks(tidier.habits):
                yield from tidier.frames(block)
                if progress:
                    progress((number + block.done) / count)
        except Refusal as refusal:
            raise _within(name, refusal) from None


def _within(member: str, refusal: Refusal) -> Refusal:
    return Refusal(f"{member}: {refusal}") if member else refusal


@dataclass
class Extent:
    """The size of the one table that all the frames so far would merge into."""

    names: set[str] = field(default_factory=set)
    times: list[Times] = field(default_factory=list)
    rows: int = 0  # at most

    def add(self, frame: Frame, readings: int) -> None:
        self.names.update(frame.columns)
        self.times.append(frame.times)
        self.rows += len(frame)
        allowed = limits.SPARSE_ALLOWANCE + limits.SPARSENESS * readings
        if self.rows * len(self.names) > allowed:
            times = np.sort(np.concatenate(self.times), kind="stable")
            self.times = [times[np.append(True, times[1:] > times[:-1])]]
            self.rows = len(self.times[0])
            what = f"The signals share so few times that the number of cells in a table of {len(self.names):,} of them"
            fix = "Export them at a common interval, or split them over several assets."
            limits.check(self.rows * len(self.names), allowed, what, fix)
