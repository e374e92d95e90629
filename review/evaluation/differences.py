"""How one monitor version differs from another, in words."""

from typing import NamedTuple

from monitoring.engine.times import format_duration
from monitoring.models import Monitor
from review.capacity import target_in_words
from review.wording import number, until


class Difference(NamedTuple):
    setting: str
    before: str
    after: str


def describe(monitor: Monitor) -> dict[str, str]:
    rules, target, training, layout = monitor.rules, monitor.target, monitor.model.training, monitor.model.layout
    return {
        "Model": f"no. {monitor.model.pk}",
        "Detector": training.detector,
        "Options": ", ".join(f"{name} = {value}" for name, value in training.options.items()) or "none",
        "Training range": until(layout.train_from, layout.train_until),
        "Window": format_duration(layout.width),
        "Signals": f"{len(layout.modelled):,}",
        "Running": str(training.running or "always"),
        "Seed": str(training.seed),
        "Threshold": number(rules.threshold, 4),
        "Set by": target_in_words(target) if target else "value",
        "Closing threshold": f"{100 * rules.closing:g}%",
        "Kernel": rules.kernel,
        "Span": str(rules.span),
        "Persistence": str(rules.persistence),
        "Cooldown": str(rules.cooldown),
        "Severity cut": number(rules.severity_cut, 4) if rules.severity_cut else "none",
    }


def declarations(monitor: Monitor) -> dict[str, str]:
    """What had been declared about each signal when the model was trained."""
    return {
        f"Signal {spec.name}": ", ".join(
            f"{name.replace('_', ' ')} {format_duration(value) if name in ('hold', 'cadence') else value}"
            for name, value in vars(spec).items()
            if name != "name" and value not in (None, ())
        )
        for spec in monitor.model.training.signals
    }


def between(old: Monitor, new: Monitor) -> list[Difference]:
    before, after = (describe(monitor) | declarations(monitor) for monitor in (old, new))
    pairs = (Difference(name, before.get(name, "as guessed"), after.get(name, "as guessed")) for name in before | after)
    return [each for each in pairs if each.before != each.after]
