"""The evaluation page, and the known events that it is measured against."""

import tempfile
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from monitoring.engine.errors import Refusal
from monitoring.engine.times import DAY, Span, iso, micros, moment
from monitoring.models import Asset, AuditEntry, KnownEvent
from monitoring.readers import ReadOptions, read_events
from review.models import Triage
from workbench.forms import posted, status
from workbench.pages import Request, administer, asset_or_404, page_of
from workbench.tuning import reviews
from workbench.tuning.forms import EventForm, EventsFileForm, LeadForm
from workbench.tuning.report import Report

MAX_EVENTS = 10_000


@transaction.atomic
def add_events(asset: Asset, events: list[tuple[Span, str]], author: Any) -> int:
    """Returns how many were new."""
    before = asset.events.count()
    rows = [
        KnownEvent(asset=asset, start=moment(start), end=moment(end), name=name[:200], author=author)
        for (start, end), name in events
    ]
    KnownEvent.objects.bulk_create(rows, ignore_conflicts=True)
    if (count := asset.events.count()) > MAX_EVENTS:
        raise Refusal(f"An asset may have {MAX_EVENTS:,} known events at most, and this would make {count:,}.")
    if count > before:
        first, last = min(span.start for span, _ in events), max(span.end for span, _ in events)
        AuditEntry.record(author, "added known events", asset, f"{count - before} from {iso(first)} to {iso(last)}")
    return count - before


def read_upload(file: UploadedFile, options: ReadOptions) -> list[tuple[Span, str]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(file.name or "events").name[-60:])
        path.write_bytes(file.read())
        return read_events(path, options)


def submitted(one: EventForm, upload: EventsFileForm) -> list[tuple[Span, str]]:
    if one.is_valid():
        start, end = one.cleaned_data["start"], one.cleaned_data["end"]
        return [(Span(micros(start), micros(end or start)), one.cleaned_data["name"])]
    return read_upload(upload.cleaned_data["file"], upload.options())


@administer
def evaluation(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    one, uploaded = EventForm(posted(request, "event")), posted(request, "file")
    upload = EventsFileForm(
        uploaded, request.FILES if uploaded else None, initial=EventsFileForm.initial_from(asset.read_options)
    )
    if one.is_valid() or upload.is_valid():
        try:
            events = submitted(one, upload)
            messages.success(request, f"Added {add_events(asset, events, request.user):,} of {len(events):,} events.")
            return redirect(request.get_full_path())
        except Refusal as refusal:
            if uploaded:
                upload.refuse(refusal, "file")
            else:
                one.add_error("start", str(refusal))
    lead = LeadForm(request.GET if "lead" in request.GET else None)
    length = lead.cleaned_data["lead"] if lead.is_valid() else None
    events_known = list(asset.events.all())
    context: dict[str, Any] = {"asset": asset, "one": one, "upload": upload, "lead": lead}
    outcomes: list[Any] = [None] * len(events_known)
    if asset.monitor and asset.monitor.model.scored_until > asset.monitor.model.layout.train_until:
        spans = [event.span for event in events_known]
        context["report"] = report = Report.of(asset.monitor, DAY if length is None else micros(length), spans)
        if request.htmx:
            return render(request, "workbench/tuning/evaluation.html#sweep", context)
        outcomes, names = report.trial.result.outcomes, report.trial.facts.signals
        context["signals"] = [(names.get(row.signal, row.signal), row) for row in report.signals]
        context["reviews"] = reviews.summary(Triage.objects.filter(asset=asset))
    context["page"] = page_of(request, list(zip(events_known, outcomes, strict=True)), 15)
    return render(request, "workbench/tuning/evaluation.html", context, status=status(one, upload, lead))


@require_POST
@administer
def remove_events(request: Request, slug: str, pk: int | None = None) -> HttpResponse:
    """One event, or all of an asset's, as after a file that was read in the wrong zone."""
    asset = asset_or_404(slug)
    events = list(asset.events.all()) if pk is None else [get_object_or_404(asset.events, pk=pk)]
    detail = "\n".join(f"{iso(event.span.start)} to {iso(event.span.end)} {event.name}" for event in events)
    with transaction.atomic():
        (asset.events.all() if pk is None else events[0]).delete()
        AuditEntry.record(request.user, "removed known events", asset, detail)
    return redirect("evaluation", slug)
