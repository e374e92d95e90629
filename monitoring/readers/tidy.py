"""Blocks to frames, with every row accounted for."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import BAD, Frame
from monitoring.engine.times import SECOND, Floats, Mask, Times
from monitoring.readers import limits
from monitoring.readers.blocks import Block, arrow, distinct, flags, strings, texts
from monitoring.readers.habits import Habits
from monitoring.readers.layout import Layout, clean_name
from monitoring.readers.options import ReadOptions, folded
from monitoring.readers.overlaps import check_devices, collapsed, count_conflicts, later_wins
from monitoring.readers.rejections import PATIENCE, Rejections
from monitoring.readers.report import Report
from monitoring.readers.spellings import YEAR, read_stamps
from monitoring.readers.values import TEXT, bad_quality, numbers
from monitoring.readers.zones import Clock, zone_named

LABELS = {"label", "anomaly", "class", "changepoint", "att_flag", "attack", "event"}


@dataclass
class Tidier:
    """Reads the tables of one file or request."""

    options: ReadOptions
    report: Report
    habits: Habits
    live: bool = False
    signals: dict[str, None] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)  # every column and tag, folded
    readings: int = 0

    def __post_init__(self) -> None:
        self.rejections = Rejections(self.report)

    def begin(self, layout: Layout, member: str) -> None:
        self.layout, self.rejections.member = layout, member
        self.clock = Clock(zone_named(self.options.timezone, layout.time_name), self.live)
        self.seen.update(map(folded, layout.names) if self.options.ignore else ())
        self.report.layout = "wide" if layout.tag is None and not layout.own_time else "long"
        self.report.header_line, self.report.time_column = layout.header_line, layout.time_name
        self.report.left_out |= layout.left_out
        self.report.units |= layout.units
        if layout.tag is None and layout.unit is not None and len(layout.signals) == 1:
            self.report.units[layout.names[layout.signals[0]]] = clean_name(layout.sample[0][layout.unit][:40])

    def frames(self, block: Block) -> Iterator[Frame]:
        layout = self.layout
        for line, cells in block.misfits:
            reason = f"it has {len(cells)} cells where the header has {len(layout.names)}"
            self.rejections.add(line, reason, cells, layout)
        if self.rejections.count > PATIENCE + self.report.stored:
            self.rejections.judge(self.live)
        if not len(block.lines):
            return
        if layout.own_time:
            yield from self._paired(block)
        elif layout.tag is None:
            yield from self._wide(block)
        else:
            words, spellings = distinct(block.columns[layout.tag])
            limits.check(len(words), 2 * limits.SIGNALS, "The number of tags", "Split the signals over several assets.")
            names = [clean_name(word) for word in texts(words)]
            tags = {tag: code for code, tag in enumerate(dict.fromkeys(names))}
            codes = np.array([tags[name] for name in names])[spellings]
            yield from self._long(block, layout.time, layout.signals, list(tags), codes)

    def finish(self) -> None:
        report = self.report
        self.rejections.judge(self.live)
        if not self.signals and not self.live:
            raise Refusal("No column holds numbers or states such as ON and OFF. Check the header and --ignore.")
        report.day_first = self.habits.known.get("day_first")
        report.rejections.sort(key=lambda rejection: 0 if self.rejections.member else rejection["line"])
        for name in self.options.ignore:
            if folded(name) not in self.seen:
                report.note(f"Nothing is called “{name}”, so there was nothing to ignore.")
        for name in self.signals:
            report.left_out.pop(name, None)
            if name.lower() in LABELS:
                report.note(f"“{name}” looks like a label, not a sensor. If it is one, leave it out with --ignore.")

    def _wide(self, block: Block) -> Iterator[Frame]:
        names, codes = self.layout.names, np.zeros(len(block.lines), dtype=np.int64)
        times, keep = self._times(block, self.layout.time, [""], codes)
        columns = {names[i]: self._values(block, i) for i in self.layout.signals}
        rows = slice(None) if keep.all() else np.flatnonzero(keep)
        columns = {name: values[rows] for name, values in columns.items()}
        columns = {
            name: self._counted(name, values) for name, values in columns.items() if self._is_signal(name, values)
        }
        if not keep.any():
            return
        check_devices(block, self.layout, self.report, keep, [""], codes)
        frame = Frame(times[rows], columns)
        count = len(frame)
        if (frame.times[1:] <= frame.times[:-1]).any():
            order = np.argsort(frame.times, kind="stable")
            frame, clashes = collapsed(frame.take(order))
            runs = np.mean(times[1:] == times[:-1]) > 0.4  # as against a second export pasted under the first
            count_conflicts(
                block, self.layout, self.report, np.flatnonzero(keep)[order], clashes, times, 0.4 if runs else 0.6
            )
        self.report.accept(count, len(frame))
        self.readings += count * len(columns)
        yield frame

    def _paired(self, block: Block) -> Iterator[Frame]:
        """Each signal beside a time column of its own: a long table for each pair."""
        for signal, own in self.layout.own_time.items():
            present = pc.not_equal(block.columns[own].cast(pa.string()), strings([""])[0])
            if (rows := np.flatnonzero(flags(present))).size:
                columns = [
                    column.take(arrow(rows)) if i in (signal, own) else column for i, column in enumerate(block.columns)
                ]
                name = re.sub(r" ValueY$", "", self.layout.names[signal])
                yield from self._long(Block(block.lines[rows], columns), [own], [signal], [name], np.zeros_like(rows))

    def _long(
        self, block: Block, time_columns: list[int], columns: list[int], tags: list[str], codes: Times
    ) -> Iterator[Frame]:
        times, keep = self._times(block, time_columns, tags, codes)
        values = np.full(len(times), np.nan)
        for column in columns:
            values = np.where(np.isnan(values), self._values(block, column), values)
        self.seen.update(map(folded, tags) if self.options.ignore else ())
        order = np.flatnonzero(keep)
        order = order[np.argsort(codes[order].astype(np.uint16), kind="stable")]
        ends = np.cumsum(np.bincount(codes[order], minlength=len(tags))).tolist()
        for tag, start, end in zip(tags, [0, *ends], ends, strict=False):
            if not len(rows := order[start:end]):
                continue
            if self.options.ignores(tag) or tag.startswith("$RT_"):  # WinCC marks its own starts and stops so
                self.report.left_out[tag] = "ignored"
            elif tag and self._is_signal(tag, own := values[rows]):
                values[rows] = self._counted(tag, own)
                if self.layout.unit is not None and (unit := block.cell(self.layout.unit, rows[0])):
                    self.report.units[tag] = clean_name(unit)
                continue
            self.report.reject(
                block.lines[rows], f"“{tag}” is left out" if tag else "it has no tag", self.rejections.member
            )
            keep[rows] = False
        if (empty := keep & np.isnan(values)).any():
            self.report.reject(block.lines[empty], "it has no value", self.rejections.member)
            keep &= ~empty
        if not keep.any():
            return
        check_devices(block, self.layout, self.report, keep, tags, codes)
        yield from self._pivoted(block, np.flatnonzero(keep), times, values, tags, codes)

    def _pivoted(
        self, block: Block, rows: Times, times: Times, values: Floats, tags: list[str], codes: Times
    ) -> Iterator[Frame]:
        pending = [rows]
        while pending:
            rows = pending.pop()
            instants, slots = np.unique(times[rows], return_inverse=True)
            present = np.bincount(codes[rows], minlength=len(tags)) > 0
            if len(instants) * present.sum() > limits.FRAME_CELLS:
                pending += np.array_split(rows, 2)[::-1]
                continue
            cells = (np.cumsum(present) - 1)[codes[rows]] * len(instants) + slots
            matrix = np.full((present.sum(), len(instants)), np.nan)
            matrix.ravel()[cells] = values[rows]
            if (stored := int(np.count_nonzero(~np.isnan(matrix)))) < len(rows):
                order = np.argsort(cells, kind="stable")
                last, clashes = later_wins(cells[order], values[rows[order]])
                matrix.ravel()[cells[order[last]]] = values[rows[order[last]]]
                count_conflicts(block, self.layout, self.report, rows[order], clashes, times, 0.6)
            self.report.accept(len(rows), stored)
            self.readings += stored
            yield Frame(instants, dict(zip((tags[code] for code in np.flatnonzero(present)), matrix, strict=True)))

    def _times(self, block: Block, columns: list[int], tags: list[str], codes: Times) -> tuple[Times, Mask]:
        """Each row's instant, and which rows have one."""
        stamps = read_stamps(column := self._joined(block, columns), block.lines, self.habits)
        if (milliseconds := self.layout.milliseconds) is not None:
            extra = self._values(block, milliseconds)
            rows = (extra >= 0) & (extra < 1000) & (stamps.times % SECOND == 0)
            stamps.times = stamps.times + np.where(rows, extra * 1000, 0).astype(np.int64)
        latest = time.time_ns() // 1000 + limits.FUTURE
        # A logger that has lost its clock starts again from 1970.
        earliest = YEAR if np.count_nonzero(stamps.times > 10 * YEAR) * 2 >= len(column) else -69 * YEAR
        keep = (stamps.times > earliest) & (stamps.times <= latest)
        if not keep.all():
            rows = np.flatnonzero(~keep)
            cells = zip(*(texts(each.take(arrow(rows)).cast(pa.string())) for each in block.columns), strict=True)
            for line, stamp, row in zip(block.lines[rows].tolist(), stamps.times[rows].tolist(), cells, strict=True):
                if any(row):
                    text = " ".join(row[i] for i in columns).strip()[:80]
                    self.rejections.add(line, self.rejections.why_untimed(line, text, stamp, latest), row, self.layout)
        times = self.clock.to_utc(stamps, keep, block.lines, tags, codes)
        if keep.any():
            self.report.time_spelling = stamps.spelling
            self.report.zone = str(self.clock.zone) if stamps.local[keep].any() else "as written"
        return times, keep

    def _joined(self, block: Block, columns: list[int]) -> pa.Array:
        """A time that stands in several columns, as one text."""
        if len(columns) == 1:
            return block.columns[columns[0]]
        parts = [pc.ascii_trim_whitespace(block.columns[i].cast(pa.string())) for i in columns]
        if zoned := columns[-1] == self.layout.zone:  # a bare number is hours from UTC; of minutes, the sign is unsure
            parts[-1] = pc.replace_substring_regex(parts[-1], r"^(\d\d?)$", r"+\1")
            parts[-1] = pc.replace_substring_regex(parts[-1], r"^$|^-?\d{3}$|^[-+]([2-9]\d|1[5-9])$", r"(\0)")
        padded = any(":" in row[columns[0]] or len(row[columns[1]]) > 18 for row in self.layout.sample[:5])
        if padded and len(parts) - zoned > 1:
            # A spreadsheet pads a date with midnight, and a time of day with its day zero.
            parts[0] = pc.replace_substring_regex(parts[0], r"[ T]00:00:00[.0]*$", "")
            parts[1] = pc.replace_substring_regex(parts[1], r"^\d{4}-\d\d-\d\d ", "")
        return pc.binary_join_element_wise(*parts, strings([" "])[0])

    def _values(self, block: Block, signal: int) -> Floats:
        names = self.layout.names
        values = numbers(block.columns[signal], names[signal], block.lines, self.habits)
        if (quality := self.layout.quality.get(signal)) is not None:
            bad = bad_quality(block.columns[quality], names[quality], block.lines, self.habits, self.live)
            return np.where(bad, BAD, values)
        return values

    def _is_signal(self, name: str, values: Floats) -> bool:
        if name not in self.signals:
            if (values == TEXT).any() and not np.isfinite(values).any():
                self.report.left_out[name] = "text"
                return False
            self.signals[name] = None
            limits.check(len(self.signals), limits.SIGNALS, "The number of signals", "Split them over several assets.")
        return True

    def _counted(self, name: str, values: Floats) -> Floats:
        unusable = np.isinf(values)
        if count := int(np.count_nonzero(unusable)):
            self.report.invalid[name] = self.report.invalid.get(name, 0) + count
            return np.where(unusable, BAD, values)
        return values
