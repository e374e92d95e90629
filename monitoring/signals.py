"""What admins declare about an asset's signals.

Limits, units, display names and the readings of formulas take effect at once. The scores follow at the next training.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from django.db import transaction

from monitoring import declarations
from monitoring.declarations import SETTINGS, Declaration, Edits, SignalRefusal
from monitoring.engine.specs import SignalSpec
from monitoring.hooks import signals_changed
from monitoring.models import Asset, AuditEntry, Signal, TrainedModel
from monitoring.models.base import Author


def declarations_of(asset: Asset) -> dict[str, Declaration]:
    return declarations_in([asset])[asset.pk]


def declarations_in(assets: list[Asset]) -> dict[int, dict[str, Declaration]]:
    """By asset, from one query."""
    found: dict[int, dict[str, Declaration]] = {asset.pk: {} for asset in assets}
    for row in Signal.objects.filter(asset__in=assets).values("asset", "name", *SETTINGS):
        own = found[row.pop("asset")]
        own[row["name"]] = Declaration(**row)
    return found


def labels(asset: Asset) -> dict[str, str]:
    """All that each signal is called."""
    return {name: f"{name} {display_name}" for name, display_name in asset.signals.values_list("name", "display_name")}


def declared(asset: Asset) -> tuple[SignalSpec, ...]:
    return declarations.specs_of(declarations_of(asset).values())


def known_to(model: TrainedModel, present: dict[str, Declaration]) -> bool:
    """Whether the signals are still declared as they were for the model."""
    then = {spec.name: spec for spec in model.training.signals}
    if any(spec.formula and name not in present for name, spec in then.items()):
        return False
    kinds = {spec.name: spec.kind for spec in model.layout.signals}
    for name, declaration in present.items():
        spec = then.get(name, SignalSpec(name))
        # To confirm the kind that was guessed changes nothing.
        if declaration.spec != spec and declaration.spec != replace(spec, kind=spec.kind or kinds.get(name)):
            return False
    return True


def need_training(asset: Asset) -> bool:
    """Whether something is declared that the live model does not know."""
    return asset.monitor is not None and not known_to(asset.monitor.model, declarations_of(asset))


def meant_for(asset: Asset, edits: Edits) -> Edits:
    """Of edits for many machines. One that has no readings yet takes them all, so that its feed finds them."""
    return declarations.fitting(edits, declarations_of(asset)) if asset.readings else edits


@transaction.atomic
def write(asset: Asset, edits: Edits) -> list[str]:
    """The one way to change signals, all or none. Returns the changes in words."""
    asset = Asset.objects.select_for_update(no_key=True).get(pk=asset.pk)
    before = declarations_of(asset)
    after = declarations.edited(before, edits, open_ended=not asset.readings)
    if removed := before.keys() - after.keys():
        if (running := asset.settings.training.running) and running.signal in removed:
            message = f"The running condition uses “{running.signal}”. Train with another condition first."
            raise SignalRefusal(running.signal, message, "formula")
        asset.signals.filter(name__in=removed).delete()
    rows = [Signal(asset=asset, **vars(each)) for name, each in after.items() if each != before.get(name)]
    Signal.objects.bulk_create(rows, update_conflicts=True, unique_fields=["asset", "name"], update_fields=SETTINGS)
    if after != before:
        signals_changed.send(Asset, asset=asset)
    return declarations.changes(before, after)


@transaction.atomic
def save(asset: Asset, edits: Edits, author: Author, reason: str = "") -> list[str]:
    """`write`, with an entry in the audit log."""
    if changes := write(asset, edits) if edits else []:
        AuditEntry.record(author, "changed signal settings", asset, "\n".join([reason, *changes]).strip())
    return changes


def copy(source: Asset, asset: Asset, author: Author, reason: str) -> bool:
    """For signals of the same name, and the formulas that can be made from them. Returns whether anything changed."""
    edits = {
        name: {key: getattr(each, key) for key in SETTINGS if key != "formula" or each.formula}
        for name, each in declarations_of(source).items()
    }
    return bool(save(asset, meant_for(asset, edits), author, f"Copied from {source}: {reason}"))


def named(asset: Asset, names: Collection[str]) -> dict[str, Signal]:
    declared = {signal.name: signal for signal in asset.signals.filter(name__in=names)}
    return {name: find_signal(declared, name) for name in names}


def signals_by_name(asset: Asset) -> dict[str, Signal]:
    return {signal.name: signal for signal in asset.signals.all()}


def find_signal(known: Mapping[str, Signal], name: str) -> Signal:
    """An episode may name a signal that has since been removed. That one has no display name or unit."""
    return known.get(name) or Signal(name=name)
