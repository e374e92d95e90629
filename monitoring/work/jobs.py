"""Running the long work: importing an uploaded file, correcting readings, and training a model."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from monitoring import assets, leases, training
from monitoring.engine.errors import Refusal
from monitoring.models import Asset, AuditEntry, Job
from monitoring.models.base import Author, from_json, to_json
from monitoring.readers import ReadOptions
from monitoring.storage import corrections, imports
from monitoring.storage.corrections import Correction
from monitoring.storage.uploads import Upload
from monitoring.text import storable


def order_import(asset: Asset, path: Path, name: str, options: ReadOptions, author: Author) -> Job:
    """Have a worker import a file in the data folder, and then delete it."""
    params = {"path": str(path), "name": name, "options": to_json(options)}
    job = Job.objects.create(asset=asset, kind=Job.Kind.IMPORT, params=storable(params), author=author)
    assets.announce(asset)
    return job


@transaction.atomic
def order_upload(asset: Asset, upload: Upload, options: ReadOptions, author: Author) -> None:
    """It takes the place of an import of this upload that has failed. A second press orders nothing more."""
    upload.jobs.failed().delete()
    if not upload.jobs.exists():
        order_import(asset, upload.path, upload.name, options, author)


@transaction.atomic
def order_correction(asset: Asset, correction: Correction, author: Author) -> None:
    """Asking again for one that is still waiting orders nothing more."""
    asset = assets.lock(asset)
    corrections.check(asset, correction)
    if correction not in map(Correction.of, asset.jobs.pending().filter(kind=Job.Kind.CORRECT)):
        Job.objects.create(asset=asset, kind=Job.Kind.CORRECT, params=to_json(correction), author=author)
        assets.announce(asset)


def import_file(job: Job, lease: leases.Lease) -> None:
    path, options = Path(job.params["path"]), from_json(ReadOptions, job.params["options"])

    def progress(share: float) -> None:
        lease.renew(stage="Reading the file", progress=share)

    @contextmanager
    def last_transaction() -> Iterator[None]:
        with lease.commit(release=True, finished_at=timezone.now(), progress=1):
            yield
            assets.touch(job.asset)

    name = job.params["name"]
    imports.store_files(
        job.asset, [path], options, name=name, author=job.author, progress=progress, last_transaction=last_transaction
    )
    path.unlink()


RUNNERS = {Job.Kind.IMPORT: import_file, Job.Kind.TRAIN: training.run, Job.Kind.CORRECT: corrections.run}


def run_next(asset_id: int) -> bool:
    """Run the asset's oldest waiting job, unless another worker is on it. Returns whether one was run."""
    pk = Job.objects.pending().filter(asset_id=asset_id).values_list("pk", flat=True).first()
    if pk is None or not (lease := leases.claim(Job.objects.pending(), pk)):
        return False
    if not (job := Job.objects.select_related("asset__monitor__model", "author").filter(pk=pk).first()):
        return False  # cancelled this instant
    with leases.working(lease, job.attempts):
        RUNNERS[Job.Kind(job.kind)](job, lease)
    return True


def retry(work: Job | Asset, author: Author) -> None:
    """Give a failed job, or an asset whose scoring has failed, a fresh set of attempts."""
    type(work).objects.filter(pk=work.pk).update(attempts=0, error="", leased_until=None)
    asset = work.asset if isinstance(work, Job) else work
    AuditEntry.record(author, "retried failed work", asset, work.error)
    assets.announce(asset)


def title(job: Job) -> str:
    if job.kind == Job.Kind.IMPORT:
        return f"Import of {job.params['name']}"
    if job.kind == Job.Kind.CORRECT:
        return Correction.of(job).title
    return "Training of a candidate" if job.params.get("candidate") else "Training"


@transaction.atomic
def discard(job: Job, author: Author) -> bool:
    """Cancel a job, or forget a failed one. An asset that only its file was to fill goes too; returns whether it did.

    A worker that is running the job loses its lease with the row. So it stops at its next step, and stores nothing.
    """
    if not (latest := Job.objects.select_for_update().filter(pk=job.pk, finished_at=None).first()):
        raise Refusal("That job has already finished, or was cancelled.")
    if latest.failed:
        AuditEntry.record(author, "discarded a failed job", job.asset, f"{title(job)}: {latest.error}")
    else:
        AuditEntry.record(author, "cancelled a job", job.asset, title(job))
    latest.delete()
    if job.kind == Job.Kind.TRAIN and not latest.failed:  # or a first training would order itself again
        Asset.objects.filter(pk=job.asset_id, monitor=None).update(awaits_person=True)
    if job.kind != Job.Kind.IMPORT:
        return False
    with suppress(OSError):  # Windows keeps a file that a worker has open; it is swept up later
        Path(job.params["path"]).unlink()
    unused = Asset.objects.filter(awaits_person=True, monitor=None, imports=None, jobs=None, events=None)
    return not latest.lease_token and bool(unused.filter(pk=job.asset_id).delete()[0])
