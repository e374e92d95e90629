"""Bytes to text, and text to rows of cells."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from charset_normalizer import from_bytes

from monitoring.engine.errors import Refusal
from monitoring.readers import limits
from monitoring.readers.blocks import Row
from monitoring.readers.report import SEPARATORS

QUOTED_LINES = 20  # a quote still open after so many lines is a stray one
WESTERN = ["cp1252", "latin_1"]
ENCODINGS = ["utf_8", "utf_16", *WESTERN]  # among all code pages, a lone “°C” passes for Chinese
BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\n]{0,200}[\x80-\xbf]{0,3}")  # ends on a whole character of UTF-8
GARBLED = re.compile(r"[\xa1-\xff]{4,20}|[ÂÃ][\xa1-\xbf]")  # another script, or UTF-8, read as Western
SPACED = re.compile(r'(?i)"[^"]*"|\S+[-/.]\d+ +\d\d?:\d\d\S*(?: [ap]m\b)?|(?:date|datum) +(?:time|uhrzeit|zeit)\b|\S+')


def encoding_of(file: IO[bytes], given: str) -> str:
    """One encoding for a whole source. Its first text beyond ASCII decides, so a stray byte costs only its cell."""
    if given:
        try:
            b"time".decode(given, errors="replace")
        except (LookupError, ValueError):
            message = f"“{given}” is not an encoding. Give a name such as utf-8, cp1251 or gbk."
            raise Refusal(message, "encoding") from None
        return given
    while chunk := file.read(limits.MB):
        if not chunk.isascii() and (found := BEYOND_ASCII.search(chunk + file.readline(limits.BODY_BYTES))):
            sample = found[0] + b"\0" * (len(found[0]) % 2)  # UTF-16 has two bytes a unit
            fits = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10)
            return min((fit.encoding for fit in fits), key=ENCODINGS.index)
    return "utf_8"


def check_legible(text: str, encoding: str, given: str) -> None:
    if not given and encoding in WESTERN and (garbled := GARBLED.search(text)):
        line = text.count("\n", 0, garbled.start()) + 1
        raise Refusal(
            f"Line {line}: “{garbled[0]}” is garbled, so the text is neither UTF-8 nor Western European throughout."
            " Name its encoding, such as utf-8, cp1251 or gbk.",
            "encoding",
        )


def lines_of(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")


def split(lines: list[str], separator: str) -> Iterator[Row]:
    at = 0
    while at < len(lines):
        cells, taken = lines[at].replace('"', "").split(separator), 1
        if separator == " ":
            cells = [cell.strip('"') for cell in SPACED.findall(lines[at])] if "\0" not in lines[at] else []
        elif '"' in lines[at]:
            following = (line + "\n" for line in lines[at : at + QUOTED_LINES])
            reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                cells, taken = next(reader), reader.line_num
        if lines[at]:
            yield at + 1, [cell.replace("\0", "").strip(" \t\x1a\xa0\ufeff") for cell in cells]
        at += taken


def separators_in(lines: list[str]) -> list[str]:
    """The likeliest first: the one that most lines have. A single column has none, so a comma is always tried."""
    counts = {separator: sum(separator in line for line in lines) for separator in SEPARATORS}
    present = sorted(filter(counts.__getitem__, counts), key=lambda each: (each == " ", -counts[each]))
    return list(dict.fromkeys([*present, ","]))
