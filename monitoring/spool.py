"""Frames that wait in a scratch file, not in memory."""

from functools import partial
from typing import IO

from monitoring import codec
from monitoring.engine.frame import Frame
from monitoring.engine.history import Piece


class FrameSpool:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def add(self, frame: Frame) -> Piece:
        return Piece.of(frame, partial(self.load, self.file.seek(0, 2), self.file.write(codec.encode(frame))))

    def load(self, offset: int, size: int) -> Frame:
        self.file.seek(offset)
        return codec.decode(self.file.read(size))
