"""Trying other rules on an asset's scored history, and saving them as a version."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from monitoring import configuration, monitors
from monitoring.changes import Change
from monitoring.configuration import Outcome
from monitoring.engine import thresholds
from monitoring.engine.errors import Refusal
from monitoring.engine.times import Span
from monitoring.models import Asset, Monitor
from review.evaluation import differences
from review.evaluation.preview import Facts, Preview
from sentinel import refusals
from sentinel.models import User
from sentinel.pages.base import Request, asset_or_404, may_administer, page_or_part, posted, status
from sentinel.pages.charts import threshold as charts
from sentinel.pages.fields import ReasonForm, rounded
from sentinel.pages.guard.tickets import tried
from sentinel.pages.manage.threshold_form import RulesForm

NEAR_WINDOWS = 30


def save(asset: Asset, change: Change, author: User, reason: str) -> Monitor | None:
    if configuration.apply(asset, change, author, reason) is Outcome.UNCHANGED:
        raise Refusal("Nothing differs from the live version.")
    asset.refresh_from_db()
    return asset.monitor


def viewed(text: str, preview: Preview) -> Span:
    """The part of the scored history that the chart is zoomed to, sent as two times in milliseconds."""
    ends = preview.curve.ends
    period = Span(int(ends[0]), int(ends[-1])) if len(ends) else preview.period
    with suppress(ValueError):
        start, end = (1000 * int(part) for part in text.split(","))
        if (view := Span(max(start, period.start), min(end, period.end))).start < view.end:
            return view
    return period


def figures(draft: Monitor, live: Preview, given: dict[str, Any]) -> dict[str, Any]:
    rules, preview = draft.rules, live.with_rules_of(draft)
    capacity = draft.target.amount if given.get("capacity", "").strip() and draft.target else None
    # Only the threshold moves during a drag, and the sweep does not depend on it.
    shape = f"{live.monitor.pk} {replace(rules, threshold=1)}"
    worst = max(preview.episodes or live.episodes, key=lambda episode: episode.severity, default=None)
    margin = NEAR_WINDOWS * preview.curve.width
    state = {
        "value": rounded(rules.threshold),
        "perDay": preview.result.episodes_per_day,
        "capacity": capacity,
        "timeline": charts.timeline(preview, live, viewed(given.get("view", ""), preview)),
    }
    return {
        "preview": preview,
        "lost": live.kept_unlike(preview),
        "gained": preview.kept_unlike(live),
        "changes": differences.between(live.monitor, draft),
        "capacity": capacity,
        "at_floor": capacity and rules.threshold == thresholds.floor(preview.calibration),
        "weights": charts.kernel_bars(preview),
        "worst": worst and f"{(worst.start - margin) // 1000},{(worst.end + margin) // 1000}",
        "state": json.dumps(state),
        "shape": shape,
        "sweep": None if given.get("swept") == shape else json.dumps(charts.sweep(preview, live)),
    }


@may_administer
def threshold(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    if not (live := asset.monitor):
        return render(request, "pages/manage/untrained.html", {"asset": asset})
    given = tried(request)
    if not request.htmx:
        given.pop("swept", None)
    form, saving = RulesForm(given, live), ReasonForm(posted(request))
    if saving.is_valid() and form.is_valid():
        with refusals.on(saving, "reason"):
            saved = save(asset, form.change(), request.user, saving.cleaned_data["reason"])
            messages.success(request, f"Saved as {saved}. The queue follows in a moment.")
            return redirect("threshold", slug)
    context: dict[str, Any] = {"asset": asset, "form": form, "saving": saving, "view": given.get("view", "")}
    if request.htmx and form.errors:
        return render(request, "parts/manage/threshold_errors.html", context, status=422)
    draft = monitors.draft(live, form.change()) if form.is_valid() else live
    context["live"] = Preview.of(live, Facts.of(asset))
    context |= figures(draft, context["live"], given)
    template = page_or_part(request, "pages/manage/threshold.html", "studio")
    return render(request, template, context, status=status(form, saving))
