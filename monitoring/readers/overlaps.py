"""Rows that claim one signal: the later wins, unless they come from different machines."""

import numpy as np

from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.engine.times import MINUTE, Floats, Mask, Times
from monitoring.readers.blocks import Block, distinct, texts
from monitoring.readers.layout import Layout
from monitoring.readers.report import Report

SPLIT = "Give each its own asset or signal names, or merge them with --ignore {}. If it is a sensor, rename it."


def check_devices(block: Block, layout: Layout, report: Report, keep: Mask, tags: list[str], codes: Times) -> None:
    """Two machines' readings must not become one signal, whether or not their times coincide."""
    for column in layout.devices:
        name = layout.names[column]
        words, devices = distinct(block.columns[column])
        named = texts(words)
        for pair in np.unique(codes[keep].astype(np.int64) * len(named) + devices[keep]).tolist():
            tag, device = tags[pair // len(named)], named[pair % len(named)]
            key = f"{tag} by {name}"
            if device and (first := report.origins.setdefault(key, device)) != device:
                what = f"“{tag}” comes" if tag else "The readings come"
                raise Refusal(f"{what} from more than one “{name}”: {first} and {device}. {SPLIT.format(name)}")


def count_conflicts(
    block: Block, layout: Layout, report: Report, rows: Times, clashes: Mask, times: Times, suspicious: float
) -> None:
    """`clashes` marks those of the sorted `rows` that contradict the one before."""
    if not (at := np.flatnonzero(clashes)).size:
        return
    report.conflicts += len(at)
    line = block.lines[rows[at].min()]
    for column in layout.others if len(at) * 4 >= len(rows) else []:
        words, codes = distinct(block.columns[column])
        if len(words) * 2 <= max(len(codes), 4) and np.mean(codes[rows[at]] != codes[rows[at - 1]]) > 0.5:
            name = layout.names[column]
            cause = f"rows with one time differ in “{name}”, so they come from several sources"
            raise Refusal(f"Line {line}: {cause}. {SPLIT.format(name)}")
    if len(rows) >= 12 and len(at) >= suspicious * len(rows) and not (times[rows] % MINUTE).any():
        raise Refusal(
            f"Line {line}: most times occur several times with different readings, and none has seconds. A"
            " spreadsheet drops the seconds when it saves cells as shown. Export the data again with full times."
        )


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
