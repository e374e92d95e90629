"""Monitor versions: drafting, saving, promoting and rolling back."""

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from monitoring import assets, scoring, tenures
from monitoring.changes import Change
from monitoring.engine.errors import Refusal
from monitoring.engine.thresholds import resolve
from monitoring.engine.times import BEGINNING
from monitoring.models import Asset, AuditEntry, Monitor
from monitoring.models.base import Author, to_json


def draft(version: Monitor, change: Change) -> Monitor:
    """An unsaved version with the same model. A target becomes a threshold, on all that the model has scored."""
    model, settings = version.model, change.applied_to(version.settings)
    rules, target = settings.rules, settings.target
    if change.target:
        rules = resolve(rules, target, model.scores(), model.calibration, model.layout.width)
    elif not tenures.find_alike(rules, version.rules):
        target = None  # the threshold met it under other rules
    return Monitor(
        asset_id=version.asset_id,
        model=model,
        rules_json=to_json(rules),
        target_json=to_json(target),
        takes_over_at=version.takes_over_at,
        predecessor=version.predecessor,
    )


def as_promoted(candidate: Monitor, live: Monitor) -> Monitor:
    """The candidate as it would go live now, with every rule that was saved while it waited."""
    meanwhile = Change.of_rules((candidate.predecessor or live).settings, live.settings)
    version = draft(candidate, meanwhile)
    version.predecessor = live
    return version


def require_readings_for(asset: Asset, version: Monitor) -> None:
    """A model that is to speak for more time than it does now must be able to score that time."""
    if not asset.pruned_until or not asset.monitor:
        return
    kept_until = {monitor.model_id: span.end for monitor, span in tenures.of(asset.monitor)}
    for monitor, span in tenures.of(version):
        layout = monitor.model.layout
        if span.end > kept_until.get(monitor.model_id, BEGINNING):
            needed_from = kept_until.get(monitor.model_id, layout.train_until) - layout.reach
            asset.require_readings(needed_from, "This model would need them: train a new one.")


def changed(old: Monitor | None, new: Monitor) -> list[str]:
    """For the audit log."""
    if old is None:
        return []
    before, after = (
        each.rules_json | {"model": each.model_id, "detector": each.model.training.detector} for each in (old, new)
    )
    return [f"{name.replace('_', ' ')} {before[name]} → {after[name]}" for name in after if before[name] != after[name]]


@transaction.atomic
def save_version(version: Monitor, author: Author, reason: str, candidate: bool = False) -> Monitor:
    version.asset = asset = assets.lock(version.model.asset)
    require_readings_for(asset, version)
    version.number = asset.monitors.aggregate(last=Max("number", default=0))["last"] + 1
    version.author, version.reason = author, reason[:500]
    version.scored_until = version.model.scored_until
    version.effective_from = None if candidate else timezone.now()
    version.save()
    if not candidate:
        differs_from = tenures.first_difference(asset.monitor, version) if asset.monitor else version.takes_over_at
        revise_from = min(asset.revise_from, differs_from)
        assets.touch(asset, all_episodes=True, monitor=version, revise_from=revise_from, awaits_person=False)
    action = "trained a candidate" if candidate else "changed the monitor"
    AuditEntry.record(author, action, asset, "\n".join([f"{version}: {reason}", *changed(asset.monitor, version)]))
    return version


def waiting_candidate(asset: Asset, pk: int) -> Monitor:
    if candidate := asset.monitors.filter(pk=pk, effective_from=None).first():
        return candidate
    raise Refusal("That candidate has already been promoted or discarded.")


def promote(asset: Asset, pk: int, author: Author) -> Monitor:
    candidate = waiting_candidate(asset, pk)
    version = as_promoted(candidate, asset.monitor or candidate)  # finding a threshold is too slow to hold a lock for
    with transaction.atomic():
        latest = assets.lock(asset)
        candidate = waiting_candidate(latest, pk)
        if latest.monitor != asset.monitor:
            version = as_promoted(candidate, latest.monitor or candidate)
        candidate.delete()
        return save_version(version, author, f"Promoted a candidate: {candidate.reason}")


def discard(asset: Asset, pk: int, author: Author) -> None:
    with transaction.atomic():
        candidate = waiting_candidate(assets.lock(asset), pk)
        AuditEntry.record(author, "discarded a candidate", asset, str(candidate))
        candidate.delete()
    scoring.delete_model(candidate.model)


def roll_back(version: Monitor, author: Author, reason: str) -> Monitor:
    """A new version with the old one's models and rules, and so with its episodes."""
    return save_version(draft(version, Change()), author, f"Rolled back to {version}: {reason}")
