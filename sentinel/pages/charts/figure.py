"""The data of one chart: intensity, signals, marks and a heat map on one time axis. static/figure.js draws it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitoring.engine.constants import TREND_CLOSES, TREND_OPENS
from monitoring.engine.episodes import EpisodeKind
from monitoring.engine.evidence import DARKEST, NEAR
from monitoring.engine.frame import Frame
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import Span, micros
from monitoring.engine.windows import WindowState
from monitoring.models import Asset, Episode, Monitor
from monitoring.signals import named
from monitoring.storage import holdings
from sentinel.pages.charts import marks
from sentinel.pages.charts.expectation import COLUMNS, UNSEEN, Steps, means_of, step_for
from sentinel.pages.charts.lanes import MOST_LANES, Lane, of_episode
from sentinel.pages.charts.ranges import monitor_of, surroundings
from sentinel.pages.charts.series import Series, Thinner, plain

POINTS, POINTS_IN_ALL = 480, 2400  # for one series, and for one kind of series over all lanes
HEAT_ROWS = MOST_LANES
QUICK_CELLS = 5_000_000  # over more stored values than this, windows stand in for readings until someone asks
REASONS = {
    UNSEEN: "No data",
    WindowState.LOW_COVERAGE: "Too few readings",
    WindowState.STOPPED: "Stopped",
    WindowState.WARMING_UP: "Warming up",
    WindowState.TRAINING: "Training",
}


@dataclass
class Figure:
    asset: Asset
    monitor: Monitor | None
    span: Span
    lanes: list[Lane]
    episode: Episode | None = None

    @classmethod
    def of_episode(cls, episode: Episode) -> "Figure":
        monitor = monitor_of(episode)
        return cls(episode.asset, monitor, surroundings(episode, monitor), of_episode(episode, monitor), episode)

    @property
    def of_trend(self) -> bool:
        """It then shows the trend's size, and expects what the healthy machine would do."""
        return self.episode is not None and self.episode.kind == EpisodeKind.TREND

    @cached_property
    def specs(self) -> dict[str, SignalSpec]:
        trained = {spec.name: spec for spec in self.monitor.model.layout.signals} if self.monitor else {}
        return {lane.signal.name: trained.get(lane.signal.name, lane.signal.spec) for lane in self.lanes}

    @property
    def points(self) -> int:
        return min(POINTS, POINTS_IN_ALL // len(self.lanes))

    def data(self, all_readings: bool = False) -> dict[str, Any]:
        lanes: list[dict[str, Any]] = [
            {
                "signal": lane.signal.name,
                "name": str(lane.signal),
                "unit": lane.signal.unit,
                "statistic": lane.statistic,
                # On the same scale as its readings.
                "level": lane.statistic in ("mean", "on", "last") and not self.specs[lane.signal.name].dormant,
                "digital": self.specs[lane.signal.name].kind == SignalKind.DIGITAL,
                "limits": [lane.signal.low_limit, lane.signal.high_limit],
                "held": bool(self.specs[lane.signal.name].hold),
            }
            for lane in self.lanes
        ]
        data = {"range": milliseconds(self.span), "lanes": lanes, "tracks": marks.tracks(self.asset, self.span)}
        if self.episode:
            data["episode"] = milliseconds(self.episode.span)
        if self.monitor:
            data |= self.scores(self.monitor) | self.windows(self.monitor, lanes)
        if readings := self.readings(all_readings or not self.windows_suffice()):
            for lane, series in zip(lanes, readings, strict=True):
                lane["readings"] = series
                if not self.specs[lane["signal"]].kind:  # training has yet to tell
                    lane["digital"] = set(series["y"]) - {None} == {0, 1}
        return data

    def windows_suffice(self) -> bool:
        if not self.monitor or not all(lane.statistic for lane in self.lanes):
            return False
        first = micros(self.asset.first_reading_at) if self.asset.first_reading_at else self.span.start
        return self.monitor.model.layout.train_from <= max(self.span.start, first)

    def readings(self, at_any_cost: bool) -> list[Series]:
        # Reach past both edges, so that a line zoomed in between two readings still crosses the chart.
        gaps = {name: max(int(2.5 * (spec.cadence or 0)), spec.hold or 0) for name, spec in self.specs.items()}
        reach = max(gaps.values(), default=0)
        after, until = self.span.start - reach - 1, self.span.end + reach
        history = holdings.history(self.asset, after, until, list(self.specs))
        if not self.lanes or (sum(piece.cells for piece in history.pieces) > QUICK_CELLS and not at_any_cost):
            return []
        thinners = {name: Thinner(self.span, self.points, gap or None) for name, gap in gaps.items()}
        for frame in history.frames(after, until):
            for name, values in frame.only(thinners).columns.items():
                thinners[name].add(frame.times, self.specs[name].clean(values))
        return [thinner.series() for thinner in thinners.values()]

    def scores(self, monitor: Monitor) -> dict[str, Any]:
        model, rules, width = monitor.model, monitor.rules, monitor.model.layout.width
        thinner = Thinner(self.span, 2 * POINTS, width)
        after, until = self.span.start - width, self.span.end + width
        for stride in model.score_chunks.history(after, until).strides(after, until):
            curve = model.curve(rules, *stride)
            if self.of_trend:
                thinner.add(curve.baseline.times, curve.baseline["trend"])
            else:
                thinner.add(curve.ends, curve.intensity)
        thresholds = [TREND_OPENS, TREND_CLOSES] if self.of_trend else [rules.threshold, rules.closing_threshold]
        return {"intensity": thinner.series(), "thresholds": thresholds}

    def stored_windows(self, monitor: Monitor, span: Span, width: int) -> Iterator[Frame]:
        """For a trend they are averaged to `width`, and expect what the healthy machine would do."""
        history = monitor.model.window_chunks.history(*span, [*COLUMNS, "offsets"] if self.of_trend else COLUMNS)
        for windows in filter(len, (history.between(*stride) for stride in history.strides(*span, width))):
            if self.of_trend:
                healthy = {"expected": windows["expected"] - windows["offsets"]}
                windows = means_of(Frame(windows.times, windows.columns | healthy), width)
            yield windows

    def windows(self, monitor: Monitor, lanes: list[dict[str, Any]]) -> dict[str, Any]:
        """Gives the judged lanes their actual and expected values, and returns what else the windows tell."""
        layout = monitor.model.layout
        judged = [(lane, data) for lane, data in zip(self.lanes, lanes, strict=True) if lane.statistic]
        step = step_for(self.span, layout.width, averaged=self.of_trend)
        steps = Steps(layout, self.span, step, [layout.features.index(lane.feature) for lane, _ in judged])
        width = step if self.of_trend else layout.width
        thinners = [Thinner(self.span, self.points, width) for _ in judged]
        outside: list[set[int]] = [set() for _ in judged]  # of the windows that thinning keeps
        for windows in self.stored_windows(monitor, Span(steps.span.start - width, steps.span.end + width), width):
            if len(inside := windows.between(*steps.span)):
                steps.add(inside)
            tolerances = steps.tolerance(windows).T
            for column, tolerance, thinner, found in zip(steps.columns, tolerances, thinners, outside, strict=True):
                actual, expected = (windows[name][:, column] for name in ("values", "expected"))
                thinner.add(windows.times, actual)
                strayed = windows.times[np.abs(actual - expected) > tolerance]
                found.update((np.intersect1d(strayed, thinner.times, assume_unique=True) // 1000).tolist())
        for index, (lane, data) in enumerate(judged):
            data["summarised"] = self.specs[lane.signal.name].per_window(width) > 1.5
            data["actual"] = thinners[index].series()
            data["outside"] = [int(time in outside[index]) for time in data["actual"]["x"]]
            band, wide = steps.bands(index)
            data["low"], data["high"] = map(plain, band)
            if wide is not None:
                data["wide"] = dict(zip(("low", "high"), map(plain, wide), strict=True))
        return self.heat_map(steps) | {
            "window": width / 1000,
            "steps": {"start": steps.start / 1000, "step": steps.step / 1000},
            "unscored": self.unscored(monitor, steps),
        }

    def heat_map(self, steps: Steps) -> dict[str, Any]:
        """That of an episode leaves out the signals that kept within their ranges throughout."""
        in_lanes = [lane.signal.name for lane in self.lanes]
        rows = steps.rows(in_lanes)
        names = [name for name in rows if not self.episode or name in in_lanes or (rows[name] > 1).any()]
        return {
            "shades": [NEAR, DARKEST],
            "signals": len(rows),
            "quiet": len(rows) - len(names),
            "heat": [
                {"signal": name, "name": str(signal), "distances": plain(np.minimum(rows[name], 999).round(1))}
                for name, signal in named(self.asset, names[:HEAT_ROWS]).items()
            ],
        }

    def unscored(self, monitor: Monitor, steps: Steps) -> list[list[Any]]:
        """A stretch without windows is a gap only where the model has looked, or where there are no readings at all."""
        model, first, last = monitor.model, self.asset.first_reading_at, self.asset.last_reading_at
        elsewhere = [
            (Span(micros(first) if first else 0, model.layout.train_from), "Before this model"),
            (Span(model.scored_until, micros(last) if last else 0), "Not scored"),
        ]
        runs = []
        for (start, end), state in steps.unscored():
            for other, reason in elsewhere if state == UNSEEN else ():
                if (cut := Span(max(start, other.start), min(end, other.end))).start < cut.end:
                    runs += [(Span(start, cut.start), REASONS[state]), (cut, reason)]
                    start = cut.end
            runs.append((Span(start, end), REASONS[state]))
        return [[*milliseconds(span), reason] for span, reason in runs if span.start < span.end]


def milliseconds(span: Span) -> list[int]:
    return [span.start // 1000, span.end // 1000]
