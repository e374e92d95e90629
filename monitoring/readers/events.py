"""Known events from a file, and single times as people type them."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from monitoring.engine.errors import Refusal
from monitoring.engine.times import DAY, SECOND, Span, Times
from monitoring.readers import limits
from monitoring.readers.archives import unpacked
from monitoring.readers.blocks import strings
from monitoring.readers.delimited import decoded, lines_of, separators_in, split
from monitoring.readers.habits import Habits
from monitoring.readers.header import Row
from monitoring.readers.layout import clean_name, role
from monitoring.readers.options import ReadOptions
from monitoring.readers.spellings import YEAR, is_date, read_stamps
from monitoring.readers.zones import Clock, zone_named

SUFFIX = r"([ _]?(at|time|date|datetime|timestamp))?( ?\(.*\)|[ _]utc)?"
START = re.compile(rf"(?i)(\w+[ _])?(start|started|begin|beginn|from|von|début){SUFFIX}")
END = re.compile(rf"(?i)(\w+[ _])?(end|ended|stop|finish|until|to|bis|ende|fin){SUFFIX}")
NOT_EVENTS = "Check that this is a list of events."
NAME = re.compile(r"(?i)name|event|type|title|failure|fault|label|description")


def parse_time(text: str, options: ReadOptions) -> int:
    try:
        return int(_instants([(1, text.strip())], options)[0])
    except Refusal as refusal:
        raise Refusal(
            str(refusal).removeprefix("Line 1: ").replace(", and no other date in the file settles it", "")
        ) from None


def read_events(path: Path | str, options: ReadOptions) -> list[tuple[Span, str]]:
    """Events in order, with their names. Both ends belong to an event, and a bare date is a whole day."""
    header, start, end, rows = _table(Path(path))
    rows = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows]
    # Units and totals have no time. A mistyped time is refused, since a dropped event would go unnoticed.
    rows = [
        (line, cells)
        for line, cells in rows
        if re.search(r"\d.*[-/.: ].*\d|\d{5}", cells[start][:80] + cells[end][:80])
    ]
    if not rows:
        raise Refusal("The file lists no events. Add a row with the start and end of each.")
    times = _instants([(line, cells[i]) for line, cells in rows for i in (start, end)], options, header[start])
    others = [
        i for i, name in enumerate(header) if i not in (start, end) and role(name) not in ("row number", "unnamed")
    ]
    name = next((i for i in others if NAME.search(header[i])), others[0] if others else None)
    events = []
    for (line, cells), (first, last) in zip(rows, times.reshape(-1, 2).tolist(), strict=True):
        if is_date(cells[end]) and len(re.findall(r"\d+|[^\W\d]{3,}", cells[end])) == 3:
            last += DAY - SECOND
        if last < first:
            raise Refusal(f"Line {line}: the event ends at “{cells[end]}”, before its start at “{cells[start]}”.")
        events.append((Span(first, last), "" if name is None else clean_name(cells[name][: limits.NAME_LENGTH])))
    return sorted(events)


def _table(path: Path) -> tuple[list[str], int, int, list[Row]]:
    """The header, its start and end columns, and the rows below it."""
    for rows in _candidates(path):
        for at, (_, cells) in enumerate(rows[:100]):
            limits.check_columns(len(header := [cell[:80] for cell in cells]))
            starts, ends = ([i for i, name in enumerate(header) if each.fullmatch(name)] for each in (START, END))
            if len(starts) != 1 or any(map(is_date, header)):
                continue
            if len(ends) == 1 or (not ends and all(sum(map(is_date, below)) < 2 for _, below in rows[at : at + 100])):
                return header, starts[0], (ends or starts)[0], rows[at + 1 :]
    raise Refusal("No events were found. The file needs one “start” and one “end” column, and a row for each event.")


def _candidates(path: Path) -> Iterator[list[Row]]:
    with unpacked(path) as members:
        for member in members:
            limits.check(member.path.stat().st_size, limits.BODY_BYTES, "The size of the file in bytes", NOT_EVENTS)
            lines = lines_of(decoded(member.path.read_bytes())[0])
            limits.check(len(lines), limits.EVENTS, "The number of lines", NOT_EVENTS)
            yield from (list(split(lines, separator)) for separator in separators_in(lines))


def _instants(cells: list[tuple[int, str]], options: ReadOptions, header: str = "") -> Times:
    lines = np.array([line for line, _ in cells])
    stamps = read_stamps(strings([text for _, text in cells]), lines, Habits.of(options))
    usable = (stamps.times > -69 * YEAR) & (stamps.times < 1000 * YEAR)
    if not usable.all():
        line, text = cells[np.argmin(usable)]
        raise Refusal(f"Line {line}: “{text[:80]}” is not a date and time. Write it like 2024-05-02 07:00.")
    # Each time stands alone: none follows from the one before, as a logger's do.
    clock = Clock(zone_named(options.timezone, header), ordered=False)
    return clock.to_utc(stamps, usable, lines, [str(i) for i in range(len(cells))], np.arange(len(cells)))
