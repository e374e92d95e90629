"""Where the parts of a written time lie.

A shape is a text with every digit a 0. The rows of a file have few shapes, and all rows of one shape have their date,
hour and zone in the same places, so each shape is matched once.
"""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from babel import Locale

LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "pl", "cs", "tr", "ru", "zh", "ja", "ko")
SHAPE = r"""
    [\s"'=\0]* (?:(?:{weekday})\.?,?\ )??
    (?P<date> (?P<first>0000|00?|{month}) (?:st|nd|rd|th)? (?P<gap>\ de\ |[-/.,\ 年년]{{1,2}})
              (?P<middle>00?|{month}) (?:st|nd|rd|th)? (?:\ de\ |[-/.,\ 月월]{{1,2}}) (?P<last>0000|00?) (?!0)
            | 00000000 ) [.日일]?
    (?: (?:\ at\ |[-t_,:@\s]{{0,3}}) (?:(?P<half_before>{half})\s?)? (?P<hour>00?)
        (?: (?P<colon>[-:.h\ ]?) (?P<minute>00|(?<!0)0)
            (?: (?P=colon) (?P<second>00|(?<!0)0) (?:[.,:] (?P<fraction>0{{1,6}}) 0*)? )? )?
        (?: \s? (?P<half>{half}) \b\.? )?
        (?:\ uhr)? \ ? (?P<zone>z|[a-z]{{3,4}}|[a-z]+/[a-z_/]+)? \ ?
        (?: (?P<sign>[-+]) (?P<offset_hours>00?) (?::?(?P<offset_minutes>00))? )? (?:\ ?(?:utc|\[[a-z_/]+\]))? )?
    [\s"'\0]*"""
REORDERED = [  # notations that have a shape once their parts are moved
    (r"^\w{3} (\w{3}) +(\d\d?) (\d\d:\d\d:\d\d)( \w+)? (\d{4})$", r"\1 \2 \5 \3\4"),  # C's and Java's
    (r"^(\d\d?:\d\d[\d:.]*(?: [AP]M)?),? (\d+[-/.]\w+[-/.]\d+)$", r"\2 \1"),  # the time of day first
    (r"^(.* GMT[-+]\d{4}) \(.*\)$", r"\1"),  # JavaScript's
    (r"^L?DT#(.*)$", r"\1"),  # a PLC's
]
ANY_REORDERED = re.compile("|".join(pattern for pattern, _ in REORDERED))
WORD = re.compile(r"(?i)[^\W\d_tz]")  # a letter beyond the two of ISO 8601
ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
NUMBER = re.compile(r"\d+([.,]\d*)?([eE].*)?")
COUNT = re.compile(r"\s*0{5,19}(?:[.,]0*)?(?:[eE]\+?00?)?\s*|\s*0\.0{7,}[eE]\+?00?\s*")
DESTROYED = re.compile(r"(\S+ )?\d\d?:\d\d[.,]\d|\d[.,]\d{1,6}E\+\d\d|#{3,}")  # 41:01.0, 1.71463E+12, #####
SPREADSHEET_DAMAGE = (
    "is what a spreadsheet leaves of a timestamp when it saves the cell as shown: the date or the hour is lost."
    " Export the data again from its source, without saving it from a spreadsheet."
)


def letters(word: str) -> str:
    """“p. m.” as “pm”."""
    return re.sub(r"[.\s]", "", word).lower()


@cache
def _locales() -> list["Locale"]:
    from babel import Locale

    return [Locale(language) for language in LANGUAGES]


@cache
def month_numbers() -> dict[str, int]:
    months = {"mrz": 3, "fév": 2, "aoû": 8}  # as Windows abbreviates them
    for locale in _locales():
        for context in locale.months.values():
            for width in "abbreviated", "wide":
                months |= {letters(name): number for number, name in context[width].items() if letters(name).isalpha()}
    return months


@cache
def half_day_hours() -> dict[str, int]:
    """The hour at which each word for AM or PM begins."""
    periods = [locale.day_periods["format"]["abbreviated"] for locale in _locales()]
    return {letters(names[half]): hour for names in periods for half, hour in [("am", 0), ("pm", 12)]}


def _words() -> dict[str, str]:
    days = [locale.days["format"][width] for locale in _locales() for width in ("abbreviated", "wide")]
    return {
        "weekday": "|".join({re.escape(letters(name)) for names in days for name in names.values()}),
        "month": "|".join(month_numbers()),
        "half": "|".join(r"\.?\s?".join(word) for word in half_day_hours()),
    }


@cache
def _shape_pattern(with_words: bool) -> re.Pattern[str]:
    """The words of all the languages take a tenth of a second to load, and most files have no use for them."""
    words = _words() if with_words else dict.fromkeys(("weekday", "month", "half"), "(?!)")
    return re.compile(SHAPE.format(**words), re.VERBOSE | re.IGNORECASE)


@lru_cache(maxsize=4096)
def parts_of(shape: str) -> re.Match[str] | None:
    if len(shape) >= 80 or shape.count("0") < 3:
        return None
    parts = _shape_pattern(bool(WORD.search(shape))).fullmatch(shape)
    if parts and parts["first"] and len(parts["first"]) < 3 and len(parts["last"]) < 2:
        return None  # 1.2.3 is a version
    return parts


def reordering_of(text: str) -> tuple[str, str] | None:
    if not ANY_REORDERED.match(text[:80]):
        return None
    return next(move for move in REORDERED if re.match(move[0], text[:80]))


def _parts_of_text(text: str) -> re.Match[str] | None:
    if not 5 < len(text) < 80 or NUMBER.fullmatch(text):
        return None
    if move := reordering_of(text):
        text = re.sub(*move, text)
    return parts_of(_shape_of(text))


def _shape_of(text: str) -> str:
    return text.encode(errors="replace").translate(ZEROS).decode()


def is_date(text: str) -> bool:
    """Whether it is written as a date; a bare number never is."""
    return _parts_of_text(text) is not None


def is_local(text: str) -> bool:
    """Whether it is written as a date, with no zone or offset."""
    return bool((parts := _parts_of_text(text)) and not parts["zone"] and not parts["sign"])


def is_bare_date(text: str) -> bool:
    """Whether it is a date with no time of day."""
    return bool((parts := parts_of(_shape_of(text))) and not parts["hour"])


def is_count(text: str) -> bool:
    """Whether it could be an epoch, a spreadsheet's serial number or a date without punctuation."""
    return len(text) < 40 and bool(COUNT.fullmatch(_shape_of(text)))
