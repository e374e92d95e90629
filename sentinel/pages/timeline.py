"""An asset's timeline, where a missed event can be recorded."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from monitoring import readiness
from monitoring.engine.times import DAY, Span
from monitoring.models import Asset
from review import corrections, labels, triage
from review.models import Label, Shelf
from review.standings import add_recent, standings
from review.wording import until
from sentinel import refusals
from sentinel.models import User
from sentinel.pages.base import Request, asset_or_404, may_read, posted, require_labeller, status
from sentinel.pages.charts import lanes
from sentinel.pages.charts.figure import Figure, milliseconds
from sentinel.pages.charts.ranges import RangeForm, default_range, whole_range
from sentinel.pages.charts.requests import MOST_SIGNALS, asked_for
from sentinel.pages.fields import EndField, TimeField, WarningForm

DEFAULT_SIGNALS = 4
PRESETS = {"Day": DAY, "Week": 7 * DAY, "Month": 30 * DAY, "Year": 365 * DAY}


class MissedEventForm(WarningForm):
    start = TimeField()
    end = EndField()
    note = forms.CharField(label="What happened", required=False, max_length=2000, widget=forms.Textarea({"rows": 2}))

    def __init__(self, asset: Asset, user: User, *args: Any) -> None:
        super().__init__(*args)
        self.asset, self.user = asset, user

    def event(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("start", "end", "note")}

    def clean(self) -> None:
        if not self.errors:
            with refusals.on(self):
                self.warn(corrections.of_missed_event(labels.draft_missed(self.asset, self.user, **self.event())))


def default_signals(asset: Asset) -> dict[str, str]:
    """Those that led the latest episodes, and then the first in the asset's own order."""
    leading = [name for episode in asset.episodes.order_by("-end")[:20] for name in episode.top_signals[:1]]
    names = dict.fromkeys([*leading, *asset.signals.exclude(kind="ignored").values_list("name", flat=True)])
    return dict.fromkeys(list(names)[:DEFAULT_SIGNALS], "")


@require_http_methods(["GET", "HEAD", "POST"])
@may_read
def timeline(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    require_labeller(request)
    form = MissedEventForm(asset, request.user, posted(request))
    if form.is_valid():
        label = labels.record_missed(asset, request.user, **form.event())
        messages.success(request, f"Recorded a missed event, {until(label.start, label.end)}.")
        return redirect(request.get_full_path())
    triage.wake()
    [standing] = standings(Asset.objects.filter(pk=asset.pk))
    add_recent([standing])
    shown = lanes.chosen(asset, asset.monitor, asked_for(request, asset) or default_signals(asset))
    start, end = whole_range(asset)
    presets = {name: Span(end - length, end) for name, length in PRESETS.items() if length < end - start}
    context = {
        "asset": asset,
        "figure": Figure(asset, asset.monitor, RangeForm(request.GET).span() or default_range(asset), shown),
        "form": form,
        "standing": standing,
        "shelves": Shelf.objects.active().filter(asset=asset),
        "needs": None if asset.monitor else readiness.still_needs(asset),
        "job": None if asset.monitor else asset.jobs.filter(finished_at=None).last(),
        "presets": {name: milliseconds(span) for name, span in (presets | {"All": Span(start, end)}).items()},
        "chosen": [lane.signal.name for lane in shown],
        "most_signals": MOST_SIGNALS,
        "missed": Label.objects.current()
        .filter(episode=None, asset=asset)
        .select_related("reviewer")
        .order_by("-pk")[:10],
    }
    return render(request, "pages/timeline.html", context, status=status(form))
