"""The settings that a group's new machines start from. Machines that are trained keep their own."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from monitoring import signals
from monitoring.changes import Change
from monitoring.declarations import BLANK, Declaration, Edits, SignalRefusal, Spelling, edited
from monitoring.engine.settings import Settings, TrainingSettings
from monitoring.engine.times import BEGINNING, micros
from monitoring.models import Asset, AuditEntry, Group, GroupSettings, Job, Signal
from monitoring.models.base import Author, from_json, to_json

Declarations = dict[str, dict[str, Any]]  # by signal, the fields that are set
Part = TypeVar("Part")

NO_RANGE = {"train_from": None, "train_until": None}


def stored(group: Group | None) -> GroupSettings:
    """Unsaved and empty, if there are none."""
    return (GroupSettings.objects.filter(group=group).first() if group and group.pk else None) or GroupSettings()


def monitor_settings(group: Group | None) -> Settings:
    return from_json(Settings, stored(group).monitor)


def declarations(group: Group | None) -> Declarations:
    return {
        name: {field: Signal._meta.get_field(field).to_python(value) for field, value in fields.items()}  # type: ignore[union-attr]
        for name, fields in stored(group).signals.items()
    }


def signal_names(group: Group) -> set[str]:
    """Those that are declared for the group, or that any of its machines has."""
    return {*stored(group).signals, *Signal.objects.filter(asset__group=group).values_list("name", flat=True)}


def save(group: Group, **fields: Any) -> None:
    GroupSettings.objects.update_or_create(group=group, defaults=fields)


def save_change(group: Group, author: Author, reason: str, **fields: Any) -> None:
    save(group, last_change=reason, changed_at=timezone.now(), **fields)
    AuditEntry.record(author, "changed a group's settings", group, reason)


@transaction.atomic
def change(group: Group, wanted: Change, author: Author, reason: str) -> None:
    before = monitor_settings(group)
    if (after := wanted.applied_to(before)) != before:
        save_change(group, author, reason, monitor=to_json(after))


@transaction.atomic
def take_from(group: Group, asset: Asset, author: Author) -> None:
    """Its training range and its severity cut stay its own, and so does a threshold that was found for it."""
    settings = asset.settings
    training = replace(settings.training, train_from=None, train_until=None, signals=())
    threshold = Settings().rules.threshold if settings.target else settings.rules.threshold
    shared = Settings(training, replace(settings.rules, severity_cut=0, threshold=threshold), settings.target)
    declared = {signal.name: fields for signal in asset.signals.all() if (fields := signal.declaration.settings)}
    save_change(group, author, f"Taken from {asset}", monitor=to_json(shared), signals=declared)


@transaction.atomic
def reset(group: Group, author: Author) -> None:
    save_change(group, author, "Back to the defaults", monitor={}, signals={})


def reaches_range(asset: Asset, group: Group, training: TrainingSettings) -> bool:
    """Whether the asset's history covers at least half of a training range that was chosen for the other machines."""
    if not (asset.first_reading_at and asset.last_reading_at):
        return False
    first, last = micros(asset.first_reading_at), micros(asset.last_reading_at)
    began = group.assets.aggregate(at=Min("first_reading_at"))["at"] or asset.first_reading_at
    start, end = max(training.train_from or BEGINNING, micros(began)), training.train_until or last
    return 2 * (min(last, end) - max(first, start)) >= end - start > 0


def chosen_apart(own: Part, *inherited: Part) -> dict[str, Any]:
    """The fields of a dataclass in which it differs from all of `inherited`."""
    return {name: value for name, value in vars(own).items() if all(value != getattr(each, name) for each in inherited)}


def first_settings(asset: Asset, group: Group) -> Settings:
    """The group's, except for what was chosen for the asset itself, as against by default or by its former group."""
    own, former, default = from_json(Settings, asset.first_settings), monitor_settings(asset.group), Settings()
    training = chosen_apart(own.training, former.training, default.training)
    rules = chosen_apart(own.rules, former.rules, default.rules)
    shared = monitor_settings(group)
    if training.keys() & NO_RANGE.keys() or not reaches_range(asset, group, shared.training):
        shared = Change(NO_RANGE).applied_to(shared)
    return Change(training, rules, own.target if own.target != former.target else None).applied_to(shared)


def declare_signals(asset: Asset, group: Group) -> None:
    """What was declared for the asset itself stays. A signal at odds with the group's settings takes none of them."""
    former, shared, present = declarations(asset.group), declarations(group), signals.declarations_of(asset)
    spelling, edits = Spelling(present), {}
    for name in former | shared:
        if (signal := present.get(spelling(name))) or name in shared:
            declared = signal.settings if signal else {}
            own = {field: value for field, value in declared.items() if value != former.get(name, {}).get(field)}
            edits[name] = BLANK | shared.get(name, {}) | own
    while True:
        try:
            signals.write(asset, signals.meant_for(asset, edits))
            return
        except SignalRefusal as refusal:
            if not (at_odds := [name for name in edits if name.casefold() == refusal.signal.casefold()]):
                return
            del edits[at_odds[0]]


def with_signals(group: Group, edits: Edits, measured: Collection[str] = ()) -> Declarations:
    """The group's declarations after the edits, which must suit the signals of its machines and those `measured`."""
    held = Signal.objects.filter(asset__group=group.pk or 0, asset__readings__gt=0).order_by("formula")
    known = dict.fromkeys(measured, "") | dict(held.values_list("name", "formula").distinct())
    shared = declarations(group)
    spelling = Spelling(shared)
    present = {spelling(name): Declaration(spelling(name), formula=formula) for name, formula in known.items()}
    present |= {name: Declaration(name, **settings) for name, settings in shared.items()}
    spoken_of = {name.casefold() for name in [*shared, *edits]}
    after = edited(present, edits, open_ended=not known)
    return {name: each.settings for name, each in after.items() if each.settings and name.casefold() in spoken_of}


@transaction.atomic
def change_signals(group: Group, edits: Edits, author: Author, reason: str, measured: Collection[str] = ()) -> None:
    """For the machines that join from now on."""
    Group.objects.select_for_update(no_key=True).get(pk=group.pk)
    if (after := with_signals(group, edits, measured)) != declarations(group):
        save_change(group, author, reason, signals=after)


def for_member(asset: Asset, edits: Edits, former: Declarations) -> Edits:
    """A value that is given holds for all machines. An empty one takes back only the `former` value."""
    present = {name.casefold(): each.settings for name, each in signals.declarations_of(asset).items()}
    shared, own = {name.casefold(): settings for name, settings in former.items()}, {}
    for name, settings in edits.items():
        has, had = present.get(name.casefold(), {}), shared.get(name.casefold(), {})
        own[name] = {
            key: value for key, value in settings.items() if value != BLANK[key] or has.get(key) == had.get(key)
        }
    return signals.meant_for(asset, own)


@transaction.atomic
def change_signals_of_all(
    group: Group, edits: Edits, author: Author, reason: str, made_on: Asset | None = None
) -> list[Asset]:
    """For the machines that are in the group too, as far as each has the signals. Returns those that changed.

    What is emptied goes from those that had it as the group did, or as the machine did that the edits were `made_on`.
    """
    former, changed = declarations(group), []
    for name, own in signals.declarations_of(made_on).items() if made_on else ():
        former[name] = former.get(name, {}) | own.settings
    change_signals(group, edits, author, reason)
    for asset in group.assets.filter(retired_at=None).order_by("pk"):  # one order of locks for all
        try:
            changed += [asset] if signals.save(asset, for_member(asset, edits, former), author, reason) else []
        except SignalRefusal as refusal:
            raise SignalRefusal(refusal.signal, f"On {asset}: {refusal}", refusal.field) from None
    return changed


def hand_down(asset: Asset, group: Group | None) -> None:
    """Call it with the asset locked, before it joins. One whose first training is under way goes on with that."""
    trainings = asset.jobs.filter(kind=Job.Kind.TRAIN)
    if not group or asset.monitor_id or trainings.pending().exists():
        return
    declare_signals(asset, group)
    if (settings := first_settings(asset, group)) != from_json(Settings, asset.first_settings):
        trainings.failed().delete()  # so that it tries again
        Asset.objects.filter(pk=asset.pk).update(first_settings=to_json(settings))
