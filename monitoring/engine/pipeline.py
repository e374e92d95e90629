"""The one path from readings to scores, shared by the worker, the backtest and the benchmarks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitoring.engine import excerpts
from monitoring.engine.curve import CHANGE_COLUMNS, Curve
from monitoring.engine.episodes import DetectedEpisode, Ending, EpisodeKind, find_episodes
from monitoring.engine.errors import Refusal
from monitoring.engine.evidence import heat, top_features, true_ending
from monitoring.engine.features import NO_LABELS, Labels, State
from monitoring.engine.frame import Frame, merge
from monitoring.engine.history import History
from monitoring.engine.layout import Layout
from monitoring.engine.model import MIN_WINDOWS, Model
from monitoring.engine.planning import plan
from monitoring.engine.rules import Rules
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.threads import map_ahead
from monitoring.engine.thresholds import resolve
from monitoring.engine.times import Span, covered, iso, selection
from monitoring.engine.windows import MIN_COVERAGE, WindowState, summarise, usable

SCORE_COLUMNS = ("state", "missing", "score", *CHANGE_COLUMNS)
FEATURE_ANSWERS = {"expected": "f8", "tolerance": "f8", "deviations": "f4", "offsets": "f4", "trend_deviations": "f4"}
"""The detector's answers for each feature, and the precision in which each is kept."""


def windows_in(history: History, layout: Layout, span: Span) -> Frame:
    readings = layout.derivation.over(history).by_signal(span.start - layout.lookback, span.end)
    return summarise(readings, layout, *span)


def train(
    history: History, training: TrainingSettings, labels: Labels = NO_LABELS, maintenance: Sequence[Span] = ()
) -> tuple[Layout, Model, Frame]:
    """Fit a model on the training range. Also returns that range's windows."""
    layout = plan(history, training)
    if layout.train_until > history.last:
        raise Refusal(
            f"Training runs until {iso(layout.train_until)}, but the readings end at {iso(history.last)}. "
            "Choose an earlier end, or load more readings."
        )
    strides = history.strides(layout.floor(layout.train_from - 1), layout.train_until, layout.width)
    windows = merge([windows_in(history, layout, span) for span in strides])
    if not len(windows):
        raise Refusal("The training range is shorter than one window. Choose a longer range or a shorter window.")
    fitted = usable(windows, layout)
    # A fault may end within a window, or be a single reading. That window is faulty too.
    labels = replace(labels, confirmed=tuple(Span(start, end + layout.width - 1) for start, end in labels.confirmed))
    left_out = [*labels.contested, *(Span(start, end + layout.width - 1) for start, end in maintenance)]
    fitted = fitted.take(selection(~covered(fitted.ends, left_out)))
    if len(fitted) < MIN_WINDOWS <= len(windows):
        stopped, whole = ((windows["state"] == state).sum() for state in (WindowState.STOPPED, WindowState.SCORED))
        raise Refusal(
            f"Too little data to train on: {MIN_WINDOWS} windows are needed, and of the range's {len(windows):,}, "
            f"{len(windows) - stopped - whole:,} lack readings, {stopped:,} fail the running condition and "
            f"{whole - len(fitted):,} are maintenance or disputed. Choose another training range, or mend the cause."
        )
    model = Model.fit(fitted, training.detector, labels=labels, seed=training.seed, options=training.options)
    windows["state"][windows["state"] == WindowState.SCORED] = WindowState.TRAINING
    return layout, model, windows


def unscored(windows: Frame) -> Frame:
    """The windows, with a blank column for each of the detector's answers."""
    shape = windows["values"].shape
    blanks: dict[str, np.ndarray] = {name: np.full(len(windows), np.nan) for name in ("score", *CHANGE_COLUMNS)}
    blanks |= {name: np.full(shape, np.nan, precision) for name, precision in FEATURE_ANSWERS.items()}
    return Frame(windows.times, windows.columns | blanks)


def with_answers(windows: Frame, layout: Layout, model: Model, state: State) -> tuple[Frame, State]:
    judged = windows["state"] == WindowState.SCORED
    scored = model.score(usable(windows, layout), state)
    answers = {"score": scored.scores, "expected": scored.expected, "tolerance": scored.tolerance}
    answers |= {"deviations": scored.deviations} | (scored.changes._asdict() if scored.changes else {})
    answers |= {name: answers[name].astype(precision, copy=False) for name, precision in FEATURE_ANSWERS.items()}
    if judged.all():
        windows = Frame(windows.times, windows.columns | answers)
    else:
        windows = unscored(windows)
        for name, answer in answers.items():
            windows[name][judged] = answer
    windows["state"][judged & np.isnan(windows["score"])] = WindowState.STOPPED
    return windows, scored.state


def score(
    history: History, layout: Layout, model: Model, state: State, spans: Sequence[Span]
) -> Iterator[tuple[Frame, State]]:
    """For each of the consecutive spans, its windows with the detector's answers, and its state after them."""

    def score_next(windows: Frame) -> tuple[Frame, State]:
        nonlocal state
        windows, state = with_answers(windows, layout, model, state)
        return windows, state

    return map_ahead(score_next, (windows_in(history, layout, span) for span in spans), waiting=3)


@dataclass(frozen=True)
class Backtest:
    layout: Layout
    model: Model
    rules: Rules
    windows: Frame  # the score columns, each signal's `coverage` as enough or not, and each feature's `heat`
    trend_changes: Frame  # the windows in which a trend's size changed, with `trend_deviations`
    curve: Curve
    episodes: list[DetectedEpisode]  # in order of their starts

    def top_signals(self, episode: DetectedEpisode) -> list[str]:
        if episode.kind == EpisodeKind.TREND:
            windows = self.trend_changes
        else:
            windows = merge([self.windows.between(*span) for span in excerpts.of(episode, self.layout.width)])
        return [self.layout.features[column].signal for column, _ in top_features(episode, windows, self.layout)]

    def ending(self, episode: DetectedEpisode) -> Ending:
        width = self.layout.width
        following = self.windows.between(episode.end, episode.end + self.rules.gap_time(width) + width)
        return true_ending(episode, self.top_signals(episode), following, self.layout)


def condensed(windows: Frame, layout: Layout) -> tuple[Frame, Frame]:
    """What a backtest keeps of its windows, which must be little enough for years of them to fit in memory."""
    small = {
        "coverage": windows["coverage"] >= MIN_COVERAGE,
        "heat": heat(windows, layout),
    }
    trending = np.flatnonzero(windows["trend"] > 0)
    changed = (np.diff(windows["trend"][trending], prepend=0) != 0) | (np.diff(trending, prepend=0) > 1)
    changed |= windows["trend_onset"][trending] > 0
    trend_changes = windows.only(["state", "trend", "trend_deviations"]).take(trending[changed])
    return Frame(windows.times, windows.only(SCORE_COLUMNS).columns | small), trend_changes


def backtest(
    history: History,
    settings: Settings,
    labels: Labels = NO_LABELS,
    progress: Callable[[float], None] = lambda share: None,
    join: Callable[[Iterator[Frame]], Frame] = lambda strides: merge(list(strides)),
) -> Backtest:
    """`join` makes one frame of the strides' windows, and decides where they are kept."""
    layout, model = train(history, settings.training, labels)[:2]
    horizon = layout.floor(history.last)
    spans, trend_changes = list(history.strides(layout.train_until, horizon, layout.width)), []

    def strides() -> Iterator[Frame]:
        for span, (scored, _) in zip(spans, score(history, layout, model, model.state, spans), strict=True):
            kept, changes = condensed(scored, layout)
            trend_changes.append(changes)
            progress((span.end - layout.train_until) / (horizon - layout.train_until))
            yield kept

    windows = join(strides())
    if not len(windows):
        raise Refusal(f"No complete window follows the training range, which ends at {iso(layout.train_until)}.")
    rules = resolve(settings.rules, settings.target, windows, model.calibration, layout.width)
    curve = Curve.of(windows, layout.width, rules, horizon)
    return Backtest(layout, model, rules, windows, merge(trend_changes), curve, find_episodes(curve, rules))
