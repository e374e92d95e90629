"""The threshold studio: try other rules on an asset's scored history, and save them as a version."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from monitoring import assets, monitors
from monitoring.engine import thresholds
from monitoring.engine.errors import Refusal
from monitoring.engine.times import Span
from monitoring.models import Asset, Monitor
from workbench.forms import ReasonForm, beside, posted, status
from workbench.pages import Request, administer, asset_or_404
from workbench.tuning import changes, charts
from workbench.tuning.forms import RulesForm, shown
from workbench.tuning.trial import Facts, Trial

NEAR_WINDOWS = 30


@transaction.atomic
def save(asset: Asset, draft: Monitor, based_on: str, author: Any, reason: str) -> Monitor:
    live = assets.lock(asset).monitor
    if not live or live != asset.monitor or str(live.number) != based_on:
        raise Refusal(f"Someone saved {live} meanwhile. The difference is now from that one: check it, and save again.")
    if (draft.rules, draft.target) == (live.rules, live.target):
        raise Refusal("Nothing differs from the live version.")
    return monitors.save_version(draft, author, reason)


def viewed(text: str, trial: Trial) -> Span:
    """The part of the scored history that the chart is zoomed to, sent as two times in milliseconds."""
    ends = trial.curve.ends
    period = Span(int(ends[0]), int(ends[-1])) if len(ends) else trial.period
    with suppress(ValueError):
        start, end = (1000 * int(part) for part in text.split(","))
        if (view := Span(max(start, period.start), min(end, period.end))).start < view.end:
            return view
    return period


def preview(draft: Monitor, live: Trial, given: dict[str, Any]) -> dict[str, Any]:
    rules, current = draft.rules, live.monitor.rules
    same_curve = (rules.kernel, rules.span) == (current.kernel, current.span)
    trial = replace(live, monitor=draft) if same_curve else Trial.of(draft, live.facts)
    capacity = draft.target.amount if given.get("capacity", "").strip() and draft.target else None
    # Only the threshold moves during a drag, and the sweep does not depend on it.
    shape = f"{live.monitor.pk} {replace(rules, threshold=1)}"
    worst = max(trial.episodes or live.episodes, key=lambda episode: episode.severity, default=None)
    margin = NEAR_WINDOWS * trial.curve.width
    state = {
        "value": shown(rules.threshold),
        "perDay": trial.result.episodes_per_day,
        "capacity": capacity,
        "timeline": charts.timeline(trial, live, viewed(given.get("view", ""), trial)),
    }
    return {
        "trial": trial,
        "lost": live.kept_unlike(trial),
        "gained": trial.kept_unlike(live),
        "changes": changes.between(live.monitor, draft),
        "capacity": capacity,
        "at_floor": capacity and rules.threshold == thresholds.floor(trial.ordinary),
        "weights": charts.kernel_bars(trial),
        "worst": worst and f"{(worst.start - margin) // 1000},{(worst.end + margin) // 1000}",
        "state": json.dumps(state),
        "shape": shape,
        "sweep": None if given.get("swept") == shape else json.dumps(charts.sweep(trial, live)),
    }


@administer
def threshold(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    if not (live := asset.monitor):
        return render(request, "workbench/tuning/untrained.html", {"asset": asset})
    given = (request.POST or request.GET).dict()
    if not request.htmx:
        given.pop("swept", None)
    form, saving = RulesForm(given, live), ReasonForm(posted(request))
    draft = form.draft() if form.is_valid() else live
    if saving.is_valid() and form.is_valid():
        with beside(saving, "reason"):
            saved = save(asset, draft, given.get("version", ""), request.user, saving.cleaned_data["reason"])
            messages.success(request, f"Saved as {saved}. The queue follows in a moment.")
            return redirect("threshold", slug)
    context: dict[str, Any] = {"asset": asset, "form": form, "saving": saving, "view": given.get("view", "")}
    if request.htmx and form.errors:
        return render(request, "workbench/tuning/errors.html", context, status=422)
    context["live"] = Trial.of(live, Facts.of(asset))
    context |= preview(draft, context["live"], given)
    template = "workbench/tuning/threshold.html" + ("#studio" if request.htmx else "")
    return render(request, template, context, status=status(form, saving))
