"""Reading and writing large tables, for the commands that have no database."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from monitoring.codec import TIME
from monitoring.engine.frame import FILE_PART_CELLS, Frame
from monitoring.engine.history import History
from monitoring.engine.threads import map_ahead
from monitoring.engine.times import SECOND, Floats, Times
from monitoring.readers import Report
from monitoring.spool import FrameSpool
from monitoring.spreadsheets import iso_times


class FileHistory(History):
    """The readings of files, whose pieces wait in a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        super().__init__([])
        self.spool = FrameSpool(scratch)
        self.names: dict[str, None] = {}

    def add(self, frames: Iterable[Frame], report: Report) -> None:
        for frame in filter(len, frames):
            frame = frame.spelt_as(self.names)
            self.names |= dict.fromkeys(frame.columns)
            report.discount(frame, self.held_at(frame))
            self.pieces += map(self.spool.add, frame.split(FILE_PART_CELLS))


def joined_on_disk(frames: Iterable[Frame], folder: Path) -> Frame:
    """Consecutive tables with the same columns as one, in scratch files that take memory only where they are read."""
    with ExitStack() as stack:
        files: dict[str, IO[bytes]] = defaultdict(lambda: stack.enter_context(tempfile.TemporaryFile(dir=folder)))
        arrays, rows = {}, 0
        for frame in filter(len, frames):
            arrays, rows = {TIME: frame.times, **frame.columns}, rows + len(frame)
            for name, array in arrays.items():
                files[name].write(np.ascontiguousarray(array).data)
        columns = {}
        for name, array in arrays.items():
            files[name].flush()
            columns[name] = np.asarray(np.memmap(files[name], array.dtype, "r", shape=(rows, *array.shape[1:])))
    return Frame(columns.pop(TIME), columns) if rows else Frame()


def numbers(values: Floats) -> pa.Array:
    """Whatever is not finite is written as an empty cell."""
    return pa.array(values, mask=~np.isfinite(values))


def write_tables(file: IO[bytes], tables: Iterable[tuple[Times, list[pa.Array]]]) -> None:
    """As CSV without a header, each row after its time."""
    file.writelines(map_ahead(lambda table: as_csv(*table), tables, threads=2))


def as_csv(times: Times, columns: list[pa.Array]) -> pa.Buffer:
    unit = "us" if (times % 1000).any() else "ms" if (times % SECOND).any() else "s"
    stamps = iso_times(pa.array(times).view(pa.timestamp("us")), unit)
    table = pa.Table.from_arrays([stamps, *columns], [""] * (len(columns) + 1))
    text = pa.BufferOutputStream()
    arrow_csv.write_csv(table, text, arrow_csv.WriteOptions(include_header=False, quoting_style="none"))
    return text.getvalue()
