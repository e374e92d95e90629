"""What training leaves out of a dirty range, and the report of it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from monitoring.engine.constants import MOST_LEFT_OUT, WILD_FACTOR, WILD_QUANTILE
from monitoring.engine.features import Feature
from monitoring.engine.intensity import held_intensity
from monitoring.engine.rules import Rules
from monitoring.engine.scaling import block_statistics, quantile
from monitoring.engine.threads import by_columns
from monitoring.engine.times import Floats, Mask, Times

JOINED = 6  # windows: stretches that are closer are one
MOST_REPORTED = 200


class Reason(StrEnum):
    WILD = "wild"  # one signal was far outside its range, as with an error code
    ANOMALOUS = "anomalous"  # the stretch would have been an episode


@dataclass(frozen=True)
class LeftOut:
    """A stretch of the training range that was not learnt. It covers the windows with `start < window end <= end`."""

    start: int
    end: int
    reason: str
    signal: str | None = None  # None if all were left out
    value: float | None = None  # the median of the signal's wild values

    @property
    def description(self) -> str:
        if self.reason == Reason.ANOMALOUS:
            return "all signals, as it looks like a fault"
        return f"{self.signal}, far outside its range" + ("" if self.value is None else f" at {self.value:.6g}")


def wild_values(values: Floats, resolution: Floats) -> Mask:
    """Values that are several times further out than their feature goes in nearly any block of time."""

    def among(own: slice) -> Mask:
        centre = quantile(values[:, own], 0.5)
        distance = np.abs(values[:, own] - centre)
        reach = quantile(block_statistics(distance).peaks, WILD_QUANTILE)
        # Of a feature that hardly ever moves nothing is known, so only an absurd value is wild.
        absurd = 1e3 * (1 + np.abs(centre))
        return distance > np.where(reach > 0, WILD_FACTOR * np.maximum(reach, resolution[own]), absurd)

    return np.hstack(list(by_columns(among, values.shape)))


def stretches(rows: Mask) -> list[slice]:
    found = np.flatnonzero(rows)
    parts = np.split(found, np.flatnonzero(np.diff(found) > JOINED) + 1) if len(found) else []
    return [slice(int(part[0]), int(part[-1]) + 1) for part in parts]


def anomalous_windows(scores: Floats) -> Mask:
    """The stretches that would have been episodes, the worst first, up to MOST_LEFT_OUT of training."""
    high = held_intensity(scores) > Rules.threshold
    left_out, room = np.zeros(len(scores), bool), MOST_LEFT_OUT * len(scores)
    for rows in sorted(stretches(high), key=lambda rows: -np.nanmax(scores[rows])):
        if rows.stop - rows.start <= room:
            left_out[max(rows.start - 1, 0) : rows.stop] = True
            room -= rows.stop - rows.start
    return left_out


def report(
    values: Floats, features: tuple[Feature, ...], ends: Times, width: int, wild: Mask, anomalous: Mask
) -> list[LeftOut]:
    """The longest stretches that were left out, in order of time."""

    def span(rows: slice) -> tuple[int, int]:
        return int(ends[rows.start]) - width, int(ends[rows.stop - 1])

    found = [LeftOut(*span(rows), Reason.ANOMALOUS) for rows in stretches(anomalous)]
    reported: dict[str, Mask] = {}
    for column in np.flatnonzero(wild.any(axis=0)).tolist():
        signal, statistic = features[column]
        for rows in stretches(wild[:, column]):
            if not reported.get(signal, anomalous[:0])[rows].any():  # a wild mean brings a wild spread with it
                value = float(np.median(values[rows, column][wild[rows, column]])) if statistic == "mean" else None
                found.append(LeftOut(*span(rows), Reason.WILD, signal, value))
        reported.setdefault(signal, wild[:, column])
    longest = sorted(found, key=lambda each: each.start - each.end)[:MOST_REPORTED]
    return sorted(longest, key=lambda each: each.start)
