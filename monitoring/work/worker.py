"""Catching an asset up. The database holds the work, so this can be called at any time, by anyone, twice."""

import time
from functools import partial

from django.db.models import BigIntegerField, Case, F, QuerySet, When

from monitoring import assets, breaches, episodes, leases, renewal, scoring, tenures, training, turns
from monitoring.engine.errors import Refusal
from monitoring.engine.times import END, micros
from monitoring.episodes import Update
from monitoring.garbage import full_collections_postponed
from monitoring.hooks import caught_up
from monitoring.models import Asset, Job, Monitor, TrainedModel
from monitoring.models.prepared import prepared
from monitoring.storage import compaction, holdings
from monitoring.tenures import Tenure
from monitoring.work import jobs


def behind() -> QuerySet[Asset]:
    return Asset.objects.filter(sequence__gt=F("watermark"))


@prepared
def with_model_and_group(pk: int) -> QuerySet[Asset]:
    return Asset.objects.select_related("monitor__model", "group").filter(pk=pk)


def reached(asset: Asset) -> dict[str, object]:
    """The changes to an asset's row once all is done that it asked for when it was read."""
    still_behind = When(sequence__gt=asset.sequence, then=F("behind_since"))
    changes = {"watermark": asset.sequence, "behind_since": Case(still_behind, default=None)}
    if asset.revise_from != END:
        newer_version = When(rules_sequence__gt=asset.sequence, then=F("revise_from"))
        changes["revise_from"] = Case(newer_version, default=END, output_field=BigIntegerField())
    return changes


def score(asset: Asset, live: Monitor, lease: leases.Lease) -> list[Tenure]:
    """Score with the live model, and with each earlier one whose time has changed. Returns their tenures."""
    changed = asset.revise_from
    if live.predecessor_id:
        changed = min(changed, scoring.first_change(asset, asset.watermark))
    touched = tenures.of(live, changed - 1)
    for monitor, span in touched:
        if monitor.model.obsolete:
            with lease.commit():
                scoring.forget_withdrawn(asset, monitor.model)
        elif not asset.pruned_until or span.end > micros(asset.pruned_until):
            for step in scoring.steps(asset, monitor.model, span.end):
                step.save(partial(lease.commit, attempts=1))
    return touched


def save_all_but_last_turn(asset: Asset, updates: list[Update], lease: leases.Lease) -> list[Update]:
    """Returns those that are left for the transaction that releases the lease."""
    for part in turns.of(updates[: -turns.EPISODES], turns.EPISODES):
        with lease.commit():
            episodes.save(asset, part)
    return updates[-turns.EPISODES :]


def advance(asset: Asset, live: Monitor, lease: leases.Lease) -> None:
    renewal.require_scoring(asset, live)
    # Small chunks are merged once in every FAN_IN changes.
    compaction_due = asset.sequence // compaction.FAN_IN > live.model.watermark // compaction.FAN_IN
    scored = score(asset, live, lease)
    models = [tenure.monitor.model for tenure in scored]
    rescored = [
        max(model.rescored_from, tenure.span.start)
        for tenure, model in zip(scored, models, strict=True)
        if model.rescored_from is not None
    ]
    revision = episodes.Revision(asset, live, min(asset.revise_from, live.model.scored_until, *rescored))
    updates = revision.updates
    if asset.rules_sequence > asset.watermark:
        updates += episodes.mute_again(asset, updates)
        if asset.imports.exclude(withdrawn_at=None).exists():
            holdings.forget_absent_signals(asset)
    updates = save_all_but_last_turn(asset, updates, lease)
    with lease.commit(release=True, intensity=revision.intensity, **reached(asset)):
        episodes.save(asset, updates)
        TrainedModel.objects.filter(pk__in=[model.pk for model in models]).update(rescored_from=None)
        if compaction_due:
            compaction.compact_readings(asset, asset.sequence)
            compaction.compact_scores(asset, live.model)
        renewal.order_if_due(asset, live)
    caught_up.send_robust(Asset, asset=asset)


def catch_up(asset_id: int) -> bool:
    """Returns whether there was work that no other worker held."""
    if not (lease := leases.claim(behind(), asset_id)):
        if failing := behind().filter(pk=asset_id, has_limits=True).exclude(error="").first():
            breaches.check(failing)  # limits hold while scoring fails
        return False
    [asset] = with_model_and_group(asset_id)
    with leases.working(lease, asset.attempts), full_collections_postponed():
        breaches.check(asset)
        if asset.monitor:
            advance(asset, asset.monitor, lease)
        else:
            muted = episodes.mute_again(asset, []) if asset.rules_sequence > asset.watermark else []
            updates = save_all_but_last_turn(asset, muted, lease)
            with lease.commit(release=True, **reached(asset)):
                episodes.save(asset, updates)
                training.order_if_ready(assets.lock(asset))
                compaction.compact_readings(asset, asset.sequence)
    return True


def finish(asset: Asset) -> None:
    """Do the asset's work here and now, or wait for the worker that has it. Raises Refusal if any of it fails."""
    failed_before = set(asset.jobs.failed().values_list("pk", flat=True))
    while True:
        worked = jobs.run_next(asset.pk) | catch_up(asset.pk)
        pending = asset.jobs.pending().exists()  # first, or a job that fails between the two looks would be missed
        failure: Job | Asset | None = asset.jobs.failed().exclude(pk__in=failed_before).first()
        asset.refresh_from_db()
        if failure := failure or (asset if asset.failed else None):
            raise Refusal(failure.error)
        if not pending and asset.caught_up:
            return
        if not worked:
            time.sleep(0.1)
