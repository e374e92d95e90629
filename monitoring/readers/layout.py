"""Where a table's header is and what each column holds, from its first rows.

Roles go by name, and by content only for times, so that a batch of six rows is read like a file of a million.
"""

import re
import unicodedata
from collections import Counter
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
ROLES = {
    "time": "(source|event|sample|local|utc)?(date)?time(stamp)?(utc|local|ms|s)?|ts|t|epoch(ms)?|unix(time)?|"
    "date(utc)?|datum|zeit(stempel|punkt)?|uhrzeit|fecha|hora|heure|horodatage",
    "tag": "(tag|signal|sensor|variable|var|parameter|metric|channel|point|item|node)(name|id|path)?|name|field|key|messstelle",
    "value": "(var|tag|sensor|num|numeric|float)?val(ue)?|reading|(mess)?wert|valeur|valor",
    "quality": "(opc|data)?quality(code|flag)?|qualität|status(code)?|validity",
    "unit": "(eng)?units?|uom|einheit",
    "device": "(serial|device|asset|machine|equipment|site|station|plant|meter|logger|well)(id|name|no|number)?|unitid",
    "row number": "unnamed0.*|row(id|no|number)?|index(level0)?|idx|id|nr|record(id|no)?|seq(uence)?|sno|#",
    "label": "normalattack|attacklab(le|el).*",
    "remark": "comments?|notes?|remarks?|description|kommentar|bemerkung",
}
TIMELY = re.compile(r"time|date|zeit|datum|stamp|epoch|utc|fecha|hora|heure|tijd", re.IGNORECASE)
CLOCK = re.compile(r"(1899-12-3\d |1900-01-01 |1970-01-01 )?\d\d?[:.]\d\d\b.*|\d{6}")
NUMERIC = re.compile(r"[-+−(]?[\d.,' ]*\d[\d.,]*([eE][-+]?\d+)?[-)]?")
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


def clean_name(name: str) -> str:
    limits.check(len(name), limits.NAME_LENGTH, f"The length of the name “{name[:40]}…”", "Shorten it.")
    return " ".join("".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", name)).split())


def find_layout(rows: list[Row], options: ReadOptions, headed: bool = False) -> Layout:
    """`headed` says that the first row is the header, as in formats that name their columns."""
    rows = [row for row in rows if any(row[1])]
    limits.check(
        max((len(cells) for _, cells in rows), default=0),
        limits.COLUMNS,
        "The number of columns",
        "Split the signals over several assets.",
    )
    best: tuple[tuple[bool, int], int, list[int]] | None = None
    for at, (_, cells) in enumerate(rows[: 1 if headed else None]):
        if not headed and (any(map(is_date, cells)) or NUMERIC.fullmatch(cells[0])):
            continue
        rank = (
            any(role(cell) == "time" or TIMELY.search(cell) for cell in cells if len(cell) < 80),
            len(set(cells) - {""}),
        )
        if (
            (not best or rank > best[0])
            and len(cells) > 1
            and (time := _time_columns(cells, rows[at + 1 : at + 30], options))
        ):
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


def _time_columns(header: list[str], rows: list[Row], options: ReadOptions) -> list[int]:
    def holds(column: int, test: object) -> bool:
        return any(test(cells[column]) for _, cells in rows if column < len(cells))  # type: ignore[operator]

    columns = [i for i, name in enumerate(header) if len(name) < 200 and not options.ignores(name)]
    lower = [name.lower() for name in header]
    named = [i for i in columns if role(header[i]) == "time"]
    timely = named + [i for i in columns if i not in named and TIMELY.search(header[i])]
    if rows and not named and set(CALENDAR[:3]) <= set(lower):
        return [lower.index(part) for part in CALENDAR if part in lower]
    ranked = [(i, is_date) for i in named] + [(i, is_count) for i in named]
    ranked += [(i, is_date) for i in timely + columns] + [(i, is_count) for i in timely]
    time = next((i for i, test in ranked if holds(i, test)), None)
    if time is None:
        return []
    if holds(time, lambda cell: is_date(cell) and re.search(r"\d:\d", cell.replace("00:00:00", ""))):
        return [time]
    for i in timely + [i for i in columns if abs(i - time) == 1]:
        if i != time and holds(i, lambda cell: CLOCK.fullmatch(cell) and (":" in cell or i in named)):  # noqa: B023
            return [time, i]
        if i in named and i != time and holds(i, lambda cell: is_date(cell) and ":" in cell):
            return [i]
    return [
        time,
        *(
            lower.index(part)
            for part in CALENDAR[3:]
            if part in lower and role(header[time]) == "time" and "dat" in lower[time]
        ),
    ]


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
            if len(header) > 1 and len(name) < 80 and (role(name) == "time" or TIMELY.match(name)):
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
    names = layout.names
    cells = list(zip(*layout.sample, strict=False))
    roles = {
        i: "ignored" if options.ignores(name) else role(name) for i, name in enumerate(names) if i not in layout.time
    }

    def having(wanted: str) -> list[int]:
        return [i for i in roles if roles[i] == wanted]

    def wordy(column: int) -> bool:
        return any(cells[column]) and not any(NUMERIC.fullmatch(c) or c.lower() in WORDS for c in cells[column] if c)

    def marks_quality(column: int) -> bool:
        return any(GOOD_QUALITY.search(c) or BAD_QUALITY.search(c) for c in map(str.lower, cells[column]))

    for i in roles:
        if roles[i] in ("", "time", "unnamed") and any(map(is_date, cells[i][:3])):
            roles[i] = "another time"
        elif roles[i] == "time" and len(names[i]) == 1:
            roles[i] = ""  # T is a temperature too
    values, tags = having("value"), sorted(having("tag"), key=lambda i: (not wordy(i), names[i].lower() == "name"))
    if len(values) == 1 and not tags:
        tags = [i for i in having("") if wordy(i) and not marks_quality(i) and not any(wordy(j) for j in values)][:1]
        tags = tags if len(having("")) == 1 else []
    elif len(tags) == 1 and not values and len(having("")) == 1 and wordy(tags[0]):
        values = having("")
    if long := bool(tags) and len(values) == 1:
        layout.tag, layout.signals = tags[0], values
        layout.unit = next(iter(having("unit")), None)
        del roles[tags[0]], roles[values[0]]
    shared = [
        i
        for i in having("quality")
        if (values and "qual" in names[i].lower())
        or (long and not wordy(i))
        or ((values or "qual" in names[i].lower()) and marks_quality(i))
    ]
    own = {}
    for i in having(""):
        match = re.fullmatch(r"(.+?)[ _.:-]*[(\[]?(quality|status|q)[)\]]?", names[i], re.IGNORECASE)
        if match and (match[2].lower() == "quality" or marks_quality(i)):
            own |= {j: i for j in roles if j != i and re.sub(r"(?i)[ _.:-]+value$", "", names[j]) == match[1]}
    shared.sort(key=lambda i: "qual" not in names[i].lower())
    for i, kind in roles.items():
        if i in shared[:1] or i in own.values():
            continue
        if kind == "unnamed":
            if any(cells[i]):
                layout.left_out[f"column {i + 1}"] = "no name"
        elif not long and kind in ("", "value", "quality", "tag", "unit"):
            layout.signals.append(i)
            layout.others += [i] if wordy(i) else []
        else:
            layout.left_out[names[i]] = {"": "not part of a long table", "time": "another time"}.get(kind, kind)
            layout.devices += [i] if kind == "device" else []
            layout.others += [i] if kind in ("", "tag", "row number") else []
    layout.quality = dict.fromkeys(layout.signals if shared else [], shared[0] if shared else 0) | own
    if not layout.signals:
        raise NoTable(f"There is no column of readings beside “{layout.time_name}”. Check the header and --ignore.")
    times = sorted(layout.time[:1] + having("another time"))
    if len(layout.time) == 1 and len(times) == len(layout.signals) > 1 and [i + 1 for i in times] == layout.signals:
        layout.own_time = {i + 1: i for i in times}
        layout.left_out = {name: why for name, why in layout.left_out.items() if why != "another time"}
