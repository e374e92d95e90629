"""The settings that a group's new machines start from."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring import group_settings
from monitoring.engine.settings import Settings
from monitoring.engine.times import format_duration
from monitoring.models import Asset, Group
from review.capacity import in_words
from review.wording import number, when
from sentinel.pages.base import Request, may_administer, posted, status
from sentinel.pages.guard.states import written


class SourceForm(forms.Form):
    source = forms.ModelChoiceField(
        Asset.objects.filter(retired_at=None), label="Take them from", empty_label="Choose an asset"
    )


def described(settings: Settings) -> dict[str, Any]:
    training, rules, target = settings.training, settings.rules, settings.target
    threshold = number(rules.threshold, 4)
    if target:
        threshold = in_words(target.amount) if target.kind == "capacity" else f"percentile {target.amount:g}"
    default = vars(Settings().rules) | {"threshold": rules.threshold}
    return {
        "Detector": training.detector,
        "Window": format_duration(training.window) if training.window else "chosen from the data",
        "Train from": when(training.train_from) if training.train_from else "the first reading",
        "Train until": when(training.train_until) if training.train_until else "30 days, or a third of the history",
        "Running": training.running or "always",
        "Threshold": threshold,
    } | {name.replace("_", " ").capitalize(): value for name, value in vars(rules).items() if value != default[name]}


@may_administer
def settings(request: Request, pk: int) -> HttpResponse:
    group, form = get_object_or_404(Group, pk=pk), SourceForm(posted(request, "take"))
    if form.is_valid():
        group_settings.take_from(group, form.cleaned_data["source"], request.user)
    elif posted(request, "reset"):
        group_settings.reset(group, request.user)
    else:
        signals = {
            name: written({field.replace("_", " "): value for field, value in fields.items()})
            for name, fields in group_settings.declarations(group).items()
        }
        monitor = described(group_settings.monitor_settings(group))
        context = {"group": group, "form": form, "monitor": monitor, "signals": signals}
        context["stored"] = group_settings.stored(group)
        return render(request, "pages/manage/group_settings.html", context, status=status(form))
    messages.success(request, f"Saved. Machines that join {group} from now on start from these settings.")
    return redirect(request.path)
