"""The settings that a group's new machines start from, and what is declared about the signals of all of them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_safe

from monitoring import advice, group_settings
from monitoring.declarations import Declaration, spelt_condition, title, written
from monitoring.engine.running import Running
from monitoring.engine.settings import Settings
from monitoring.engine.times import format_duration
from monitoring.models import Asset, Group
from review.capacity import target_in_words
from review.wording import number, when
from sentinel import refusals
from sentinel.pages.base import Request, may_administer, posted, status
from sentinel.pages.manage.signal_forms import TagListForm, as_download
from sentinel.pages.manage.signals import saved


class SourceForm(forms.Form):
    source = forms.ModelChoiceField(
        Asset.objects.filter(retired_at=None), label="Take them from", empty_label="Choose an asset"
    )


def described(settings: Settings) -> dict[str, Any]:
    training, rules, target = settings.training, settings.rules, settings.target
    default = vars(Settings().rules) | {"threshold": rules.threshold}
    return {
        "Detector": training.detector,
        "Window": format_duration(training.window) if training.window else "chosen from the data",
        "Train from": when(training.train_from) if training.train_from else "the first reading",
        "Train until": when(training.train_until) if training.train_until else "30 days, or a third of the history",
        "Running": training.running or "always",
        "Threshold": target_in_words(target) if target else number(rules.threshold, 4),
    } | {name.replace("_", " ").capitalize(): value for name, value in vars(rules).items() if value != default[name]}


class RunningForm(forms.Form):
    condition = forms.CharField(
        label="Running while",
        required=False,
        max_length=300,
        help_text="Such as motor_current > 5, or speed > 100 for 10min to let it settle. Empty: always."
        " A machine with a condition of its own keeps that.",
    )

    def __init__(self, data: Any, group: Group) -> None:
        running = group_settings.monitor_settings(group).training.running
        super().__init__(data, initial={"condition": running.as_typed() if running else ""})
        self.group = group

    def clean_condition(self) -> Running | None:
        with refusals.on(self, "condition"):
            running = Running.parse(self.cleaned_data["condition"] or "always")
            if running and self.group.assets.filter(readings__gt=0).exists():
                return spelt_condition(running, group_settings.signal_names(self.group))
            return running
        return None


@may_administer
def settings(request: Request, pk: int) -> HttpResponse:
    group, user = get_object_or_404(Group, pk=pk), request.user
    form, running = SourceForm(posted(request, "take")), RunningForm(posted(request, "running"), group)
    upload = TagListForm.sent_with(request)
    done = f"Saved. Machines that join {group} from now on start from these settings."
    if form.is_valid():
        group_settings.take_from(group, form.cleaned_data["source"], user)
    elif posted(request, "reset"):
        group_settings.reset(group, user)
    elif running.is_valid():
        condition = running.cleaned_data["condition"]
        advice.set_running(group, condition, user, f"Running while {condition}" if condition else "Always running")
        done = "Saved. Machines that take the condition are trained again."
    elif upload.is_valid():
        with upload.applying() as tag_list:
            count = len(group_settings.change_signals_of_all(group, tag_list.edits, user, tag_list.name))
            done = saved(count, "machine")
    elif posted(request, "retrain"):
        for asset in (outdated := advice.awaiting_training(group)):
            advice.retrain(asset, user, "Signal settings have changed")
        done = f"{len(outdated):,} machine{pluralize(len(outdated))} will train: see Jobs."
    if (code := status(form, running, upload)) == 200 and request.method == "POST":
        messages.success(request, done)
        return redirect(request.path)
    signals = {
        name: "; ".join(f"{title(setting)} {written(value)}" for setting, value in declared.items())
        for name, declared in group_settings.declarations(group).items()
    }
    context = {
        "group": group,
        "stored": group_settings.stored(group),
        "monitor": described(group_settings.monitor_settings(group)),
        "signals": signals,
        "outdated": len(advice.awaiting_training(group)),
        "form": form,
        "running": running,
        "upload": upload,
    }
    return render(request, "pages/manage/group_settings.html", context, status=code)


@require_safe
@may_administer
def download(request: Request, pk: int) -> HttpResponse:
    """With an empty row for each signal of its machines that the group says nothing about."""
    group = get_object_or_404(Group, pk=pk)
    declared = group_settings.declarations(group)
    rows = {name.casefold(): Declaration(name) for name in sorted(group_settings.signal_names(group))}
    rows |= {name.casefold(): Declaration(name, **settings) for name, settings in declared.items()}
    return as_download(rows.values(), group.name)
