"""Delimited text to blocks.

Blocks of whole lines are parsed on two threads, each in the fastest way that fits it: by Arrow with typed columns,
by Arrow as text, or line by line. An oddity therefore slows only its own block.
"""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from monitoring.engine.errors import Refusal
from monitoring.readers import limits
from monitoring.readers.blocks import Block, strings
from monitoring.readers.habits import Habits
from monitoring.readers.header import Row, find_layout
from monitoring.readers.layout import NUMERIC, NoTable, role
from monitoring.readers.options import ReadOptions
from monitoring.readers.report import SEPARATORS
from monitoring.readers.values import commonest_mark, plain, readings_of

BLOCK_BYTES = 4 * 2**20
HEAD_BYTES = 3 * limits.LINE_BYTES
FEW_BYTES = 4096  # Arrow starts a thread for each call, which a live batch is too small to repay
QUOTED_LINES = 20  # a quote still open after so many lines is a stray one
THREADS = 2
HEAD_ROWS = 300
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # among all code pages, a lone “°C” passes for Chinese
SPACED = re.compile(r'(?i)"[^"]*"|\S+[-/.]\d+ +\d\d?:\d\d\S*(?: [ap]m\b)?|(?:date|datum) +(?:time|uhrzeit|zeit)\b|\S+')


def decoded(raw: bytes) -> tuple[str, str]:
    """The text, and its encoding: the first that fits."""
    fit = min(from_bytes(raw, cp_isolation=ENCODINGS, threshold=10), key=lambda fit: ENCODINGS.index(fit.encoding))
    return str(fit), fit.encoding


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
            yield at + 1, [cell.strip(" \t\0\x1a\xa0\ufeff") for cell in cells]
        at += taken


def separators_in(lines: list[str]) -> list[str]:
    """The likeliest first: the one that most lines have. Spaces are the last resort."""
    counts = {separator: sum(separator in line for line in lines) for separator in SEPARATORS}
    return sorted(filter(counts.__getitem__, counts), key=lambda s: (s == " ", -counts[s])) or [","]


class Delimited:
    format = "text"

    def __init__(self, opener: Callable[[], IO[bytes]], options: ReadOptions, known: Collection[str] = ()) -> None:
        self.opener = opener
        with opener() as file:
            head = file.read(HEAD_BYTES) + file.readline(limits.LINE_BYTES + 2)
            self.size = file.seek(0, io.SEEK_END)
        whole = len(head) == self.size
        text, self.encoding = decoded(head if whole else head[: len(head) // 2 * 2])  # UTF-16 has two bytes a unit
        self.verbatim = self.encoding == "utf_8" and (whole or "\n" in text)
        lines = lines_of(text)
        _check_line(max(map(len, lines)))
        lines = lines[: min(len(lines) - (not whole), 10 * HEAD_ROWS)]
        refusals = []
        for self.separator in separators_in(lines[:HEAD_ROWS]):
            try:
                self._fit(list(islice(split(lines, self.separator), HEAD_ROWS)), options, known)
                return
            except Refusal as refusal:
                refusals.append(refusal)
        if "\0" in lines[0]:
            raise NoTable("This is not a table in UTF-8 text, a workbook, Parquet, gzip or zip. Export it as CSV.")
        raise refusals[0]

    def _fit(self, rows: list[Row], options: ReadOptions, known: Collection[str]) -> None:
        self.layout = find_layout(rows, options, known)
        widths = Counter(len(cells) for line, cells in rows if line >= self.layout.first_line and any(cells))
        self.width = len(self.layout.names)
        self.usual_width = max(self.width, widths.most_common(1)[0][0] if widths else 0)
        short = sum(count for width, count in widths.items() if 1 < width < self.width)
        self.ragged = short >= max(2, widths.total() / 4)  # a writer that drops empty cells at the end of a line
        timed = role(self.layout.names[self.layout.time[0]]) == "time"
        if self.separator == " " and (not timed or self.ragged or widths[self.width] * 2 <= widths.total()):
            raise NoTable("Spaces do not split this into a time column and readings. Export it as CSV.")

    def blocks(self, habits: Habits) -> Iterator[Block]:
        layout = self.layout
        if self.separator == ";":
            habits.learn("semicolons", True)
        if habits.decimal not in habits.known:
            cells = (row[i] for row in layout.sample for i in layout.signals)
            votes = (fits for cell in cells if len(fits := readings_of(plain(cell))) == 1)
            if mark := commonest_mark(list(islice(votes, 5))):
                habits.learn(habits.decimal, mark)
        # A comma between cells rules out one inside a number, unless quoted, and then typed parsing fails.
        mark = habits.known.get(habits.decimal, "." if self.separator == "," and not habits.surveying else None)
        numeric = [
            i for i in layout.signals if mark and all(NUMERIC.fullmatch(row[i] or "0") for row in layout.sample[:3])
        ]
        before = layout.first_line - 1
        for (blocks, count), done in self._parsed(numeric, mark or "."):
            for block in blocks:
                block.lines += before
                block.misfits, block.done = [(line + before, cells) for line, cells in block.misfits], done
                yield block
            before += count

    def _parsed(self, numeric: list[int], mark: str) -> Iterator[tuple[tuple[Iterable[Block], int], float]]:
        if self.size <= BLOCK_BYTES:
            yield from ((self._parse(raw, numeric, mark), done) for raw, done in self._pieces())
            return
        with ThreadPoolExecutor(THREADS) as pool:
            ahead: deque[tuple[Any, float]] = deque()
            for raw, done in self._pieces():
                ahead.append((pool.submit(self._parse, raw, numeric, mark), done))
                if len(ahead) > THREADS:
                    yield ahead[0][0].result(), ahead.popleft()[1]
            yield from ((parsed.result(), done) for parsed, done in ahead)

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        """Whole lines in UTF-8, from the first row of data on."""
        with self.opener() as file:
            stream: Any = file if self.verbatim else io.TextIOWrapper(file, self.encoding, errors="replace")
            quote = b'"' if self.verbatim else '"'
            skip = self.layout.first_line - 1
            while piece := stream.read(BLOCK_BYTES):
                rest = stream.readline(limits.LINE_BYTES + 1)
                _check_line(len(rest))
                piece += rest
                if quote in piece and piece.count(quote) % 2:
                    for _ in range(QUOTED_LINES):
                        piece += (rest := stream.readline(limits.LINE_BYTES))
                        if rest.count(quote) % 2:
                            break
                raw = piece if self.verbatim else piece.encode()
                if skip:
                    raw, skip = b"".join(raw.splitlines(keepends=True)[skip:]), 0
                yield raw, file.tell() / self.size

    def _parse(self, raw: bytes, numeric: list[int], mark: str) -> tuple[Iterable[Block], int]:
        names = [str(i) for i in range(self.usual_width)]
        for typed in (numeric, []) if len(raw) > FEW_BYTES and self.separator != " " else ():
            try:
                table = pa.csv.read_csv(
                    pa.BufferReader(raw),
                    pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(raw) + 1),
                    pa.csv.ParseOptions(delimiter=self.separator),
                    pa.csv.ConvertOptions(
                        column_types=dict.fromkeys(names, pa.string()) | {names[i]: pa.float64() for i in typed},
                        null_values=[""],
                        strings_can_be_null=True,
                        decimal_point=mark,
                    ),
                )
            except pa.ArrowInvalid:
                continue
            columns = [
                column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
            ]
            ends = np.frombuffer(raw, np.uint8) == ord("\n")
            count = np.count_nonzero(ends) + (not raw.endswith(b"\n"))
            lines = np.arange(1, count + 1)
            if count != len(table):
                lines = lines[np.diff(np.flatnonzero(np.append(ends, True))[:count], prepend=-1) > 2]
            if len(lines) == len(table) and all(extra.null_count == len(table) for extra in columns[self.width :]):
                return [Block(lines, columns[: self.width])], int(count)
            break
        texts = lines_of(decoded(raw)[0])
        return self._by_line(texts), len(texts)

    def _by_line(self, lines: list[str]) -> Iterator[Block]:
        rows = (row for row in split(lines, self.separator) if any(row[1]))
        while some := list(islice(rows, min(50_000, limits.FRAME_CELLS // 4 // self.width))):
            numbers, fitting, misfits = [], [], []
            for line, cells in some:
                if any(cells[self.width :]) or (
                    len(cells) < self.width and not self.ragged and any(self.layout.names[len(cells) :])
                ):
                    misfits.append((line, cells))
                else:
                    numbers.append(line)
                    fitting.append(cells[: self.width] + [""] * (self.width - len(cells)))
            columns = [strings(column) for column in zip(*fitting, strict=True)]
            yield Block(np.array(numbers, dtype=np.int64), columns, misfits)


def _check_line(length: int) -> None:
    limits.check(length, limits.LINE_BYTES, "The length of a line in bytes", "Check that this is a table of readings.")
