"""Watching long work, and retrying or discarding what has failed."""

from dataclasses import dataclass
from datetime import timedelta

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from monitoring import jobs, monitors
from monitoring.models import Asset, AuditEntry, Job
from monitoring.models.base import MAX_ATTEMPTS
from workbench.pages import Request, administer, asset_or_404, page_of
from workbench.site.forms import reworded
from workbench.site.uploads import Upload

SLOW_START = timedelta(seconds=20)


@dataclass
class Shown:
    """A job as a page tells of it."""

    job: Job

    @property
    def upload(self) -> Upload | None:
        return Upload.of_job(self.job) if self.job.kind == Job.Kind.IMPORT else None

    @property
    def title(self) -> str:
        if self.upload:
            return f"Import of {self.upload.name}"
        return f"Training{' of a candidate' if self.job.params.get('candidate') else ''}"

    @property
    def error(self) -> str:
        error = self.job.error or ("The worker died each time it tried this." if self.job.failed else "")
        return reworded(error)

    @property
    def unclaimed(self) -> bool:
        return not self.job.attempts and timezone.now() - self.job.created_at > SLOW_START


@dataclass
class Work:
    pending: list[Shown]
    failed: list[Shown]
    scoring: bool  # of something that an admin did; a feed's batches come and go too fast to show
    needs: tuple[float, str] | None  # before it trains by itself

    @property
    def phase(self) -> str:
        return "working" if self.pending or self.scoring else "collecting" if self.needs else ""


def work_on(asset: Asset) -> Work:
    unfinished = [Shown(job) for job in asset.jobs.filter(finished_at=None)]
    new_files = asset.imports.filter(live=False, sequence__gt=asset.watermark)
    # Asked after the jobs and of the database, since a job may have finished after `asset` was read.
    new_rules = Asset.objects.filter(pk=asset.pk, rules_sequence__gt=asset.watermark)
    scoring = not asset.failed and (new_rules.exists() or new_files.exists())
    collecting = not asset.monitor_id and asset.first_settings is not None and not asset.retired_at
    return Work(
        pending=[shown for shown in unfinished if not shown.job.failed],
        failed=[shown for shown in unfinished if shown.job.failed],
        scoring=scoring,
        needs=monitors.still_needs(asset) if collecting else None,
    )


@administer
def work(request: Request, slug: str) -> HttpResponse:
    """The fragment that a page polls. The page reloads once the phase that it shows is over."""
    asset = asset_or_404(slug)
    if request.method == "POST":
        if asset.failed:
            jobs.retry(asset, request.user)
        return redirect("manage-asset", slug)
    work = work_on(asset)
    if request.GET.get("phase", work.phase) != work.phase:
        return HttpResponseClientRefresh()
    return render(request, "workbench/site/work.html", {"asset": asset, "work": work})


@administer
def listing(request: Request) -> HttpResponse:
    rows = Job.objects.select_related("asset", "author")
    page = page_of(request, rows.exclude(pk__in=rows.failed()).order_by("-pk"), 50)
    context = {
        "page": page,
        "jobs": [Shown(job) for job in page],
        "working": any(not job.finished_at for job in page),
        "failed": [Shown(job) for job in rows.failed().order_by("-pk")[:100]],
        "failed_assets": Asset.objects.filter(attempts__gt=MAX_ATTEMPTS)[:100],
    }
    return render(request, "workbench/site/jobs.html" + "#jobs" * bool(request.htmx), context)


@transaction.atomic
def discard(job: Job, author: object) -> bool:
    """Forget a failed job. An asset that only its file was to fill goes too; returns whether it did."""
    shown, asset = Shown(job), job.asset
    AuditEntry.record(author, "discarded a failed job", asset, f"{shown.title}: {shown.error}")
    job.delete()
    if not shown.upload:
        return False
    shown.upload.path.unlink(missing_ok=True)
    unused = {"first_settings__isnull": True, "monitor": None, "imports": None, "jobs": None, "events": None}
    return bool(Asset.objects.filter(pk=asset.pk, **unused).delete()[0])


@administer
@require_POST
def resolve(request: Request, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("asset"), pk=pk)
    if job.failed and request.POST.get("do") == "retry":
        jobs.retry(job, request.user)
    elif job.failed and request.POST.get("do") == "discard" and discard(job, request.user):
        messages.success(request, f"The file is discarded, and with it the empty asset {job.asset}.")
        return redirect("manage")
    return redirect("jobs") if "listing" in request.POST else redirect("manage-asset", job.asset.slug)
