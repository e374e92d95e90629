"""Choosing the training range on a chart, and starting a first training, a retraining or a candidate."""

from contextlib import suppress

from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from monitoring import configuration, training_offer
from monitoring.engine import strays
from monitoring.engine.errors import Refusal
from monitoring.engine.planning import default_train_until
from monitoring.engine.specs import SignalKind
from monitoring.engine.times import BEGINNING, END, micros
from monitoring.health.grades import assessment_of
from monitoring.models import Asset
from monitoring.storage import holdings
from review import faults
from sentinel.pages.base import Request, asset_or_404, may_administer, posted, status
from sentinel.pages.charts.figure import milliseconds
from sentinel.pages.charts.series import thin_history
from sentinel.pages.manage.training_form import TrainingForm

CHARTED = 3


def first_charted(asset: Asset) -> list[str]:
    """Analogue signals say most about what the machine was doing."""
    analogue = set()
    with suppress(Refusal):
        analogue = {spec.name for spec in assessment_of(asset).layout.signals if spec.kind == SignalKind.ANALOGUE}
    return [signal.name for signal in sorted(asset.signals.all(), key=lambda s: s.name not in analogue)[:CHARTED]]


@may_administer
def choose(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    history = holdings.history(asset)
    if not history.pieces or (not asset.monitor and asset.jobs.pending().exists()):
        return redirect("manage-asset", slug)
    form = TrainingForm(posted(request), asset, training_offer.offered(asset, "recent" in request.GET))
    if form.is_valid():
        candidate, reason = bool(asset.monitor) and "candidate" in request.POST, form.cleaned_data["reason"]
        configuration.apply(asset, form.change(), request.user, reason, train=True, candidate=candidate)
        return redirect("models" if candidate else "manage-asset", slug)
    first = strays.first_time(history)
    chart = {
        "first": first // 1000,
        "last": strays.last_time(history, first) // 1000,
        "usualUntil": default_train_until(history, first) // 1000,
        "faults": [milliseconds(fault.span) for fault in faults.of(asset)],
    }
    context = {
        "asset": asset,
        "form": form,
        "chart": chart,
        "charted": first_charted(asset),
        "signals": asset.signals.all(),
    }
    return render(request, "pages/manage/training.html", context, status=status(form))


@require_safe
@may_administer
def series(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    signal = get_object_or_404(asset.signals, name=request.GET.get("signal", ""))
    first, last = asset.first_reading_at, asset.last_reading_at
    after, until = (micros(first) - 1, micros(last)) if first and last else (BEGINNING, END)
    thinned = thin_history(holdings.history(asset, signals=[signal.name]), signal.name, after, until, points=1500)
    return JsonResponse(thinned | {"unit": signal.unit})
