"""What a chart fetches as it is zoomed, and a context chart as it comes into sight."""

from itertools import zip_longest

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from monitoring.models import Asset, Episode
from sentinel.pages.base import Request, asset_or_404, may_read
from sentinel.pages.charts import lanes
from sentinel.pages.charts.context import scatter, sisters, strip
from sentinel.pages.charts.context.subject import Subject
from sentinel.pages.charts.figure import Figure
from sentinel.pages.charts.ranges import RangeForm, monitor_of

MOST_SIGNALS = 8
PANELS = {"strip": strip.data, "sisters": sisters.data, "scatter": scatter.data}
COMPACT = {"separators": (",", ":")}


def asked_for(request: Request, asset: Asset, most: int = MOST_SIGNALS) -> dict[str, str]:
    """The asset's signals that the URL names, each with its statistic if it names one."""
    known = set(asset.signals.values_list("name", flat=True))
    pairs = zip_longest(request.GET.getlist("signal"), request.GET.getlist("statistic"), fillvalue="")
    return dict([pair for pair in pairs if pair[0] in known][:most])


def detail(request: Request, asset: Asset, episode: Episode | None = None) -> JsonResponse:
    form, monitor = RangeForm(request.GET), monitor_of(episode) if episode else asset.monitor
    if not (span := form.span()):
        return JsonResponse({"detail": "Give a start and a later end, in milliseconds since 1970."}, status=422)
    signals = asked_for(request, asset, lanes.MOST_LANES if episode else MOST_SIGNALS)
    figure = Figure(asset, monitor, span, lanes.chosen(asset, monitor, signals), episode)
    return JsonResponse(figure.data(form.cleaned_data["readings"]), json_dumps_params=COMPACT)


@require_safe
@may_read
def asset_chart(request: Request, slug: str) -> HttpResponse:
    return detail(request, asset_or_404(slug))


@require_safe
@may_read
def episode_chart(request: Request, pk: int) -> HttpResponse:
    episode = get_object_or_404(Episode.objects.select_related("asset", "monitor__model"), pk=pk)
    return detail(request, episode.asset, episode)


@require_safe
@may_read
def episode_context(request: Request, pk: int) -> HttpResponse:
    """One context chart, or no content if it would show nothing."""
    episode = get_object_or_404(Episode.objects.select_related("asset", "monitor__model"), pk=pk)
    if (panel := request.GET.get("panel", "strip")) not in PANELS:
        return JsonResponse({"detail": f"Ask for one of the panels {', '.join(PANELS)}."}, status=422)
    subject = Subject.of(Figure.of_episode(episode))
    if subject and panel in subject.panels() and (data := PANELS[panel](subject)):
        return JsonResponse(subject.data() | data, json_dumps_params=COMPACT)
    return HttpResponse(status=204)
