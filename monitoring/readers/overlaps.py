"""Rows that claim one signal: the later wins, unless they come from different machines."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.times import MINUTE, Floats, Mask, Times
from monitoring.readers.blocks import Block, distinct, texts
from monitoring.readers.columns import Columns

SEPARATE = "Give each machine its own asset, or leave “{}” out to merge them. If it is a sensor, rename it."
SAMPLED_ROWS, SAMPLED_CELLS = 256, 4096  # of each frame, to compare with later parts


def foreign_rows(
    block: Block, columns: Columns, origins: dict[str, str], keep: Mask, tags: list[str], codes: Times
) -> Iterator[tuple[Mask, str, str]]:
    """Rows from another device than their signal's first, with the cause and the column that shows it.

    Two machines' readings must not become one signal, whether or not their times coincide.
    """
    for column in columns.devices:
        name = columns.names[column]
        words, devices = distinct(block.columns[column])
        named = texts(words)
        pairs = codes.astype(np.int64) * len(named) + devices
        for pair in np.unique(pairs[keep]).tolist():
            tag, device = tags[pair // len(named)], named[pair % len(named)]
            if device and (first := origins.setdefault(f"{tag} by {name}", device)) != device:
                what = f"“{tag}” comes" if tag else "the readings come"
                yield keep & (pairs == pair), f"{what} from more than one “{name}”: {first} and {device}", name


def several_machines(line: int, cause: str, column: str) -> Refusal:
    return Refusal(f"Line {line}: {cause}. {SEPARATE.format(column)}", "asset_column")


def check_one_source(block: Block, columns: Columns, rows: Times, clashes: Times) -> None:
    """`clashes` are the positions of those of the sorted `rows` that contradict the one before."""
    for column in columns.others if len(clashes) * 4 >= len(rows) else []:
        words, codes = distinct(block.columns[column])
        if len(words) * 2 <= max(len(codes), 4) and np.mean(codes[rows[clashes]] != codes[rows[clashes - 1]]) > 0.5:
            name = columns.names[column]
            cause = f"rows with one time differ in “{name}”, so they come from several sources"
            raise several_machines(block.lines[rows[clashes].min()], cause, name)


def check_seconds_kept(block: Block, rows: Times, clashes: Times, times: Times, suspicious_share: float) -> None:
    if len(rows) >= 12 and len(clashes) >= suspicious_share * len(rows) and not (times[rows] % MINUTE).any():
        raise Refusal(
            f"Line {block.lines[rows[clashes].min()]}: most times occur several times with different readings, and"
            " none has seconds. A spreadsheet drops the seconds when it saves cells as shown. Export the data again"
            " with full times."
        )


class Part(NamedTuple):
    """A sheet or member, or those rows of it that have the same words in the columns that are no signal."""

    table: int
    member: str
    words: tuple[tuple[str, str], ...]  # column and cell

    def changed_columns(self, earlier: "Part") -> list[str]:
        return [name for name, cell in self.words if dict(earlier.words).get(name, cell) != cell]


@dataclass
class PartComparison:
    """Tells the parts of one history from those of several machines, by a sample of each one's rows.

    Parts of a history follow each other, or agree where they overlap. Machines cover one period with other readings.
    """

    samples: list[tuple[Part, int, int, Frame]] = field(default_factory=list)  # with the first and last time
    sampled: Counter[Part] = field(default_factory=Counter)
    compared: Counter[tuple[Part, Part]] = field(default_factory=Counter)
    differing: Counter[tuple[Part, Part]] = field(default_factory=Counter)

    def add(self, part: Part, frame: Frame, line: int) -> None:
        first, last, names = int(frame.times[0]), int(frame.times[-1]), set(frame.columns)
        for earlier, start, end, sample in self.samples:
            if end < first or start > last or (part.table == earlier.table and not part.changed_columns(earlier)):
                continue
            if names.isdisjoint(sample.columns):
                continue
            compared, differing = _compare(sample, frame)
            pair = earlier, part
            self.compared[pair] += compared
            self.differing[pair] += differing
            # Two parts may share a row at their border, and disagree on it.
            enough = self.differing[pair] >= min(3, self.sampled[earlier], len(frame))
            if enough and self.differing[pair] * 2 > self.compared[pair]:
                raise _overwriting(earlier, part, line)
        count = min(len(frame), SAMPLED_ROWS, max(8, SAMPLED_CELLS // max(len(frame.columns), 1)))
        self.samples.append((part, first, last, frame.take(np.linspace(0, len(frame) - 1, count, dtype=int))))
        self.sampled[part] += count


def _overwriting(earlier: Part, later: Part, line: int) -> Refusal:
    if earlier.table == later.table:
        name = later.changed_columns(earlier)[0]
        return several_machines(line, f"earlier times come again with another “{name}” and other readings", name)
    return Refusal(
        f"It has other readings than “{earlier.member}” for the same signals and period, so one would overwrite the"
        " other. If they are two machines, give each its own asset.",
        "asset_per_file",
    )


def _compare(sample: Frame, frame: Frame) -> tuple[int, int]:
    """How many rows of the sample fall amid the frame's readings of their signals, and how many of those differ."""
    compared, differing = np.zeros((2, len(sample)), dtype=bool)
    for name, (rows, values) in frame.only(sample.columns).arrivals():
        if not len(own := Frame(frame.times[rows], {name: values})):
            continue
        following = np.searchsorted(own.times, sample.times).clip(max=len(own) - 1)
        same_time = own.times[following] == sample.times
        gap = own.times[following] - own.times[(following - 1).clip(min=0)]
        usual_gap = np.median(np.diff(own.times)) if len(own) > 1 else 0
        amid = (own.times[0] < sample.times) & (sample.times < own.times[-1]) & (gap <= 2 * usual_gap)
        present = ~np.isnan(sample[name]) & (same_time | amid)
        compared |= present
        differing |= present & (own[name][following] != sample[name])
    return int(compared.sum()), int(differing.sum())


def collapsed(frame: Frame) -> tuple[Frame, Mask]:
    """One row for each time of a sorted frame, and which of its rows contradict an earlier one."""
    fresh = np.append(True, frame.times[1:] > frame.times[:-1])
    slots, clashes, columns = np.cumsum(fresh) - 1, np.zeros(len(frame), dtype=bool), {}
    for name, values in frame.columns.items():
        columns[name] = np.full(slots[-1] + 1, np.nan)
        arrived = np.flatnonzero(~np.isnan(values))
        last, clash = later_wins(slots[arrived], values[arrived])
        columns[name][slots[arrived[last]]] = values[arrived[last]]
        clashes[arrived[clash]] = True
    return Frame(frame.times[fresh], columns), clashes


def later_wins(keys: Times, values: Floats) -> tuple[Mask, Mask]:
    """Among sorted keys: which value is the last for its key, and which contradicts the one before."""
    again = np.zeros(len(keys) + 1, dtype=bool)
    again[1:-1] = keys[1:] == keys[:-1]
    return ~again[1:], again[:-1] & (values != np.roll(values, 1))
