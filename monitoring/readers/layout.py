"""Where a table's header is and what each column holds, from its first rows.

Roles go by name, and by content only for times, so that a batch of six rows is read like a file of a million.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeAlias

from monitoring.engine.errors import Refusal
from monitoring.readers import limits
from monitoring.readers.options import ReadOptions
from monitoring.readers.spellings import DESTROYED, is_count, is_date
from monitoring.readers.values import BAD_QUALITY, GOOD_QUALITY, WORDS

Row: TypeAlias = tuple[int, list[str]]  # a line number and its stripped cells

HEAD_ROWS = 300
ROLES = {  # names in lower case, without spaces, punctuation or a bracketed unit
    "time": "(source|event|sample|local|utc)?(date)?time(stamp|string)?(utc|local|ms|s)?|ts|t|epoch(ms)?|unix(time)?|"
    "date(utc)?|datum|zeit(stempel|punkt)?|uhrzeit|fecha|hora|heure|horodatage",
    "tag": "(tag|signal|sensor|variable|var|parameter|metric|channel|point|item|node)(name|id|path)?|name|field|key|"
    "messstelle",
    "value": "(var|tag|sensor|num|numeric|float)?val(ue)?|reading|(mess)?wert|valeur|valor",
    "quality": "(opc|data)?quality(code|flag)?|qualität|status(code)?|validity",
    "unit": "(eng)?units?|uom|einheit",
    "device": "(serial|device|asset|machine|equipment|site|station|plant|meter|logger|well)(id|name|no|number)|"
    "serial|device|asset|machine|equipment|site|station|plant|unitid",
    "row number": "unnamed0.*|row(id|no|number)?|index(level0)?|idx|id|nr|record(id|no)?|seq(uence)?|sno|#",
    "label": "normalattack|attacklab(le|el).*",
    "remark": "comments?|notes?|remarks?|description|kommentar|bemerkung",
}
OWN_QUALITY = re.compile(r"(.+?)[ _.:-]*[(\[]?(quality|status|q)[)\]]?", re.IGNORECASE)
TIMELY = re.compile(r"time|date|zeit|datum|stamp|epoch|utc|fecha|hora|heure|tijd", re.IGNORECASE)
EPOCH = re.compile(r"1\d{9}(\d{3})*(\.\d+)?")
PLAIN_CLOCK = re.compile(r"\d\d?:\d\d\b.*")
CLOCK = re.compile(r"(1899-12-3\d |1900-01-01 |1970-01-01 )?\d\d?[:.]\d\d\b.*|\d{6}")
NUMERIC = re.compile(r"[-+−(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[-)]?")
CALENDAR = ["year", "month", "day", "hour", "minute", "second"]
SPREADSHEET_DAMAGE = (
    "is what a spreadsheet leaves of a timestamp when it saves the cell as shown: the date or the hour is lost."
    " Export the data again from its source, without saving it from a spreadsheet."
)


class NoTable(Refusal):
    """Not readings at all. An archive or workbook may hold such parts beside those that are."""


@dataclass
class Layout:
    header: list[str]  # as written
    names: list[str]
    header_line: int
    first_line: int  # of the data
    sample: list[list[str]]
    time: list[int]  # several where date and time stand apart
    signals: list[int] = field(default_factory=list)  # in a long table, the one value column
    tag: int | None = None
    unit: int | None = None
    quality: dict[int, int] = field(default_factory=dict)  # signal column: its quality column
    own_time: dict[int, int] = field(default_factory=dict)  # signal column: its time column, where each has one
    devices: list[int] = field(default_factory=list)
    others: list[int] = field(default_factory=list)  # no signal, but might tell two devices apart
    left_out: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def time_name(self) -> str:
        return " + ".join(self.names[column] for column in self.time)


@lru_cache(maxsize=8192)
def role(name: str) -> str:
    if name in ("", "No", "No."):  # NO is nitric oxide
        return "row number" if name else "unnamed"
    bare = re.sub(r"[(\[].*[)\]]$|[^\w#]|_", "", name.lower())
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, bare)), "")


@lru_cache(maxsize=8192)
def clean_name(name: str) -> str:
    limits.check(len(name), limits.NAME_LENGTH, f"The length of the name “{name[:40]}…”", "Shorten it.")
    return " ".join("".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", name)).split())


def find_layout(rows: list[Row], options: ReadOptions, headed: bool = False) -> Layout:
    """`headed` says that the first row is the header, as in formats that name their columns."""
    rows = [(line, [cell[: limits.CELL_LENGTH] for cell in cells]) for line, cells in rows if any(cells)]
    limits.check_columns(max((len(cells) for _, cells in rows), default=0))
    # Titles, group names and units look like headers too. The header has a time's name and the most names.
    best: tuple[tuple[bool, int], int, list[int]] | None = None
    for at, (_, cells) in enumerate(rows[: 1 if headed else None]):
        if len(cells) < 2 or (not headed and (any(map(is_date, cells)) or NUMERIC.fullmatch(cells[0]))):
            continue
        rank = any(map(_timely, cells)), len(set(cells) - {""})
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
    _assign(layout, options)
    if captions and layout.tag is None:
        units = min((cells for _, cells in body[:captions]), key=lambda cells: max(map(len, cells)) > 12)
        layout.units = {names[i]: unit for i in layout.signals if (unit := clean_name(units[i][:40]).strip("[]()-"))}
    return layout


def _timely(name: str) -> bool:
    return bool(TIMELY.search(name)) or role(name) == "time"


def _time_columns(header: list[str], rows: list[Row], options: ReadOptions) -> list[int]:
    def holds(column: int, test: Callable[[str], object]) -> bool:
        return any(test(cells[column]) for _, cells in rows if column < len(cells))

    def has_clock(cell: str) -> bool:
        return is_date(cell) and ":" in cell.replace("00:00:00", "")

    columns = [i for i, name in enumerate(header) if not options.ignores(name)]
    timely = sorted((i for i in columns if _timely(header[i])), key=lambda i: role(header[i]) != "time")[:10]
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
        if i != time and holds(i, CLOCK.fullmatch if i in named else PLAIN_CLOCK.fullmatch):
            return [time, i]
        if i in named and holds(i, has_clock):
            return [i]
    return [time, *calendar] if header[time].lower() == "date" and calendar[:1] == [parts.get("hour")] else [time]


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
            if len(header) > 1 and (role(name) == "time" or TIMELY.match(name)):
                if at + 1 == len(rows):
                    return NoTable("The file has a header but no rows of readings. Export it again.")
                line, cells = rows[min(at + 2, len(rows) - 1)]
                return NoTable(
                    f"Line {line}: “{''.join(cells[column : column + 1])[:80]}” in “{name}” is not a date and time."
                    " Write times in full, such as 2024-05-02 07:00:00, not as elapsed time or time of day."
                )
    if len(rows[0][1]) > 1 and any(map(is_date, rows[0][1])):
        return NoTable("The file has no header. Add a first line that names each column, such as time,pressure.")
    return NoTable(
        "No time column was found. Sentinel needs a header, a column of dates and times, and a column of readings,"
        " separated by commas, semicolons, tabs or bars."
    )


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


def _assign(layout: Layout, options: ReadOptions) -> None:
    names, cells = layout.names, list(zip(*layout.sample, strict=False))
    roles = {i: role(name) for i, name in enumerate(names) if i not in layout.time}
    for i, kind in roles.items():
        if options.ignores(names[i]):
            roles[i] = "ignored"
        elif kind in ("", "time", "unnamed") and any(map(is_date, cells[i][:3])):
            roles[i] = "another time"
        elif names[i].lower() == "id" and _wordy(cells[i]):
            roles[i] = "tag"
        elif kind == "time":
            roles[i] = "" if len(names[i]) <= 2 else "another time"  # T and TS are temperatures too
    if long := _tag_and_value(roles, names, cells):
        layout.tag, layout.signals = long[0], [long[1]]
        layout.unit = next((i for i in roles if roles[i] == "unit"), None)
    shared, own = _quality(roles, names, cells, bool(long))
    taken = {*long, *own.values(), shared}
    for i, kind in roles.items():
        if i in taken:
            continue
        if kind == "tag" and (long or _wordy(cells[i]) or names[i].lower().endswith("id")):
            kind = "device"
        if kind == "unnamed":
            layout.left_out |= {f"column {i + 1}": "no name"} if any(cells[i]) else {}
        elif not long and kind in ("", "value", "quality", "tag", "unit"):
            layout.signals.append(i)
            layout.others += [i] if kind in ("tag", "unit") or _wordy(cells[i]) else []
        else:
            layout.left_out[names[i]] = kind or "not part of a long table"
            layout.devices += [i] if kind == "device" else []
            layout.others += [i] if not kind or names[i].lower() == "id" else []
    layout.quality = ({} if shared is None else dict.fromkeys(layout.signals, shared)) | own
    if not layout.signals:
        raise NoTable(f"There is no column of readings beside “{layout.time_name}”. Check the header and --ignore.")
    times = sorted(layout.time + [i for i in roles if roles[i] == "another time"])
    if len(times) > 1 and [i + 1 for i in times] == layout.signals:
        layout.own_time = {i + 1: i for i in times}
        layout.left_out = {name: why for name, why in layout.left_out.items() if why != "another time"}


def _wordy(cells: tuple[str, ...]) -> bool:
    return any(cells) and not any(NUMERIC.fullmatch(cell) or cell.lower() in WORDS for cell in cells if cell)


def _tag_and_value(roles: dict[int, str], names: list[str], cells: list[tuple[str, ...]]) -> list[int]:
    """The two columns of a long table. One of them may go by any name, if it is the only column left."""
    values, tags, rest = ([i for i in roles if roles[i] == kind] for kind in ("value", "tag", ""))
    tags.sort(key=lambda i: (not _wordy(cells[i]), names[i].lower().startswith(("name", "id", "sensor", "node"))))
    tags = [i for i in tags if not any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells[i])]
    if len(rest) == 1 and not tags and rest < values and _wordy(cells[rest[0]]):
        tags = rest  # text after the value is more likely a mode or a comment
    elif len(rest) == len(tags) == 1 and not values and _wordy(cells[tags[0]]):
        values = rest
    return [tags[0], values[0]] if tags and len(values) == 1 else []


def _marks_quality(cells: tuple[str, ...]) -> bool:
    return any(GOOD_QUALITY.search(cell) or BAD_QUALITY.search(cell) for cell in map(str.lower, cells))


def _quality(
    roles: dict[int, str], names: list[str], cells: list[tuple[str, ...]], long: bool
) -> tuple[int | None, dict[int, int]]:
    """The quality column of the whole row, and those of single signals. A “status” may be a signal instead."""
    valued, shared, own = "value" in roles.values(), [], {}
    columns = {re.sub(r"(?i)[ _.:-]+value$", "", names[i]): i for i in roles}
    for i, kind in roles.items():
        called = "qual" in names[i].lower()
        if kind == "quality":
            if (
                (valued and called)
                or (long and not _wordy(cells[i]))
                or ((valued or called) and _marks_quality(cells[i]))
            ):
                shared.append((not called, i))
        elif (
            not kind
            and (match := OWN_QUALITY.fullmatch(names[i]))
            and match[1] in columns
            and (called or _marks_quality(cells[i]))
        ):
            own[columns[match[1]]] = i
    return min(shared)[1] if shared else None, own
