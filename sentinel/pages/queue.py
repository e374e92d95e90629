"""The queue, and what can be done to the rows picked in it."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from monitoring.health import problems
from monitoring.models import Asset, Episode, Group, Signal
from review import follow_up, labels
from review.models import Shelf
from review.queue import Queue, disputed_verdicts, latest_arrival, note_visit, others_in_case
from sentinel.pages.base import Request, may_read, require_labeller, status
from sentinel.pages.label_actions import other_opinions, summary
from sentinel.pages.label_forms import AssignForm, LabelForm
from sentinel.pages.queue_filters import QueueFilterForm, queue_of


def signals_by_asset(episodes: list[Episode]) -> dict[int, dict[str, Signal]]:
    """Those that the rows name, from one query."""
    names = {name for episode in episodes for name in (*episode.top_signals, *(each[0] for each in episode.profile))}
    found: dict[int, dict[str, Signal]] = {episode.asset_id: {} for episode in episodes}
    for signal in Signal.objects.filter(asset__in=found, name__in=names):
        found[signal.asset_id][signal.name] = signal
    return found


def with_others(queue: Queue, episodes: list[Episode]) -> list[tuple[Episode, list[Episode], int]]:
    """Each row with the other episodes that it stands for, and on how many more assets they are."""
    listed = Episode.objects.only("asset", "start", "end", "peak_intensity")
    others = others_in_case(episodes, listed) if queue.view == "open" else {}
    rows = [(episode, others.get(episode.pk, [])) for episode in episodes]
    return [(episode, rest, len({each.asset_id for each in rest} - {episode.asset_id})) for episode, rest in rows]


@never_cache
@may_read
def show(request: Request) -> HttpResponse:
    require_labeller(request)
    form = LabelForm(request.user, request.POST or None)
    if form.is_valid():
        if warning := other_opinions(form.save(bulk=True)):
            messages.warning(request, warning)
        return redirect(request.get_full_path())
    note_visit(request.user)
    filter_form = QueueFilterForm(request.GET)
    queue, mark = Queue(request.user, filter_form.wanted()), latest_arrival()
    episodes, after = ([], None) if filter_form.errors else queue.page()
    assets, step = queue.assets, labels.recent_step(request.user)
    context = {
        "queue": queue,
        "filter_form": filter_form,
        "rows": with_others(queue, episodes),
        "signals_by_asset": signals_by_asset(episodes),
        "own_faults": follow_up.came_again(request.user).count(),
        "triages": [episode.triage for episode in episodes],
        "disputed": disputed_verdicts(request.user),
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
    return render(request, "pages/queue.html", context, status=status(form, filter_form))


@require_GET
@never_cache
@may_read
def news(request: Request) -> HttpResponse:
    """What has happened since the queue was drawn. It changes notices and never rows."""
    queue = queue_of(request)
    try:
        arrivals = queue.arrivals(forms.DateTimeField().clean(request.GET.get("mark")))
    except forms.ValidationError:
        arrivals = 0
    context = {"arrivals": arrivals, "problems": problems.of(queue.assets), "disputed": disputed_verdicts(request.user)}
    return render(request, "pages/queue.html#news", context)
