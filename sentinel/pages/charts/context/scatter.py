"""The top signal against what best explains it, over healthy history: is it only the weather, or the load?"""

from typing import Any, NamedTuple

import numpy as np

from monitoring import episodes, signals
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.frame import Frame, merge
from monitoring.engine.layout import Layout
from monitoring.engine.specs import SignalKind
from monitoring.engine.times import Floats, Span, covered, micros, moment
from monitoring.engine.windows import were_running
from monitoring.models import Signal, TrainedModel
from review import faults
from review.wording import amount
from sentinel.pages.charts.context.courses import sample
from sentinel.pages.charts.context.subject import Subject
from sentinel.pages.charts.series import plain

BUDGET = 16_000_000  # stored values, for each of training, the time since, and the episode
HEALTHY_POINTS, EPISODE_POINTS = 1200, 300
LEAST_HEALTHY = 50  # windows
LEAST_CORRELATION = 0.5
NEIGHBOURS = 0.05  # of the healthy windows, which count as having the same conditions


def thinned(windows: Frame, most: int) -> Frame:
    """At random, since even steps could fall in with the machine's rhythm."""
    if len(windows) <= most:
        return windows
    return windows.take(np.sort(np.random.default_rng(0).choice(len(windows), most, replace=False)))


def running_windows(model: TrainedModel, span: Span, columns: list[str]) -> Frame:
    history = model.window_chunks.history(*span, ["state", *columns])
    parts = filter(len, (history.between(*each) for each in sample(history, span, BUDGET).spans))
    return merge([part.take(were_running(part)) for part in parts])


def healthy(subject: Subject, model: TrainedModel) -> Frame:
    """Training and the time since, up to the episode, without whatever was or looked like a fault or maintenance."""
    asset, layout = subject.episode.asset, model.layout
    spans = Span(layout.train_from - 1, layout.train_until), Span(layout.train_until, subject.began)
    windows = merge([running_windows(model, span, ["values"]) for span in spans if span.start < span.end])
    raised = episodes.standing(asset).filter(
        end__gt=moment(layout.train_from), start__lt=moment(max(subject.began, layout.train_until))
    )
    doubtful = [
        *(Span(micros(start), micros(end) + layout.width) for start, end in raised.values_list("start", "end")),
        *(fault.span for fault in faults.of(asset)),
        *(period.span for period in asset.maintenance.all()),
        *(Span(each.start, each.end) for each in model.stretches_left_out),
    ]
    return thinned(windows.take(~covered(windows.times, doubtful)), 4 * HEALTHY_POINTS)


def correlations(values: Floats, column: int) -> Floats:
    """Of each column with one, over the windows that have it. No single wild value counts for much."""
    values = values[np.isfinite(values[:, column])]
    known = np.isfinite(values)
    centred = np.where(known, values - np.where(known, values, 0).sum(axis=0) / known.sum(axis=0).clip(min=1), 0)
    bound = 4 * centred.std(axis=0)
    centred = centred.clip(-bound, bound)
    norms = np.linalg.norm(centred, axis=0)
    return np.abs(centred.T @ centred[:, column]) / np.maximum(norms * norms[column], 1e-300)


def partner(subject: Subject, layout: Layout, strengths: Floats) -> int | None:
    """The driver that best goes with it, or else the other signal. Never one that a formula ties to it."""
    name, declared = subject.signal.name, subject.episode.asset.signals
    drivers = set(declared.filter(kind=SignalKind.DRIVER).values_list("name", flat=True))
    tied = {name, *layout.made_from, *layout.made_from.get(name, ())}
    tied -= {each for each in drivers if name not in (each, *layout.made_from.get(each, ()))}
    fitting = [
        (signal in drivers, strengths[column], column)
        for column, (signal, statistic) in enumerate(layout.features)
        if statistic in ("mean", "rate") and signal not in tied and strengths[column] >= LEAST_CORRELATION
    ]
    return max(fitting)[2] if fitting else None


def faulty(subject: Subject, model: TrainedModel, column: int) -> Frame:
    """The episode's windows. Of an anomaly, only those in which the signal was outside its range, if there are any."""
    start, end = subject.episode.span
    span = Span(start, -(-end // subject.width) * subject.width)
    if subject.episode.kind != EpisodeKind.ANOMALY:
        return running_windows(model, span, ["values"])
    if not len(windows := running_windows(model, span, ["values", "expected", "tolerance"])):
        return windows
    outside = np.abs(windows["values"][:, column] - windows["expected"][:, column]) > windows["tolerance"][:, column]
    return windows.take(outside) if outside.any() else windows


class Points(NamedTuple):
    x: Floats
    y: Floats

    @classmethod
    def of(cls, windows: Frame, columns: list[int]) -> "Points":
        pairs = windows["values"][:, columns] if len(windows) else np.empty((0, 2))
        return cls(*pairs[np.isfinite(pairs).all(axis=1)].T)

    def data(self) -> dict[str, Any]:
        return {"x": plain(self.x), "y": plain(self.y)}


def finding(subject: Subject, other: Signal, unit: str, usual: Points, x: float, y: float) -> str:
    near = usual.y[np.argsort(np.abs(usual.x - x))[: max(int(NEIGHBOURS * len(usual.x)), LEAST_HEALTHY // 2)]]
    low, high = np.quantile(near, [0.01, 0.99]).tolist()
    ordinary, here = subject.between(low, high), subject.words(y)
    if not usual.x.min() <= x <= usual.x.max():
        side = "higher" if x > usual.x.max() else "lower"
        unseen = f"{other} was {side} than in any healthy time, at {amount(x, unit)}."
        return f"{unseen} At the nearest, {subject.signal} is usually {ordinary}. Here it was {here}."
    as_usual = subject.rounded(low) <= subject.rounded(y) <= subject.rounded(high)
    outcome = f", as it was here: {here}" if as_usual else f". Here it was {here}"
    return f"With {other} at {amount(x, unit)}, it is usually {ordinary}{outcome}."


def data(subject: Subject) -> dict[str, Any] | None:
    if not subject.monitor or (column := subject.column) is None:
        return None
    model = subject.monitor.model
    history = healthy(subject, model)
    if not len(history) or np.isfinite(history["values"][:, column]).sum() < LEAST_HEALTHY:
        return None
    if (against := partner(subject, model.layout, correlations(history["values"], column))) is None:
        return None
    columns, (name, statistic) = [against, column], model.layout.features[against]
    usual, during = (
        Points.of(history, columns),
        Points.of(thinned(faulty(subject, model, column), EPISODE_POINTS), columns),
    )
    if not len(during.x) or len(usual.x) < LEAST_HEALTHY:
        return None
    other = signals.named(subject.episode.asset, [name])[name]
    quoted = Points.of(model.windows(subject.at - 1, subject.at + subject.width - 1, ["values"]), columns)
    unit = f"{other.unit} an hour".strip() if statistic == "rate" else other.unit
    role = "a driver" if other.kind == SignalKind.DRIVER else "the signal that it follows most closely"
    return {
        "title": f"{subject.title} against {other}",
        "finding": finding(subject, other, unit, usual, quoted.x[0], quoted.y[0]) if len(quoted.x) else "",
        "key": f"{other} is {role}.",
        "across": f"{other} ({unit})" if unit else str(other),
        "healthy": Points.of(thinned(history, HEALTHY_POINTS), columns).data(),
        "during": during.data(),
        "quoted": quoted.data(),
    }
