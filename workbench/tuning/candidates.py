"""The models page: compare a candidate with the live model, and promote or discard it."""

from dataclasses import dataclass
from typing import Self

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from monitoring import assets, monitors
from monitoring.engine.times import Span
from monitoring.models import Monitor
from workbench.pages import Request, administer, asset_or_404
from workbench.site.assets import notices
from workbench.tuning import changes
from workbench.tuning.trial import Facts, Fault, Trial


@dataclass(frozen=True)
class Comparison:
    """Two versions on the period that both models have scored and neither was trained on."""

    live: Trial
    candidate: Trial

    @classmethod
    def of(cls, live: Monitor, candidate: Monitor, facts: Facts) -> Self:
        models = live.model, candidate.model
        start = max(model.layout.train_until for model in models)
        period = Span(start, max(start, min(model.scored_until for model in models)))
        return cls(Trial.of(live, facts, period), Trial.of(candidate, facts, period))

    @property
    def sides(self) -> list[Trial]:
        """Empty if there is nothing to compare them on."""
        return [self.live, self.candidate] if self.live.scored_time and self.candidate.scored_time else []

    @property
    def lost(self) -> list[Fault]:
        return self.live.kept_unlike(self.candidate)

    @property
    def gained(self) -> list[Fault]:
        return self.candidate.kept_unlike(self.live)

    @property
    def changes(self) -> list[changes.Change]:
        return changes.between(self.live.monitor, self.candidate.monitor)


@administer
def models(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    if not (live := asset.monitor):
        return render(request, "workbench/tuning/untrained.html", {"asset": asset})
    candidates = asset.monitors.filter(effective_from=None).select_related("model", "author")
    facts = Facts.of(asset) if candidates else None
    context = {
        "asset": asset,
        "settings": changes.describe(live),
        "comparisons": [Comparison.of(live, candidate, facts) for candidate in candidates if facts],
        **notices(asset),
    }
    return render(request, "workbench/tuning/models.html", context)


@require_POST
@administer
def decide(request: Request, slug: str, pk: int, promote: bool) -> HttpResponse:
    with transaction.atomic():
        asset = assets.lock(asset_or_404(slug))
        if not (candidate := asset.monitors.filter(pk=pk, effective_from=None).first()):
            messages.warning(request, "That candidate has already been promoted or discarded.")
        elif promote:
            version = monitors.adopt(candidate, request.user, f"Promoted a candidate: {candidate.reason}")
            messages.success(request, f"The candidate is live as {version}. The queue follows in a moment.")
        else:
            monitors.discard(candidate, request.user)
            messages.success(request, "The candidate is discarded.")
    return redirect("models", slug)
