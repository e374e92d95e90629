"""What is stored of an episode, so that lists and likeness need not read its windows."""

from dataclasses import asdict, replace

import numpy as np

from monitoring.engine import evidence, excerpts
from monitoring.engine.bookmarks import Bookmark
from monitoring.engine.curve import Curve
from monitoring.engine.episodes import DetectedEpisode, EpisodeKind
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.profile import of_anomaly, of_trend
from monitoring.engine.rules import Rules
from monitoring.engine.times import END, Span, moment, united
from monitoring.models import Episode
from monitoring.tenures import Tenure

SPARKLINE_STEPS = 32
CONTEXT = 6  # windows on either side of a sparkline
SPANS_APART = 4  # spans of windows that are fetched one by one; the rest are fetched as one range


def step_highs(points: Frame, span: Span, width: int) -> Frame:
    """The highs in equal steps, each at its step's first moment, and NaN in a gap.

    Steps double as an episode grows, so its earlier highs can stand for all the windows that they came from.
    """
    step = width << ((span.end - span.start - 1) // (SPARKLINE_STEPS * width)).bit_length()
    times, points = np.arange(span.start + 1, span.end + 1, step), points.between(*span)
    highs = np.full(len(times), np.nan)
    np.fmax.at(highs, (points.times - span.start - 1) // step, points["high"])
    return Frame(times, {"high": highs})


def sparkline(found: DetectedEpisode, rules: Rules, curve: Curve, bookmark: Bookmark | None, until: int = END) -> Frame:
    if found.kind == EpisodeKind.TREND:
        points, margin = Frame(curve.baseline.times, {"high": curve.baseline["trend"]}), 0
    else:
        points, margin = Frame(curve.ends, {"high": curve.intensity}), min(CONTEXT, rules.gap) * curve.width
    if bookmark:
        times, highs = map(np.array, zip(*bookmark.highs, strict=True))
        points = merge([Frame(times, {"high": highs}), points.between(bookmark.after, END)])
    return step_highs(points, Span(found.start - margin, min(found.end + margin, curve.horizon, until)), curve.width)


def with_highs(new: Bookmark, rules: Rules, curve: Curve, old: Bookmark | None) -> Bookmark:
    line = sparkline(new.episode, rules, curve, old, until=new.episode.end)
    line = line.take(~np.isnan(line["high"]))
    return replace(new, highs=tuple(zip(line.times.tolist(), line["high"].tolist(), strict=True)))


def spans_of(found: DetectedEpisode, tenure: Tenure) -> list[Span]:
    """Its excerpts, and the windows after it that tell how it ended."""
    width = tenure.monitor.model.layout.width
    following = min(found.end + tenure.monitor.rules.gap_time(width) + width, tenure.span.end)
    return united([*excerpts.of(found, width), Span(found.end, following)])


def windows_for(found: list[DetectedEpisode], tenure: Tenure) -> History:
    spans = united(span for each in found for span in spans_of(each, tenure))
    rest = [Span(spans[SPANS_APART].start, spans[-1].end)] if len(spans) > SPANS_APART else []
    return tenure.monitor.model.window_chunks.touching([*spans[:SPANS_APART], *rest]).history()


def describe(
    found: DetectedEpisode, tenure: Tenure, curve: Curve, stored: History, bookmark: Bookmark | None
) -> Episode:
    """`bookmark` is the one from which it was found."""
    monitor, layout = tenure.monitor, tenure.monitor.model.layout
    windows = merge([stored.between(*span) for span in spans_of(found, tenure)])
    deviations = evidence.explain(found, windows, layout)
    if found.kind == EpisodeKind.TREND:
        profile = of_trend(deviations)
    else:
        profile = of_anomaly(evidence.scored_in(windows, found), layout, deviations)
    highs = sparkline(found, monitor.rules, curve, bookmark)["high"]
    return Episode(
        asset_id=monitor.asset_id,
        monitor=monitor,
        kind=found.kind,
        start=moment(found.start),
        raised_at=moment(found.raised_at),
        end=moment(found.end),
        peak_intensity=found.peak,
        severity=found.severity,
        ending=evidence.true_ending(found, [deviation.signal for deviation in deviations], windows, layout),
        tail=found.tail,
        deviations=[asdict(deviation) for deviation in deviations],
        profile=[list(departure) for departure in profile],
        sparkline=[None if np.isnan(high) else float(f"{high:.3g}") for high in highs],
    )
