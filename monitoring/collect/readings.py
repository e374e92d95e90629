"""Readings as they lie in the spool and travel to the site: lines of CSV, one a reading."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from monitoring.engine.frame import BAD, LARGEST, Frame

# Called only “signal”, a column of names such as 1.5 would be taken for a measurement.
COLUMNS = dict.fromkeys(("asset", "time", "signal_name", "value"), pa.string())
HEADER = ",".join(COLUMNS).encode() + b"\n"


class Reading(NamedTuple):
    asset: str
    time: int
    signal: str
    value: float  # BAD if the source marks it as anything but good


def usable(value: float) -> float:
    return float(value) if abs(value) <= LARGEST else BAD


def readings_in(asset: str, frame: Frame) -> Iterator[Reading]:
    """In order of time, so that the site never has to score a window again for a signal that came later."""
    names = np.array(list(frame.columns), dtype=object)
    for part in frame.tables() if len(names) else ():
        values = np.column_stack(list(part.columns.values()))
        rows, columns = np.nonzero(~np.isnan(values))
        yield from map(
            Reading, repeat(asset), part.times[rows].tolist(), names[columns], values[rows, columns].tolist()
        )


def to_lines(readings: Sequence[Reading]) -> bytes:
    assets, times, signals, values = zip(*readings, strict=True)
    stamps = np.datetime_as_string(np.array(times, dtype="datetime64[us]"), timezone="UTC").tolist()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(assets, stamps, signals, values, strict=True))
    return text.getvalue().encode(errors="replace")


def to_table(lines: bytes) -> pa.Table:
    return pyarrow.csv.read_csv(
        io.BytesIO(HEADER + lines),
        pyarrow.csv.ReadOptions(use_threads=False),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=COLUMNS),
    )


def lines_of(table: pa.Table) -> bytes:
    lines = io.BytesIO()
    pyarrow.csv.write_csv(table, lines, pyarrow.csv.WriteOptions(include_header=False))
    return lines.getvalue()
