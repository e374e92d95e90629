"""Choosing a layout: what the settings leave open is taken from the training readings."""

import re
from dataclasses import replace

from monitoring.engine import memory, strays
from monitoring.engine.derivation import Derivation
from monitoring.engine.errors import Refusal
from monitoring.engine.features import Feature
from monitoring.engine.history import History
from monitoring.engine.layout import Layout
from monitoring.engine.settings import ROUND_WINDOWS, TrainingSettings
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.survey import Survey
from monitoring.engine.times import DAY, MINUTE, iso

DEFAULT_WINDOW = MINUTE  # short enough for a fault of two minutes; the detector averages over longer spans itself
DEFAULT_TRAINING = 30 * DAY
WANTED_WINDOWS = 150  # with fewer to train on, the default window shrinks
WANTED_ROWS = 500  # with fewer to train on, the default range grows
COUNTER_NAME = re.compile(r"total|count|odometer|hours|kwh|cumulative", re.IGNORECASE)
ANGLE_NAME = re.compile(r"direction|azimuth|heading|(?<![a-z])(dir|yaw)(?![a-z])|winddir", re.IGNORECASE)


def default_train_until(history: History, start: int) -> int:
    """Thirty days, or a third of the history if that is less; longer where that holds too few readings."""
    until = start + min(DEFAULT_TRAINING, (strays.last_time(history, start) - start) // 3)
    wanted = min(WANTED_ROWS, sum(piece.rows for piece in history.within(start - 1, history.last)) // 3)
    return max(until, history.nth_time(max(wanted, 1), start - 1))


def default_window(cadence: float, readings: float) -> int:
    fitting = [width for width in ROUND_WINDOWS if width >= 0.9 * cadence] or ROUND_WINDOWS[-1:]
    enough = [w for w in fitting if w <= DEFAULT_WINDOW and readings * cadence / w >= WANTED_WINDOWS]
    return enough[-1] if enough else fitting[0]


def statistics(spec: SignalSpec, width: int) -> tuple[str, ...]:
    """The features that say something, given how many readings a window holds."""
    several = spec.per_window(width) >= 2.5
    match spec.kind:
        case SignalKind.ANALOGUE:
            return ("mean", "spread") if several else ("mean",)
        case SignalKind.DIGITAL:
            return ("on", "changes") if several or spec.hold else ("on",)
        case SignalKind.DRIVER:
            return ("mean",)
        case SignalKind.COUNTER:
            return ("rate",)
        case SignalKind.ANGLE:
            return ("sine", "cosine")
    return ()


def guessed_kind(name: str, survey: Survey) -> SignalKind:
    if survey.binary:
        return SignalKind.DIGITAL
    if survey.wraps_around() or (ANGLE_NAME.search(name) and survey.in_degrees()):
        return SignalKind.ANGLE
    # Over less than a day, a smooth signal may only rise without being a totaliser.
    if survey.only_rises() and (survey.lasts_a_day() or survey.counts_in_ones() or COUNTER_NAME.search(name)):
        return SignalKind.COUNTER
    return SignalKind.ANALOGUE


def completed(spec: SignalSpec, survey: Survey) -> SignalSpec:
    """What was declared, and for the rest what the readings show."""
    kind = spec.kind or guessed_kind(spec.name, survey)
    return replace(
        spec,
        kind=kind,
        dormant=kind == SignalKind.DIGITAL and bool(survey.lowest == survey.highest == 0),
        cadence=spec.cadence or survey.cadence(),
        resolution=spec.resolution or survey.resolution(),
    )


def plan(history: History, training: TrainingSettings) -> Layout:
    """Complete the settings from the training range alone."""
    if not history.pieces:
        raise Refusal("There are no readings to train on. Load a file or send readings first.")
    memory.require_room(history, training.window)
    first = strays.first_time(history, training.train_until)
    start = first if training.train_from is None else max(history.first, training.train_from)
    until = default_train_until(history, start) if training.train_until is None else training.train_until
    derivation = Derivation(training.signals)
    declared = {spec.name: spec for spec in training.signals} | derivation.specs
    surveys: dict[str, Survey] = {}
    for name, times, values in derivation.over(history).signals(start - 1, until):
        spec = declared.setdefault(name, SignalSpec(name))
        surveys.setdefault(name, Survey()).add(times, spec.clean(values))
    surveys = {name: survey for name, survey in sorted(surveys.items()) if survey.intervals}
    if not surveys:
        raise Refusal(
            f"Too few readings to train on from {iso(start)} to {iso(until)}. The readings run from "
            f"{iso(history.first)} to {iso(history.last)}: choose a training range within that, or load more."
        )
    specs = [completed(declared[name], survey) for name, survey in surveys.items()]
    paced = sorted((spec for spec in specs if spec.kind != SignalKind.IGNORED), key=lambda spec: spec.cadence or 0)
    if not paced:
        raise Refusal("Every signal is ignored. Set at least one to analogue or digital.")
    if all(spec.kind == SignalKind.DRIVER for spec in paced):
        raise Refusal("Every signal is a driver or ignored. Set at least one to analogue or digital.")
    if training.running and training.running.signal not in surveys:
        raise Refusal(f"The running signal “{training.running.signal}” has no readings in the training range.")
    typical = paced[(len(paced) - 1) // 2]
    width = training.window or default_window(typical.cadence or 1, surveys[typical.name].count)
    # A signal that is slower than the window stands until its next reading is overdue.
    specs = [
        replace(s, hold=2 * s.cadence) if not s.hold and s.cadence and s.cadence > 1.5 * width else s for s in specs
    ]
    features = tuple(Feature(spec.name, name) for spec in specs for name in statistics(spec, width))
    formulas = tuple(derivation.specs.values())
    return Layout(width, start, until // width * width, tuple(specs), features, training.running, formulas)
