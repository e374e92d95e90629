import csv
import io
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from monitoring.engine.frame import Frame
from monitoring.engine.history import History
from monitoring.engine.times import SECOND
from monitoring.readers import Report, read_file
from monitoring.readers.blocks import arrow, strings
from monitoring.spreadsheets import as_text
from sentinel.management import base


class Command(base.Command):
    help = "Print a file as Sentinel understands it, and a report on standard error. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        base.add_reading_options(parser)

    def handle(self, *, file: Path, **options: Any) -> None:
        history, report, names = History([]), Report(), dict[str, None]()
        with tempfile.TemporaryFile() as spool:
            with base.progress_bar("Reading") as progress:
                large = file.stat().st_size > 50_000_000
                for frame in read_file(file, base.reading_options(options), report, progress if large else None):
                    frame = frame.spelt_as(names)
                    names |= dict.fromkeys(frame.columns)
                    history.count_new(frame, report.discount)
                    history.spool(frame, spool)
            self.stderr.write("\n".join(report.lines()), str)
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(["timestamp", *map(as_text, names)])
            sys.stdout.buffer.write(header.getvalue().encode())
            for frame in history.frames():
                write_rows(frame, list(names))
            sys.stdout.buffer.flush()


def write_rows(frame: Frame, names: list[str]) -> None:
    unit: Any = "us" if (frame.times % 1000).any() else "ms" if (frame.times % SECOND).any() else "s"
    columns = [strings(np.datetime_as_string(frame.times.view("datetime64[us]"), unit, "UTC").tolist())]
    for name in names:
        values = frame.columns.get(name, np.full(len(frame), np.nan))
        columns.append(arrow(values, np.isfinite(values)))
    style = arrow_csv.WriteOptions(include_header=False, quoting_style="none")
    arrow_csv.write_csv(pa.Table.from_arrays(columns, ["timestamp", *names]), sys.stdout.buffer, style)
