"""Cells to numbers, and quality marks to good or bad."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitoring.engine.frame import BAD, LARGEST
from monitoring.engine.times import Floats, Mask, Times
from monitoring.readers.blocks import distinct, filled, flags, texts
from monitoring.readers.habits import Habits

TEXT = -np.inf
"""An unknown word. Among numbers it becomes BAD; a column of nothing else is no signal."""

STATES = (
    "on/off true/false yes/no open/closed opened/close running/stopped run/stop started/shut active/inactive "
    "enabled/disabled high/low ein/aus ja/nein wahr/falsch vrai/faux oui/non marche/arrêt verdadero/falso"
)
WORDS = {word: float(not off) for pair in STATES.split() for off, word in enumerate(pair.split("/"))}
MISSING = ("", "null", "none", "(null)", "undefined", "\\n", "na", "-", "--", "---", "–", "—")
WORDS |= dict.fromkeys(MISSING, np.nan)
ERROR = re.compile(r"^[#?*]|^[+-]?(nan|inf|infinity|∞|n/a)$|bad|err|fail|invalid|time ?out|no data|offline|i/o|range")
UNIT = r"%|°[cf]?|[mk]?(?:bar|pa|[vaw]|wh|hz)|psi[ag]?|rpm|ppm|[mc]m|mm/s|m3/h|l/(?:s|min|h)"
NUMBER = re.compile(rf"([-+(]?) ?(\d[\d.,' ]*?|[.,]\d+)(e[-+]?\d+)?([-)]?) ?({UNIT})?")
SPELLED = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(\d\d\2)*\d{{3}}(\2\d{{3}})*)([{mark}]\d*)?")
    for mark, other in [(".", ","), (",", ".")]
}
TYPOGRAPHY = str.maketrans("−–’", "--'", '"\0')

GOOD_QUALITY = re.compile(r"^(good|ok\b|valid|normal|true|gut\b|bon|g$)")
BAD_QUALITY = re.compile(
    r"^(bad|uncertain|questionable|invalid|err|fail|not (good|ok|valid|conn|avail)|false|stale|schlecht|[bu]$)"
    r"|comm ?(fail|err)|time ?out|no data"
)
# Unlike “true” or “normal”, these never describe the machine.
ONLY_QUALITY = re.compile(r"good|bad|uncertain|questionable|(in)?valid|ok\b|gut\b|schlecht|192$")
OPC_DA_GOOD = (128, *range(192, 220))  # 128 is WinCC's


def plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word[:100]).translate(TYPOGRAPHY).strip().lower()


def readings_of(word: str) -> dict[str, float]:
    """The number that a plain word spells under each decimal mark that fits it."""
    match = NUMBER.fullmatch(word)
    if not match or (match[1] == "(") != (match[4] == ")"):
        return {}
    sign = "-" if match[1] == "-" or match[4] else ""
    return {
        mark: float(sign + re.sub(rf"[^\d{mark}]", "", match[2]).replace(",", ".") + (match[3] or ""))
        for mark, pattern in SPELLED.items()
        if pattern.fullmatch(match[2])
    }


def commonest_mark(readings: list[dict[str, float]]) -> str | None:
    votes = Counter(mark for fits in readings if len(fits) == 1 for mark in fits)
    return votes.most_common(1)[0][0] if votes else None


def numbers(column: pa.Array, name: str, lines: Times, habits: Habits) -> Floats:
    """NaN for an empty cell, BAD for an unusable one and TEXT for an unknown word."""
    if not pa.types.is_string(column.type):
        return _usable(column.cast(pa.float64(), safe=False))
    mark = habits.known.get(habits.decimal)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            column[:20].cast(pa.float64())  # a cast that fails on every row is slow
            return _usable(column.cast(pa.float64()))
    words, codes = distinct(column)
    words = pc.ascii_trim_whitespace(words)
    fraction = rf"([{mark}]\d*)?([eE][-+]?\d+)?" if mark else ""
    simple = pc.match_substring_regex(words, rf"^-?\d+{fraction}$")
    values = np.empty(len(words))
    values[flags(simple)] = _usable(pc.replace_substring(words.filter(simple), ",", ".").cast(pa.float64()))
    rest = np.flatnonzero(~flags(simple))
    spelled = [plain(word) for word in texts(words.filter(pc.invert(simple), null_selection_behavior="emit_null"))]
    readings = [readings_of(word) for word in spelled]
    if own := commonest_mark(readings):
        habits.learn(habits.decimal, own)
        habits.learn(f"{habits.decimal} of {name}", own)
    mark = habits.known.get("decimal") or habits.known.get(f"{habits.decimal} of {name}", mark)
    # Between semicolons, 1.234 next to 987 may well be thousands. Elsewhere it is taken at its word.
    hundreds = "semicolons" in habits.known and bool((np.abs(values[flags(simple)]) >= 100).any())
    for code, word, fits in zip(rest, spelled, readings, strict=True):
        if not mark and len(set(fits.values())) > 1:
            doubt = (
                f"Line {lines[np.argmax(codes == code)]}: “{word}” in “{name}” could be {fits['.']:g} or {fits[',']:g},"
                " and no other number in the file settles it. Give the decimal mark with --decimal-point or"
                " --decimal-comma, or export without thousands separators."
            )
            mark = habits.ask(habits.decimal, ".", doubt if "," in word or hundreds else "")
        values[code] = _value(word, fits, mark, name, habits)
    return values[codes]


def _value(word: str, fits: dict[str, float], mark: str | None, name: str, habits: Habits) -> float:
    if not fits:
        return WORDS.get(word, BAD if ERROR.search(word) else TEXT)
    value = fits[mark] if mark in fits else next(iter(fits.values()))
    # 900 W among kW would be a silent factor of a thousand.
    if (unit := re.search(rf"({UNIT})$", word)) and habits.known.setdefault(f"unit of {name}", unit[0]) != unit[0]:
        return BAD
    return value if abs(value) <= LARGEST else BAD


def _usable(column: pa.Array) -> Floats:
    values = filled(column, np.float64, np.nan)
    fine = np.abs(values) <= LARGEST
    if np.count_nonzero(fine) == len(column) - column.null_count:
        return values
    return np.where(fine | flags(column.is_null()), values, BAD)


def says_quality(mark: str) -> bool:
    return bool(ONLY_QUALITY.match(mark))


def is_quality_code(mark: str) -> bool:
    """Whether OPC or a percentage could have this number for a quality."""
    code = _code(mark)
    return isinstance(code, int) and (code in (1, *OPC_DA_GOOD) or (code % 4 == 0 and code < 256) or abs(code) >= 2**30)


def bad_quality(column: pa.Array, name: str, lines: Times, habits: Habits, live: bool) -> Mask:
    """Which rows are marked anything but good, in words or by an OPC code. An empty mark is good."""
    words, codes = distinct(column)
    marks = [_code(plain(word)) for word in texts(words)]
    numeric = {mark for mark in marks if isinstance(mark, int)}
    if any(mark in (100, *OPC_DA_GOOD) for mark in numeric):
        habits.learn("zero is good", False)  # OPC DA, or percent good
    elif any(abs(mark) >= 2**30 for mark in numeric):
        habits.learn("zero is good", True)  # OPC UA

    def good(mark: int | str) -> bool:
        if isinstance(mark, str):
            # A status such as “Alarm” speaks of the machine, and its readings are the ones that matter most.
            return not mark or bool(
                GOOD_QUALITY.search(mark) if "qual" in name.lower() else not BAD_QUALITY.search(mark)
            )
        if re.search("(?i)valid|good", name) and mark in (0, 1):
            return bool(mark)
        if mark == 0:
            doubt = (
                f"Line {lines[np.argmax(codes == marks.index(0))]}: a “{name}” of 0 is good in OPC UA and bad in"
                " OPC DA, and no other code settles it. Write Good or Bad, or leave the column out with --ignore."
            )
            return habits.ask("zero is good", True, doubt if live or 1 in numeric else "")
        return mark in (100, *OPC_DA_GOOD) or (mark == 1 and "zero is good" not in habits.known)

    bad = ~np.array([good(mark) for mark in marks], dtype=bool)[codes]
    if not bad.all():
        habits.learn("any good", True)
    elif not live and (unknown := [mark for mark in marks if not BAD_QUALITY.search(str(mark))]):
        doubt = f"“{name}” never says Good, but “{unknown[0]}”. If it is no quality, leave it out with --ignore."
        habits.ask("any good", True, doubt)
    return bad


def _code(word: str) -> int | str:
    if status := re.search(r"\(0x([0-9a-f]{1,8})\)$", word):  # OPC UA: the top two bits hold the severity
        return "bad" if int(status[1], 16) >> 30 else "good"
    if re.fullmatch(r"0x[0-9a-f]{1,8}", word):
        return int(word, 16)
    return int(float(word)) if re.fullmatch(r"-?\d{1,12}(\.0*)?", word) else word
