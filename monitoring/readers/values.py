"""Cells to numbers."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import BAD, LARGEST
from monitoring.engine.times import Floats, Times
from monitoring.readers.blocks import distinct, flags, texts
from monitoring.readers.conventions import Conventions
from monitoring.readers.units import UNIT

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
NUMBER = re.compile(rf"([-+(]?) ?(\d[\d.,' ]*?|[.,]\d+)(e[-+]?\d+)?([-)]?) ?({UNIT})?")
TRAILING_UNIT = re.compile(rf"(?i)({UNIT})$")
SPELLED = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}' ])(\d\d\2)*\d{{3}}(\2\d{{3}})*)([{mark}]\d*)?")
    for mark, other in [(".", ","), (",", ".")]
}
TYPOGRAPHY = str.maketrans("−–’", "--'", '"\0')


class Numbers(NamedTuple):
    values: Floats  # NaN for an empty cell, BAD for an unusable one and TEXT for an unknown word
    units: NDArray[np.object_] | None = None  # of each cell, where any has one


def plain(word: str) -> str:
    return unicodedata.normalize("NFKC", word[:100]).translate(TYPOGRAPHY).strip().lower()


def meanings_of(word: str) -> dict[str, float]:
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


def commonest_mark(meanings: list[dict[str, float]]) -> str | None:
    votes = Counter(mark for fits in meanings if len(fits) == 1 for mark in fits)
    return votes.most_common(1)[0][0] if votes else None


def read_numbers(column: pa.Array, name: str, lines: Times, conventions: Conventions) -> Numbers:
    if pa.types.is_float64(column.type):  # even a cast that changes nothing counts, with hundreds of columns
        return Numbers(_usable(column))
    if not pa.types.is_string(column.type):
        return Numbers(_usable(column.cast(pa.float64(), safe=False)))
    if conventions.known.get(conventions.decimal_key) == ".":
        with suppress(pa.ArrowInvalid):
            column[:20].cast(pa.float64())  # a cast that fails on every row is slow
            return Numbers(_usable(column.cast(pa.float64())))
    return _from_words(column, name, lines, conventions)


def _from_words(column: pa.Array, name: str, lines: Times, conventions: Conventions) -> Numbers:
    """Each different text is read once: plain numbers by Arrow, and the rest one by one."""
    mark = conventions.known.get(conventions.decimal_key)
    words, codes = distinct(column)
    words = pc.ascii_trim_whitespace(words)
    fraction = rf"([{mark}]\d*)?([eE][-+]?\d+)?" if mark else ""
    simple = flags(pc.match_substring_regex(words, rf"^-?\d+{fraction}$"))
    values, units = np.empty(len(words)), np.full(len(words), "", dtype=object)
    values[simple] = _usable(pc.replace_substring(words.filter(simple), ",", ".").cast(pa.float64()))
    written = texts(words.filter(~simple))
    meanings = [meanings_of(plain(word)) for word in written]
    column_key = f"{conventions.decimal_key} of {name}"
    if own := commonest_mark(meanings):
        conventions.learn(conventions.decimal_key, own)
        conventions.learn(column_key, own)
    mark = conventions.known.get("decimal") or conventions.known.get(column_key, mark)
    # Between semicolons, 1.234 next to 987 may well be thousands. Elsewhere it is taken at its word.
    hundreds = "semicolons" in conventions.known and bool((np.abs(values[simple]) >= 100).any())
    for code, word, fits in zip(np.flatnonzero(~simple), written, meanings, strict=True):
        if not mark and len(set(fits.values())) > 1:
            doubt = Refusal(
                f"Line {lines[np.argmax(codes == code)]}: “{word}” in “{name}” could be {fits['.']:g} or {fits[',']:g},"
                " and no other number in the file settles it. Give the decimal mark, or export without thousands"
                " separators.",
                "decimal",
            )
            mark = conventions.settle(conventions.decimal_key, ".", doubt if "," in word or hundreds else None)
        values[code] = _value(word, fits, mark)
        if fits and not word[-1].isdigit() and (unit := TRAILING_UNIT.search(unicodedata.normalize("NFKC", word))):
            units[code] = unit[0]
    return Numbers(values[codes], units[codes] if any(units) else None)


def _value(word: str, fits: dict[str, float], mark: str | None) -> float:
    if not fits:
        word = plain(word)
        return WORDS.get(word, BAD if ERROR.search(word) else TEXT)
    value = fits[mark] if mark in fits else next(iter(fits.values()))
    return value if abs(value) <= LARGEST else BAD


def _usable(column: pa.Array) -> Floats:
    values = column.to_numpy(zero_copy_only=False)
    fine = np.abs(values) <= LARGEST
    if np.count_nonzero(fine) == len(column) - column.null_count:
        return values
    return np.where(fine | flags(column.is_null()), values, BAD)
