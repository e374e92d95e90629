"""A column of times, as people and machines write them, to microseconds on the writer's clock."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.errors import Refusal
from monitoring.engine.times import DAY, HOUR, MINUTE, SECOND, Floats, Mask, Times
from monitoring.readers import dates
from monitoring.readers.blocks import distinct, rows_by_code, texts
from monitoring.readers.conventions import Conventions
from monitoring.readers.dates import NO_TIME
from monitoring.readers.time_shapes import ZEROS, half_day_hours, is_count, letters, parts_of, reordering_of

YEAR = 365 * DAY
SERIAL_OF_1970 = 25_569
ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?")


@dataclass
class Timestamps:
    times: Times  # NO_TIME where unreadable
    local: Mask  # which still need a zone
    notation: str = ""
    zone_names: dict[str, Mask] = field(default_factory=dict)  # "CEST": the rows that say so


@dataclass
class ShapeGroup:
    """The rows of a column that have one shape."""

    rows: Times
    parts: re.Match[str]
    cells: pa.Array  # as bytes

    def __post_init__(self) -> None:
        written, self.date_codes = distinct(self._part("date"))
        self.dates = [dates.in_numbers(date, self.parts) for date in written.to_pylist()]
        self.order = dates.evident_order(self.parts)

    def times(self, order: str) -> Times:
        hour, minute, second = map(self._number, ("hour", "minute", "second"))
        if half := self.parts["half"] or self.parts["half_before"]:
            hour = np.where(hour > 12, hour, hour % 12 + half_day_hours().get(letters(half), 0))
        clock = hour * HOUR + minute * MINUTE + second * SECOND
        midnight = dates.midnights(self.dates, order)[self.date_codes]
        real = (midnight != NO_TIME) & (clock <= DAY) & (minute < 60) & (second <= 60)  # 24:00 and leap seconds occur
        fraction = self._number("fraction") * 10 ** (6 - len(self.parts["fraction"] or ""))
        offset = self._number("offset_hours") * HOUR + self._number("offset_minutes") * MINUTE
        return np.where(real, midnight + clock + fraction + (offset if self.parts["sign"] == "-" else -offset), NO_TIME)

    def _part(self, name: str) -> pa.Array:
        start, end = (len(self.parts.string[:at].encode()) for at in self.parts.span(name))
        return pc.binary_slice(self.cells, start, end)

    def _number(self, name: str) -> Times | int:
        return self._part(name).cast(pa.int64()).to_numpy() if self.parts[name] else 0


def read_timestamps(column: pa.Array, lines: Times, conventions: Conventions) -> Timestamps:
    if pa.types.is_timestamp(column.type):
        return _from_typed(column, "dates and times")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _from_counts(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), lines)
    column = column.cast(pa.string())
    if iso := ISO.fullmatch(column[0].as_py() or ""):
        with suppress(pa.ArrowInvalid):
            return _from_typed(column.cast(pa.timestamp("us", "UTC" if iso[1] else None)), dates.YEAR_FIRST)
    if move := next(filter(None, map(reordering_of, texts(column[:3]))), None):
        column = pc.replace_substring_regex(pc.ascii_trim_whitespace(column), *move)
    return _from_text(column, lines, conventions)


def read_formatted(column: pa.Array, time_format: str) -> Timestamps:
    """By a format that the user gave. Arrow's strptime has no %f, so this is pandas'."""
    import pandas as pd

    try:
        parsed = pd.to_datetime(texts(column), format=time_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise Refusal(f"“{time_format}” is not a time format: {error}.", "time_format") from None
    times = _from_typed(pa.array(parsed.tz_localize(None).to_numpy()), time_format).times
    return Timestamps(times, np.full(len(times), "%z" not in time_format.lower()), time_format)


def _from_typed(column: pa.Array, notation: str) -> Timestamps:
    micros = column.cast(pa.timestamp("us", column.type.tz), safe=False).cast(pa.int64())
    return Timestamps(micros.fill_null(NO_TIME).to_numpy(), np.full(len(column), not column.type.tz), notation)


def _from_counts(counts: Floats, lines: Times) -> Timestamps:
    stamps = Timestamps(np.full(len(counts), NO_TIME), np.zeros(len(counts), dtype=bool))
    for unit, scale in [("seconds", 1e6), ("milliseconds", 1e3), ("microseconds", 1), ("nanoseconds", 1e-3)]:
        if (rows := (counts >= 1e14 / scale) & (counts < min(1e17 / scale, 1e19))).any():
            stamps.times[rows], stamps.notation = np.round(counts[rows] * scale), f"{unit} since 1970"
    if (rows := (counts >= 20_000) & (counts < 80_000)).any():
        days = counts[rows]
        grain = SECOND if (days.round(7) == days).all() else 1000  # seven decimals of a day do not hold milliseconds
        stamps.times[rows] = np.round((days - SERIAL_OF_1970) * (DAY / grain)) * grain
        stamps.local[rows], stamps.notation = True, "spreadsheet serial numbers"
    for scale in 1, 10_000, 1_000_000:  # 20240502, 202405020700, 20240502070000
        if (rows := (counts >= 19_700_000 * scale) & (counts < 21_000_000 * scale)).any():
            digits = pa.array(counts[rows].astype(np.int64)).cast(pa.string())
            written = pc.binary_replace_slice(pc.ascii_rpad(digits, 14, "0"), 8, 8, "T")
            stamps.times[rows] = _from_text(written, lines[rows], Conventions()).times
            stamps.local[rows], stamps.notation = True, "year, month and day run together"
    return stamps


def _from_text(column: pa.Array, lines: Times, conventions: Conventions) -> Timestamps:
    stamps = Timestamps(np.full(len(column), NO_TIME), np.ones(len(column), dtype=bool))
    shapes, codes = distinct(_shapes(column))
    groups = []
    for shape, rows in zip(shapes.to_pylist(), rows_by_code(codes, len(shapes)), strict=True):
        if is_count(shape or ""):
            cells = pc.replace_substring(pc.utf8_trim_whitespace(column.take(rows)), ",", ".")
            counted = _from_counts(cells.cast(pa.float64()).to_numpy(), lines[rows])
            stamps.times[rows], stamps.local[rows] = counted.times, counted.local
            stamps.notation = counted.notation or stamps.notation
        elif parts := parts_of(shape or ""):
            groups.append(ShapeGroup(rows, parts, column.take(rows).cast(pa.binary())))
    in_doubt = [group for group in groups if not group.order]
    order = _order_of(in_doubt, column, lines, conventions) if in_doubt else ""
    for group in reversed(groups):  # so that the first row's notation is the one reported
        stamps.notation = group.order or order
        stamps.times[group.rows] = group.times(stamps.notation)
        zone = group.parts["zone"] or ""
        if group.parts["sign"] or zone.lower() in ("z", "utc", "gmt"):
            stamps.local[group.rows] = False
        elif zone:
            stamps.zone_names.setdefault(zone, np.zeros(len(column), dtype=bool))[group.rows] = True
    return stamps


def _shapes(column: pa.Array) -> pa.Array:
    """Every digit as a 0. Translating the bytes is many times as fast as any of Arrow's replacements."""
    validity, offsets, data = column.buffers()
    zeroed = pa.py_buffer(data.to_pybytes().translate(ZEROS) if data else b"")
    return pa.StringArray.from_buffers(len(column), offsets, zeroed, validity, -1, column.offset)


def _order_of(groups: list[ShapeGroup], column: pa.Array, lines: Times, conventions: Conventions) -> str:
    def quote(among: Mask) -> str:
        wanted = {date for date, chosen in zip(written, among, strict=True) if chosen}
        rows = [group.rows[np.isin(group.dates, list(wanted))[group.date_codes]] for group in groups]
        row = np.concatenate(rows).min()
        return f"Line {lines[row]}: “{texts(column[row : row + 1])[0]}”"

    written = [date for group in groups for date in group.dates]
    return dates.settled_order(written, {group.parts["gap"][0] for group in groups}, conventions, quote)
