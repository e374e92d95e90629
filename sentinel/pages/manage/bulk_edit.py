"""Changing several assets in one step, for one reason."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize

from monitoring import assets, configuration, signals
from monitoring.changes import Change
from monitoring.configuration import Outcome
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.errors import Refusal
from monitoring.engine.rules import Rules
from monitoring.engine.settings import Target, TrainingSettings
from monitoring.engine.times import micros
from monitoring.models import Asset, Group
from sentinel import refusals
from sentinel.models import User
from sentinel.pages.base import Request, may_administer, posted, status
from sentinel.pages.fields import DurationField, ReasonField
from sentinel.pages.manage.asset_forms import CriticalityField
from sentinel.pages.manage.assets import PAGE

PARTS = {
    "rules": "Threshold and episode rules",
    "training": "Detector, window and running condition",
    "signals": "Signal settings, for signals of the same name",
    "feed": "Feed settings",
}
METHODS = {"": "As it is", "capacity": "Episodes a day, each", "percentile": "Percentile", "value": "Value"}
OUTCOMES = {
    Outcome.SAVED: "configured",
    Outcome.TRAINING: "will train first: see Jobs",
    Outcome.KEPT: "not trained yet, and will start from these settings",
    Outcome.UNCHANGED: "already set like this",
}


class MoveForm(forms.Form):
    group = forms.ModelChoiceField(Group.objects.all(), label="To group", required=False, empty_label="No group")


class CriticalityForm(forms.Form):
    criticality = CriticalityField()


class ConfigureForm(forms.Form):
    source = forms.ModelChoiceField(Asset.objects.all(), label="Copy from", required=False, empty_label="No asset")
    copy = forms.MultipleChoiceField(
        label="What to copy", choices=PARTS, required=False, widget=forms.CheckboxSelectMultiple
    )
    detector = forms.ChoiceField(
        choices=lambda: [("", "As it is"), *((name, name) for name in DETECTORS)], required=False
    )
    window = DurationField(required=False, help_text="Such as 5min.")
    method = forms.ChoiceField(label="Threshold by", choices=METHODS, required=False)
    amount = forms.FloatField(required=False)
    reason = ReasonField()

    def __init__(self, data: Any, picked: list[Asset]) -> None:
        super().__init__(data)
        self.picked = picked

    def clean(self) -> None:
        given = self.cleaned_data
        for one, other, message in [
            ("copy", "source", "Choose the asset to copy from."),
            ("source", "copy", "Tick what to copy."),
            ("method", "amount", "Give the number to set the threshold by."),
            ("amount", "method", "Say what the amount stands for."),
        ]:
            if given.get(one) and given.get(other, "invalid") in (None, "", []):
                self.add_error(other, message)
        if self.errors:
            return
        if not any(given[name] for name in ("copy", "detector", "window", "method")):
            self.add_error(None, "Nothing would change. Choose something to copy or to set.")
        with refusals.on(self, "window"):
            TrainingSettings(**self.training())
        with refusals.on(self, "amount"):
            Rules(**self.rules())
            self.target()
        if "training" in given["copy"] and (running := given["source"].settings.training.running):
            for asset in self.picked:
                try:
                    configuration.spelt_for(asset, Change({"running": running}))
                except Refusal:
                    return self.add_error(
                        "copy", f"{asset} has no signal “{running.signal}” for the running condition."
                    )

    def training(self) -> dict[str, Any]:
        given, fields = self.cleaned_data, {}
        if "training" in given["copy"]:
            theirs = given["source"].settings.training
            fields = {name: getattr(theirs, name) for name in ("detector", "options", "window", "running", "seed")}
        if given["detector"] not in ("", fields.get("detector")):
            fields["detector"] = given["detector"]
            fields.pop("options", None)
        if given["window"] is not None:
            fields["window"] = micros(given["window"])
        return fields

    def rules(self) -> dict[str, Any]:
        given, fields = self.cleaned_data, {}
        if "rules" in given["copy"]:
            fields = asdict(given["source"].settings.rules)
            del fields["severity_cut"]  # it suits one asset's workload
        if given["method"] == "value":
            fields["threshold"] = given["amount"]
        return fields

    def target(self) -> Target | None:
        method, amount = self.cleaned_data["method"], self.cleaned_data["amount"]
        return Target(method, amount) if method in ("capacity", "percentile") else None

    def apply(self, asset: Asset, author: User) -> Outcome:
        source, parts, reason = (self.cleaned_data[name] for name in ("source", "copy", "reason"))
        copied = "signals" in parts and signals.copy(source, asset, author, reason)
        retrain = copied and signals.need_training(asset)
        feed = {name: getattr(source, name) for name in ("read_options", "grace", "silence") if "feed" in parts}
        if any(value != getattr(asset, name) for name, value in feed.items()):
            assets.set_feed(asset, author, f"Copied from {source}: {reason}", **feed)
            copied = True
        change = Change(self.training(), self.rules(), self.target())
        outcome = configuration.apply(asset, change, author, reason, train=retrain)
        return Outcome.SAVED if copied and outcome is Outcome.UNCHANGED else outcome


def counted(count: int) -> str:
    return f"{count} asset{pluralize(count)}"


def report(outcomes: Iterable[Outcome]) -> str:
    counts = Counter(outcomes)
    return " ".join(f"{counted(counts[outcome])} {words}." for outcome, words in OUTCOMES.items() if counts[outcome])


@may_administer
def change(request: Request) -> HttpResponse:
    keys = [key for key in request.GET.getlist("asset") if key.isdecimal() and len(key) < 18]
    picked = list(Asset.objects.filter(pk__in=keys).select_related("monitor__model", "group"))
    if not 0 < len(picked) <= PAGE:
        messages.warning(request, f"Pick from 1 to {PAGE} assets first.")
        return redirect("manage")
    form, move = ConfigureForm(posted(request, "configure"), picked), MoveForm(posted(request, "move"))
    rating = CriticalityForm(posted(request, "criticality"))
    if form.is_valid():
        done = report(form.apply(asset, request.user) for asset in picked)
    elif move.is_valid():
        for asset in picked:
            assets.set_group(asset, move.cleaned_data["group"], request.user)
        done = f"{counted(len(picked))} moved."
    elif rating.is_valid():
        for asset in picked:
            assets.set_criticality(asset, rating.cleaned_data["criticality"], request.user)
        done = f"{counted(len(picked))} set to {rating.cleaned_data['criticality']} criticality."
    elif (action := request.POST.get("form")) in ("retire", "bring-back"):
        for asset in picked:
            assets.set_retired(asset, action == "retire", request.user)
        done = f"{counted(len(picked))} {'retired' if action == 'retire' else 'brought back'}."
    else:
        context = {"picked": picked, "form": form, "move": move, "rating": rating}
        return render(request, "pages/manage/bulk_edit.html", context, status=status(form, move, rating))
    messages.success(request, done)
    return redirect("manage")
