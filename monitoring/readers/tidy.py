"""Blocks to frames, with every row accounted for."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import BAD, Frame
from monitoring.engine.times import DAY, MINUTE, Floats, Mask, Times
from monitoring.readers import limits
from monitoring.readers.blocks import Block, arrow, distinct, flags, strings, texts
from monitoring.readers.habits import Habits
from monitoring.readers.layout import SPREADSHEET_DAMAGE, Layout, clean_name
from monitoring.readers.options import ReadOptions, folded
from monitoring.readers.report import Report
from monitoring.readers.spellings import DESTROYED, NO_TIME, read_stamps
from monitoring.readers.values import TEXT, bad_quality, numbers
from monitoring.readers.zones import Clock, zone_named

YEAR = 365 * DAY
LABELS = {"label", "anomaly", "class", "changepoint", "att_flag", "attack", "event"}
SPLIT = "Give each its own file or signal names, or merge them on purpose with --ignore {}."


@dataclass
class Tidier:
    """Reads the tables of one file or request."""

    options: ReadOptions
    report: Report
    habits: Habits
    live: bool = False
    member: str = ""
    signals: dict[str, None] = field(default_factory=dict)
    seen: set[str] = field(default_factory=set)  # every column and tag, folded
    readings: int = 0
    faults: int = 0  # rejected rows that the file should not have had
    grave: list[str] = field(default_factory=list)
    first_fault: str = ""

    def begin(self, layout: Layout, member: str) -> None:
        self.layout, self.member = layout, member
        self.clock = Clock(zone_named(self.options.timezone, layout.time_name), self.live)
        self.seen.update(map(folded, layout.names) if self.options.ignore else ())
        self.report.layout = "wide" if layout.tag is None and not layout.own_time else "long"
        self.report.header_line, self.report.time_column = layout.header_line, layout.time_name
        self.report.left_out |= layout.left_out
        self.report.units |= layout.units

    def frames(self, block: Block) -> Iterator[Frame]:
        layout = self.layout
        for line, cells in block.misfits:
            self._reject(line, f"it has {len(cells)} cells where the header has {len(layout.names)}", cells)
        if not len(block.lines):
            return
        if layout.own_time:
            yield from self._paired(block)
        elif layout.tag is None:
            yield from self._wide(block)
        else:
            words, codes = distinct(block.columns[layout.tag])
            limits.check(len(words), 2 * limits.SIGNALS, "The number of tags", "Split the signals over several assets.")
            names = [clean_name(word) for word in texts(words)]
            tags = {tag: code for code, tag in enumerate(dict.fromkeys(names))}
            codes = np.array([tags[name] for name in names])[codes]
            yield from self._long(block, layout.time, layout.signals[0], list(tags), codes)
        if self.faults > 100_000:
            self._check_faults()

    def finish(self) -> None:
        report = self.report
        self._check_faults()
        # One such time in a long history is a glitch, and only rejected; more are a wrong clock or a ruined export.
        if self.grave and (self.live or len(self.grave) * 100 > report.rows):
            raise Refusal(self.grave[0])
        if not self.signals and not self.live:
            raise Refusal("No column holds numbers or states such as ON and OFF. Check the header and --ignore.")
        report.day_first = self.habits.known.get("day_first")
        report.rejections.sort(key=lambda rejection: 0 if self.member else rejection["line"])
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
        self._check_devices(block, keep, [""], codes)
        frame = Frame(times[rows], columns)
        count = len(frame)
        if (frame.times[1:] <= frame.times[:-1]).any():
            order = np.argsort(frame.times, kind="stable")
            frame = frame.take(order)
            fresh = np.append(True, frame.times[1:] > frame.times[:-1])
            slots, clashes = np.cumsum(fresh) - 1, np.zeros(count, dtype=bool)
            merged = {}
            for name, values in frame.columns.items():
                merged[name] = np.full(slots[-1] + 1, np.nan)
                arrived = np.flatnonzero(~np.isnan(values))
                last, clash = _later_wins(slots[arrived], values[arrived])
                merged[name][slots[arrived[last]]] = values[arrived[last]]
                clashes[arrived[clash]] = True
            self._conflicts(
                block, np.flatnonzero(keep)[order], clashes, times, 0.4 if np.mean(np.diff(times) == 0) > 0.4 else 0.6
            )
            frame = Frame(frame.times[fresh], merged)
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
                yield from self._long(Block(block.lines[rows], columns), [own], signal, [name], np.zeros_like(rows))

    def _long(
        self, block: Block, time_columns: list[int], value: int, tags: list[str], codes: Times
    ) -> Iterator[Frame]:
        times, keep = self._times(block, time_columns, tags, codes)
        values = self._values(block, value)
        self.seen.update(map(folded, tags) if self.options.ignore else ())
        order = np.flatnonzero(keep)
        order = order[np.argsort(codes[order].astype(np.uint16), kind="stable")]
        ends = np.cumsum(np.bincount(codes[order], minlength=len(tags))).tolist()
        for tag, start, end in zip(tags, [0, *ends], ends, strict=False):
            if not len(rows := order[start:end]):
                continue
            if tag and self.options.ignores(tag):
                self.report.left_out[tag] = "ignored"
            elif tag and self._is_signal(tag, own := values[rows]):
                if self._counted(tag, own) is not own:
                    values[rows[np.isinf(own)]] = BAD
                if self.layout.unit is not None and (unit := block.cell(self.layout.unit, rows[0])):
                    self.report.units[tag] = clean_name(unit)
                continue
            self.report.reject(block.lines[rows], f"“{tag}” is left out" if tag else "it has no tag", self.member)
            keep[rows] = False
        if (empty := keep & np.isnan(values)).any():
            self.report.reject(block.lines[empty], "it has no value", self.member)
            keep &= ~empty
        if not keep.any():
            return
        self._check_devices(block, keep, tags, codes)
        self.readings += int(keep.sum())
        pending = [np.flatnonzero(keep)]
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
            if (stored := int(np.count_nonzero(matrix == matrix))) < len(rows):
                order = np.argsort(cells, kind="stable")
                last, clashes = _later_wins(cells[order], values[rows[order]])
                matrix.ravel()[cells[order[last]]] = values[rows[order[last]]]
                self._conflicts(block, rows[order], clashes, times, 0.6)
            self.report.accept(len(rows), stored)
            yield Frame(instants, dict(zip((tags[code] for code in np.flatnonzero(present)), matrix, strict=True)))

    def _times(self, block: Block, columns: list[int], tags: list[str], codes: Times) -> tuple[Times, Mask]:
        """Each row's instant, and which rows have one."""
        column = block.columns[columns[0]]
        if len(columns) > 1:
            date, *clock = (pc.ascii_trim_whitespace(block.columns[i].cast(pa.string())) for i in columns)
            if ":" in self.layout.sample[0][columns[0]] or len(self.layout.sample[0][columns[1]]) > 18:
                # A spreadsheet pads a date with midnight, and a time of day with its day zero.
                date = pc.replace_substring_regex(date, r"[ T]00:00:00[.0]*$", "")
                clock[0] = pc.replace_substring_regex(clock[0], r"^\d{4}-\d\d-\d\d ", "")
            column = pc.binary_join_element_wise(date, *clock, strings([" "])[0])
        stamps = read_stamps(column, block.lines, self.habits)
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
                    self._reject(line, self._why_untimed(line, text, stamp, latest), row)
        times = self.clock.to_utc(stamps, keep, block.lines, tags, codes)
        if keep.any():
            self.report.time_spelling = stamps.spelling
            self.report.zone = str(self.clock.zone) if stamps.local[keep].any() else "as written"
        return times, keep

    def _why_untimed(self, line: int, text: str, stamp: int, latest: int) -> str:
        if stamp > latest:
            self.grave.append(f"Line {line}: the time “{text}” lies in the future. Check the clock and the date order.")
            return f"“{text}” lies in the future"
        if DESTROYED.fullmatch(text):
            self.grave.append(f"Line {line}: the time “{text}” {SPREADSHEET_DAMAGE}")
            return f"a spreadsheet cut the time to “{text}”"
        if stamp != NO_TIME:
            return f"“{text}” comes from a clock that was not set"
        return f"“{text}” is not a date and time" if text else "it has no time"

    def _reject(self, line: int, reason: str, cells: Sequence[str]) -> None:
        header, named = self.layout.header, [cell for cell in cells if cell]
        if folded("".join(named)) == folded("".join(header)):
            reason = "it repeats the header"
        elif len(named) > 1 and header[self.layout.time[0]] in named and not any(c[0].isdigit() for c in named):
            raise Refusal(f"Line {line} is a second header with other columns. Save each table as a file of its own.")
        self.report.reject([line], reason, self.member)
        self.faults += 1
        self.first_fault = self.first_fault or f"line {line}: {reason}"

    def _check_faults(self) -> None:
        if self.faults > max(2 * self.report.stored + self.report.repeated, 10 if self.report.stored else 0):
            raise Refusal(
                self.grave[0]
                if self.grave
                else f"Most rows cannot be read, starting with {self.first_fault}. Each row needs a time such as"
                " 2024-05-02 07:00:00 and one cell for each column; a decimal comma between commas needs quotes."
            )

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

    def _check_devices(self, block: Block, keep: Mask, tags: list[str], codes: Times) -> None:
        """Two machines' readings must not become one signal, whether or not their times coincide."""
        for column in self.layout.devices:
            name = self.layout.names[column]
            words, devices = distinct(block.columns[column])
            named = texts(words)
            for pair in np.unique(codes[keep].astype(np.int64) * len(named) + devices[keep]).tolist():
                tag, device = tags[pair // len(named)], named[pair % len(named)]
                key = tag if len(self.layout.devices) == 1 else f"{tag} by {name}"
                if device and (first := self.report.origins.setdefault(key, device)) != device:
                    what = f"“{tag}” comes" if tag else "The readings come"
                    raise Refusal(f"{what} from more than one “{name}”: {first} and {device}. {SPLIT.format(name)}")

    def _conflicts(self, block: Block, rows: Times, clashes: Mask, times: Times, suspicious: float) -> None:
        """`clashes` marks those of the sorted `rows` that contradict the one before."""
        if not (at := np.flatnonzero(clashes)).size:
            return
        self.report.conflicts += len(at)
        line = block.lines[rows[at].min()]
        for column in self.layout.others:
            words, codes = distinct(block.columns[column])
            if (
                len(words) * 2 <= max(len(codes), 4)
                and np.mean(codes[rows[at]] != codes[rows[at - 1]]) > 0.5
                and len(at) * 4 >= len(rows)
            ):
                name = self.layout.names[column]
                raise Refusal(
                    f"Line {line}: rows with one time differ in “{name}”, so they come from several sources. {SPLIT.format(name)}"
                )
        if len(rows) >= 12 and len(at) >= suspicious * len(rows) and not (times[rows] % MINUTE).any():
            raise Refusal(
                f"Line {line}: most times occur several times with different readings, and none has seconds. A"
                " spreadsheet drops the seconds when it saves cells as shown. Export the data again with full times."
            )


def _later_wins(keys: Times, values: Floats) -> tuple[Mask, Mask]:
    """Among sorted keys: which value is the last for its key, and which contradicts the one before."""
    again = np.zeros(len(keys) + 1, dtype=bool)
    again[1:-1] = keys[1:] == keys[:-1]
    return ~again[1:], again[:-1] & (values != np.roll(values, 1))
