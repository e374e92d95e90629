"""Where a table's header and its times are, from its first rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from typing import TypeAlias

from monitoring.engine.errors import Refusal
from monitoring.readers import limits
from monitoring.readers.layout import NUMERIC, Layout, NoReadings, NoTable, assign_roles, clean_name, role
from monitoring.readers.options import ReadOptions
from monitoring.readers.spellings import DESTROYED, SPREADSHEET_DAMAGE, is_count, is_date, is_local

Row: TypeAlias = tuple[int, list[str]]  # a line number and its stripped cells

TIMELY = re.compile(r"time|date|zeit|datum|stamp|epoch|utc|fecha|hora|heure|tijd", re.IGNORECASE)
DURATION = re.compile(r"(?i)(run|running|up|down|cycle|life|elapsed|operating|lauf|betriebs)[ _-]?(time|zeit)")
ZONE = re.compile(r"(?i)time[ _]?zone|(utc|gmt|tz|zone)[ _]?offset|tz_cd|zeitzone")
MAYBE_ZONE = re.compile(r"(?i)tz|zone|(time[ _]?)?offset")  # or a torque, or part of a furnace
ZONE_CELL = re.compile(r"(UTC|GMT)?[-+]\d\d:\d\d|UTC|[A-Z]{1,2}[SDE]T|(A\w+a|Europe|Pacific)/\S+")
MILLISECONDS = re.compile(r"(?i)ms(ecs?)?|milli(tm|s|secs?|seconds?)")
EPOCH = re.compile(r"1\d{9}(\d{3})*(\.\d+)?")
PLAIN_CLOCK = re.compile(r"\d\d?:\d\d\b.*")
CLOCK = re.compile(r"(1899-12-3\d |1900-01-01 |1970-01-01 )?\d\d?[:.]\d\d\b.*|\d{6}")
CALENDAR = ["year", "month", "day", "hour", "minute", "second"]


def find_layout(rows: list[Row], options: ReadOptions, known: Collection[str] = (), headed: bool = False) -> Layout:
    """`headed` says that the first row is the header, as in formats that name their columns."""
    rows = [(line, [cell[: limits.CELL_LENGTH] for cell in cells]) for line, cells in rows if any(cells)]
    limits.check_columns(max((len(cells) for _, cells in rows), default=0))
    # Titles, group names and units look like headers too. The header has a time's name and the most names.
    best: tuple[tuple[bool, int], int, list[int]] | None = None
    for at, (_, cells) in enumerate(rows[: 1 if headed else None]):
        if len(cells) < 2 or (not headed and (any(map(is_date, cells)) or NUMERIC.fullmatch(cells[0]))):
            continue
        count = len(set(cells) - {""})
        rank = count > 1 and any(map(_timely, cells)), count
        if (not best or rank > best[0]) and (time := _time_columns(cells, rows[at + 1 : at + 30], options)):
            best = rank, at, time
    if not best:
        raise _why_not(rows)
    _, at, time = best
    line, header = rows[at]
    body = [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows[at + 1 :]]
    captions = 0  # rows of units or descriptions under the header
    while not headed and captions < min(3, len(body) - 1) and _is_caption(body[captions][1], time[0]):
        captions += 1
    names = _names(header, rows[at - 1][1] if at else [])
    first_line = body[captions - 1][0] + 1 if captions else body[0][0]
    layout = Layout(header, names, line, first_line, [cells for _, cells in body[captions:]], time)
    _name_pairs(layout)
    _complete_time(layout, options)
    assign_roles(layout, options, known)
    if captions and layout.tag is None:
        units = min((cells for _, cells in body[:captions]), key=lambda cells: max(map(len, cells)) > 12)
        layout.units = {names[i]: unit for i in layout.signals if (unit := clean_name(units[i][:40]).strip("[]()-"))}
    return layout


def _timely(name: str) -> bool:
    return role(name) == "time" or bool(TIMELY.search(name) and not DURATION.search(name))


def _time_columns(header: list[str], rows: list[Row], options: ReadOptions) -> list[int]:
    def holds(column: int, test: Callable[[str], object]) -> bool:
        return any(test(cells[column]) for _, cells in rows if column < len(cells))

    def has_clock(cell: str) -> bool:
        return is_date(cell) and ":" in cell.replace("00:00:00", "")

    columns = [i for i, name in enumerate(header) if not options.ignores(name)]
    timely = [i for i in columns if _timely(header[i])]
    timely = sorted(timely, key=lambda i: (role(header[i]) != "time", "utc" not in header[i].lower()))[:10]
    named = [i for i in timely if role(header[i]) == "time"]
    parts = {header[i].lower(): i for i in columns}
    calendar = [parts[part] for part in CALENDAR if part in parts]
    if rows and not named and parts.keys() >= set(CALENDAR[:3]):
        return calendar
    # A number is a time only under a time's name, and T is a temperature too.
    ranked: list[tuple[int, Callable[[str], object]]] = [(i, is_date) for i in named]
    ranked += [(i, is_count) for i in named if header[i] != "T"]
    ranked += [(i, is_date) for i in timely + columns[:5] + columns[-2:]] + [(i, is_count) for i in timely]
    ranked += [(i, EPOCH.fullmatch) for i in columns[:1]]
    time = next((i for i, test in ranked if holds(i, test)), None)
    if time is None or holds(time, has_clock):
        return [] if time is None else [time]
    for i in named if "time" in header[time].lower() else timely + [i for i in columns if abs(i - time) == 1]:
        if i != time and holds(i, CLOCK.fullmatch if i in named and len(header[i]) > 2 else PLAIN_CLOCK.fullmatch):
            return [time, i]
        if i in named and holds(i, has_clock):
            return [i]
    return [time, *calendar] if header[time].lower() == "date" and calendar[:1] == [parts.get("hour")] else [time]


def _name_pairs(layout: Layout) -> None:
    """A historian's spreadsheet add-in writes a tag's name above its times, and nothing above its values."""
    names = layout.names
    for i, name in enumerate(names[:-1]):
        if name and not names[i + 1] and not _timely(name) and is_date(layout.sample[0][i]):
            names[i : i + 2] = f"{name} time", name


def _complete_time(layout: Layout, options: ReadOptions) -> None:
    """Add the columns that hold AM or PM, the zone, or milliseconds."""
    local = any(is_local(" ".join(row[i] for i in layout.time)) for row in layout.sample[:5])
    halves, zones = [], []
    for i, (name, cell) in enumerate(zip(layout.names, layout.sample[0], strict=False)):
        follows = i - 1 == max(layout.time)
        if options.ignores(name):
            continue
        if follows and cell.upper() in ("AM", "PM"):
            halves = [i]
        elif follows and MILLISECONDS.fullmatch(name) and name != layout.names[-1]:
            layout.milliseconds = i if all(re.fullmatch(r"\d{1,3}", row[i]) for row in layout.sample[:10]) else None
        elif ZONE.fullmatch(name) or (MAYBE_ZONE.fullmatch(name) and ZONE_CELL.fullmatch(cell)):
            if local and cell and "utc" not in layout.time_name.lower():
                zones = [i]
            else:
                layout.left_out[name] = "zone"
    layout.time += halves + zones
    layout.zone = zones[0] if zones else None


def _is_caption(cells: list[str], time: int) -> bool:
    numbers = sum(bool(NUMERIC.fullmatch(cell)) and cell != "1" for cell in cells)
    return not numbers and not is_date(cells[time]) and not cells[time][:1].isdigit()


def _why_not(rows: list[Row]) -> Refusal:
    if not rows:
        return NoTable("The file is empty. Export it again.")
    for line, cells in rows:
        if damaged := next((cell for cell in cells[:3] if DESTROYED.fullmatch(cell)), None):
            return Refusal(f"Line {line}: the time “{damaged}” {SPREADSHEET_DAMAGE}")
    for at, (_, header) in enumerate(rows):
        for column, name in enumerate(header):
            if len(header) > 1 and (role(name) == "time" or (TIMELY.match(name) and at + 1 < len(rows))):
                if at + 1 == len(rows):
                    return _why_no_rows(header, alone=at == 0)
                line, cells = rows[min(at + 2, len(rows) - 1)]
                return NoTable(
                    f"Line {line}: “{''.join(cells[column : column + 1])[:80]}” in “{name}” is not a date and time."
                    " Write times in full, such as 2024-05-02 07:00:00, not as elapsed time or time of day."
                )
    if len(rows[0][1]) == 1 and role(rows[0][1][0]) == "time" and all(len(cells) == 1 for _, cells in rows):
        return NoReadings("The file has times but no column of readings. Export it again.")
    if len(rows[0][1]) > 1 and any(map(is_date, rows[0][1])):
        return NoTable("The file has no header. Add a first line that names each column, such as time,pressure.")
    return NoTable(
        "No time column was found. Sentinel needs a header, a column of dates and times, and a column of readings,"
        " separated by commas, semicolons, tabs, bars or spaces."
    )


def _why_no_rows(header: list[str], alone: bool) -> Refusal:
    if any(NUMERIC.fullmatch(cell) or re.search(r"\d\d:\d\d:|\d{9}", cell) for cell in header):
        return NoTable("The header and the readings share one line. With curl, send them by --data-binary, not -d.")
    return (NoReadings if alone else NoTable)("The file has a header but no rows of readings. Export it again.")


def _names(header: list[str], above: list[str]) -> list[str]:
    # A historian's \\HOST\folder\ prefix differs between exports of the same tag.
    short = [name.rpartition("\\")[2] if name.startswith("\\\\") else name for name in header]
    counts = Counter(short)
    names, group, seen = [], "", Counter[str]()
    for column, name in enumerate(short):
        group = "".join(above[column : column + 1]) or group
        if name and counts[name] > 1 and role(name) != "time":
            name = header[column] if header[column] != name else f"{group} {name}"
        seen[name := clean_name(name)] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return names
