"""Times as people and machines write them, to microseconds on the writer's clock.

Rows are grouped by shape (every digit a 0). One regular expression says where each part of a shape lies, and NumPy
reads those digits for the whole group, so any spelling, or mixture of them, is fast.
"""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.errors import Refusal
from monitoring.engine.times import BEGINNING, DAY, HOUR, MINUTE, SECOND, Floats, Mask, Times
from monitoring.readers.blocks import arrow, distinct, filled, texts
from monitoring.readers.habits import Habits

NO_TIME = BEGINNING
YEAR = 365 * DAY
MONTH_NAMES = (
    "jan ene,feb fév,mar mär mrz,apr avr abr,may mai mei,jun juin,jul juil,aug aoû ago,sep,oct okt,nov,dec dez déc"
)
MONTHS = {name: number for number, names in enumerate(MONTH_NAMES.split(","), 1) for name in names.split()}
MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]{{0,6}}".encode()
OFFSET = rb"(?P<sign>[-+])(?P<hours>00?)(?::?(?P<minutes>00))?"
SHAPE = re.compile(
    rb"""[\s"'=\0]* (?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: (?P<a>0000|00?|%b) (?:st|nd|rd|th)? (?P<gap>[-/.,\ ]{1,2}|\xe5\xb9\xb4)
        (?P<b>00?|%b) (?:st|nd|rd|th)? (?:[-/.,\ ]{1,2}|\xe6\x9c\x88) (?P<c>0000|00?) (?!0) (?:\.|\xe6\x97\xa5)?
      | (?P<year>0000)(?P<month>00)(?P<day>00) )
    (?: [-t_,:\ ]{0,3} (?P<hour>00?)
        (?: (?P<colon>[-:.h\ ]?) (?P<minute>00|(?<!0)0)
            (?: (?P=colon) (?P<second>00|(?<!0)0) (?:[.,:] (?P<fraction>0{1,6}) 0*)? )? )?
        (?: (?:\ |\xe2\x80\xaf|\xc2\xa0)? (?P<half>[ap])\.?m\b\.? )?
        (?:\ uhr)? \ ? (?P<zone>z|[a-z]{3,4}|[a-z]+/[a-z_/]+)? \ ? (?:%b)? (?:\ ?(?:utc|\[[a-z_/]+\]))? )?
    [\s"'\0]*"""
    % (MONTH, MONTH, OFFSET),
    re.VERBOSE,
)
ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(Z|[-+]\d\d:\d\d)?")
NUMBER = re.compile(r"\d+([.,]\d*)?([eE].*)?")
COUNT = re.compile(r"\s*0{5,19}(?:[.,]0*)?(?:[eE]\+?00?)?\s*|\s*0\.0{7,}[eE]\+?00?\s*")
DESTROYED = re.compile(r"(\S+ )?\d\d?:\d\d[.,]\d|\d[.,]\d{1,6}E\+\d\d|#{3,}")  # 41:01.0, 1.71463E+12, #####
SPREADSHEET_DAMAGE = (
    "is what a spreadsheet leaves of a timestamp when it saves the cell as shown: the date or the hour is lost."
    " Export the data again from its source, without saving it from a spreadsheet."
)
SERIAL_OF_1970 = 25_569
REORDERED = [  # spellings that SHAPE reads once their parts are moved
    (r"^\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d)( \w+)? (\d{4})$", r"\1 \2 \5 \3\4"),  # C's and Java's
    (r"^(\d\d?:\d\d[\d:.]*(?: [AP]M)?),? (\d+[-/.]\w+[-/.]\d+)$", r"\2 \1"),  # the time of day first
    (r"^(.* GMT[-+]\d{4}) \(.*\)$", r"\1"),  # JavaScript's
    (r"^L?DT#(.*)$", r"\1"),  # a PLC's
]


@dataclass
class Stamps:
    times: Times  # NO_TIME where unreadable
    local: Mask  # which still need a zone
    spelling: str = ""
    zone_names: dict[str, Mask] = field(default_factory=dict)  # "CEST": the rows that say so


def is_date(text: str) -> bool:
    """Whether it is written as a date; a bare number never is."""
    return _date_parts(text) is not None


def is_local(text: str) -> bool:
    """Whether it is written as a date, with no zone or offset."""
    return bool((match := _date_parts(text)) and not match["zone"] and not match["sign"])


def _date_parts(text: str) -> re.Match[bytes] | None:
    if not 5 < len(text) < 80 or NUMBER.fullmatch(text):
        return None
    if moves := _reordering(text):
        text = re.sub(*moves, text)
    return _parts(text.encode(errors="replace").translate(ZEROS))


def _reordering(text: str) -> tuple[str, str] | None:
    return next((moves for moves in REORDERED if re.match(moves[0], text[:80])), None)


def is_count(text: str) -> bool:
    """Whether it could be an epoch, a spreadsheet's serial number or a date without punctuation."""
    return len(text) < 40 and bool(COUNT.fullmatch(re.sub("[1-9]", "0", text)))


@lru_cache(maxsize=4096)
def _parts(shape: bytes) -> re.Match[bytes] | None:
    match = SHAPE.fullmatch(shape.lower())
    if match and match["a"] and len(match["a"]) < 3 and len(match["c"]) < 2:
        return None  # 1.2.3 is a version
    return match


def read_stamps(column: pa.Array, lines: Times, habits: Habits) -> Stamps:
    if pa.types.is_timestamp(column.type):
        micros = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        return Stamps(filled(micros, np.int64, NO_TIME), np.full(len(column), not column.type.tz), "dates and times")
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _from_counts(filled(column.cast(pa.float64(), safe=False), np.float64, np.nan))
    column = column.cast(pa.string())
    if iso := ISO.fullmatch(column[0].as_py() or ""):
        with suppress(pa.ArrowInvalid):
            stamps = read_stamps(column.cast(pa.timestamp("us", "UTC" if iso[1] else None)), lines, habits)
            return Stamps(stamps.times, stamps.local, "year-month-day")
    if moves := next(filter(None, map(_reordering, texts(column[:3]))), None):
        column = pc.replace_substring_regex(pc.ascii_trim_whitespace(column), *moves)
    return _from_text(column, lines, habits)


def _from_counts(counts: Floats) -> Stamps:
    stamps = Stamps(np.full(len(counts), NO_TIME), np.zeros(len(counts), dtype=bool))
    for unit, scale in [("seconds", 1e6), ("milliseconds", 1e3), ("microseconds", 1), ("nanoseconds", 1e-3)]:
        if (rows := (counts >= 1e14 / scale) & (counts < min(1e17 / scale, 1e19))).any():
            stamps.times[rows], stamps.spelling = np.round(counts[rows] * scale), f"{unit} since 1970"
    if (rows := (counts >= 20_000) & (counts < 80_000)).any():
        days = counts[rows]
        grain = SECOND if (days.round(7) == days).all() else 1000  # seven decimals of a day do not hold milliseconds
        stamps.times[rows] = np.round((days - SERIAL_OF_1970) * (DAY / grain)) * grain
        stamps.local[rows], stamps.spelling = True, "spreadsheet serial numbers"
    for scale in 1, 10_000, 1_000_000:  # 20240502, 202405020700, 20240502070000
        if (rows := (counts >= 19_700_000 * scale) & (counts < 21_000_000 * scale)).any():
            digits = counts[rows].astype(np.int64) * (1_000_000 // scale)
            date, clock = divmod(digits, 1_000_000)
            stamps.times[rows] = _instant(
                date // 10_000, date // 100 % 100, date % 100, clock // 10_000, clock // 100 % 100, clock % 100
            )
            stamps.local[rows], stamps.spelling = True, "year, month and day run together"
    return stamps


def _from_text(column: pa.Array, lines: Times, habits: Habits) -> Stamps:
    stamps = Stamps(np.full(len(column), NO_TIME), np.ones(len(column), dtype=bool))
    validity, offsets, data = column.buffers()
    if data is None:
        return stamps
    zeroed = pa.py_buffer(data.to_pybytes().translate(ZEROS))
    shapes, codes = distinct(pa.StringArray.from_buffers(len(column), offsets, zeroed, validity, -1, column.offset))
    characters, starts = np.frombuffer(data, np.uint8), np.frombuffer(offsets, np.int32)[column.offset :]
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    counted = np.zeros(len(column), dtype=bool)
    dated = []
    for shape, rows in zip(shapes.to_pylist(), groups, strict=True):
        if is_count(shape or ""):
            counted[rows] = True
        elif shape and len(shape) < 80 and (match := _parts(shape.encode())):
            dated.append((rows, match, _digits(match, characters, starts[rows].astype(np.intp))))
    if counted.any():
        cells = pc.ascii_trim_whitespace(column.take(arrow(np.flatnonzero(counted))))
        counts = filled(pc.replace_substring(cells, ",", ".").cast(pa.float64()), np.float64, np.nan)
        part = _from_counts(counts)
        stamps.times[counted], stamps.local[counted], stamps.spelling = part.times, part.local, part.spelling
    undecided = [(rows, match, part) for rows, match, part in dated if "a" in part and _in_doubt(match)]
    order = _order(undecided, column, lines, habits) if undecided else ""
    for rows, match, part in reversed(dated):
        if "a" in part:
            written = order if _in_doubt(match) else _plain_order(match)
            part |= dict(zip(written.split("-"), (part["a"], part["b"], part["c"]), strict=True))
        year, hour = part["year"], part.get("hour", 0)
        year = np.where(year < 100, (year + 30) % 100 + 1970, year)
        if match["half"]:
            hour = np.where(hour > 12, hour, hour % 12 + 12 * (match["half"] == b"p"))
        times = _instant(year, part["month"], part["day"], hour, part.get("minute", 0), part.get("second", 0))
        shift = part.get("fraction", 0) * 10 ** (6 - len(match["fraction"] or b""))
        if match["sign"]:
            shift -= (part["hours"] * HOUR + part.get("minutes", 0) * MINUTE) * (-1 if match["sign"] == b"-" else 1)
        if match["sign"] or match["zone"] in (b"z", b"utc", b"gmt"):
            stamps.local[rows] = False
        elif match["zone"]:
            name = column[rows[0]].as_py().encode()[slice(*match.span("zone"))].decode()
            stamps.zone_names.setdefault(name, np.zeros(len(column), dtype=bool))[rows] = True
        stamps.times[rows] = np.where(times == NO_TIME, NO_TIME, times + shift)
        stamps.spelling = written if "a" in part else "year-month-day"
    return stamps


def _digits(match: re.Match[bytes], characters: Any, starts: Times) -> dict[str, Any]:
    """The numbers that stand in each part of a shape, for the rows that begin at `starts`."""
    parts: dict[str, Any] = {}
    for name, text in match.groupdict().items():
        if text and text.isdigit():
            parts[name] = np.zeros(len(starts), dtype=np.int64)
            for at in range(*match.span(name)):
                parts[name] = parts[name] * 10 + (characters[at:][starts] - ord("0"))
        elif text and name in ("a", "b"):
            parts[name] = next(number for month, number in MONTHS.items() if text.decode().startswith(month))
    return parts


def _in_doubt(match: re.Match[bytes]) -> bool:
    return match["a"] in (b"0", b"00") and match["b"].isdigit()


def _plain_order(match: re.Match[bytes]) -> str:
    return "year-month-day" if match["a"] == b"0000" else "day-month-year" if match["a"].isdigit() else "month-day-year"


def _order(
    groups: list[tuple[Times, re.Match[bytes], dict[str, Any]]], column: pa.Array, lines: Times, habits: Habits
) -> str:
    """How to read dates such as 03/04/2024."""
    rows = np.concatenate([rows for rows, _, _ in groups])
    a, b, c = (np.concatenate([part[name] for _, _, part in groups]) for name in "abc")

    def first(among: Mask) -> str:
        row = rows[among].min()
        return f"Line {lines[row]}: “{column[row].as_py().strip()}”"

    day_first, month_first = (a > 12) & (a <= 31) & (b <= 12), (b > 12) & (b <= 31) & (a <= 12)
    gaps = {match["gap"][:1] for _, match, _ in groups}
    if (c < 100).all() and not month_first.any():
        # In 24-05-02, 24-05-03 it is the last number that moves on from one day to the next.
        moves = np.diff(a) != 0, np.diff(b) != 0, np.diff(c) != 0
        if (moved := moves[0] | moves[1] | moves[2]).any():
            habits.learn("year_first", bool((moves[2] & ~moves[0])[moved].mean() > 0.5))
        # Slashes and dots have the year last, unless that makes it a very old one.
        open_to_both = 12 < a[0] <= time.gmtime().tm_year % 100 and 0 < c[0] <= (31 if gaps == {b"-"} else 9)
        doubt = (
            f"{first(a == a[0])} could have the year or the day first, and no other date in the file settles it."
            " Write the year in full, or give --day-first."
        )
        if habits.ask("year_first", False, doubt if open_to_both and "day_first" not in habits.known else ""):
            return "year-month-day"
    if day_first.any() or month_first.any():
        habits.learn("day_first", bool(day_first.sum() >= month_first.sum()))
    if (a == b).all():
        return "month-day-year" if habits.known.get("day_first") is False else "day-month-year"
    doubt = (
        f"{first(a != b)} could have the day or the month first, and no other date in the file settles it."
        " Say which, with --day-first or --month-first."
    )
    dotted = gaps == {b"."}  # nobody writes 12.31.2024
    answer = habits.ask("day_first", True, "" if dotted or not ((a <= 12) & (b <= 12)).any() else doubt)
    if (wrong := month_first if answer else day_first).any():
        raise Refusal(
            f"{first(wrong)} has the {'month' if answer else 'day'} first, but the other dates, or the date order"
            " given, say otherwise. Check --day-first and --month-first, or export every date as year-month-day."
        )
    return "day-month-year" if answer else "month-day-year"


def _instant(year: Times, month: Any, day: Times, hour: Any, minute: Any, second: Any) -> Times:
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").view(np.int64) for start in (months, months + 1))
    clock = hour * HOUR + minute * MINUTE + second * SECOND
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    real &= (clock <= DAY) & (minute < 60) & (second <= 60)  # 24:00 and leap seconds do occur
    return np.where(real, (first + day - 1) * DAY + clock, NO_TIME)
