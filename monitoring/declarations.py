"""What an engineer can say about an asset's signals, and what makes sense to say. It needs no database."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from itertools import pairwise
from typing import Any, TypeAlias

from monitoring.engine import formulas
from monitoring.engine.errors import Refusal
from monitoring.engine.limits import Limit, limits_of
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalKind, SignalSpec
from monitoring.engine.times import format_duration, micros

MOST_FORMULAS = 200
LONGEST_TEXTS = {"name": 200, "display_name": 100, "unit": 30}
LONGEST_DURATION = timedelta(days=366)
BOUNDS = ("low", "low_limit", "high_limit", "high")  # in the order in which they must rise
OUTWARD_NAMES = {"name": "signal", "low": "sensor_min", "high": "sensor_max"}  # where users know a field by another

Edits: TypeAlias = Mapping[str, Mapping[str, Any]]  # by signal, the settings that are to change


@dataclass(frozen=True)
class Declaration:
    """Its fields are those of a stored Signal."""

    name: str
    kind: str = ""
    display_name: str = ""
    unit: str = ""
    low_limit: float | None = None
    high_limit: float | None = None
    formula: str = ""
    fault_codes: list[float] = field(default_factory=list)
    low: float | None = None
    high: float | None = None
    hold: timedelta | None = None
    cadence: timedelta | None = None

    @property
    def spec(self) -> SignalSpec:
        """The part that bears on training."""
        hold, cadence = (micros(length) if length else None for length in (self.hold, self.cadence))
        kind, codes = SignalKind(self.kind) if self.kind else None, tuple(self.fault_codes)
        return SignalSpec(self.name, kind, self.low, self.high, codes, hold, cadence, formula=self.formula or None)

    @property
    def limits(self) -> list[Limit]:
        return limits_of(self.spec, self.low_limit, self.high_limit)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are set."""
        return {name: value for name in SETTINGS if (value := getattr(self, name)) not in (None, "", [])}


SETTINGS = [each.name for each in fields(Declaration) if each.name != "name"]
BLANK = {name: getattr(Declaration(""), name) for name in SETTINGS}


class SignalRefusal(Refusal):
    """Of what is said about one signal, so that a form can point to its row and a tag list to its line."""

    def __init__(self, signal: str, message: str, field: str | None = None) -> None:
        super().__init__(message, field)
        self.signal = signal


def title(setting: str) -> str:
    return OUTWARD_NAMES.get(setting, setting).replace("_", " ")


def specs_of(declarations: Collection[Declaration]) -> tuple[SignalSpec, ...]:
    """Of those that say anything to training."""
    return tuple(spec for each in declarations if (spec := each.spec) != SignalSpec(each.name))


class Spelling:
    """Gives a name the known spelling from which it differs only in letter case, as readings are given it."""

    def __init__(self, known: Collection[str]) -> None:
        self.known, self.folded = set(known), {name.casefold(): name for name in known}

    def __call__(self, name: str) -> str:
        return name if name in self.known else self.folded.get(name.casefold(), name)

    def unknown(self, name: str) -> str:
        """The message for a name that is not known."""
        close = difflib.get_close_matches(name.casefold(), self.folded, n=1)
        return f"There is no signal “{name}”." + (f" Did you mean “{self.folded[close[0]]}”?" if close else "")


def spelt_condition(running: Running, known: Collection[str]) -> Running:
    spelling = Spelling(known)
    if spelling(running.signal) not in known:
        raise Refusal(f"The running condition cannot be used. {spelling.unknown(running.signal)}", "running_signal")
    return replace(running, signal=spelling(running.signal))


def written(value: Any) -> str:
    """A setting as it is typed."""
    match value:
        case None:
            return ""
        case float():
            return repr(value).removesuffix(".0")
        case list():
            return " ".join(map(written, value))
        case timedelta():
            return format_duration(micros(value))
    return str(value)


def changes(before: Mapping[str, Declaration], after: Mapping[str, Declaration]) -> list[str]:
    """In words, a line for each signal that differs."""
    lines = [f"{name}: removed" for name in before if name not in after]
    for name, new in after.items():
        old = before.get(name, Declaration(name))
        pairs = ((key, written(getattr(old, key)), written(getattr(new, key))) for key in SETTINGS)
        if words := [f"{title(key)} {was or 'none'} → {now or 'none'}" for key, was, now in pairs if was != now]:
            lines.append(f"{name}: {'; '.join(words)}")
    return lines


def check_bounds(declaration: Declaration, edited: Collection[str]) -> None:
    given = [(name, value) for name in BOUNDS if (value := getattr(declaration, name)) is not None]
    for (lower, low), (upper, high) in pairwise(given):
        if low >= high:
            message = f"The {title(upper)} ({high:g}) must be above the {title(lower)} ({low:g})."
            if lower.endswith("limit") != upper.endswith("limit"):
                message += " A reading beyond the sensor's range counts as missing, so the limit would not work."
            raise Refusal(message, upper if upper in edited else lower)


def check(declaration: Declaration, edited: Collection[str]) -> None:
    for name, longest in LONGEST_TEXTS.items():
        if name in edited and len(getattr(declaration, name)) > longest:
            raise Refusal(f"The {name.replace('_', ' ')} may have at most {longest} characters.", name)
    for name in ("hold", "cadence"):
        if (length := getattr(declaration, name)) is not None and not timedelta() < length <= LONGEST_DURATION:
            raise Refusal(f"The {name} must be longer than 0, and at most a year. Leave it empty for none.", name)
    if declaration.formula:
        formulas.parse(declaration.formula)
    check_bounds(declaration, edited)


def check_formulas(result: Mapping[str, Declaration], removed: Collection[str], edited: Collection[str]) -> None:
    made = {name: each.formula for name, each in result.items() if each.formula}
    for name, text in made.items():
        for source in formulas.parse(text).inputs:
            if source in removed:
                raise SignalRefusal(
                    source, f"“{name}” is made from “{source}”. Change or remove that first.", "formula"
                )
            if source not in result and name in edited:
                raise SignalRefusal(name, Spelling(result).unknown(source), "formula")
    if circle := formulas.circle_in(made):
        culprit = next(name for name in circle if name in edited)
        raise SignalRefusal(culprit, f"A formula cannot be made from itself: {' ← '.join(circle)}.", "formula")
    if len(made) > MOST_FORMULAS:
        raise SignalRefusal(list(made)[-1], f"An asset may have at most {MOST_FORMULAS} formulas.", "formula")


def edited(present: Mapping[str, Declaration], edits: Edits, open_ended: bool = False) -> dict[str, Declaration]:
    """All of an asset's signals after the edits, or a SignalRefusal.

    A formula adds a signal, and an empty one removes it. Any other signal must be there already, unless the signals are
    `open_ended`, as a group's are, and those of an asset that has no readings yet.
    """
    spelling, result, touched = Spelling(present), dict(present), {}
    for given, settings in edits.items():
        before = present.get(name := spelling(given))
        after = replace(before or Declaration(name), **settings)
        if not (before or after.formula or open_ended):
            raise SignalRefusal(given, spelling.unknown(given), "name")
        if before and after.formula and not (before.formula or open_ended):
            raise SignalRefusal(given, f"“{name}” is a measured signal. Give the formula another name.", "name")
        if before and before.formula and not after.formula:
            del result[name]
        elif after != before:
            changed = [key for key, value in vars(after).items() if not before or value != getattr(before, key)]
            try:
                check(after, changed)
            except Refusal as refusal:
                raise SignalRefusal(given, str(refusal), refusal.field) from None
            result[name], touched[name] = after, changed
    spelling, removed = Spelling(result), present.keys() - result.keys()
    rewritten = [name for name, changed in touched.items() if "formula" in changed and result[name].formula]
    for name in rewritten:
        result[name] = replace(result[name], formula=formulas.respelt(result[name].formula, spelling))
        for source in formulas.parse(result[name].formula).inputs:
            if open_ended and source not in removed:
                result.setdefault(source, Declaration(source))
    check_formulas(result, removed, rewritten)
    return result


def fitting(edits: Edits, present: Mapping[str, Declaration]) -> Edits:
    """Of edits that are meant for many machines, those that one with these signals can take."""
    has = {name.casefold(): each for name, each in present.items()}
    inputs = {
        name: {source.casefold() for source in formulas.parse(settings["formula"]).inputs}
        for name, settings in edits.items()
        if settings.get("formula") and (name.casefold() not in has or has[name.casefold()].formula)
    }
    available, calculable = set(has), set[str]()
    while ready := {name for name in inputs.keys() - calculable if inputs[name] <= available}:
        calculable |= ready
        available |= {name.casefold() for name in ready}
    # What one machine calculates, another may measure. It then takes all but the formula.
    return {
        name: {key: value for key, value in settings.items() if name in calculable or not (key == "formula" and value)}
        for name, settings in edits.items()
        if name.casefold() in available
    }
