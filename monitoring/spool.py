"""Readings that wait in a scratch file, not in memory."""

from functools import partial
from typing import IO

import numpy as np

from monitoring import codec
from monitoring.engine.frame import Frame
from monitoring.engine.history import Piece


class FrameSpool:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def add(self, frame: Frame) -> Piece:
        """A table is written as one block, which is quicker than hundreds of columns."""
        names = list(frame.columns) if isinstance(frame.columns, dict) else None
        block = frame if names is None else Frame(frame.times, {"table": np.array([frame[name] for name in names])})
        return Piece.of(frame, partial(self.load, self.file.seek(0, 2), self.file.write(codec.encode(block)), names))

    def load(self, offset: int, size: int, names: list[str] | None) -> Frame:
        self.file.seek(offset)
        block = codec.decode(self.file.read(size))
        return block if names is None else Frame(block.times, dict(zip(names, block["table"], strict=True)))
