"""The readings of formula signals. They are never stored: this is the one place that derives them.

A formula has a reading whenever one of its inputs has. For an input that has none just then, its latest reading stands
until the next is due. So inputs on their own clocks line up, and an input that skips a reading leaves a gap. Only the
past counts, and only as far back as `Derivation.reach`, so it does not matter how a history is cut or when it arrived.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from monitoring.engine import formulas
from monitoring.engine.frame import BAD, Frame, merge
from monitoring.engine.history import History
from monitoring.engine.specs import SignalSpec
from monitoring.engine.times import HOUR, MINUTE, Floats, Times

INTERVALS = 5  # the next reading is due after the median of so many intervals...
MEMORY = 6 * HOUR  # ...as far as they lie within this time. A slower input needs a declared cadence or hold limit


def usual_intervals(times: Times) -> Times:
    """For each reading, the median of the intervals that led up to it; 0 if none is recent."""
    intervals = np.full((len(times), INTERVALS), MEMORY + 1)
    for back in range(1, min(INTERVALS + 1, len(times))):
        earlier, later = times[:-back], times[1 : len(times) - back + 1]
        intervals[back:, back - 1] = np.where(times[back:] - earlier <= MEMORY, later - earlier, MEMORY + 1)
    intervals.sort(axis=1)
    known = (intervals <= MEMORY).sum(axis=1)
    return np.where(known, intervals[np.arange(len(times)), (known - 1) // 2], 0)


def standing_at(times: Times, own: Frame, spec: SignalSpec) -> Floats:
    """One input's values at the given times."""
    if not len(own):
        return np.full(len(times), np.nan)
    rows = np.searchsorted(own.times, times, side="right") - 1
    values, ages = spec.clean(own[spec.name])[rows], times - own.times[rows]
    if not ages.any():
        return values
    lasts = spec.hold or spec.cadence or usual_intervals(own.times)[rows]
    return np.where((rows >= 0) & ((ages == 0) | (ages < lasts)), values, np.nan)


def arrivals(readings: Mapping[str, Frame], name: str) -> Frame:
    if name not in readings:
        return Frame()
    own = readings[name].only([name])
    return own.take(~absent) if (absent := np.isnan(own[name])).any() else own


class Derivation:
    """The formulas among some signals' declarations."""

    def __init__(self, declared: Iterable[SignalSpec], wanted: Collection[str] | None = None) -> None:
        specs = {spec.name: spec for spec in declared}
        self.formulas = {name: spec.formula for name, spec in specs.items() if spec.formula}
        every = formulas.made_from(self.formulas)  # in an order in which they can be evaluated
        self.order = list(every)
        self.made_from = {name: measured for name, measured in every.items() if wanted is None or name in wanted}
        self.inputs = {name: specs.get(name, SignalSpec(name)) for each in self.made_from.values() for name in each}
        # What is made only from signals that are logged on change is itself logged on change.
        holds = {name: min(specs.get(each, SignalSpec(each)).hold or 0 for each in every[name]) for name in every}
        made = {name: replace(specs[name], hold=specs[name].hold or holds[name] or None) for name in every}
        self.specs = self.inputs | made

    @property
    def reach(self) -> int:
        """How long before a formula's reading one of an input can still bear on it."""
        return max((spec.hold or spec.cadence or 2 * MEMORY for spec in self.inputs.values()), default=0)

    def over(self, history: History) -> History:
        """The history with the formulas' readings in it, in place of any others. It must begin `reach` early."""
        measured = history.measured if isinstance(history, Derived) else history
        return Derived(measured, self) if self.made_from else measured

    def evaluate(self, name: str, inputs: Mapping[str, Frame], after: int) -> Frame:
        """NaN where an input is missing, and BAD where one is bad or the arithmetic has no result."""
        times = merge([inputs[each].only([]) for each in self.made_from[name]]).times
        times = times[np.searchsorted(times, after, side="right") :]
        values = {each: standing_at(times, inputs[each], self.specs[each]) for each in self.made_from[name]}
        missing = np.logical_or.reduce([np.isnan(each) for each in values.values()])
        needed = {name}
        for each in reversed(self.order):
            needed.update(formulas.parse(self.formulas[each]).inputs if each in needed else ())
        for each in filter(needed.__contains__, self.order):
            result = formulas.parse(self.formulas[each]).evaluate(values)
            values[each] = self.specs[each].clean(result)
        return Frame(times, {name: np.where(missing, np.nan, np.where(np.isnan(result), BAD, result))})


class Derived(History):
    """Its pieces are the measured ones. Formulas show in whatever reads values across them."""

    def __init__(self, measured: History, derivation: Derivation) -> None:
        super().__init__(measured.pieces)
        self.measured, self.derivation = measured, derivation

    def between(self, after: int, until: int) -> Frame:
        frame = self.measured.between(after, until)
        columns = {}
        for name, own in self.derive(dict.fromkeys(frame.columns, frame), after).items():
            columns[name] = np.full(len(frame), np.nan)
            columns[name][np.searchsorted(frame.times, own.times)] = own[name]
        return Frame(frame.times, frame.columns | columns)

    def by_signal(self, after: int, until: int) -> dict[str, Frame]:
        readings = self.measured.by_signal(after, until)
        return readings | self.derive(readings, after)

    def derive(self, readings: Mapping[str, Frame], after: int) -> dict[str, Frame]:
        inputs = {name: arrivals(readings, name) for name in self.derivation.inputs}
        out_of_step = {
            name
            for measured in self.derivation.made_from.values()
            if not all(np.array_equal(inputs[each].times, inputs[measured[0]].times) for each in measured)
            for name in measured
        }
        for name, earlier in self.last_before(after, out_of_step).items():
            inputs[name] = merge([earlier, inputs[name]])
        return {name: self.derivation.evaluate(name, inputs, after) for name in self.derivation.made_from}

    def last_before(self, time: int, names: set[str]) -> dict[str, Frame]:
        """Enough of each input's readings up to a time to tell how long they stand. It reads no more than it must."""
        found = dict.fromkeys(names, Frame())
        until, length, earliest = time, MINUTE, time - self.derivation.reach
        while until > earliest and any(len(each) <= INTERVALS for each in found.values()):
            after = max(until - length, earliest)
            for span in reversed(list(self.measured.strides(after, until))):
                readings = self.measured.by_signal(*span)
                for name, later in found.items():
                    found[name] = merge([arrivals(readings, name), later]).take(slice(-INTERVALS - 1, None))
            until, length = after, 8 * length
        return found
