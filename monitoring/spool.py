"""Readings that wait in a scratch file, once they are too many for memory."""

from functools import partial
from typing import IO

import numpy as np

from monitoring import codec, decimals
from monitoring.engine.frame import Frame
from monitoring.engine.history import Piece
from monitoring.engine.times import Floats, Times

CELLS_IN_MEMORY = 8_000_000


class FrameSpool:
    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.cells = file, 0

    def add(self, frame: Frame) -> Piece:
        """A table is written in a few parts, which is quicker than hundreds of columns."""
        self.cells += frame.cells + len(frame)
        if self.cells <= CELLS_IN_MEMORY:
            return Piece.of(frame, lambda: frame)
        if not frame.columns or not isinstance(frame.columns, dict):
            return Piece.of(frame, partial(self.read, *self.write(frame)))
        parts = list(decimals.pack(np.array(list(frame.columns.values()), np.float64)))
        place = self.write(Frame(frame.times, {part.counts.dtype.name: part.counts.T for part in parts}))
        keys = [(part.rows, part.scales) for part in parts]
        return Piece.of(frame, partial(self.read_table, *place, list(frame.columns), keys))

    def write(self, frame: Frame) -> tuple[int, int]:
        return self.file.seek(0, 2), self.file.write(codec.encode(frame))

    def read(self, offset: int, size: int) -> Frame:
        self.file.seek(offset)
        return codec.decode(self.file.read(size))

    def read_table(self, offset: int, size: int, names: list[str], keys: list[tuple[Times, Floats | None]]) -> Frame:
        parts, columns = self.read(offset, size), dict[int, Floats]()
        for counts, (rows, scales) in zip(parts.columns.values(), keys, strict=True):
            values = counts.T if scales is None else decimals.unpack(counts.T, scales)
            columns.update(zip(rows.tolist(), values, strict=True))
        return Frame(parts.times, {name: columns[row] for row, name in enumerate(names)})
