"""Catching an asset up. The database holds the work, so this can be called at any time, by anyone, twice."""

import time

from django.db.models import Case, F, QuerySet, When

from monitoring import compaction, episodes, jobs, leases, monitors, scoring
from monitoring.engine.errors import Refusal
from monitoring.engine.times import BEGINNING
from monitoring.models import Asset, Job, Monitor
from monitoring.signals import caught_up


def behind() -> QuerySet[Asset]:
    return Asset.objects.filter(sequence__gt=F("watermark"))


def reached(asset: Asset) -> dict[str, object]:
    """The changes to an asset's row once all is done that it asked for when it was read."""
    still_behind = When(sequence__gt=asset.sequence, then=F("behind_since"))
    return {"watermark": asset.sequence, "behind_since": Case(still_behind, default=None)}


def advance(asset: Asset, monitor: Monitor, lease: leases.Lease) -> None:
    model = monitor.model
    untidy = asset.sequence // compaction.FAN_IN > model.watermark // compaction.FAN_IN
    while not (step := scoring.step(asset, model)).final:
        with lease.commit(attempts=1):
            step.save()
    with lease.commit():
        step.save()
    since = BEGINNING if asset.rules_sequence > asset.watermark else model.rescored_from or BEGINNING
    changed, intensity = episodes.revise(asset, monitor, since)
    model.rescored_from = None
    with lease.commit(release=True, intensity=intensity, **reached(asset)):
        episodes.save(asset, changed)
        model.save(update_fields=["rescored_from"])
        if untidy:
            compaction.compact_readings(asset, model.watermark)
            compaction.compact_scores(asset, model)
    caught_up.send_robust(Asset, asset=asset)


def catch_up(asset_id: int) -> bool:
    """Returns whether there was work that no other worker held."""
    if not (lease := leases.claim(behind(), asset_id)):
        return False
    asset = Asset.objects.select_related("monitor__model").get(pk=asset_id)
    with leases.working(lease, asset.attempts):
        if asset.monitor:
            advance(asset, asset.monitor, lease)
        else:
            with lease.commit(release=True, **reached(asset)):
                monitors.train_when_ready(asset)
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
