"""The models page: compare a candidate with the live model, and promote or discard it."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from monitoring import monitors
from review.evaluation import differences
from review.evaluation.comparison import CandidateComparison
from review.evaluation.preview import Facts
from sentinel.pages.base import Request, asset_or_404, may_administer
from sentinel.pages.manage.jobs import notices


@require_safe
@may_administer
def models(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    if not (live := asset.monitor):
        return render(request, "pages/manage/untrained.html", {"asset": asset})
    candidates = asset.monitors.filter(effective_from=None).select_related("model", "author")
    facts = Facts.of(asset) if candidates else None
    context = {
        "asset": asset,
        "settings": differences.describe(live),
        "comparisons": [CandidateComparison.of(live, candidate, facts) for candidate in candidates if facts],
        **notices(asset),
    }
    return render(request, "pages/manage/candidates.html", context)


@require_POST
@may_administer
def promote(request: Request, slug: str, pk: int) -> HttpResponse:
    version = monitors.promote(asset_or_404(slug), pk, request.user)
    messages.success(request, f"The candidate is live as {version}. The queue follows in a moment.")
    return redirect("models", slug)


@require_POST
@may_administer
def discard(request: Request, slug: str, pk: int) -> HttpResponse:
    monitors.discard(asset_or_404(slug), pk, request.user)
    messages.success(request, "The candidate is discarded.")
    return redirect("models", slug)
