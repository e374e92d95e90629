"""A look at a file before it is imported: all of a small one, and the first part of a large one."""

import math
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import moment
from monitoring.readers import ReadOptions, Report, read_file
from monitoring.readers.zones import zone_named

SAMPLE_CELLS = 2_000_000
ROWS_SHOWN = 6


@dataclass
class FileSample:
    zone: tzinfo
    whole: bool
    first: datetime
    last: datetime
    lines: list[str]
    times: list[datetime]
    columns: list[tuple[str, bool, list[str]]]  # the name, whether it is left out, and the first values


def written(value: float) -> str:
    return f"{value:.8g}" if math.isfinite(value) else "" if math.isnan(value) else "invalid"


def sample_of(path: Path, options: ReadOptions, ticked: ReadOptions) -> FileSample:
    """The columns that `ticked` leaves out are read all the same, so that they stay on the page."""
    report, size, last = Report(), 0, []
    heads: list[Frame] = []
    for frame in filter(len, read_file(path, options, report)):
        heads.append(frame.take(slice(ROWS_SHOWN)))
        last.append(frame.times[-1])
        if (size := size + frame.cells) > SAMPLE_CELLS:
            break
    if not heads:
        raise Refusal("The file holds no readings.")
    head = merge(heads).take(slice(ROWS_SHOWN))
    return FileSample(
        zone=zone_named(options.timezone),
        whole=size <= SAMPLE_CELLS,
        first=moment(head.times[0]),
        last=moment(max(last)),
        lines=[line.replace(" stored,", " to store,", 1) for line in report.lines()],
        times=[moment(time) for time in head.times],
        columns=[(name, ticked.ignores(name), list(map(written, values))) for name, values in head.columns.items()],
    )
