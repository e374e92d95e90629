"""What is going on now, asset by asset."""

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from monitoring.health import problems
from monitoring.models import Asset
from review import ongoing, triage
from review.standings import BLIND
from sentinel.pages.base import Request, assets_in_chosen_group, may_read, page_of
from sentinel.pages.queue import signals_by_asset

PAGE = 30


@require_safe
@never_cache
@may_read
def now(request: Request) -> HttpResponse:
    triage.wake()
    assets, choice_of_group = assets_in_chosen_group(request)
    if (criticality := request.GET.get("criticality")) in Asset.Criticality.values:
        assets = assets.filter(criticality=criticality)
    situations = ongoing.situations(assets)
    page, live = page_of(request, situations, PAGE), [each for each in situations if each.live]
    rows = ongoing.described(page)
    context = {
        "page": page,
        "rows": rows,
        "signals_by_asset": signals_by_asset([episode for _, episodes in rows for episode, _ in episodes]),
        **choice_of_group,
        "criticalities": Asset.Criticality.values[::-1],
        "criticality": criticality,
        "fed": assets.exclude(fed_at=None).count(),
        "live": len(live),
        "past_limit": sum(each.past_limit for each in live),
        "blind": len({problem.asset.pk for problem in problems.of(assets) if problem.kind in BLIND}),
        "now": timezone.now(),
    }
    return render(request, "pages/now.html", context)
