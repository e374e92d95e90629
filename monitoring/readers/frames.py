"""Blocks to one asset's frames, with every row accounted for."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import BAD, Frame
from monitoring.engine.sparse import MIN_FILLED, SparseColumns
from monitoring.engine.times import SECOND, Floats, Mask, Times
from monitoring.readers import limits, overlaps
from monitoring.readers.blocks import Block, distinct, flags, rows_by_code, texts
from monitoring.readers.columns import Columns
from monitoring.readers.conventions import Conventions
from monitoring.readers.options import ReadOptions, folded
from monitoring.readers.quality import bad_quality
from monitoring.readers.rejections import PATIENCE, Rejections
from monitoring.readers.report import Report
from monitoring.readers.roles import clean_name
from monitoring.readers.row_times import row_timestamps
from monitoring.readers.timestamps import YEAR
from monitoring.readers.units import converted
from monitoring.readers.values import TEXT, Numbers, read_numbers
from monitoring.readers.zones import Clock, zone_named

LABELS = {"label", "anomaly", "class", "changepoint", "att_flag", "attack", "event"}


class FrameBuilder:
    """Call `begin` for each table, `frames` for each of its blocks, and `finish` at the end."""

    def __init__(self, options: ReadOptions, report: Report, live: bool = False, signals: Collection[str] = ()) -> None:
        self.options, self.report, self.live = options, report, live
        self.signals = dict.fromkeys(signals)
        self.rejections = Rejections(report, live, time_format=options.time_format)
        self.names_seen: set[str] = set()  # every column and tag, folded
        self.cell_units: dict[str, str] = {}  # the first that each signal's cells named
        self.tables = 0
        self.parts = overlaps.PartComparison()

    def begin(self, columns: Columns, member: str, conventions: Conventions) -> None:
        self.columns, self.conventions, self.rejections.member = columns, conventions, member
        self.tables += 1
        self.clock = Clock(zone_named(self.options.timezone, columns.time_name), self.live)
        self.names_seen.update(map(folded, columns.names) if self.options.ignore else ())
        report = self.report
        report.layout = "wide" if columns.tag is None and not columns.own_time else "long"
        report.header_line, report.time_column = columns.header_line, columns.time_name
        report.left_out |= columns.left_out
        if columns.tag is None and columns.units:
            report.units |= {columns.names[i]: columns.units[i] for i in columns.signals if columns.units[i]}
        if columns.tag is None and columns.unit is not None and len(columns.signals) == 1:
            report.units[columns.names[columns.signals[0]]] = clean_name(columns.sample[0][columns.unit][:40])

    def frames(self, block: Block) -> Iterator[Frame]:
        self.rejections.add_misfits(block, self.columns)
        if self.rejections.count > PATIENCE + self.report.stored:
            self.rejections.judge(self.report.stored + self.report.repeated)
        if not len(block.lines):
            return
        member, words = self.rejections.member, self._words_throughout(block)
        for frame in self._by_layout(block):
            if member or words:
                self.parts.add(overlaps.Part(self.tables, member, words), frame, block.lines[0])
            yield frame

    def finish(self) -> None:
        report = self.report
        self.rejections.judge(report.stored + report.repeated)
        if not self.signals and not self.live:
            raise Refusal("No column holds numbers or states such as ON and OFF. Check the header and what is ignored.")
        report.day_first = self.conventions.known.get("day_first")
        if not self.rejections.member:
            report.rejections.sort(key=lambda rejection: rejection["line"])
        for name in self.options.ignore:
            if folded(name) not in self.names_seen:
                report.note(f"Nothing is called “{name}”, so there was nothing to ignore.")
        for name in self.signals:
            report.left_out.pop(name, None)
            if name.lower() in LABELS:
                report.note(f"“{name}” looks like a label, not a sensor. If it is one, ignore it.")

    def _words_throughout(self, block: Block) -> tuple[tuple[str, str], ...]:
        """What a block begins and ends with, in the columns that might name a machine."""
        ends = [(i, block.cell(i, 0), block.cell(i, len(block.lines) - 1)) for i in self.columns.others]
        return tuple((self.columns.names[i], first) for i, first, last in ends if first == last and not self.live)

    def _by_layout(self, block: Block) -> Iterator[Frame]:
        columns = self.columns
        if columns.own_time:
            return self._paired(block)
        if columns.tag is None:
            return self._wide(block)
        tags, codes = names_in(block.columns[columns.tag], 2 * limits.SIGNALS, "tags")
        return self._long(block, columns.time, columns.signals, tags, codes)

    def _wide(self, block: Block) -> Iterator[Frame]:
        codes = np.zeros(len(block.lines), dtype=np.int64)
        times, keep = self._times(block, self.columns.time, [""], codes)
        self._drop_foreign(block, keep, [""], codes)
        rows = slice(None) if keep.all() else np.flatnonzero(keep)
        signals = {}
        for column in self.columns.signals:
            name = self.columns.names[column]
            if (values := self._readings(name, self._numbers(block, column), rows)) is not None:
                signals[name] = values
        if not keep.any():
            return
        frame = Frame(times[rows], signals)
        count = len(frame)
        if (frame.times[1:] <= frame.times[:-1]).any():
            order = np.argsort(frame.times, kind="stable")
            frame, clashes = overlaps.collapsed(frame.take(order))
            runs = np.mean(times[1:] == times[:-1]) > 0.4  # as against a second export pasted under the first
            self._count_conflicts(block, np.flatnonzero(keep)[order], clashes, times, 0.4 if runs else 0.6)
        self.report.accept(count, len(frame))
        blanks = sum(block.columns[column].null_count for column in self.columns.signals)
        yield without_blanks(frame) if blanks > (1 - MIN_FILLED) * len(keep) * len(self.columns.signals) else frame

    def _paired(self, block: Block) -> Iterator[Frame]:
        """Each signal beside a time column of its own: a long table for each pair."""
        for signal, own in self.columns.own_time.items():
            if (rows := np.flatnonzero(flags(pc.not_equal(block.columns[own].cast(pa.string()), "")))).size:
                arrays = [array.take(rows) if i in (signal, own) else array for i, array in enumerate(block.columns)]
                name = re.sub(r" ValueY$", "", self.columns.names[signal])
                yield from self._long(Block(block.lines[rows], arrays), [own], [signal], [name], np.zeros_like(rows))

    def _long(
        self, block: Block, time_columns: list[int], value_columns: list[int], tags: list[str], codes: Times
    ) -> Iterator[Frame]:
        times, keep = self._times(block, time_columns, tags, codes)
        numbers = self._numbers(block, value_columns[0])
        for column in value_columns[1:]:
            filled = np.where(np.isnan(numbers.values), self._numbers(block, column).values, numbers.values)
            numbers = Numbers(filled, numbers.units)
        self.names_seen.update(map(folded, tags) if self.options.ignore else ())
        values, timed = np.full(len(times), np.nan), np.flatnonzero(keep)
        for tag, positions in zip(tags, rows_by_code(codes[timed], len(tags)), strict=True):
            if not len(rows := timed[positions]):
                continue
            if self.options.ignores(tag) or tag.startswith("$RT_"):  # WinCC marks its own starts and stops so
                self.report.left_out[tag] = "ignored"
            elif "\ufffd" in tag:
                self.report.left_out[tag] = "a damaged name"
            elif tag and (own := self._readings(tag, numbers, rows)) is not None:
                values[rows] = own
                if self.columns.unit is not None and (unit := block.cell(self.columns.unit, rows[0])):
                    self.report.units[tag] = clean_name(unit)
                continue
            self._reject(block, keep, rows, f"“{tag}” is left out" if tag else "it has no tag")
        self._reject(block, keep, keep & np.isnan(values), "it has no value")
        self._drop_foreign(block, keep, tags, codes)
        if keep.any():
            yield self._pivoted(block, np.flatnonzero(keep), times, values, tags, codes)

    def _pivoted(self, block: Block, rows: Times, times: Times, values: Floats, tags: list[str], codes: Times) -> Frame:
        instants, slots = np.unique(times[rows], return_inverse=True)
        present = np.bincount(codes[rows], minlength=len(tags)) > 0
        cells = (np.cumsum(present) - 1)[codes[rows]] * len(instants) + slots
        columns = SparseColumns.of_cells(len(instants), list(compress(tags, present)), cells, values[rows])
        if (stored := len(columns.readings)) < len(rows):
            order = np.argsort(cells, kind="stable")
            _, clashes = overlaps.later_wins(cells[order], values[rows[order]])
            self._count_conflicts(block, rows[order], clashes, times, 0.6)
        self.report.accept(len(rows), stored)
        return Frame(instants, columns if stored < MIN_FILLED * len(instants) * len(columns) else dict(columns))

    def _times(self, block: Block, time_columns: list[int], tags: list[str], codes: Times) -> tuple[Times, Mask]:
        """Each row's instant, and which rows have one."""
        stamps = row_timestamps(block, self.columns, time_columns, self.options, self.conventions)
        if self.columns.milliseconds is not None:
            extra = self._numbers(block, self.columns.milliseconds).values
            rows = (extra >= 0) & (extra < 1000) & (stamps.times % SECOND == 0)
            stamps.times = stamps.times + np.where(rows, extra * 1000, 0).astype(np.int64)
        latest = time.time_ns() // 1000 + limits.FUTURE
        # A logger that has lost its clock starts again from 1970.
        modern = self.live or np.count_nonzero(stamps.times > 10 * YEAR) * 2 >= len(block.lines)
        keep = (stamps.times > (YEAR if modern else -69 * YEAR)) & (stamps.times <= latest)
        if not keep.all():
            untimed = np.flatnonzero(~keep)
            for (line, cells), stamp in zip(block.take(untimed).rows(), stamps.times[untimed].tolist(), strict=True):
                if any(cells):
                    text = " ".join(cells[i] for i in time_columns).strip()[:80]
                    reason = self.rejections.why_untimed(line, text, stamp, latest)
                    self.rejections.add(line, reason, cells, self.columns)
        times = self.clock.to_utc(stamps, keep, block.lines, tags, codes)
        if keep.any():
            self.report.time_spelling = stamps.notation
            self.report.zone = str(self.clock.zone) if stamps.local[keep].any() else "as written"
        return times, keep

    def _numbers(self, block: Block, column: int) -> Numbers:
        return qualified_numbers(block, self.columns, column, self.conventions, self.live)

    def _readings(self, signal: str, numbers: Numbers, rows: slice | Times) -> Floats | None:
        """A signal's values in one unit, with the unusable ones counted. None if it is text, and so no signal."""
        values = numbers.values[rows]
        if signal not in self.signals:
            if (values == TEXT).any() and not np.isfinite(values).any():
                self.report.left_out[signal] = "text"
                return None
            self.signals[signal] = None
            if not self.live:  # the site leaves out those of a batch that it has no room for
                fix = "Split them over several assets."
                limits.check(len(self.signals), limits.SIGNALS, "The number of signals", fix)
        if numbers.units is not None and (first := next(filter(None, numbers.units[rows]), "")):
            self.report.units[signal] = unit = self.cell_units.setdefault(signal, first)
            values = converted(values, numbers.units[rows], unit)
        unusable = np.isinf(values)
        if count := int(np.count_nonzero(unusable)):
            self.report.invalid[signal] = self.report.invalid.get(signal, 0) + count
            return np.where(unusable, BAD, values)
        return values

    def _reject(self, block: Block, keep: Mask, rows: Mask | Times, reason: str) -> None:
        self.report.reject(block.lines[rows], reason, self.rejections.member)
        keep[rows] = False

    def _drop_foreign(self, block: Block, keep: Mask, tags: list[str], codes: Times) -> None:
        for rows, cause, column in overlaps.foreign_rows(block, self.columns, self.report.origins, keep, tags, codes):
            refusal = overlaps.several_machines(block.lines[np.argmax(rows)], cause, column)
            if not self.live:
                raise refusal
            self.rejections.add_systematic(refusal, int(rows.sum()))
            self._reject(block, keep, rows, cause)

    def _count_conflicts(self, block: Block, rows: Times, clashes: Mask, times: Times, suspicious_share: float) -> None:
        """`clashes` marks those of the sorted `rows` that contradict the one before."""
        if (positions := np.flatnonzero(clashes)).size:
            self.report.conflicts += len(positions)
            overlaps.check_one_source(block, self.columns, rows, positions)
            if not self.live:  # a feed that sends whole seconds may well have a burst at :00
                overlaps.check_seconds_kept(block, rows, positions, times, suspicious_share)


def without_blanks(table: Frame) -> Frame:
    """A row of blanks alone says that the logger ran, which only a table can tell the windows."""
    columns = SparseColumns.of(len(table), dict(table.arrivals()))
    return Frame(table.times, columns) if np.bincount(columns.rows, minlength=len(table)).all() else table


def names_in(column: pa.Array, limit: int, what: str) -> tuple[list[str], Times]:
    """The different names in a column, and which of them each row holds."""
    words, codes = distinct(column)
    limits.check(len(words), limit, f"The number of {what}", "Check the column, or split the file.")
    cleaned = [clean_name(word) for word in texts(words)]
    names = {name: code for code, name in enumerate(dict.fromkeys(cleaned))}
    return list(names), np.array([names[name] for name in cleaned])[codes]


def qualified_numbers(block: Block, columns: Columns, column: int, conventions: Conventions, live: bool) -> Numbers:
    """A column's numbers, BAD where their quality says so."""
    numbers = read_numbers(block.columns[column], columns.names[column], block.lines, conventions)
    if (quality := columns.quality.get(column)) is None:
        return numbers
    bad = bad_quality(block.columns[quality], columns.names[quality], block.lines, conventions, live)
    return Numbers(np.where(bad, BAD, numbers.values), numbers.units)


def learn_conventions(block: Block, columns: Columns, options: ReadOptions, conventions: Conventions) -> None:
    """Read a block only for what it shows of date order, decimal mark and quality codes."""
    if not len(block.lines):
        return
    for time_columns in [[own] for own in columns.own_time.values()] or [columns.time]:
        with suppress(Refusal):  # raised again when these rows are read in earnest
            row_timestamps(block, columns, time_columns, options, conventions)
    for column in columns.signals:
        qualified_numbers(block, columns, column, conventions, live=False)
