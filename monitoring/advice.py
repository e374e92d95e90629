"""What Sentinel suggests about an asset's signals, and taking a suggestion up, for the asset or its whole group."""

from dataclasses import dataclass, field

from django.db import transaction

from monitoring import configuration, group_settings, signals, training
from monitoring.changes import Change
from monitoring.declarations import Edits
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalKind
from monitoring.engine.suggestions.drivers import DriverSuggestion, likely_drivers
from monitoring.engine.suggestions.stops import Stops
from monitoring.health.extents import Discarded
from monitoring.health.grades import Assessment
from monitoring.models import Asset, Group
from monitoring.models.base import Author


@dataclass(frozen=True)
class Advice:
    discarded: list[tuple[str, Discarded]] = field(default_factory=list)  # with the signal's name
    stops: Stops | None = None
    drivers: list[DriverSuggestion] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.discarded or self.stops or self.drivers)


def on(asset: Asset, assessment: Assessment) -> Advice:
    """A signal whose kind is declared is not suggested as a driver, so declaring it turns the suggestion down."""
    declared, labels = signals.declarations_of(asset), signals.labels(asset)
    specs = [spec for spec in assessment.layout.signals if spec.name in declared]
    discarded = [
        (spec.name, each)
        for spec in specs
        if spec.name in assessment.extents
        for each in assessment.extents[spec.name].real_but_discarded(spec)
    ]
    guessed = [spec.name for spec in specs if spec.kind == SignalKind.ANALOGUE and not declared[spec.name].kind]
    drivers = likely_drivers(assessment.influences, {name: labels[name] for name in guessed})
    return Advice(discarded, None if training.starting_point(asset).training.running else assessment.stops, drivers)


def as_limit(asset: Asset, name: str, side: str) -> Edits:
    """One end of a sensor range becomes a limit, or just goes if there is a limit already."""
    signal = signals.named(asset, [name])[name]
    bound, limit = getattr(signal, side), getattr(signal, f"{side}_limit")
    return {name: {side: None, f"{side}_limit": bound if limit is None else limit}}


def members(group: Group) -> list[Asset]:
    return list(group.assets.filter(retired_at=None).select_related("monitor__model").order_by("pk"))


def awaiting_training(group: Group) -> list[Asset]:
    declared = signals.declarations_in(machines := members(group))
    changed = (
        each for each in machines if each.monitor and not signals.known_to(each.monitor.model, declared[each.pk])
    )
    return [asset for asset in changed if not training.under_way(asset)]


def retrain(asset: Asset, author: Author, reason: str) -> None:
    """If its signals call for it. A training that has yet to begin will find them declared."""
    waiting = training.jobs(asset).pending().filter(attempts=0, params__candidate=False)
    if signals.need_training(asset) and not waiting.exists():
        configuration.apply(asset, Change(), author, reason, train=True)


@transaction.atomic
def declare(asset: Asset, group: Group | None, edits: Edits, author: Author, reason: str) -> None:
    """For the asset, or all of its group if that is given. They train again where that is needed."""
    if group:
        changed = group_settings.change_signals_of_all(group, edits, author, reason, asset)
    else:
        changed = [asset] if signals.save(asset, edits, author, reason) else []
    for each in changed:
        retrain(each, author, reason)


@transaction.atomic
def set_running(subject: Asset | Group, running: Running | None, author: Author, reason: str) -> None:
    """In a group, for the machines that have the signal and no condition of their own. Trained ones train again."""
    change = Change({"running": running})
    if isinstance(subject, Asset):
        configuration.apply(subject, change, author, reason)
        return
    former = group_settings.monitor_settings(subject).training.running
    group_settings.change(subject, change, author, reason)
    for asset in members(subject):
        names = {name.casefold() for name in asset.signals.values_list("name", flat=True)}
        can = not (running and asset.readings) or running.signal.casefold() in names
        own = training.starting_point(asset).training.running
        if can and (not own or str(own).casefold() == str(former).casefold()):
            configuration.apply(asset, change, author, reason)
