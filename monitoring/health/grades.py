"""How well each signal can be monitored: its coverage, its gaps, its stuck runs and the windows that it cost."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
from django.core.cache import cache

from monitoring import signals
from monitoring.engine import strays
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.layout import Layout
from monitoring.engine.planning import plan
from monitoring.engine.quality import Repetition, Run, repeats, repetition_of, stuck_runs
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.suggestions.drivers import Influence, influences
from monitoring.engine.suggestions.levels import LevelMeans
from monitoring.engine.suggestions.stops import Stops, likely_stops
from monitoring.engine.times import Floats, Span, Times
from monitoring.engine.windows import MIN_COVERAGE, WindowState, summarise
from monitoring.health.extents import Extent
from monitoring.models import Asset
from monitoring.models.chunks import measured

GRADED_CELLS = 25_000_000  # of a longer history, only the latest readings are graded
GRADES = {"good": 0.01, "fair": 0.1, "poor": np.inf}  # by the share of the time that is missing or stuck


@dataclass(frozen=True)
class Grade:
    """Counted over the windows in which anything arrived, since an outage of the logger is no signal's fault."""

    coverage: float
    gaps: int
    longest_gap: int
    stuck: int
    longest_stuck: int
    cost: int  # windows that had to do without it
    unscored: int  # of those, the ones that too few signals were left to score
    spoilt: float

    @property
    def name(self) -> str:
        return next(name for name, limit in GRADES.items() if self.spoilt < limit)


@dataclass(frozen=True)
class Assessment:
    layout: Layout
    span: Span
    windows: int
    empty: float  # the share of the span in which nothing arrived
    grades: dict[str, Grade]
    extents: dict[str, Extent]  # of every signal that has valid readings
    influences: dict[str, Influence]
    stops: Stops | None  # if there is no running condition

    @cached_property
    def specs(self) -> dict[str, SignalSpec]:
        return {spec.name: spec for spec in self.layout.signals}


@dataclass
class StuckRuns:
    """One signal's, gathered a stride at a time. The run that a stride ends in is carried into the next."""

    repetition: Repetition | None = None
    runs: dict[int, Run] = field(default_factory=dict)
    readings: int = 0
    times: Times = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty(0))

    def add(self, times: Times, values: Floats) -> None:
        if not (valid := np.isfinite(values)).any():
            return
        self.readings += int(valid.sum())
        times, values = np.append(self.times, times[valid]), np.append(self.values, values[valid])
        self.repetition = self.repetition or repetition_of(values)
        self.runs |= {run.first: run for run in stuck_runs(times, values, self.repetition)}
        last = repeats(values)[0][-1]
        self.times, self.values = times[last:].copy(), values[last:].copy()


def graded_span(history: History, layout: Layout) -> Span:
    after, cells = history.last, 0
    for piece in sorted(history.pieces, key=lambda piece: -piece.last):
        if cells >= GRADED_CELLS:
            break
        after, cells = min(after, piece.first), cells + piece.cells
    first = strays.first_time(history)
    return Span(layout.floor(max(after, first) - 1), layout.floor(strays.last_time(history, first)))


def grade(windows: Frame, column: int, stuck: StuckRuns, width: int) -> Grade:
    coverage = windows["coverage"][:, column]
    missing = coverage < MIN_COVERAGE
    starts, lengths = repeats(missing.astype(float))
    gaps, runs = lengths[missing[starts]], stuck.runs.values()
    return Grade(
        coverage=float(coverage.mean(dtype=float)),
        gaps=len(gaps),
        longest_gap=int(gaps.max(initial=0)) * width,
        stuck=len(runs),
        longest_stuck=max((run.last - run.first for run in runs), default=0),
        cost=int(missing.sum()),
        unscored=int((missing & np.isin(windows["state"], [WindowState.LOW_COVERAGE, WindowState.NO_DATA])).sum()),
        spoilt=float(missing.mean()) + sum(run.readings for run in runs) / max(stuck.readings, 1),
    )


def assess(history: History, layout: Layout, labels: Mapping[str, str]) -> Assessment:
    """`labels` gives all that each signal is called."""
    span, parts = graded_span(history, layout), []
    stuck = {spec.name: StuckRuns() for spec in layout.modelled}
    means, extents = LevelMeans(layout, span), {spec.name: Extent() for spec in layout.signals}
    for after, until in history.strides(*span, layout.width):
        readings = layout.derivation.over(history).by_signal(after - layout.lookback, until)
        means.add(windows := summarise(readings, layout, after, until))
        parts.append(windows.only(["coverage", "state"]))
        for spec in layout.signals:
            if spec.name in readings:
                own = readings[spec.name].only([spec.name]).between(after, until)
                extents[spec.name].add(own[spec.name], spec)
                if spec.kind == SignalKind.ANALOGUE:
                    stuck[spec.name].add(own.times, spec.clean(own[spec.name]))
    if not len(windows := merge(parts)):
        raise Refusal("The readings do not fill one window yet.")
    grades = {name: grade(windows, column, runs, layout.width) for column, (name, runs) in enumerate(stuck.items())}
    empty = 1 - len(windows) * layout.width / (span.end - span.start)
    levels = means.levels()
    stops = None if layout.running else likely_stops(levels, labels)
    found = influences(levels, stops.condition if stops else layout.running)
    extents = {name: extent for name, extent in extents.items() if extent.lowest <= extent.highest}
    return Assessment(layout, span, len(windows), empty, grades, extents, found, stops)


def assessment_of(asset: Asset) -> Assessment:
    """With the signals as they are declared now, so that a correction shows its effect before any training."""
    training = replace(asset.settings.training, signals=signals.declared(asset))

    def work_out() -> Assessment:
        history, model = measured(asset), asset.monitor.model if asset.monitor else None
        if not history.pieces:
            raise Refusal("There are no readings yet.")
        layout = model.layout if model and model.training == training else plan(history, training)
        return assess(history, layout, signals.labels(asset))

    # A feed's batches are not in the key: they count after a few minutes, or once the readings have doubled.
    files = asset.imports.filter(live=False, sequence__isnull=False).order_by("sequence").values_list("sequence").last()
    key = repr((asset.pk, asset.created_at, asset.monitor_id, asset.readings.bit_length(), files, training))
    return cast(Assessment, cache.get_or_set(f"grades:{hashlib.sha256(key.encode()).hexdigest()}", work_out, 300))
