"""From a file or a request to one asset's frames."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from monitoring.engine.frame import Frame, merge
from monitoring.readers.archives import Member, unpacked
from monitoring.readers.columns import NoReadings
from monitoring.readers.frames import FrameBuilder
from monitoring.readers.header import find_columns
from monitoring.readers.options import ReadOptions
from monitoring.readers.report import Report
from monitoring.readers.tables import (
    chosen_members,
    conventions_of,
    open_payload,
    tables_in,
    with_sensor_names,
    within,
)

Progress: TypeAlias = Callable[[float], object] | None


def read_file(path: Path | str, options: ReadOptions, report: Report, progress: Progress = None) -> Iterator[Frame]:
    """Frames in file order, each sorted and without repeats. A refusal may come after some have been yielded."""
    builder = FrameBuilder(options, report)
    with unpacked(Path(path)) as members:
        yield from read_members(chosen_members(members, options), builder, progress)
    pa.default_memory_pool().release_unused()  # the blocks, which would stay with the process
    builder.finish()


def read_members(members: list[Member], builder: FrameBuilder, progress: Progress, file: str = "") -> Iterator[Frame]:
    """`file` names the members' file, where it is one of several that the builder is given."""
    options = builder.options
    open_tables = partial(tables_in, members, options, partial(find_columns, options=options))
    conventions = conventions_of(open_tables, options)
    for number, (name, table) in enumerate(with_sensor_names(open_tables, builder.report)):
        with within(name):
            conventions.begin_table(number)
            builder.begin(table.columns, f"{file} {name}".strip(), conventions)
            for block in table.blocks(conventions):
                yield from builder.frames(block)
                if progress:
                    progress((number + block.done) / len(members))


def read_payload(
    body: bytes, content_type: str, options: ReadOptions, report: Report, signals: Collection[str] = ()
) -> Frame:
    """A request's readings. A word sent for one of the known `signals` is a bad reading, never a column of text."""
    options = options.without_layout()
    try:
        table = open_payload(body, content_type, partial(find_columns, options=options, known=signals))
    except NoReadings:
        return Frame()
    report.format, report.separator = table.format, table.separator
    conventions = conventions_of(lambda _: [("", table)], options)
    conventions.begin_table(0)
    builder = FrameBuilder(options, report, live=True, signals=signals)
    builder.begin(table.columns, "", conventions)
    frames = [frame for block in table.blocks(conventions) for frame in builder.frames(block)]
    builder.finish()
    return merge(frames)
