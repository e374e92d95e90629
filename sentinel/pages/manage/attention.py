"""The monitors that need attention, each with the way to its cure."""

from collections import Counter
from typing import NamedTuple

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from monitoring.health import attention, dismissals
from monitoring.health.attention import Concern, ConcernKind
from sentinel.pages.base import Request, asset_or_404, assets_in_chosen_group, back, may_administer, page_of

PAGE = 100


class Wording(NamedTuple):
    title: str
    tone: str
    cure: str
    route: str  # of the asset's page that leads to the cure


WORDING = {
    ConcernKind.FAILED: Wording("Failed", "bad", "See the failure", "manage-asset"),
    ConcernKind.UNTRAINED: Wording("Not trained", "bad", "Train", "asset-training"),
    ConcernKind.ALWAYS_IN_ALERT: Wording("Always in alert", "warn", "See the timeline", "asset"),
    ConcernKind.SIGNALS_LOST: Wording("Signals lost", "warn", "See the signals", "asset-signals"),
    ConcernKind.RANGE_AS_LIMIT: Wording("Meant as a limit?", "warn", "See the signals", "asset-signals"),
    ConcernKind.DIRTY_TRAINING: Wording("Dirty training", "info", "Choose a range", "asset-training"),
    ConcernKind.LITTLE_TRAINING: Wording("Little training", "info", "Choose a range", "asset-training"),
}


def worded(concerns: list[Concern]) -> list[tuple[Wording, Concern]]:
    return [(WORDING[concern.kind], concern) for concern in concerns]


@require_safe
@may_administer
def listing(request: Request) -> HttpResponse:
    assets, choice_of_group = assets_in_chosen_group(request)
    flagged, dismissed = attention.survey(assets)
    counts = Counter(kind for each in flagged for kind in {concern.kind for concern in each.concerns})
    show = next((kind for kind in ConcernKind if kind == request.GET.get("show")), None)
    shown = [each for each in flagged if not show or any(concern.kind == show for concern in each.concerns)]
    showing_dismissed = request.GET.get("show") == "dismissed"
    page = page_of(request, dismissed if showing_dismissed else shown, PAGE)
    context = {
        "page": page,
        "rows": [(each.asset, worded(each.concerns)) for each in page],
        "kinds": [(kind, WORDING[kind], counts[kind]) for kind in ConcernKind],
        "show": "dismissed" if showing_dismissed else show and show.value,
        "dismissed": len(dismissed),
        "flagged": len(flagged),
        "total": assets.count(),
        **choice_of_group,
    }
    return render(request, "pages/manage/attention.html", context)


@require_POST
@may_administer
def dismiss(request: Request, slug: str) -> HttpResponse:
    """The button that was pressed says whether to dismiss or to restore, and carries the cause."""
    asset = asset_or_404(slug)
    if "restore" in request.POST:
        dismissals.restore(asset, request.POST["restore"], request.user)
    else:
        dismissals.dismiss(asset, request.POST.get("dismiss", ""), request.user)
    return back(request, "/manage/attention/")
