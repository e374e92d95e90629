from collections.abc import Callable
from itertools import zip_longest

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe

from monitoring import monitors
from monitoring.engine.times import DAY, Span
from monitoring.models import Asset, Episode, Group
from review import labels, triage
from review.evidence import lanes
from review.evidence.figure import Figure, milliseconds
from review.evidence.fleet import Standing, Status, add_recent, standings
from review.evidence.forms import MOST_SIGNALS, MissedEventForm, RangeForm, usual, whole
from review.evidence.similar import similar
from review.models import Label
from review.templatetags.display import until

PAGE = 50
USUAL_SIGNALS = 4
PRESETS = {"Day": DAY, "Week": 7 * DAY, "Month": 30 * DAY, "Year": 365 * DAY}
FILTERS: dict[str, Callable[[Standing], bool]] = {
    "all": lambda row: True,
    "blind": lambda row: row.blind,
    "alert": lambda row: row.status is Status.ALERT,
    "open": lambda row: row.open > 0,
    "signals": lambda row: any(problem.signal for problem in row.problems),
}
may_read = permission_required("sentinel.read", raise_exception=True)


@require_safe
@may_read
def fleet(request: HttpRequest) -> HttpResponse:
    triage.wake()
    groups, assets = list(Group.objects.all()), Asset.objects.filter(retired_at=None)
    if group := next((group for group in groups if str(group.pk) == request.GET.get("group")), None):
        assets = assets.filter(group=group)
    words = request.GET.get("q", "").strip().casefold()
    rows = [row for row in standings(assets) if words in row.asset.name.casefold()]
    show = request.GET["show"] if request.GET.get("show") in FILTERS else "all"
    counts = {name: sum(map(test, rows)) for name, test in FILTERS.items()}
    page = Paginator(list(filter(FILTERS[show], rows)), PAGE).get_page(request.GET.get("page"))
    add_recent(page)
    context = {"page": page, "groups": groups, "group": group, "show": show, "counts": counts, "now": timezone.now()}
    return render(request, "evidence/fleet.html", context | {"open": sum(row.open for row in rows)})


def asset_called(slug: str) -> Asset:
    return get_object_or_404(Asset.objects.select_related("monitor__model", "group"), slug=slug)


def asked_for(request: HttpRequest, asset: Asset) -> dict[str, str]:
    """The asset's signals that the URL names, each with its statistic if it names one."""
    known = set(asset.signals.values_list("name", flat=True))
    pairs = zip_longest(request.GET.getlist("signal"), request.GET.getlist("statistic"), fillvalue="")
    return dict([pair for pair in pairs if pair[0] in known][:MOST_SIGNALS])


def usual_signals(asset: Asset) -> dict[str, str]:
    """Those that led the latest episodes, and then the first in the asset's own order."""
    leading = [name for episode in asset.episodes.order_by("-end")[:20] for name in episode.top_signals[:1]]
    names = dict.fromkeys([*leading, *asset.signals.exclude(kind="ignored").values_list("name", flat=True)])
    return dict.fromkeys(list(names)[:USUAL_SIGNALS], "")


@require_http_methods(["GET", "HEAD", "POST"])
@may_read
def timeline(request: HttpRequest, slug: str) -> HttpResponse:
    asset = asset_called(slug)
    form = MissedEventForm(asset)
    if request.method == "POST":
        if not request.user.has_perm("sentinel.label"):
            raise PermissionDenied
        if (form := MissedEventForm(asset, request.POST)).is_valid():
            label = labels.record_missed(asset, request.user, **form.cleaned_data)
            messages.success(request, f"Recorded a missed event, {until(label.start, label.end)}.")
            return redirect(request.get_full_path())
    triage.wake()
    [standing] = standings(Asset.objects.filter(pk=asset.pk))
    add_recent([standing])
    shown = lanes.chosen(asset, asset.monitor, asked_for(request, asset) or usual_signals(asset))
    start, end = whole(asset)
    presets = {name: Span(end - length, end) for name, length in PRESETS.items() if length < end - start}
    context = {
        "asset": asset,
        "figure": Figure(asset, asset.monitor, RangeForm(request.GET).span() or usual(asset), shown),
        "form": form,
        "standing": standing,
        "needs": None if asset.monitor else monitors.still_needs(asset),
        "job": None if asset.monitor else asset.jobs.filter(finished_at=None).last(),
        "presets": {name: milliseconds(span) for name, span in (presets | {"All": Span(start, end)}).items()},
        "chosen": [lane.signal.name for lane in shown],
        "most_signals": MOST_SIGNALS,
        "missed": Label.objects.current()
        .filter(episode=None, asset=asset)
        .select_related("reviewer")
        .order_by("-pk")[:10],
    }
    return render(request, "evidence/timeline.html", context, status=422 if form.errors else 200)


def detail(request: HttpRequest, asset: Asset, episode: Episode | None = None) -> JsonResponse:
    form, monitor = RangeForm(request.GET), (episode or asset).monitor
    if not (span := form.span()):
        return JsonResponse({"detail": "Give a start and a later end, in milliseconds since 1970."}, status=422)
    figure = Figure(asset, monitor, span, lanes.chosen(asset, monitor, asked_for(request, asset)), episode)
    return JsonResponse(figure.data(form.cleaned_data["readings"]), json_dumps_params={"separators": (",", ":")})


@require_safe
@may_read
def asset_chart(request: HttpRequest, slug: str) -> HttpResponse:
    return detail(request, asset_called(slug))


@require_safe
@may_read
def episode_chart(request: HttpRequest, pk: int) -> HttpResponse:
    episode = get_object_or_404(Episode.objects.select_related("asset", "monitor__model"), pk=pk)
    return detail(request, episode.asset, episode)


@require_safe
@may_read
def episode_similar(request: HttpRequest, pk: int) -> HttpResponse:
    episode = get_object_or_404(Episode.objects.select_related("asset"), pk=pk)
    return render(request, "evidence/episode.html#similar", {"episode": episode, "similar": similar(episode)})
