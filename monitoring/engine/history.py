"""An asset's readings, too many to hold at once, as pieces that are loaded on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from monitoring.engine.frame import Frame, merge
from monitoring.engine.sparse import SparseColumns
from monitoring.engine.times import BEGINNING, END, Floats, Span, Times

STRIDE_CELLS = 2_500_000


class Piece(NamedTuple):
    first: int
    last: int
    rows: int
    cells: int
    load: Callable[[], Frame]
    signals: frozenset[str] | None = None  # where they are known without loading it

    @classmethod
    def of(cls, frame: Frame, load: Callable[[], Frame]) -> "Piece":
        return cls(int(frame.times[0]), int(frame.times[-1]), len(frame), frame.cells, load, frozenset(frame.columns))

    def times(self) -> Frame:
        return self.load().only([])


@dataclass
class History:
    pieces: list[Piece]  # in order of arrival; they may overlap

    @classmethod
    def of(cls, *frames: Frame) -> "History":
        return cls([Piece.of(frame, partial(frame.take, slice(None))) for frame in frames if len(frame)])

    @property
    def first(self) -> int:
        return min(piece.first for piece in self.pieces)

    @property
    def last(self) -> int:
        return max(piece.last for piece in self.pieces)

    def within(self, after: int, until: int) -> list[Piece]:
        return [piece for piece in self.pieces if piece.last > after and piece.first <= until]

    def between(self, after: int, until: int) -> Frame:
        return merge([piece.load().between(after, until) for piece in self.within(after, until)])

    def by_signal(self, after: int, until: int) -> dict[str, Frame]:
        """Like `between`, but signals share a frame only if they came together: others might share no times."""
        loaded = (piece.load().between(after, until) for piece in self.within(after, until))
        frames: list[Frame] = []
        for sparse, group in groupby(loaded, lambda frame: isinstance(frame.columns, SparseColumns)):
            run = list(group)
            frames += merge(run).by_clock() if sparse else run
        holders: dict[str, list[int]] = {}
        for index, frame in enumerate(frames):
            for name in frame.columns:
                holders.setdefault(name, []).append(index)
        together: dict[tuple[int, ...], list[str]] = {}
        for name, indices in holders.items():
            together.setdefault(tuple(indices), []).append(name)
        merged = [merge([frames[index].only(names) for index in indices]) for indices, names in together.items()]
        return {name: frame for frame in merged for name in frame.columns}

    def strides(self, after: int = BEGINNING, until: int = END, width: int = 1) -> Iterator[Span]:
        """Cut a range, at multiples of `width`, into spans that each fit in memory."""
        cells = 0
        for piece in sorted(self.within(after, until), key=lambda piece: piece.last):
            cells += piece.cells
            cut = piece.last // width * width
            if cells >= STRIDE_CELLS and after < cut < until:
                yield Span(after, cut)
                after, cells = cut, 0
        if after < until:
            yield Span(after, until)

    def frames(self, after: int = BEGINNING, until: int = END) -> Iterator[Frame]:
        return filter(len, (self.between(*span) for span in self.strides(after, until)))

    def signals(self, after: int, until: int) -> Iterator[tuple[str, Times, Floats]]:
        """Each signal's times and values, a stride at a time."""
        for span in self.strides(after, until):
            yield from ((name, frame.times, frame[name]) for name, frame in self.by_signal(*span).items())

    def times(self, after: int = BEGINNING) -> Iterator[Times]:
        bare = History([piece._replace(load=partial(Piece.times, piece)) for piece in self.pieces])
        return (frame.times for frame in bare.frames(after))

    def nth_time(self, n: int, after: int = BEGINNING) -> int:
        """When the n-th reading after a time was taken, or the last if there are fewer."""
        for times in self.times(after):
            after, n = int(times[:n][-1]), n - len(times)
            if n <= 0:
                break
        return after

    def count(self) -> int:
        """Distinct timestamps. Only pieces that overlap others are loaded."""
        clusters: list[list[Piece]] = []
        reach = BEGINNING
        for piece in sorted(self.pieces, key=lambda piece: piece.first):
            if piece.first > reach:
                clusters.append([])
            clusters[-1].append(piece)
            reach = max(reach, piece.last)
        return sum(c[0].rows if len(c) == 1 else sum(map(len, History(c).times())) for c in clusters)

    def held_at(self, frame: Frame) -> Frame:
        """The readings at the frame's times, of its signals at least."""
        pieces = self.within(frame.times[0] - 1, frame.times[-1])
        held = (each.load() for each in pieces if each.signals is None or not each.signals.isdisjoint(frame.columns))
        return merge([other.take(np.isin(other.times, frame.times, assume_unique=True)) for other in held])
