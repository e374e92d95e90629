import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from monitoring.engine.frame import Frame
from monitoring.readers import Report, read_file
from monitoring.spreadsheets import csv_header
from sentinel.management import base, tables
from sentinel.management.reading_options import add_reading_options, reading_options


def columns_of(frame: Frame, names: Iterable[str]) -> list[pa.Array]:
    blank = np.full(len(frame), np.nan)
    return [tables.numbers(frame.columns.get(name, blank)) for name in names]


class Command(base.Command):
    help = "Print a file as Sentinel understands it, and a report on standard error. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        add_reading_options(parser)

    def handle(self, *, file: Path, **options: Any) -> None:
        with tempfile.TemporaryFile() as scratch:
            history, report = tables.FileHistory(scratch), Report()
            with base.progress_bar("Reading") as progress:
                large = file.stat().st_size > 50_000_000
                history.add(read_file(file, reading_options(options), report, progress if large else None), report)
            self.stderr.write("\n".join(report.lines()), str)
            sys.stdout.buffer.write(csv_header(["timestamp", *history.names]))
            frames = (table for stride in history.frames() for table in stride.tables())
            tables.write_tables(
                sys.stdout.buffer, ((frame.times, columns_of(frame, history.names)) for frame in frames)
            )
            sys.stdout.buffer.flush()
