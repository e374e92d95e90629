"""Looking for missing, stuck and new signals in an asset's latest readings, whenever it has been scored."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver

from monitoring.engine.frame import Frame, merge
from monitoring.engine.layout import Layout
from monitoring.engine.quality import Repetition, repetition_of, stuck_runs
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import micros, moment
from monitoring.health.problems import ProblemKind
from monitoring.hooks import caught_up
from monitoring.models import Asset, SignalCheck, SignalProblem, TrainedModel
from monitoring.models.chunks import measured
from monitoring.models.prepared import prepared

EVERY = 3  # windows between two checks of a live feed
MISSING_AFTER = 6  # windows
LONGEST_LIMIT = 2_000  # a signal that may well repeat itself for more readings than this is not judged
SURVEY_CELLS = 1_000_000  # how much is read to learn how signals repeat, or to find when a problem began

SignalFinding = tuple[str, ProblemKind, int, float | None]  # the signal, its problem, since when, and the stuck value


def survey_length(layout: Layout) -> int:
    return int(SURVEY_CELLS / sum(1 / (spec.cadence or layout.width) for spec in layout.signals))


def readings(asset: Asset, until: int, length: int) -> dict[str, Frame]:
    """Each signal's valid readings apart, since signals that share no times would make one huge, empty table."""
    parts: dict[str, list[Frame]] = {}
    for name, times, values in measured(asset, until - length, until).signals(until - length, until):
        parts.setdefault(name, []).append(Frame(times, {name: values}).take(np.isfinite(values)))
    return {name: merge(frames) for name, frames in parts.items()}


def learn_repetitions(asset: Asset, layout: Layout) -> dict[str, Repetition]:
    seen = readings(asset, layout.train_until, min(survey_length(layout), layout.train_until - layout.train_from + 1))
    analogue = [spec for spec in layout.modelled if spec.kind == SignalKind.ANALOGUE and spec.name in seen]
    repetitions = {spec.name: repetition_of(spec.clean(seen[spec.name][spec.name])) for spec in analogue}
    return {name: each for name, each in repetitions.items() if each.limit <= LONGEST_LIMIT}


def allowance(spec: SignalSpec, layout: Layout, asset: Asset) -> int:
    """How long a signal may go without a valid reading."""
    return max(MISSING_AFTER * layout.width, 3 * (spec.cadence or 0), spec.hold or 0) + micros(asset.grace)


def findings(
    asset: Asset, layout: Layout, repetitions: dict[str, Repetition], until: int, length: int
) -> Iterator[SignalFinding]:
    seen = readings(asset, until, length)
    for spec in layout.modelled:
        if spec.formula:  # what is wrong with it is wrong with an input
            continue
        frame = seen.get(spec.name, Frame())
        values = spec.clean(frame.columns.get(spec.name, np.empty(0)))
        valid = frame.times[np.isfinite(values)]
        latest = int(valid[-1]) if len(valid) else until - length
        if until - latest > allowance(spec, layout, asset):
            yield spec.name, ProblemKind.MISSING, latest, None
        elif spec.name in repetitions:
            for run in stuck_runs(frame.times, values, repetitions[spec.name]):
                if run.last == latest:
                    yield spec.name, ProblemKind.STUCK, run.first, run.value
    for name in seen.keys() - {spec.name for spec in layout.signals}:
        if len(seen[name]):
            yield name, ProblemKind.NEW, int(seen[name].times[0]), None


@prepared
def checked_until(model: int) -> QuerySet:
    return SignalCheck.objects.filter(model=model).values_list("checked_until")


def check(asset: Asset, model: TrainedModel, until: int) -> None:
    layout = model.layout
    if asset.fed_at and any(0 < until - last < EVERY * layout.width for [last] in checked_until(model.pk)):
        return
    state = SignalCheck.objects.filter(model=model).first()
    state = state or SignalCheck(model=model, habits=learn_repetitions(asset, layout))
    state.checked_until = until
    repetitions = {name: Repetition(*each) for name, each in state.habits.items()}
    allowances = [allowance(spec, layout, asset) for spec in layout.modelled]
    to_be_stuck = [
        repetitions[spec.name].limit * (spec.cadence or 0) for spec in layout.modelled if spec.name in repetitions
    ]
    longest = max(survey_length(layout), 2 * min(allowances))  # one slow signal must not load days of the fast ones
    length = min(2 * max(allowances + to_be_stuck), longest)

    stored = SignalProblem.objects.filter(signal__asset=asset)
    known = {(row.signal.name, row.kind, row.value): row.since for row in stored.select_related("signal")}
    found = {(name, kind, value) for name, kind, _, value in findings(asset, layout, repetitions, until, length)}
    if found == known.keys():
        state.save()
        return
    # Something has changed, so look further back for when it began.
    signals = dict(asset.signals.values_list("name", "pk"))
    problems = [
        SignalProblem(signal_id=signals[name], kind=kind, since=known.get((name, kind, value), moment(at)), value=value)
        for name, kind, at, value in findings(asset, layout, repetitions, until, longest)
        if (name, kind, value) in found and name in signals
    ]
    with transaction.atomic():
        state.save()
        stored.delete()
        SignalProblem.objects.bulk_create(problems, ignore_conflicts=True)


@receiver(caught_up)
def check_when_caught_up(asset: Asset, **_: Any) -> None:
    if asset.monitor and asset.last_reading_at:
        check(asset, asset.monitor.model, micros(asset.last_reading_at))
