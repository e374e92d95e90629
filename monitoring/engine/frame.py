"""Columns on a shared time axis: the shape of readings, windows and scores alike."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.sparse import MIN_FILLED, Arrivals, SparseColumns
from monitoring.engine.times import Floats, Mask, Times

if TYPE_CHECKING:
    import pandas as pd

BAD = np.inf
"""A reading that arrived but cannot be used. NaN, by contrast, means that nothing arrived."""

LARGEST = 1e100
"""Readers turn anything larger into BAD, so that squares of readings stay finite."""

PART_ROWS, PART_CELLS = 10_000, 400_000
FILE_PART_CELLS = 1_200_000  # a file's readings are read in bulk, and every column of a part has a fixed cost


@dataclass(frozen=True)
class Frame:
    """`times` rises strictly. Readings have one float64 column a signal; other frames may hold matrices.

    Readings that share few times have sparse columns. To go through all of a frame's signals, use `arrivals`.
    """

    times: Times = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    columns: dict[str, NDArray[Any]] | SparseColumns = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    @property
    def cells(self) -> int:
        """How many values it holds in memory."""
        if isinstance(self.columns, SparseColumns):
            return len(self.columns.readings)
        return sum(column.size for column in self.columns.values())

    def arrivals(self) -> Iterator[tuple[str, Arrivals]]:
        columns = self.columns
        if isinstance(columns, SparseColumns):
            return ((name, columns.arrivals(name)) for name in columns)
        return ((name, Arrivals.of(column)) for name, column in columns.items())

    def beside(self, other: "Frame") -> Iterator[tuple[str, Arrivals, Floats]]:
        """Each signal's readings, and what the other frame has for that signal at their times."""
        at = np.searchsorted(other.times, self.times).clip(max=len(other) - 1)
        shared = other.times[at] == self.times if len(other) else np.zeros(len(self), dtype=bool)
        for name, own in self.arrivals():
            if len(other) and name in other.columns:
                yield name, own, np.where(shared[own.rows], other[name][at[own.rows]], np.nan)
            else:
                yield name, own, np.full(len(own.rows), np.nan)

    def by_clock(self) -> list["Frame"]:
        """A table as it is, and sparse readings as a frame for each signal."""
        if isinstance(self.columns, SparseColumns):
            return [Frame(self.times[rows], {name: values}) for name, (rows, values) in self.arrivals()]
        return [self]

    def split(self, cells: int = PART_CELLS) -> Iterator["Frame"]:
        """Equal parts, small enough to store and load whole."""
        held = self.cells
        longest = min(len(self), held // len(self.columns)) if held else len(self)
        return self.in_parts(max(held / cells, longest / PART_ROWS))

    def tables(self) -> Iterator["Frame"]:
        """Parts small enough to hold with all their blanks."""
        for part in self.split():
            yield from part.in_parts(len(part) * len(part.columns) / PART_CELLS)

    def in_parts(self, count: float) -> Iterator["Frame"]:
        rows = max(1, ceil(len(self) / max(ceil(count), 1)))
        return (self.take(slice(start, start + rows)) for start in range(0, len(self), rows))

    def take(self, rows: slice | Mask | Times) -> "Frame":
        if isinstance(self.columns, SparseColumns):
            return Frame(self.times[rows], self.columns.take(rows))
        return Frame(self.times[rows], {name: column[rows] for name, column in self.columns.items()})

    def between(self, after: int, until: int) -> "Frame":
        first, last = self.times.searchsorted([after, until], side="right").tolist()
        return self if last - first == len(self) else self.take(slice(first, last))

    def only(self, names: Iterable[str]) -> "Frame":
        if isinstance(self.columns, SparseColumns):
            return Frame(self.times, self.columns.only(names) or {})
        return Frame(self.times, {name: self.columns[name] for name in names if name in self.columns})

    def with_values(self) -> "Frame":
        """Without the rows and the columns in which nothing arrived."""
        arrived = {name: rows for name, (rows, _) in self.arrivals() if len(rows)}
        filled = np.zeros(len(self), dtype=bool)
        for rows in arrived.values():
            filled[rows] = True
        return self.only(arrived).take(filled)

    def spelt_as(self, known: Collection[str]) -> "Frame":
        """Give a column the known name from which it differs only in letter case."""
        spellings = {name.casefold(): name for name in known if name not in self.columns}
        names = [name if name in known else spellings.pop(name.casefold(), name) for name in self.columns]
        if isinstance(self.columns, SparseColumns):
            return Frame(self.times, self.columns.renamed(names))
        return Frame(self.times, dict(zip(names, self.columns.values(), strict=True)))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(dict(self.columns), pd.to_datetime(self.times, unit="us", utc=True).rename("timestamp"))

    @classmethod
    def from_pandas(cls, table: "pd.DataFrame") -> "Frame":
        """From readings on a sorted, unique DatetimeIndex."""
        times = table.index.to_numpy(dtype="datetime64[us]").view(np.int64)
        return cls(times, {str(name): table[name].to_numpy(dtype=np.float64) for name in table})


def merge(frames: Sequence[Frame]) -> Frame:
    """One frame from several in order of arrival. Where two claim one column and time, the later wins."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) <= 1:
        return frames[0] if frames else Frame()
    names = list(dict.fromkeys(name for frame in frames for name in frame.columns))
    times = np.concatenate([frame.times for frame in frames])
    in_order = (times[1:] > times[:-1]).all()
    if in_order and all(isinstance(frame.columns, dict) and len(frame.columns) == len(names) for frame in frames):
        return Frame(times, {name: np.concatenate([frame[name] for frame in frames]) for name in names})
    if not in_order:
        times.sort(kind="stable")
        times = times[np.append(True, times[1:] > times[:-1])]
    if sum(frame.cells for frame in frames) < MIN_FILLED * len(times) * len(names):
        return Frame(times, merged_sparsely(frames, times, names))
    columns = dict(zip(names, np.full((len(names), len(times)), np.nan), strict=True))
    for frame in frames:
        new_rows = np.searchsorted(times, frame.times)
        for name, (rows, values) in frame.arrivals():
            columns[name][new_rows[rows]] = values
    return Frame(times, columns)


def merged_sparsely(frames: Sequence[Frame], times: Times, names: list[str]) -> SparseColumns:
    tops = {name: place * len(times) for place, name in enumerate(names)}
    cells, readings = [], []
    for frame in frames:
        own = frame.columns
        own = own if isinstance(own, SparseColumns) else SparseColumns.of(len(frame), dict(frame.arrivals()))
        own_tops = np.repeat(np.array([tops[name] for name in own], np.int64), np.diff(own.starts))
        cells.append(own_tops + np.searchsorted(times, frame.times)[own.rows])
        readings.append(own.readings)
    return SparseColumns.of_cells(len(times), names, np.concatenate(cells), np.concatenate(readings))
