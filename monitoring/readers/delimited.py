"""Delimited text to blocks.

Blocks of whole lines are parsed on two threads, each in the fastest way that fits it: by Arrow with typed columns,
by Arrow as text, or line by line. An oddity therefore slows only its own block.
"""

import codecs
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from monitoring.engine.errors import Refusal
from monitoring.engine.threads import map_ahead
from monitoring.readers import limits
from monitoring.readers.blocks import Block, Row
from monitoring.readers.columns import NUMERIC, FindColumns, NoTable
from monitoring.readers.conventions import Conventions
from monitoring.readers.header import head_of
from monitoring.readers.options import ReadOptions
from monitoring.readers.roles import role
from monitoring.readers.text import QUOTED_LINES, WESTERN, check_legible, encoding_of, lines_of, separators_in, split
from monitoring.readers.values import commonest_mark, meanings_of, plain

BLOCK_BYTES = 4 * 2**20
HEAD_BYTES = 3 * limits.LINE_BYTES
FEW_BYTES = 4096  # Arrow starts a thread for each call, which a live batch is too small to repay
THREADS = 2
HEAD_ROWS = 300
LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|\Z)")


class Delimited:
    format = "text"

    def __init__(self, opener: Callable[[], IO[bytes]], options: ReadOptions, find_columns: FindColumns) -> None:
        self.opener = opener
        with opener() as file:
            self.size = file.seek(0, io.SEEK_END)
            file.seek(0)
            head = file.read(HEAD_BYTES) + file.readline(limits.LINE_BYTES + 2)
            file.seek(0)
            self.only_ascii = head.isascii() and b"\n" in head and not options.encoding  # so far
            self.encoding = "utf_8" if self.only_ascii else encoding_of(file, options.encoding)
        whole, text = len(head) == self.size, head.decode(self.encoding, errors="replace")
        self.verbatim = codecs.lookup(self.encoding).name == "utf-8" and (whole or "\n" in text)
        lines = lines_of(text)
        _check_line(max(map(len, lines)))
        if re.match(r"\0?([ -~]\0){4}", text):
            raise Refusal(
                "The text seems to be UTF-16 without a byte-order mark. Name its encoding, such as utf-16-le.",
                "encoding",
            )
        title_lines = max(options.header_line - 1, 0)
        lines = lines[: min(len(lines) - (not whole), title_lines + 10 * HEAD_ROWS)]
        refusals = []
        for self.separator in separators_in(lines[title_lines : title_lines + HEAD_ROWS]):
            try:
                self._fit(list(islice(split(lines, self.separator), title_lines + HEAD_ROWS)), find_columns)
            except Refusal as refusal:
                refusals.append(refusal)
            else:
                check_legible(text, self.encoding, options.encoding)
                return
        if "\0" in lines[0]:
            raise NoTable("This is not a table in text, a workbook, Parquet, gzip or zip. Export it as CSV.")
        raise refusals[0]

    def _fit(self, rows: list[Row], find_columns: FindColumns) -> None:
        self.columns = find_columns(head_of(rows), False)
        widths = Counter(len(cells) for line, cells in rows if line >= self.columns.first_line and any(cells))
        self.width = len(self.columns.names)
        self.usual_width = max(self.width, widths.most_common(1)[0][0] if widths else 0)
        short = sum(count for width, count in widths.items() if 1 < width < self.width)
        self.ragged = short >= max(2, widths.total() / 4)  # a writer that drops empty cells at the end of a line
        timed = role(self.columns.names[self.columns.time[0]]) == "time"
        if self.separator == " " and (not timed or self.ragged or widths[self.width] * 2 <= widths.total()):
            raise NoTable("Spaces do not split this into a time column and readings. Export it as CSV.")

    def blocks(self, conventions: Conventions) -> Iterator[Block]:
        columns = self.columns
        if self.separator == ";":
            conventions.learn("semicolons", True)
        if conventions.decimal_key not in conventions.known:
            cells = (row[i] for row in columns.sample for i in columns.signals)
            votes = (fits for cell in cells if len(fits := meanings_of(plain(cell))) == 1)
            if mark := commonest_mark(list(islice(votes, 5))):
                conventions.learn(conventions.decimal_key, mark)
        # A comma between cells rules out one inside a number, unless quoted, and then typed parsing fails.
        mark = conventions.known.get(
            conventions.decimal_key, "." if self.separator == "," and not conventions.surveying else None
        )
        numeric = [
            i for i in columns.signals if mark and all(NUMERIC.fullmatch(row[i] or "0") for row in columns.sample[:3])
        ]
        before = columns.first_line - 1

        def parse(piece: tuple[bytes, float]) -> tuple[Iterable[Block], int, float]:
            return *self._parse(piece[0], numeric, mark or "."), piece[1]

        for blocks, count, done in map_ahead(parse, self._pieces(), THREADS):
            for block in blocks:
                block.lines += before
                block.misfits, block.done = [(line + before, cells) for line, cells in block.misfits], done
                yield block
            before += count

    def _pieces(self) -> Iterator[tuple[bytes, float]]:
        """Whole lines in UTF-8, from the first row of data on."""
        with self.opener() as file:
            stream: Any = file if self.verbatim else io.TextIOWrapper(file, self.encoding, errors="replace")
            quote = b'"' if self.verbatim else '"'
            skip = self.columns.first_line - 1
            while piece := stream.read(BLOCK_BYTES):
                rest = stream.readline(limits.LINE_BYTES + 1)
                _check_line(len(rest))
                piece += rest
                if quote in piece and piece.count(quote) % 2:
                    for _ in range(QUOTED_LINES):
                        piece += (rest := stream.readline(limits.LINE_BYTES))
                        if rest.count(quote) % 2:
                            break
                raw = self._in_utf8(piece) if self.verbatim else piece.encode()
                if skip:
                    raw, skip = LINE.sub(b"", raw, count=skip), 0
                yield raw, file.tell() / self.size

    def _in_utf8(self, piece: bytes) -> bytes:
        """The encoding of a text that begins in ASCII shows only later, if ever, and is not worth a pass ahead."""
        if self.only_ascii and not piece.isascii():
            self.encoding, self.only_ascii = encoding_of(io.BytesIO(piece), ""), False
        return piece.decode(self.encoding, errors="replace").encode() if self.encoding in WESTERN else piece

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
            arrays = [
                column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns
            ]
            ends = np.frombuffer(raw, np.uint8) == ord("\n")
            count = np.count_nonzero(ends) + (not raw.endswith(b"\n"))
            lines = np.arange(1, count + 1)
            if count != len(table):
                lines = lines[np.diff(np.flatnonzero(np.append(ends, True))[:count], prepend=-1) > 2]
            if len(lines) == len(table) and all(extra.null_count == len(table) for extra in arrays[self.width :]):
                return [Block(lines, arrays[: self.width])], int(count)
            break
        texts = lines_of(raw.decode(errors="replace"))
        return self._by_line(texts), len(texts)

    def _by_line(self, lines: list[str]) -> Iterator[Block]:
        rows = (row for row in split(lines, self.separator) if any(row[1]))
        while some := list(islice(rows, min(50_000, limits.FRAME_CELLS // 4 // self.width))):
            fitting, misfits = [], []
            for line, cells in some:
                too_short = len(cells) < self.width and not self.ragged and any(self.columns.names[len(cells) :])
                if too_short or any(cells[self.width :]):
                    misfits.append((line, cells))
                else:
                    fitting.append((line, cells[: self.width] + [""] * (self.width - len(cells))))
            block = Block.of_rows(fitting)
            block.misfits = misfits
            yield block


def _check_line(length: int) -> None:
    limits.check(length, limits.LINE_BYTES, "The length of a line in bytes", "Check that this is a table of readings.")
