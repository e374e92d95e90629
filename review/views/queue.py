"""The queue, and what can be done to the rows picked in it."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from monitoring import problems
from monitoring.models import Asset, Episode, Group, Signal
from review import labels
from review.forms import AssignForm, LabelForm
from review.models import Label, Shelf
from review.queue import Queue, latest_arrival, note_visit
from review.views.steps import other_opinions, summary


def with_signals(episodes: list[Episode]) -> list[tuple[Episode, list[tuple[dict[str, Any], Signal]]]]:
    """Each episode with its largest deviations and their signals, from one query."""
    names = {name for episode in episodes for name in episode.top_signals}
    rows = Signal.objects.filter(asset__in={episode.asset_id for episode in episodes}, name__in=names)
    signals = {(signal.asset_id, signal.name): signal for signal in rows}

    def signal(episode: Episode, name: str) -> Signal:
        return signals.get((episode.asset_id, name)) or Signal(name=name)

    return [(each, [(top, signal(each, top["signal"])) for top in each.deviations[:3]]) for each in episodes]


def watched(queue: Queue) -> QuerySet[Asset]:
    """The assets that the queue's filters leave in."""
    assets = queue.wanted["group"].assets.all() if "group" in queue.wanted else Asset.objects.all()
    return assets.filter(pk=queue.wanted["asset"].pk) if "asset" in queue.wanted else assets.filter(retired_at=None)


def last_step(user: Any) -> list[Label]:
    """The step that the user can undo from here, if it was recent."""
    latest = labels.latest(user)
    recent = latest and timezone.now() - latest.created_at < timedelta(minutes=10)
    return list(Label.objects.given().filter(action=latest.action)) if latest and recent else []


@never_cache
@permission_required("sentinel.read", raise_exception=True)
def show(request: HttpRequest) -> HttpResponse:
    form = LabelForm(request.POST or None)
    if form.is_bound and not request.user.has_perm("sentinel.label"):
        raise PermissionDenied
    if form.is_valid():
        if warning := other_opinions(form.save(request.user, bulk=True)):
            messages.warning(request, warning)
        return redirect(request.get_full_path())
    note_visit(request.user)
    queue, mark = Queue(request.user, request.GET), latest_arrival()
    episodes, after = ([], None) if queue.filters.errors else queue.page()
    assets, step = watched(queue), last_step(request.user)
    context = {
        "queue": queue,
        "rows": with_signals(episodes),
        "after": after,
        "mark": mark.isoformat(),
        "form": form,
        "picked": [seen.episode for seen in getattr(form, "cleaned_data", {}).get("seen", [])],
        "assign_form": AssignForm(),
        "assets": Asset.objects.values_list("slug", "name"),
        "groups": Group.objects.all(),
        "problems": problems.of(assets),
        "untrained": assets.filter(monitor=None),
        "shelves": Shelf.objects.active().filter(asset__in=assets).select_related("asset"),
        "step": step and {"action": step[0].action, "summary": summary(step)},
    }
    return render(request, "review/queue.html", context, status=422 if form.errors or queue.filters.errors else 200)


@require_GET
@never_cache
@permission_required("sentinel.read", raise_exception=True)
def news(request: HttpRequest) -> HttpResponse:
    """What has happened since the queue was drawn. It changes notices and never rows."""
    queue = Queue(request.user, request.GET)
    try:
        arrivals = queue.arrivals(forms.DateTimeField().clean(request.GET.get("mark")))
    except forms.ValidationError:
        arrivals = 0
    context = {"arrivals": arrivals, "problems": problems.of(watched(queue))}
    return render(request, "review/queue.html#news", context)
