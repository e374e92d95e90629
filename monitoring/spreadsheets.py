"""Cells for files that a spreadsheet will open. Users' text stays text."""

import csv
import io
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc


def as_text(text: str) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@")) else text


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def csv_header(names: Iterable[str]) -> bytes:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(map(as_text, names))
    return line.getvalue().encode()


def iso_times(times: pa.Array, unit: str) -> pa.Array:
    """From timestamps in UTC that have no finer part than the unit."""
    stamps = times.cast(pa.timestamp(unit)).cast(pa.string())
    return pc.binary_replace_slice(pc.binary_replace_slice(stamps, 10, 11, "T"), 99, 99, "Z")
