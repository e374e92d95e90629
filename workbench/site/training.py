"""Choosing the training range on a chart, and starting the training."""

from contextlib import suppress
from dataclasses import replace

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring import imports, monitors
from monitoring.engine.errors import Refusal
from monitoring.engine.layout import Kind, default_train_until
from monitoring.engine.settings import Settings, Target
from monitoring.engine.times import BEGINNING, END, micros
from monitoring.models import Asset, Job
from monitoring.models.base import from_json
from review import labels
from review.evidence.series import thin_history
from workbench.forms import ReasonField, TrainingForm, beside, posted, status
from workbench.pages import Request, administer, asset_or_404
from workbench.site.assets import awaits_person
from workbench.site.grades import assessment_of

CHARTED = 3


class StartForm(TrainingForm):
    capacity = forms.FloatField(
        label="Episodes a day", required=False, help_text="The most that you can review. Empty: the usual threshold."
    )
    reason = ReasonField()

    def clean(self) -> None:
        super().clean()
        with beside(self, "capacity"):
            amount = self.cleaned_data.get("capacity")
            self.target = None if amount is None else Target("capacity", amount)


def starting_point(asset: Asset) -> Settings:
    """After a failure, what was tried. For a feed that is still collecting, all that it has sent."""
    last = asset.jobs.filter(kind=Job.Kind.TRAIN).last()
    if last and last.failed:
        return from_json(monitors.Order, last.params).settings
    settings = monitors.settings_of(asset)
    if not asset.monitor and asset.fed_at and asset.last_reading_at and monitors.still_needs(asset):
        return replace(settings, training=replace(settings.training, train_until=micros(asset.last_reading_at)))
    return settings


def first_charted(asset: Asset) -> list[str]:
    """Analogue signals say most about what the machine was doing."""
    analogue = set()
    with suppress(Refusal):
        analogue = {spec.name for spec in assessment_of(asset).layout.signals if spec.kind == Kind.ANALOGUE}
    return [signal.name for signal in sorted(asset.signals.all(), key=lambda s: s.name not in analogue)[:CHARTED]]


@administer
def choose(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    history = imports.history(asset)
    if not history.pieces or (not asset.monitor and asset.jobs.pending().exists()):
        return redirect("manage-asset", slug)
    settings = starting_point(asset)
    capacity = settings.target.amount if settings.target and settings.target.kind == "capacity" else None
    initial = {"capacity": capacity, "reason": "" if asset.monitor else "First training"}
    form = StartForm(posted(request), asset=asset, training=settings.training, initial=initial)
    if form.is_valid():
        asset.jobs.failed().filter(kind=Job.Kind.TRAIN).delete()
        settings = replace(
            settings, training=form.training, target=form.target or (None if capacity else settings.target)
        )
        reason = form.cleaned_data["reason"]
        monitors.configure(asset, settings, labels.intervals(asset), request.user, reason, retrain=True)
        return redirect("manage-asset", slug)
    known = labels.intervals(asset).confirmed + tuple(event.span for event in asset.events.all())
    chart = {
        "first": history.first // 1000,
        "last": history.last // 1000,
        "usualUntil": default_train_until(history, history.first) // 1000,
        "faults": [[start // 1000, end // 1000] for start, end in known],
    }
    context = {
        "asset": asset,
        "form": form,
        "chart": chart,
        "charted": first_charted(asset),
        "signals": asset.signals.all(),
        "awaits_person": awaits_person(asset),
    }
    return render(request, "workbench/site/training.html", context, status=status(form))


@administer
def series(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    signal = get_object_or_404(asset.signals, name=request.GET.get("signal", ""))
    thinned = thin_history(imports.history(asset, signals=[signal.name]), signal.name, BEGINNING, END, points=1500)
    return JsonResponse(thinned | {"unit": signal.unit})
