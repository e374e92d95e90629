"""Maintenance periods, past or planned. They mute the episodes within them, and are never learnt as normal."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from monitoring import assets
from monitoring.engine.times import iso
from monitoring.models import AuditEntry, Episode, Maintenance
from workbench.forms import posted, status
from workbench.pages import Request, administer, asset_or_404, page_of
from workbench.tuning.forms import MaintenanceForm


def changed(period: Maintenance, action: str, author: Any) -> None:
    start, end = map(iso, period.span)
    AuditEntry.record(author, action, period.asset, f"{start} to {end}: {period.reason}")
    assets.touch(period.asset, all_episodes=True)


@administer
def maintenance(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    form = MaintenanceForm(posted(request))
    if form.is_valid():
        with transaction.atomic():
            period, new = asset.maintenance.get_or_create(**form.cleaned_data, defaults={"author": request.user})
            if new:
                changed(period, "added maintenance", request.user)
        messages.success(request, "Maintenance added. The queue follows in a moment.")
        layout = asset.monitor.model.layout if asset.monitor else None
        if layout and period.span.start < layout.train_until and period.span.end > layout.train_from:
            messages.warning(request, "The live model learnt this period as normal. Retrain to leave it out.")
        return redirect("maintenance", slug)
    page = page_of(request, asset.maintenance.select_related("author").reverse(), 30)
    muted = asset.episodes.filter(muted=Episode.Muted.MAINTENANCE, withdrawn=False)
    rows = [(period, muted.filter(end__gt=period.start, start__lt=period.end).count()) for period in page]
    context = {"asset": asset, "form": form, "page": page, "rows": rows, "now": timezone.now()}
    return render(request, "workbench/tuning/maintenance.html", context, status=status(form))


@require_POST
@administer
@transaction.atomic
def end_now(request: Request, slug: str, pk: int) -> HttpResponse:
    period = get_object_or_404(Maintenance, asset__slug=slug, pk=pk)
    if period.start < (now := timezone.now()) < period.end:
        period.end = now
        period.save(update_fields=["end"])
        changed(period, "ended maintenance", request.user)
    return redirect("maintenance", slug)


@require_POST
@administer
@transaction.atomic
def remove(request: Request, slug: str, pk: int) -> HttpResponse:
    period = get_object_or_404(Maintenance, asset__slug=slug, pk=pk)
    period.delete()
    changed(period, "removed maintenance", request.user)
    return redirect("maintenance", slug)
