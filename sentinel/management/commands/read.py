import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np

from monitoring.readers import Report, read_file
from monitoring.spreadsheets import csv_header
from sentinel.management import base, tables
from sentinel.management.reading_options import add_reading_options, reading_options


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
            for frame in (table for stride in history.frames() for table in stride.tables()):
                blank = np.full(len(frame), np.nan)
                columns = [tables.numbers(frame.columns.get(name, blank)) for name in history.names]
                tables.write_rows(sys.stdout.buffer, frame.times, columns)
            sys.stdout.buffer.flush()
