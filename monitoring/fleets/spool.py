"""Machines' frames, waiting in a scratch file until all is read. A file sorted by time interleaves them all."""

from collections.abc import Iterator
from typing import IO

from monitoring.engine.frame import PART_CELLS, Frame, merge
from monitoring.engine.history import Piece
from monitoring.spool import FrameSpool


class FleetSpool:
    def __init__(self, file: IO[bytes]) -> None:
        self.spool = FrameSpool(file)
        self.pieces: dict[str, list[Piece]] = {}
        self.signals: set[str] = set()  # of all the machines

    def add(self, machine: str, frame: Frame) -> None:
        if len(frame):
            self.pieces.setdefault(machine, []).append(self.spool.add(frame))
            self.signals.update(frame.columns)

    def frames(self, machine: str) -> Iterator[Frame]:
        """In file order. Those that simply continue one another are joined, so that no tiny chunks are stored."""
        run: list[Frame] = []
        for frame in (piece.load() for piece in self.pieces.get(machine, [])):
            if run and not (continues(run[-1], frame) and sum(each.cells for each in run) < PART_CELLS):
                yield merge(run)
                run = []
            run.append(frame)
        if run:
            yield merge(run)


def continues(earlier: Frame, later: Frame) -> bool:
    return bool(earlier.times[-1] < later.times[0]) and earlier.columns.keys() == later.columns.keys()
