"""A tag list: a table with a row for each signal, and a column for each thing that is declared about it.

A column that is there speaks for the signals that are listed, so an empty cell clears a setting. All else stays.
"""

import csv
import difflib
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from monitoring.declarations import (
    BLANK,
    BOUNDS,
    MOST_FORMULAS,
    OUTWARD_NAMES,
    SETTINGS,
    Declaration,
    SignalRefusal,
    written,
)
from monitoring.engine import formulas
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import LARGEST
from monitoring.engine.specs import SignalKind
from monitoring.engine.times import parse_duration
from monitoring.readers import limits
from monitoring.readers.archives import Member, unpacked
from monitoring.readers.blocks import Row
from monitoring.readers.roles import clean_name, role
from monitoring.readers.tables import within
from monitoring.readers.text import check_legible, encoding_of, lines_of, separators_in, split
from monitoring.readers.values import MISSING, meanings_of, plain
from monitoring.spreadsheets import as_text, from_text

MOST_BYTES = 2 * limits.MB
MOST_ROWS = limits.SIGNALS + MOST_FORMULAS
HEAD_ROWS = 30  # among which the header is looked for
NOT_A_TAG_LIST = "Check that this is a tag list."

COLUMNS = {OUTWARD_NAMES.get(setting, setting): setting for setting in ["name", *SETTINGS]}
OTHER_COLUMNS = {"tag": "name", "tagname": "name", "signalname": "name", "units": "unit", "holdlimit": "hold"}
KINDS = {kind.value: kind.value for kind in SignalKind} | {"analog": "analogue", "ignore": "ignored", "guess": ""}
QUOTED_CELL = re.compile(r'"([^"]|"")*"')


@dataclass(frozen=True)
class TagList:
    name: str = ""
    edits: dict[str, dict[str, Any]] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)  # by folded name

    def __bool__(self) -> bool:
        return bool(self.edits)

    @classmethod
    def read(cls, path: Path, name: str = "") -> Self:
        """From text or a workbook. Whether it fits an asset shows when its edits are made."""
        tag_list = cls(name or path.name)
        with within(tag_list.name):
            check_size(path.stat().st_size)
            with unpacked(path) as members:
                check_size(sum(member.path.stat().st_size for member in members))
                tables = [table for member in members if (table := table_in(member))]
            if not tables:
                raise Refusal(
                    "No column is called “signal”. A tag list needs a header, such as signal,kind,high_limit, and a"
                    " row for each signal."
                )
            if len(tables) > 1:
                raise Refusal("More than one sheet or member is a tag list. Leave only one.")
            for line, signal, settings in tables[0].entries():
                if first := tag_list.lines.get(signal.casefold()):
                    raise Refusal(f"Line {line}: “{signal}” is on line {first} already. Leave one row for it.")
                tag_list.edits[signal], tag_list.lines[signal.casefold()] = settings, line
            if not tag_list:
                raise Refusal("The tag list has a header but no signals. Add a row for each.")
        return tag_list

    @contextmanager
    def located(self) -> Iterator[None]:
        """Say from which line an edit came, if it is refused."""
        try:
            yield
        except SignalRefusal as refusal:
            line = self.lines.get(refusal.signal.casefold())
            raise Refusal(f"{self.name}: Line {line}: {refusal}" if line else f"{self.name}: {refusal}") from None

    def report(self, changes: list[str], most: int = 20) -> str:
        more = [f"and {len(changes) - most:,} more"] if len(changes) > most else []
        return "\n  ".join([f"{self.name}:", *changes[:most], *more])


def check_size(size: int) -> None:
    limits.check(size, MOST_BYTES, "The size of the file in bytes", NOT_A_TAG_LIST)


def setting_in(cell: str) -> str | None:
    """The setting that a column's name stands for, whatever its letter case and punctuation."""
    bare = re.sub(r"[\W_]", "", cell[:40].casefold())
    return next((COLUMNS[name] for name in COLUMNS if name.replace("_", "") == bare), OTHER_COLUMNS.get(bare))


def is_remark(column: str) -> bool:
    return role(column[:40]) == "remark"


def table_in(member: Member) -> "TagTable | None":
    """Titles may stand above the header, which is the row that names the most settings."""
    with member.path.open("rb") as file:
        encoding = encoding_of(file, "")
    text = member.path.read_bytes().decode(encoding, errors="replace")
    try:
        check_legible(text, encoding, "")
    except Refusal:
        raise Refusal(
            "The text is neither UTF-8 nor Western European. Save it as “CSV UTF-8”, or a workbook."
        ) from None
    lines, found = lines_of(text), list[tuple[int, bool, int, str, int]]()
    for separator in separators_in(lines[:HEAD_ROWS]):
        for line, cells in split([line[:2000] for line in lines[:HEAD_ROWS]], separator):
            if "name" in (settings := set(map(setting_in, cells)) - {None}):
                found.append((len(settings), separator != " ", -len(found), separator, line))
    if not found:
        return None
    *_, separator, header_line = max(found)
    rows = [(line, cells) for line, cells in split(lines, separator) if line >= header_line and any(cells)]
    limits.check(len(rows) - 1, MOST_ROWS, "The number of rows", NOT_A_TAG_LIST)
    return TagTable(rows[0], rows[1:], lines, separator)


@dataclass
class TagTable:
    header: Row
    rows: list[Row]
    text: list[str]
    separator: str
    marks: set[str] = field(default_factory=set)  # the decimal marks that its numbers prove

    def columns(self) -> dict[str, int]:
        """Where each setting stands. A column that is not known is refused, since it may be a misspelt limit."""
        (line, names), positions = self.header, dict[str, int]()
        for position, name in enumerate(names):
            if (setting := setting_in(name)) in positions:
                raise Refusal(f"Line {line}: “{name}” repeats the column “{names[positions[setting]]}”. Leave one.")
            if setting:
                positions[setting] = position
            elif name and not is_remark(name):
                close = difflib.get_close_matches(name[:40].lower(), COLUMNS, n=1)
                fix = f"Did you mean “{close[0]}”?" if close else f"The columns are {', '.join(COLUMNS)}."
                raise Refusal(f"Line {line}: a tag list has no column “{name[:40]}”. {fix}")
        return positions

    def entries(self) -> Iterator[tuple[int, str, dict[str, Any]]]:
        columns = self.columns()
        rows = [(line, self.cells_of(line, cells, columns)) for line, cells in self.rows if cells != self.header[1]]
        readings = (meanings_of(plain(row[bound])) for _, row in rows for bound in BOUNDS if bound in row)
        self.marks = {mark for fits in readings if len(fits) == 1 for mark in fits}
        for line, row in rows:
            with within(f"Line {line}"):
                if not (signal := clean_name(row.pop("name"))):
                    raise Refusal("The row names no signal.")
                # A list seldom repeats the units that came with the readings.
                cells = {setting: cell for setting, cell in row.items() if cell or setting != "unit"}
                settings = {setting: self.value(setting, cell) for setting, cell in cells.items()}
            yield line, signal, settings

    def cells_of(self, line: int, cells: list[str], columns: dict[str, int]) -> dict[str, str]:
        start = min(columns.values())  # left of the table, there may be row numbers
        named = {at for at, name in enumerate(self.header[1]) if name}
        if stray := next((cell for at, cell in enumerate(cells) if cell and at > start and at not in named), None):
            raise Refusal(
                f"Line {line}: “{stray[:40]}” stands in no column. A cell with “{self.separator}” in it needs quotes."
            )
        row = {setting: "".join(cells[at : at + 1]) for setting, at in columns.items()}
        # Typed by hand, a formula may begin with a name in quotes, which are then not those of the cell.
        typed = self.text[line - 1].split(self.separator)
        if row.get("formula") and len(typed) == len(cells):
            cell = typed[columns["formula"]].strip()
            if cell.count('"') > 1 and not QUOTED_CELL.fullmatch(cell):
                row["formula"] = cell
        return {setting: from_text(cell) for setting, cell in row.items()}

    def value(self, setting: str, cell: str) -> Any:
        if setting in ("display_name", "unit"):
            return clean_name(cell)
        if cell.lower() in (*MISSING, "n/a", "nan"):
            return BLANK[setting]
        match setting:
            case "kind":
                if cell.lower() not in KINDS:
                    raise Refusal(f"“{cell[:40]}” is not a kind. The kinds are {', '.join(SignalKind)}.")
                return KINDS[cell.lower()]
            case "formula":
                formulas.parse(cell := " ".join(cell.split()))
                return cell
            case "fault_codes":
                commas_part = self.separator == "," and "," not in self.marks
                words = re.split(r"[\s;|,]+" if commas_part else r",?[\s;|]+", cell)
                return [self.number(word, setting) for word in words if word]
            case "hold" | "cadence":
                return timedelta(microseconds=parse_duration(cell[:40]))
        return self.number(cell, setting)

    def number(self, cell: str, setting: str) -> float:
        fits, where = meanings_of(plain(cell)), f"“{cell[:40]}” in “{OUTWARD_NAMES.get(setting, setting)}”"
        if not fits or not all(abs(value) <= LARGEST for value in fits.values()):
            raise Refusal(f"{where} is not a number.")
        if len(set(fits.values())) == 1:
            return next(iter(fits.values()))
        if len(self.marks) == 1:
            return fits[next(iter(self.marks))]
        if "," not in cell and self.separator != ";" and not self.marks:
            return fits["."]
        raise Refusal(
            f"{where} could be {fits['.']:g} or {fits[',']:g}. Leave out a thousands separator, or add a 0 to decimals."
        )


def as_csv(declarations: Iterable[Declaration]) -> bytes:
    """With a byte-order mark, without which a spreadsheet garbles “°C”."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    for each in declarations:
        cells = {setting: written(getattr(each, setting)) for setting in COLUMNS.values()}
        writer.writerow(cell if setting in BOUNDS else as_text(cell) for setting, cell in cells.items())
    return text.getvalue().encode("utf-8-sig")
