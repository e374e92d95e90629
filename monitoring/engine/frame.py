"""Columns on a shared time axis: the shape of readings, windows and scores alike."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.times import Mask, Times

if TYPE_CHECKING:
    import pandas as pd

BAD = np.inf
"""A reading that arrived but cannot be used. NaN, by contrast, means that nothing arrived."""

LARGEST = 1e100
"""Readers turn anything larger into BAD, so that squares of readings stay finite."""

PART_ROWS, PART_CELLS = 10_000, 400_000


@dataclass(frozen=True)
class Frame:
    """`times` rises strictly. Readings have one float64 column a signal; other frames may hold matrices."""

    times: Times = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    @property
    def cells(self) -> int:
        return sum(column.size for column in self.columns.values())

    def split(self) -> Iterator["Frame"]:
        """Parts small enough to store and load whole."""
        rows = max(1, min(PART_ROWS, PART_CELLS * len(self) // max(self.cells, 1)))
        return (self.take(slice(start, start + rows)) for start in range(0, len(self), rows))

    def take(self, rows: slice | Mask | Times) -> "Frame":
        return Frame(self.times[rows], {name: column[rows] for name, column in self.columns.items()})

    def between(self, after: int, until: int) -> "Frame":
        return self.take(slice(*np.searchsorted(self.times, [after, until], side="right")))

    def only(self, names: Iterable[str]) -> "Frame":
        return Frame(self.times, {name: self.columns[name] for name in names if name in self.columns})

    def spelt_as(self, known: Collection[str]) -> "Frame":
        """Give a column the known name from which it differs only in letter case."""
        spellings = {name.casefold(): name for name in known if name not in self.columns}
        names = [name if name in known else spellings.pop(name.casefold(), name) for name in self.columns]
        return Frame(self.times, dict(zip(names, self.columns.values(), strict=True)))

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns, index=pd.to_datetime(self.times, unit="us", utc=True).rename("timestamp"))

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
    names = dict.fromkeys(name for frame in frames for name in frame.columns)
    times = np.concatenate([frame.times for frame in frames])
    if (times[1:] > times[:-1]).all() and all(len(frame.columns) == len(names) for frame in frames):
        return Frame(times, {name: np.concatenate([frame[name] for frame in frames]) for name in names})
    times.sort(kind="stable")
    times = times[np.append(True, times[1:] > times[:-1])]
    columns = {name: np.full(len(times), np.nan) for name in names}
    for frame in frames:
        rows = np.searchsorted(times, frame.times)
        for name, values in frame.columns.items():
            arrived = ~np.isnan(values)
            columns[name][rows[arrived]] = values[arrived]
    return Frame(times, columns)
