"""Reading and writing large tables, for the commands that have no database."""

from collections.abc import Iterable
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from monitoring.engine.frame import FILE_PART_CELLS, Frame
from monitoring.engine.history import History
from monitoring.engine.times import SECOND, Floats, Times
from monitoring.readers import Report
from monitoring.spool import Spool


class FileHistory(History):
    """The readings of files, whose pieces wait in a scratch file."""

    def __init__(self, scratch: IO[bytes]) -> None:
        super().__init__([])
        self.spool = Spool(scratch)
        self.names: dict[str, None] = {}

    def add(self, frames: Iterable[Frame], report: Report) -> None:
        for frame in filter(len, frames):
            frame = frame.spelt_as(self.names)
            self.names |= dict.fromkeys(frame.columns)
            self.count_new(frame, report.discount)
            self.pieces += map(self.spool.add, frame.split(FILE_PART_CELLS))


def numbers(values: Floats) -> pa.Array:
    """Whatever is not finite is written as an empty cell."""
    return pa.array(values, mask=~np.isfinite(values))


def write_rows(file: IO[bytes], times: Times, columns: list[pa.Array]) -> None:
    unit, size = ("us", 1) if (times % 1000).any() else ("ms", 1000) if (times % SECOND).any() else ("s", SECOND)
    stamps = pa.array(times // size).view(pa.timestamp(unit)).cast(pa.string())
    stamps = pc.binary_replace_slice(pc.binary_replace_slice(stamps, 10, 11, "T"), 99, 99, "Z")
    table = pa.Table.from_arrays([stamps, *columns], [""] * (len(columns) + 1))
    arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=False, quoting_style="none"))
