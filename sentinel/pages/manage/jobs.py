"""Watching long work, cancelling it, and retrying or discarding what has failed."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from monitoring import leases, readiness, training
from monitoring.models import Asset, FleetJob, Job
from monitoring.models.base import MAX_ATTEMPTS
from monitoring.storage.uploads import Upload
from monitoring.work import jobs
from sentinel.pages.base import Request, asset_or_404, may_administer, page_of, page_or_part
from sentinel.pages.fields import ReasonForm
from sentinel.pages.manage.upload import preview_url

SLOW_START = timedelta(seconds=20)


def is_unclaimed(job: Job | FleetJob) -> bool:
    return not job.attempts and timezone.now() - job.created_at > SLOW_START


@dataclass
class ShownJob:
    job: Job

    @property
    def upload_url(self) -> str:
        """Where its file can be read another way. Empty unless it is an import."""
        return preview_url(Upload.of_job(self.job)) if self.job.kind == Job.Kind.IMPORT else ""

    @property
    def title(self) -> str:
        return jobs.title(self.job)

    @property
    def error(self) -> str:
        return leases.error_of(self.job)

    @property
    def unclaimed(self) -> bool:
        return is_unclaimed(self.job)


@dataclass
class Work:
    pending: list[ShownJob]
    failed: list[ShownJob]
    scoring: bool  # of something that an admin did; a feed's batches come and go too fast to show
    needs: tuple[float, str] | None  # before it trains by itself

    @property
    def phase(self) -> str:
        return "working" if self.pending or self.scoring else "collecting" if self.needs else ""


def work_on(asset: Asset) -> Work:
    unfinished = [ShownJob(job) for job in asset.jobs.filter(finished_at=None)]
    new_files = asset.imports.filter(live=False, sequence__gt=asset.watermark)
    # Asked after the jobs and of the database, since a job may have finished after `asset` was read.
    new_rules = Asset.objects.filter(pk=asset.pk, rules_sequence__gt=asset.watermark)
    scoring = not asset.failed and (new_rules.exists() or new_files.exists())
    collecting = not (asset.monitor_id or asset.awaits_person or asset.retired_at)
    return Work(
        pending=[shown for shown in unfinished if not shown.job.failed],
        failed=[shown for shown in unfinished if shown.job.failed],
        scoring=scoring,
        needs=readiness.still_needs(asset) if collecting else None,
    )


@may_administer
def work(request: Request, slug: str) -> HttpResponse:
    """The fragment that a page polls. The page is out of date once the phase in which it was drawn is over."""
    asset = asset_or_404(slug)
    if request.method == "POST":
        if asset.failed:
            jobs.retry(asset, request.user)
        return redirect("manage-asset", slug)
    work = work_on(asset)
    phase_of_page = request.GET.get("phase", work.phase)
    context = {"asset": asset, "work": work, "phase_of_page": phase_of_page, "out_of_date": phase_of_page != work.phase}
    return render(request, "parts/manage/work.html", context)


@require_safe
@may_administer
def listing(request: Request) -> HttpResponse:
    rows = Job.objects.select_related("asset", "author")
    page = page_of(request, rows.exclude(pk__in=rows.failed()).order_by("-pk"), 50)
    context = {
        "page": page,
        "jobs": [ShownJob(job) for job in page],
        "working": any(not job.finished_at for job in page),
        "failed": [ShownJob(job) for job in rows.failed().order_by("-pk")[:100]],
        "failed_assets": Asset.objects.filter(attempts__gt=MAX_ATTEMPTS)[:100],
    }
    return render(request, page_or_part(request, "pages/manage/jobs.html", "jobs"), context)


@may_administer
@require_POST
def resolve(request: Request, pk: int) -> HttpResponse:
    job, action = Job.objects.select_related("asset").filter(pk=pk).first(), request.POST.get("do")
    if not job:
        messages.info(request, "That job was already cancelled or discarded.")
        return redirect("jobs")
    if job.failed and action == "retry":
        jobs.retry(job, request.user)
    elif action == "cancel" or (job.failed and action == "discard"):
        if jobs.discard(job, request.user):
            messages.success(request, f"The file is discarded, and with it the empty asset {job.asset}.")
            return redirect("manage")
        if action == "cancel":
            messages.success(request, f"{jobs.title(job)} is cancelled, and has changed nothing.")
    return redirect("jobs") if "listing" in request.POST else redirect("manage-asset", job.asset.slug)


def notices(asset: Asset) -> dict[str, Any]:
    """The context of notices.html: the work that is under way or has failed, and the offer to retrain."""
    reasons = training.reasons_to_retrain(asset)
    return {"work": work_on(asset), "outdated": reasons, "retrain": ReasonForm(initial={"reason": "; ".join(reasons)})}
