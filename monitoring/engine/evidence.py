"""Which signals an episode is about, and how far each stood from what was expected."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from monitoring.engine.clock import baseline_period
from monitoring.engine.constants import BASELINE_PERIODS
from monitoring.engine.episodes import TAIL_SHARE, DetectedEpisode, Ending, EpisodeKind
from monitoring.engine.excerpts import BEFORE
from monitoring.engine.features import Feature
from monitoring.engine.frame import Frame
from monitoring.engine.layout import Layout
from monitoring.engine.movement import Movement, movement, strayed
from monitoring.engine.times import BEGINNING, DAY, END, Floats, Mask
from monitoring.engine.windows import MIN_COVERAGE, WindowState

TOP_SIGNALS = 5
LEAST_SHARE = 0.03
ONSET = 2  # windows; the one after three times as many counts for half as much as the first
CLEARLY_OUT = 2.0  # tolerances; an anomaly that stays short of this has no aftermath that could be told from it
OLD_NEWS = 0.95  # of the heat that a feature had before an anomaly, which does not count in it

# In tolerances, as the heat map colours them: from where a signal shows, is dark, and can get no darker.
NEAR, DARK, DARKEST = 0.75, 3.0, 16.0


@dataclass(frozen=True)
class Deviation:
    """A signal's most deviant feature, in a window that is typical of the episode, or the latest while it goes on."""

    signal: str
    statistic: str  # a feature's; an angle's two are given together as "direction", in degrees
    share: float  # of the episode's heat over all signals
    at: int
    actual: float
    expected: float  # in a trend: of the healthy machine, under the same conditions
    low: float
    high: float
    since: int | None = None  # in a trend: about when the signal began to depart
    per_day: float | None = None  # in a trend: by how much the departure has grown a day, on average
    now: float | None = None  # in an episode that goes on: the latest value
    movement: Movement | None = None  # in an anomaly


def in_tolerances(actual: Floats, expected: Floats, tolerance: Floats) -> Floats:
    """The distance from what was expected; above 1 is outside the range. NaN where nothing was expected."""
    return np.abs(actual - expected) / np.where(tolerance > 0, tolerance, np.nan)


def heat_of(distance: Floats | float) -> Floats:
    return np.log1p(distance) ** 2


def blamable(layout: Layout) -> Mask:
    return np.array([feature.signal not in layout.drivers for feature in layout.features])


def heat(windows: Frame, layout: Layout) -> np.ndarray:
    """How strongly each feature shows in the heat map. Shares are made of this, so that the two agree.

    A slight shift can raise the score while no feature is near the edge of its range. Such a window has as much heat
    as one feature at NEAR, divided as the detector divides its score. A backtest keeps years of heat, hence float16.
    """
    judged = blamable(layout)
    distance = in_tolerances(windows["values"], windows["expected"], windows["tolerance"])
    shows = (distance > NEAR) & judged
    slight = ~shows.any(axis=1, keepdims=True)
    parts = np.fmax(windows["deviations"], 0) * judged
    result = parts / np.maximum(parts.sum(axis=1, keepdims=True), 1e-30) * (float(heat_of(NEAR)) * slight)
    result[shows] = heat_of(distance[shows].clip(max=1e30))
    return result.astype(np.float16)


def while_faulty(windows: Frame) -> Frame:
    """An anomaly's windows without its aftermath, in which the intensity sinks and the machine finds its way back."""
    furthest = np.expm1(np.sqrt(windows["heat"].max(axis=1, initial=0).astype(np.float64)))
    outside = furthest[furthest > 1]
    if not len(outside) or (height := min(np.quantile(outside, 0.9), DARKEST)) < CLEARLY_OUT:
        return windows
    high = np.flatnonzero(furthest > max(1, TAIL_SHARE * height))
    # The last of them is the jump back, which no forecast sees coming.
    return windows.take(slice(high[-1] if len(high) > 2 and high[-1] < len(windows) - 1 else high[-1] + 1))


def window_weights(windows: Frame) -> Floats:
    """How much each window says of an anomaly: most where something is new, and early, before a faulty signal has
    spoilt the forecasts of its neighbours."""
    novelty = np.nan_to_num(windows.columns.get("novelty", np.zeros(1)))
    sizes = novelty if novelty.any() else np.nan_to_num(windows["score"])
    return np.log1p(sizes) ** 2 / np.sqrt(ONSET + np.arange(len(windows)))


def quoted_trend_row(episode: DetectedEpisode, windows: Frame) -> int:
    """The latest window of a trend that goes on, and the height of one that has recovered."""
    return int(np.nanargmax(windows["trend"])) if episode.ending is Ending.RECOVERED else len(windows) - 1


def anomaly_weights(episode: DetectedEpisode, windows: Frame) -> tuple[Floats, Floats]:
    """Each feature's weight in an anomaly, and its heat while that lasted.

    What was already outside its range before counts for little, or an old fault would take the blame for a new one.
    """
    faulty, before = while_faulty(scored_in(windows, episode)), before_start(windows, episode)
    shown = faulty["heat"].astype(np.float64)
    earlier = np.median(before["heat"].astype(np.float64), axis=0) if len(before) else np.zeros(shown.shape[1])
    old = np.flatnonzero(earlier > heat_of(1))
    new = shown.copy()
    new[:, old] -= OLD_NEWS * np.minimum(shown[:, old], earlier[old])
    return window_weights(faulty) @ new, shown


def top_features(episode: DetectedEpisode, windows: Frame, layout: Layout) -> list[tuple[int, float]]:
    """The column of the feature to show for each top signal, and that signal's share.

    `windows` are the episode's excerpts, and for an anomaly have their `heat`.
    """
    if episode.kind == EpisodeKind.TREND:
        own = scored_in(windows, episode)
        weights = lasting = own["trend_deviations"][quoted_trend_row(episode, own)].astype(float) * blamable(layout)
        left_range, striking = weights > 0, np.zeros(len(weights), bool)
    else:
        weights, shown = anomaly_weights(episode, windows)
        # A step shows in its first window as a spread; the feature that deviates throughout says more.
        lasting, outside = shown.sum(axis=0), shown > heat_of(1)
        left_range = outside.any(axis=0) | ~outside.any()
        striking = (shown > heat_of(DARK)).any(axis=0) | (outside.sum(axis=0) > len(shown) / 2)
    signals: dict[str, list[int]] = {}
    for column in np.argsort(-weights, kind="stable").tolist():
        if left_range[column] or not signals:
            signals.setdefault(layout.features[column].signal, []).append(column)
    largest = weights[[columns[0] for columns in signals.values()]]
    top: list[tuple[int, float]] = []
    for columns, share in zip(signals.values(), (largest / (largest.sum() or 1)).tolist(), strict=True):
        if share > 0 and (share >= LEAST_SHARE or not top or striking[columns].any()):
            top.append((max(columns, key=lasting.__getitem__), share))
    return top[:TOP_SIGNALS]


def before_start(windows: Frame, episode: DetectedEpisode) -> Frame:
    windows = windows.between(BEGINNING, episode.start).take(slice(-BEFORE, None))
    return windows.take(windows["state"] == WindowState.SCORED)


def scored_in(windows: Frame, episode: DetectedEpisode) -> Frame:
    windows = windows.between(episode.start, episode.end)
    scored = windows["state"] == WindowState.SCORED
    wanted = scored & (windows["trend"] > 0) if episode.kind == EpisodeKind.TREND else scored
    return windows if wanted.all() else windows.take(wanted)


def typical_row(actual: Floats, expected: Floats, tolerance: Floats) -> int:
    """The window to quote: the median miss on the side to which the feature strayed most.

    Windows count by how far out they were, so a long tail of slight misses does not speak for a deep fault.
    """
    distance, miss = np.nan_to_num(in_tolerances(actual, expected, tolerance), nan=-1), actual - expected
    weights = np.where(distance > 1, distance.clip(max=DARKEST) ** 2, 0)
    if not weights.any():
        return int(distance.argmax())
    upward = weights[miss > 0].sum() >= weights[miss < 0].sum()
    rows = np.flatnonzero((weights > 0) & ((miss > 0) == upward))
    rows = rows[np.argsort(np.abs(miss[rows]), kind="stable")]
    return int(rows[np.searchsorted(weights[rows].cumsum(), weights[rows].sum() / 2)])


def explain(episode: DetectedEpisode, windows: Frame, layout: Layout) -> list[Deviation]:
    """`windows` are the episode's excerpts."""
    if not len(scored := scored_in(windows, episode)):
        return []
    if episode.kind == EpisodeKind.TREND:
        found = [trend_deviation(episode, scored, layout, *top) for top in top_features(episode, windows, layout)]
    else:
        windows = Frame(windows.times, windows.columns | {"heat": heat(windows, layout).astype(np.float32)})
        before, scored = (
            windows.between(BEGINNING, episode.start).take(slice(-BEFORE, None)),
            scored_in(windows, episode),
        )
        phases = Phases(before, scored, faulty=len(while_faulty(scored)))
        found = [anomaly_deviation(episode, phases, layout, *top) for top in top_features(episode, windows, layout)]
    return [as_direction(each, windows, layout) if each.statistic in ("sine", "cosine") else each for each in found]


class Phases(NamedTuple):
    before: Frame
    during: Frame  # the scored windows
    faulty: int  # how many of those precede the aftermath


def anomaly_deviation(episode: DetectedEpisode, phases: Phases, layout: Layout, column: int, share: float) -> Deviation:
    earlier, windows = phases.before["values"][:, column], phases.during
    own = Frame(windows.times, {name: windows[name][:, column] for name in ("values", "expected", "tolerance")})
    faulty = own.take(slice(phases.faulty))
    row = typical_row(faulty["values"], faulty["expected"], faulty["tolerance"])
    moved, now = movement(earlier, own, row, layout.width), None
    if episode.ending is Ending.ONGOING:
        now = float(own["values"][np.flatnonzero(np.isfinite(own["values"])).max(initial=row)])
        if moved.course != "back":
            row = int(np.flatnonzero(strayed(own, row)).max(initial=row))
    actual, expected, tolerance = (own[name][row] for name in ("values", "expected", "tolerance"))
    numbers = numbers_of(actual, expected, expected - tolerance, expected + tolerance)
    return Deviation(*layout.features[column], share, int(own.times[row]), *numbers, now=now, movement=moved)


def trend_deviation(episode: DetectedEpisode, windows: Frame, layout: Layout, column: int, share: float) -> Deviation:
    row = quoted_trend_row(episode, windows)
    first, offset = windows["offsets"][[0, row], column].tolist()
    actual, tolerance = windows["values"][row, column], windows["tolerance"][row, column]
    actual = windows["expected"][row, column] if np.isnan(actual) else actual
    at, period = int(windows.times[row]), baseline_period(layout.width)
    per_day = (offset - first) * DAY / (at - episode.start) if at - episode.start > period else 0.0
    # The baseline lags by half its memory; and a departure that has since doubled was growing before it was raised.
    since = episode.start - (BASELINE_PERIODS + 1) // 2 * period
    if first and per_day and offset / first > 2:
        since -= int(first / per_day * DAY)
    numbers = numbers_of(actual, actual - offset, actual - offset - tolerance, actual - offset + tolerance)
    now = numbers[0] if episode.ending is Ending.ONGOING else None
    return Deviation(*layout.features[column], share, at, *numbers, max(since, layout.train_until), per_day, now)


def numbers_of(actual: float, expected: float, low: float, high: float) -> tuple[float, float, float, float]:
    return float(actual), float(expected), float(low), float(high)


def as_direction(deviation: Deviation, windows: Frame, layout: Layout) -> Deviation:
    """An angle's deviation in degrees. The range is about the expected direction, so it may pass 0 or 360."""
    row = np.searchsorted(windows.times, deviation.at)
    columns = [layout.features.index(Feature(deviation.signal, name)) for name in ("sine", "cosine")]
    values = windows["values"][row, columns]
    usual = windows["expected"][row, columns] if deviation.since is None else values - windows["offsets"][row, columns]
    actual, expected = (float(np.degrees(np.arctan2(*np.nan_to_num(pair))) % 360) for pair in (values, usual))
    room = min(float(np.degrees(windows["tolerance"][row, columns].max())), 180)
    numbers = {"actual": actual, "expected": expected, "low": expected - room, "high": expected + room}
    now = actual if deviation.now == deviation.actual else None
    return replace(deviation, statistic="direction", per_day=None, now=now, movement=None, **numbers)  # type: ignore[arg-type]


def true_ending(episode: DetectedEpisode, top_signals: list[str], windows: Frame, layout: Layout) -> Ending:
    """An episode that ends because its top signal fell silent has not recovered."""
    if episode.ending is not Ending.RECOVERED or not top_signals:
        return episode.ending
    column = [spec.name for spec in layout.modelled].index(top_signals[0])
    following = windows.between(episode.end, END)
    seen = following["coverage"][following["state"] == WindowState.SCORED, column][:1] >= MIN_COVERAGE
    return Ending.RECOVERED if seen.all() else Ending.DATA_LOST
