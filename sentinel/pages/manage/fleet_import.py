"""Watching a fleet's import, from reading to the last score, and what became of each machine."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring import leases
from monitoring.fleets import jobs, loading
from monitoring.fleets.loading import FleetResult
from monitoring.health import attention
from monitoring.models import FleetJob
from monitoring.models.base import from_json
from sentinel.pages.base import Request, may_administer, page_or_part
from sentinel.pages.manage.attention import worded
from sentinel.pages.manage.jobs import is_unclaimed
from sentinel.pages.manage.upload import preview_url


@may_administer
def progress(request: Request, pk: int) -> HttpResponse:
    job = get_object_or_404(FleetJob.objects.select_related("group", "author"), pk=pk)
    if request.method == "POST":
        return resolve(request, job)
    result, upload = from_json(FleetResult, job.result), jobs.upload_of(job)
    assets = result.assets
    total, busy = assets.count(), loading.still_busy(assets).count()
    context = {
        "job": job,
        "error": leases.error_of(job),
        "unclaimed": is_unclaimed(job),
        "upload_url": preview_url(upload, fleet=True) if upload.path.exists() else "",
        "result": result,
        "failed": [machine for machine in result.machines if machine.error],
        "total": total,
        "done": total - busy,
        "busy": busy,
    }
    if job.finished_at and not busy:
        concerns = {each.asset.pk: worded(each.concerns) for each in attention.of(assets)}
        counted = result.assets_with_counts()
        rows = [
            (machine, counted[machine.asset], concerns.get(machine.asset or 0, []))
            for machine in result.machines
            if machine.asset in counted and not machine.error
        ]
        context["rows"] = sorted(rows, key=lambda row: (not row[2], row[0].name.casefold()))
        context |= {"flagged": len(concerns), "episodes": sum(asset.found for asset in counted.values())}
    return render(request, page_or_part(request, "pages/manage/fleet_import.html", "state"), context)


def resolve(request: Request, job: FleetJob) -> HttpResponse:
    if request.POST.get("do") == "retry":
        jobs.retry(job, request.user)
    elif request.POST.get("do") == "discard" and not job.finished_at:
        jobs.discard(job, request.user)
        messages.success(request, f"The import of {job.name} is dropped. Machines that it had stored stay.")
        return redirect("groups")
    return redirect("fleet-import", job.pk)
