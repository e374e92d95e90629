"""One signal over a long time, at a bounded cost however much is stored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from monitoring.engine.features import Feature
from monitoring.engine.history import History
from monitoring.engine.layout import Layout
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import Floats, Span, Times, united
from monitoring.engine.windows import summarise
from monitoring.models import Asset, TrainedModel
from monitoring.storage import holdings
from sentinel.pages.charts.series import Series, plain


class SampledSpans(NamedTuple):
    spans: list[Span]
    whole: bool


def sample(history: History, span: Span, budget: int, width: int = 1) -> SampledSpans:
    """All of a span in strides, or if that holds more stored values than the budget, parts spread evenly over it."""
    pieces = sorted(history.within(*span), key=lambda piece: piece.first)
    cells = sum(piece.cells for piece in pieces)
    if cells <= budget or len(pieces) < 3:
        return SampledSpans(list(history.strides(*span, width)) if pieces else [], True)
    lengths = [piece.last - piece.first for piece in pieces]
    layers = max(1.0, sum(lengths) / (span.end - span.start))  # signals may be stored apart, over the same times
    count, length = max(2, int(budget / (layers * cells / len(pieces)))), int(np.median(lengths))
    chosen = [pieces[round(index)] for index in np.linspace(0, len(pieces) - 1, count)]
    parts = (Span(max(each.first - 1, span.start), min(each.last, each.first + length, span.end)) for each in chosen)
    return SampledSpans(united(part for part in parts if part.start < part.end), False)


class SignalParts(NamedTuple):
    """Its parts are read as they are asked for."""

    parts: Iterator[tuple[Times, Floats]]
    whole: bool


def from_readings(asset: Asset, spec: SignalSpec, statistic: str, width: int, span: Span, budget: int) -> SignalParts:
    """A statistic of each window, or without one the readings themselves."""
    layout = Layout(width, 0, 0, (replace(spec, formula=None),), (Feature(spec.name, statistic),))
    history = holdings.history(asset, span.start - layout.lookback, span.end, [spec.name])
    spans, whole = sample(history, span, budget, width)

    def parts() -> Iterator[tuple[Times, Floats]]:
        for start, end in spans:
            readings = history.by_signal(start - layout.lookback if whole and statistic else start, end)
            if (own := readings.get(spec.name)) is None:
                continue
            if statistic:
                windows = summarise({spec.name: own}, layout, start, end)
                yield windows.times, windows["values"][:, 0]
            else:
                yield own.times, spec.clean(own[spec.name])

    return SignalParts(parts(), whole)


def from_windows(model: TrainedModel, column: int, span: Span, budget: int) -> SignalParts:
    """Dearer than from the readings, since it decodes every signal, but windows outlive the retention period."""
    history = model.window_chunks.history(*span, ["values"])
    spans, whole = sample(history, span, budget)
    frames = filter(len, (history.between(*each) for each in spans))
    return SignalParts(((frame.times, frame["values"][:, column]) for frame in frames), whole)


class Buckets:
    """The lowest, the mean and the highest value in each equal step."""

    def __init__(self, span: Span, step: int) -> None:
        self.step, self.start = step, span.start // step * step
        count = -(-(span.end - self.start) // step)
        self.ends = self.start + step * np.arange(1, count + 1)
        self.lows, self.highs = np.full((2, count), np.nan)
        self.sums, self.counts = np.zeros((2, count))

    def add(self, times: Times, values: Floats) -> None:
        known = np.isfinite(values) & (times > self.start) & (times <= self.ends[-1])
        if known.any():
            steps, starts = np.unique((times[known] - self.start - 1) // self.step, return_index=True)
            values = values[known]
            self.lows[steps] = np.fmin(self.lows[steps], np.minimum.reduceat(values, starts))
            self.highs[steps] = np.fmax(self.highs[steps], np.maximum.reduceat(values, starts))
            self.sums[steps] += np.add.reduceat(values, starts)
            self.counts[steps] += np.diff(starts, append=len(values))

    @property
    def means(self) -> Floats:
        return self.sums / np.where(self.counts, self.counts, np.nan)

    def series(self) -> Series:
        return {"x": ((self.ends - self.step // 2) // 1000).tolist(), "y": plain(self.means)}
