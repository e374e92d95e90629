"""What each column of a table holds.

A name suggests a role, and the first rows may overrule it: “index” with values such as 1.33 is a signal.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

from monitoring.engine.errors import Refusal
from monitoring.readers import limits
from monitoring.readers.options import ReadOptions
from monitoring.readers.spellings import is_date
from monitoring.readers.values import MISSING, WORDS, is_quality_code, says_quality

Cells: TypeAlias = tuple[str, ...]  # the first of one column

ROLES = {  # names in lower case, without spaces, punctuation or a bracketed unit
    "time": "(source|event|sample|local|utc)?(date)?time(stamp|string)?(utc|local|ms|s)?|ts|t|epoch(ms)?|unix(time)?|"
    "date(utc)?|datum|zeit(stempel|punkt)?|uhrzeit|fecha|hora|heure|horodatage",
    "tag": "(tag|signal|sensor|variable|var|parameter|metric|channel|point|item|node|entity|probe|series)"
    "(name|id|path)?|name|field|key|topic|valueid|messstelle",
    "value": "(var|tag|sensor|num|numeric|float|real|double|int|bool|boolean)?val(ue)?|reading|(mess)?wert|valeur|"
    "valor",
    "quality": "(opc|data)?quality(code|flag|status)?|qualit(ä|ae)t|qualité|dataintegrity|status(code)?|"
    "(is)?(good|valid)|validity",
    "unit": "(eng|engineering)?units?(abbreviation)?|uom|einheit",
    "device": "(serial|device|asset|machine|equipment|site|station|plant|meter|logger|well)(id|name|no|number)|"
    "serial|device|asset|machine|equipment|site|station|plant|unitid|seriennummer",
    "row number": r"unnamed0.*|row(id|no|number)?|index(level0)?|\w*ndx|idx|id|nr|record(id|no)?|seq(uence)?|sno|#",
    "label": "normalattack|attacklab(le|el).*",
    "remark": "comments?|notes?|remarks?|description|kommentar|bemerkung",
}
OWN_QUALITY = re.compile(r"(.+?)[ _.:-]*[(\[]?(quality|status|q)[)\]]?", re.IGNORECASE)
CALLED_QUALITY = re.compile(r"qual|integrity", re.IGNORECASE)
NUMERIC = re.compile(r"[-+−(]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?[-)]?")
FRACTION = re.compile(r"[-+−]?\d*[.,]0*[1-9]\d*([eE][-+]?\d+)?")
WHOLE = re.compile(r"-?\d+([.,]0*)?")
IDENTIFIER = re.compile(r"(?i).+(id|no|number|name)$")
UUID = re.compile(r"[0-9a-fA-F-]{24,36}")


class NoTable(Refusal):
    """Not readings at all. An archive or workbook may hold such parts beside those that are."""


class NoReadings(NoTable):
    """A table with nothing in it, which a feed may send."""


@dataclass
class Layout:
    header: list[str]  # as written
    names: list[str]
    header_line: int
    first_line: int  # of the data
    sample: list[list[str]]
    time: list[int]  # several where date, time of day and zone stand apart
    zone: int | None = None  # the last of those, if it is one
    milliseconds: int | None = None
    signals: list[int] = field(default_factory=list)  # in a long table, the value columns
    tag: int | None = None
    unit: int | None = None
    quality: dict[int, int] = field(default_factory=dict)  # signal column: its quality column
    own_time: dict[int, int] = field(default_factory=dict)  # signal column: its time column, where each has one
    devices: list[int] = field(default_factory=list)  # must never change within one signal
    others: list[int] = field(default_factory=list)  # no signal, but might tell two devices apart
    left_out: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)

    @property
    def time_name(self) -> str:
        return " + ".join(self.names[column] for column in self.time)

    @property
    def nameless(self) -> bool:
        """Whether its only signal is called no more than “value”."""
        return self.tag is None and [role(self.names[i]) for i in self.signals] == ["value"]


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


def assign_roles(layout: Layout, options: ReadOptions, known: Collection[str]) -> None:
    """`known` signals stay signals, since a live batch has too few rows to overrule a name."""
    names, cells = layout.names, list(zip(*dict.fromkeys(map(tuple, layout.sample)), strict=False))
    roles = {
        i: "ignored" if options.ignores(name) else _role_in_fact(name, cells[i])
        for i, name in enumerate(names)
        if i not in (*layout.time, layout.milliseconds) and name not in layout.left_out
    }
    _find_long(layout, roles, cells)
    long = layout.tag is not None
    if not long:
        roles |= {i: "" for i, kind in roles.items() if names[i] in known and kind not in ("ignored", "value")}
    shared, own = _quality(roles, names, cells, long)
    tags = cells[layout.tag] if layout.tag is not None else ("",) * len(cells[0])
    times = list(zip(*(cells[i] for i in layout.time), tags, strict=True))
    taken = {layout.tag, *layout.signals, *own.values(), shared}
    for i, kind in roles.items():
        if i in taken:
            continue
        name, wordy = names[i], _wordy(cells[i])
        if kind == "unit" and (long or wordy):
            layout.unit = i
        elif kind == "tag" and (long or wordy or name.lower().endswith("id")):
            kind = "device"
        elif not kind and name not in known:
            numbered = not layout.devices and (long or i < max(roles)) and _numbers_sources(cells[i], times)
            kind = "device" if numbered or (wordy and _takes_turns(name, cells[i], tags)) else ""
        if kind == "unnamed":
            layout.left_out |= {f"column {i + 1}": "no name"} if any(cells[i]) else {}
        elif not long and i != layout.unit and kind in ("", "value", "quality", "tag", "unit"):
            layout.signals.append(i)
            layout.others += [i] if role(name) in ("tag", "unit", "device") or wordy else []
        else:
            layout.left_out[name] = kind or "not part of a long table"
            layout.devices += [i] if kind in ("device", "unit") else []
            layout.others += [i] if not kind or name.lower() == "id" else []
    layout.quality = ({} if shared is None else dict.fromkeys(layout.signals, shared)) | own
    if not layout.signals:
        raise NoTable(f"There is no column of readings beside “{layout.time_name}”. Check the header and --ignore.")
    clocks = sorted(layout.time + [i for i in roles if roles[i] == "another time"])
    if len(layout.time) == 1 and len(clocks) > 1 and [i + 1 for i in clocks] == layout.signals:
        layout.own_time = {i + 1: i for i in clocks}
        layout.left_out = {name: why for name, why in layout.left_out.items() if why != "another time"}


def _role_in_fact(name: str, cells: Cells) -> str:
    kind = role(name)
    if kind in ("", "time", "unnamed") and any(map(is_date, cells[:3])):
        return "another time"
    if kind == "time":
        return "" if len(name) <= 2 else "another time"  # T and TS are temperatures too
    if name == "_measurement":  # InfluxDB's
        return "device"
    if kind in ("row number", "device", "remark", "tag", "unit") and _measured(cells) and not IDENTIFIER.match(name):
        return ""
    if name.lower() == "id" and not UUID.fullmatch(cells[0]) and (_wordy(cells) or not _counts(cells)):
        return "tag"
    if kind == "row number" and not name.lower().startswith(("unnamed", "row", "_", "#")) and not _counts(cells):
        return ""
    return kind


def _wordy(cells: Cells) -> bool:
    return any(cells) and not any(NUMERIC.fullmatch(cell) or cell.lower() in WORDS for cell in cells if cell)


def _measured(cells: Cells) -> bool:
    """Whether it is mostly numbers, and not all of them whole."""
    present = [cell for cell in cells if cell]
    return any(map(FRACTION.fullmatch, present)) and 2 * sum(map(bool, map(NUMERIC.fullmatch, present))) > len(present)


def _counts(cells: Cells) -> bool:
    """Whether it could number the rows, even after they were shuffled or the count began again."""
    numbers = [float(cell.replace(",", ".")) for cell in cells if WHOLE.fullmatch(cell)]
    return max(len(set(numbers)), sum(a < b for a, b in pairwise(numbers))) >= 0.8 * len(numbers)


def _takes_turns(name: str, cells: Cells, tags: Cells) -> bool:
    """Whether a few words alternate from one reading to the next, as machines do and operating modes do not."""
    by_tag = sorted(zip(tags, cells, strict=True), key=lambda row: row[0])
    turns = [a != b for (one, a), (other, b) in pairwise(by_tag) if one == other]
    few = len(set(cells)) * 3 <= len(cells)
    return few and len(turns) >= 5 and sum(turns) >= 0.9 * len(turns) and not re.search("(?i)day|shift|month", name)


def _numbers_sources(cells: Cells, times: list[Cells]) -> bool:
    """Whether every time has one row for each of the same few whole numbers."""
    sources, instants = len(set(cells)), len(set(times))
    grid = min(sources, instants) > 1 and sources * instants <= 1.2 * len(cells)
    return grid and len(set(zip(times, cells, strict=True))) == len(cells) and all(map(WHOLE.fullmatch, cells))


def _find_long(layout: Layout, roles: dict[int, str], cells: list[Cells]) -> None:
    """The tag and value of a long table. One of them may go by any name, if it is the only column left."""
    values, tags, rest = ([i for i in roles if roles[i] == kind] for kind in ("value", "tag", ""))
    vague = ("name", "id", "sensor", "node", "entity", "probe", "series", "topic")
    tags.sort(key=lambda i: (not _wordy(cells[i]), layout.names[i].lower().startswith(vague)))
    if len(rest) == 1 and not tags and rest < values and _wordy(cells[rest[0]]):
        tags = rest  # text after the value is more likely a mode or a comment
    elif len(rest) == len(tags) == 1 and not values and _wordy(cells[tags[0]]):
        values = rest
    # A database may keep a value column for each type, and fill one of them.
    if tags and values and all(sum(row[i].lower() not in MISSING for i in values) <= 1 for row in layout.sample):
        layout.tag, layout.signals = tags[0], values


def _quality(
    roles: dict[int, str], names: list[str], cells: list[Cells], long: bool
) -> tuple[int | None, dict[int, int]]:
    """The quality column of the whole row, and those of single signals. A “status” may be a signal instead."""
    valued, shared, own = "value" in roles.values(), [], dict[int, int]()
    columns = {re.sub(r"(?i)[ _.:-]+value$", "", names[i]): i for i in roles}
    for i, kind in roles.items():
        suffixed = None if kind or long else OWN_QUALITY.fullmatch(names[i])
        owner = columns.get(suffixed[1]) if suffixed else None
        if not (kind == "quality" or owner is not None or (long and not kind)):
            continue
        marks = {cell.lower() for cell in cells[i] if cell}
        called = bool(CALLED_QUALITY.search(names[i]))
        plausible = sum(not NUMERIC.fullmatch(mark) or is_quality_code(mark) for mark in marks) >= 0.8 * len(marks)
        evident = plausible and any(says_quality(mark) for mark in marks if called or long or not mark.isdigit())
        if long:
            fits = evident or kind == "quality"
        elif valued or owner is not None:
            fits = evident or (called and plausible)
        else:
            fits = evident and called
        if fits and owner is not None:
            own[owner] = i
        elif fits:
            shared.append((kind == "quality", called, evident, -i))
    return -max(shared)[-1] if shared else None, own
