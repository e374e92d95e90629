"""Every asset's standing, the most urgent first."""

from collections.abc import Callable

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from review import triage
from review.models import Shelf
from review.standings import Standing, add_recent, cases_to_review, standings
from sentinel.pages.base import Request, assets_in_chosen_group, may_read, page_of

PAGE = 50
FILTERS: dict[str, Callable[[Standing], bool]] = {
    "all": lambda row: True,
    "blind": lambda row: row.blind,
    "alert": lambda row: row.in_alert,
    "open": lambda row: row.open > 0,
    "faults": lambda row: row.faults > 0,
    "signals": lambda row: any(problem.signal for problem in row.problems),
}


@require_safe
@may_read
def fleet(request: Request) -> HttpResponse:
    triage.wake()
    assets, choice_of_group = assets_in_chosen_group(request)
    words = request.GET.get("q", "").strip().casefold()
    rows = [row for row in standings(assets) if words in row.asset.name.casefold()]
    show = request.GET["show"] if request.GET.get("show") in FILTERS else "all"
    counts = {name: sum(map(test, rows)) for name, test in FILTERS.items()}
    page = page_of(request, list(filter(FILTERS[show], rows)), PAGE)
    add_recent(page)
    context = {"page": page, **choice_of_group, "show": show, "counts": counts, "now": timezone.now()}
    to_review = cases_to_review([row.asset for row in rows if row.open])
    shelved = set(Shelf.objects.active().values_list("asset", flat=True))
    return render(request, "pages/fleet.html", context | {"open": to_review, "shelved": shelved})
