"""The engine counts instants (from the UTC epoch) and durations in whole microseconds."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from monitoring.engine.errors import Refusal

Times: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BEGINNING, END = -(2**62), 2**62  # before and after every reading

UNITS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000}
PANDAS_UNITS = {"w": "W", "d": "D", "hrs": "h", "mins": "min", "secs": "s"}
# pandas would take a bare number for nanoseconds, and "1,5h" for 15 hours.
DURATION = re.compile(r"0|(\d{1,6}(\.\d+)? *[a-z]+ *){1,4}")


class Span(NamedTuple):
    """A stretch of time. It covers the windows with `start < window end <= end`."""

    start: int
    end: int


def micros(value: datetime | timedelta) -> int:
    return (value - EPOCH if isinstance(value, datetime) else value) // timedelta(microseconds=1)


def moment(time: int | np.integer) -> datetime:
    return EPOCH + timedelta(microseconds=int(time))


def iso(time: int | np.integer) -> str:
    return moment(time).isoformat().replace("+00:00", "Z")


def covered(times: Times, spans: list[Span] | tuple[Span, ...]) -> Mask:
    """Which of the sorted `times` lie in any of the spans."""
    mask = np.zeros(len(times), dtype=bool)
    for span in spans:
        start, end = np.searchsorted(times, span, side="right")
        mask[start:end] = True
    return mask


def selection(mask: Mask) -> slice | Mask:
    """An index that copies nothing where the mask keeps everything."""
    return slice(None) if mask.all() else mask


def united(spans: Iterable[Span]) -> list[Span]:
    """In order of time, with those that overlap or touch as one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, end))
        else:
            joined.append(Span(start, end))
    return joined


def parse_duration(text: str) -> int:
    import pandas as pd

    if DURATION.fullmatch(spelt := text.strip().lower()):
        with suppress(ValueError, OverflowError):
            return micros(pd.Timedelta(re.sub("[a-z]+", lambda unit: PANDAS_UNITS.get(unit[0], unit[0]), spelt)))
    raise Refusal(f"“{text}” is not a duration. Give a number and a unit, such as 30s, 5min, 2h or 1d.")


def format_duration(duration: int) -> str:
    """The exact spelling that `parse_duration` reads back."""
    for name, unit in UNITS.items():
        if duration and duration % unit == 0:
            return f"{duration // unit}{name}"
    return f"{duration / SECOND:g}s"
