"""The columns of signals on their own clocks. As one table, the readings of 500 such signals would be 99.8% blanks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.times import Floats, Mask, Times

MIN_FILLED = 0.5  # of its cells, for readings to be held as a table


class Arrivals(NamedTuple):
    """The rows in which a signal has a reading, in order, and those readings."""

    rows: Times
    values: Floats

    @classmethod
    def of(cls, column: Floats) -> Self:
        rows = np.flatnonzero(~np.isnan(column))
        return cls(rows, column if len(rows) == len(column) else column[rows])


class SparseColumns(Mapping[str, Floats]):
    """Only the cells that hold a reading, one signal after another. A column is filled with blanks when asked for."""

    def __init__(self, length: int, names: Iterable[str], starts: Times, rows: Times, readings: Floats) -> None:
        self.length, self.places = length, {name: place for place, name in enumerate(names)}
        self.starts, self.rows, self.readings = starts, rows, readings  # `starts` ends with the number of readings

    @classmethod
    def of(cls, length: int, arrivals: Mapping[str, Arrivals]) -> Self:
        parts = [Arrivals(np.empty(0, np.int64), np.empty(0)), *arrivals.values()]
        rows, readings = map(np.concatenate, zip(*parts, strict=True))
        return cls(length, arrivals, np.cumsum([len(part.rows) for part in parts]), rows, readings)

    @classmethod
    def of_cells(cls, length: int, names: Sequence[str], cells: Times, readings: Floats) -> Self:
        """Cells are numbered down each column in turn. Of several readings for one cell, the last counts."""
        order = np.argsort(cells, kind="stable")
        cells = cells[order]
        if not (last := np.diff(cells, append=-1) != 0).all():
            order, cells = order[last], cells[last]
        tops = np.arange(len(names) + 1) * length
        starts = np.searchsorted(cells, tops)
        return cls(length, names, starts, cells - np.repeat(tops[:-1], np.diff(starts)), readings[order])

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __getitem__(self, name: str) -> Floats:
        rows, values = self.arrivals(name)
        column = np.full(self.length, np.nan)
        column[rows] = values
        return column

    def __or__(self, columns: Mapping[str, NDArray[Any]]) -> Self:
        added = {name: Arrivals.of(column) for name, column in columns.items()}
        return self.of(self.length, {name: self.arrivals(name) for name in self} | added)

    def arrivals(self, name: str) -> Arrivals:
        place = self.places[name]
        own = slice(self.starts[place], self.starts[place + 1])
        return Arrivals(self.rows[own], self.readings[own])

    def only(self, names: Iterable[str]) -> Self:
        return self.of(self.length, {name: self.arrivals(name) for name in names if name in self.places})

    def renamed(self, names: Iterable[str]) -> Self:
        return type(self)(self.length, names, self.starts, self.rows, self.readings)

    def take(self, rows: slice | Mask | Times) -> Self:
        """The rows must stay in order."""
        if len(taken := np.arange(self.length)[rows]) == self.length:
            return self
        new_rows = np.full(self.length, -1)
        new_rows[taken] = np.arange(len(taken))
        kept = np.flatnonzero((moved := new_rows[self.rows]) >= 0)
        return type(self)(len(taken), self, np.searchsorted(kept, self.starts), moved[kept], self.readings[kept])
