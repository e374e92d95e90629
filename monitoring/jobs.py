"""Running the long work: importing an uploaded file, and training a model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from django.utils import timezone

from monitoring import assets, imports, leases, monitors, parquet, scoring
from monitoring.engine import pipeline
from monitoring.engine.times import END, micros
from monitoring.models import Asset, AuditEntry, Job, TrainedModel, WindowChunk
from monitoring.models.base import from_json, to_json
from monitoring.models.monitors import Weights
from monitoring.readers import ReadOptions


def order_import(asset: Asset, path: Path, name: str, options: ReadOptions, author: Any) -> Job:
    """Have a worker import a file in the data folder, and then delete it."""
    params = {"path": str(path), "name": name, "options": to_json(options)}
    job = Job.objects.create(asset=asset, kind=Job.Kind.IMPORT, params=params, author=author)
    assets.announce(asset)
    return job


def import_file(job: Job, lease: leases.Lease) -> None:
    path, options = Path(job.params["path"]), from_json(ReadOptions, job.params["options"])

    def progress(share: float) -> None:
        lease.renew(stage="Reading the file", progress=share)

    imports.store_files(job.asset, [path], options, name=job.params["name"], author=job.author, progress=progress)
    with lease.commit(release=True, finished_at=timezone.now(), progress=1):
        assets.touch(job.asset)
    path.unlink()


def train(job: Job, lease: leases.Lease) -> None:
    """Fit a model and score the history with it, out of sight. Only the last transaction makes it count."""
    asset, order = job.asset, from_json(monitors.Order, job.params)
    training = order.settings.training
    if asset.pruned_until:
        asset.require_readings(training.train_from or training.train_until or END, "Choose a later training range.")
        training = replace(training, train_from=training.train_from or micros(asset.pruned_until) + 1)
    with lease.commit(stage="Training", progress=0):
        asset.trained_models.filter(monitors=None).delete()  # left by an attempt that failed
    maintenance = [period.span for period in asset.maintenance.all()]
    layout, detector, windows = pipeline.train(imports.history(asset), training, order.labels, maintenance)
    until = layout.train_until if training.train_until is None else training.train_until
    model = TrainedModel(
        asset=asset,
        training_json=to_json(replace(training, window=layout.width, train_until=until)),
        layout_json=to_json(layout),
        watermark=asset.sequence,
        scored_until=layout.train_until,
    )
    weights = Weights(model=model, calibration=parquet.encode(detector.calibration), data=detector.dumps())
    chunks = scoring.window_chunks(model, windows)
    with lease.commit(stage="Scoring"):
        model.save()
        weights.save()
        WindowChunk.objects.bulk_create(chunks)
    length = max(scoring.horizon(asset, layout) - layout.train_until, 1)
    while True:
        step = scoring.step(asset, model)
        with lease.commit(progress=(model.scored_until - layout.train_until) / length):
            step.save()
        if step.final:
            break
    version = monitors.draft(model, order.settings.rules, order.settings.target)
    with lease.commit(release=True, finished_at=timezone.now(), progress=1):
        monitors.save_version(version, job.author, order.reason, order.candidate)


def run_next(asset_id: int) -> bool:
    """Run the asset's oldest waiting job, unless another worker is on it. Returns whether one was run."""
    pk = Job.objects.pending().filter(asset_id=asset_id).values_list("pk", flat=True).first()
    if pk is None or not (lease := leases.claim(Job.objects.pending(), pk)):
        return False
    job = Job.objects.select_related("asset__monitor__model", "author").get(pk=pk)
    with leases.working(lease, job.attempts):
        (train if job.kind == Job.Kind.TRAIN else import_file)(job, lease)
    return True


def retry(work: Job | Asset, author: Any) -> None:
    """Give a failed job, or an asset whose scoring has failed, a fresh set of attempts."""
    type(work).objects.filter(pk=work.pk).update(attempts=0, error="", leased_until=None)
    asset = work.asset if isinstance(work, Job) else work
    AuditEntry.record(author, "retried failed work", asset, work.error)
    assets.announce(asset)
