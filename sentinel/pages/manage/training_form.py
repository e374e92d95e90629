"""What a model is to be trained on, and how its threshold is then found."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from django import forms
from django.utils.timezone import localdate

from monitoring.changes import Change
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.rules import Rules
from monitoring.engine.running import Running
from monitoring.engine.settings import Settings, Target
from monitoring.engine.times import micros
from monitoring.models import Asset
from review.capacity import in_words
from sentinel import refusals
from sentinel.pages.fields import CapacityField, DurationField, EndField, ReasonField, TimeField, bare_date

ADAPTIVE = ("assm", "lstm", "transformer")  # named here, because asking a detector would import it


class TrainingForm(forms.Form):
    detector = forms.ChoiceField(choices=lambda: [(name, name) for name in DETECTORS])
    window = DurationField(required=False, help_text="Such as 30s or 5min. Empty: chosen from the data.")
    train_from = TimeField(label="Train from", required=False, help_text="Empty: the first reading.")
    train_until = EndField(label="Train until", required=False, help_text="Empty: 30 days, or a third of the history.")
    running_signal = forms.ChoiceField(label="Running while", required=False)
    running_when = forms.ChoiceField(label="Is", choices=[("above", "above"), ("below", "below")], required=False)
    running_value = forms.FloatField(label="Value", required=False)
    settle = DurationField(label="Settling time", required=False, help_text="Not judged for this long after a start.")
    adapt = forms.BooleanField(
        label="Adapt online", required=False, help_text=f"Follows slow change. Only for {', '.join(ADAPTIVE)}."
    )

    capacity = CapacityField()
    threshold = forms.ChoiceField(
        label="Or else the threshold is",
        choices={"": "Found as the live one was", "default": "The default"},
        required=False,
    )
    reason = ReasonField()

    def __init__(self, data: Any, asset: Asset, settings: Settings) -> None:
        training, target = settings.training, settings.target
        self.asset, self.training = asset, training
        # A capacity is shown in its field, unless it is the live one, which "as the live one was" stands for.
        tried = target if target != asset.settings.target else None
        capacity = tried.amount if tried and tried.kind == "capacity" else None
        self.other_target = None if capacity else tried
        initial = vars(training) | {
            "capacity": in_words(capacity) if capacity else "",
            "reason": "" if asset.monitor else "First training",
            "adapt": training.options.get("adapt", False),
        }
        if running := training.running:
            initial |= {"running_signal": running.signal, "running_when": "above" if running.above else "below"}
            initial |= {"running_value": running.value, "settle": running.settle or None}
        super().__init__(data, initial=initial)
        signals = [(signal.name, str(signal)) for signal in asset.signals.all()]
        self.fields["running_signal"].choices = [("", "Always running"), *signals]  # type: ignore[attr-defined]

    def clean(self) -> None:
        given = self.cleaned_data
        window, start, end = (
            None if given.get(name) is None else micros(given[name]) for name in ("window", "train_from", "train_until")
        )
        first, last = self.asset.first_reading_at, self.asset.last_reading_at
        if last and end and bare_date(self["train_until"].data) == localdate(last):
            end = micros(last)
        detector = given.get("detector", self.training.detector)
        options = dict(self.training.options) if detector == self.training.detector else {}
        options.pop("adapt", None)
        if given.get("adapt"):
            options["adapt"] = True
            if detector not in ADAPTIVE:
                self.add_error("adapt", f"The {detector} detector cannot adapt. Choose one of {', '.join(ADAPTIVE)}.")
        self.training = replace(self.training, detector=detector, options=options, running=self.running())
        with refusals.on(self, "window"):
            self.training = replace(self.training, window=window)
        with refusals.on(self, "train_until"):
            self.training = replace(self.training, train_from=start, train_until=end)
        if first and last:
            if start is not None and start >= micros(last):
                self.add_error("train_from", "There are no readings after this. Choose an earlier start.")
            if end is not None and not micros(first) < end <= micros(last):
                self.add_error("train_until", "This lies outside the readings. Choose a time within them.")

    def running(self) -> Running | None:
        given = self.cleaned_data
        if not given.get("running_signal"):
            return None
        if given.get("running_value") is None:
            if "running_value" not in self.errors:
                self.add_error("running_value", "Give the value that parts running from stopped, such as 0.5.")
            return None
        settle = micros(given.get("settle") or timedelta())
        return Running(given["running_signal"], given["running_value"], given.get("running_when") != "below", settle)

    def change(self) -> Change:
        given, training = self.cleaned_data, vars(self.training)
        if given["capacity"]:
            return Change(training, target=Target("capacity", given["capacity"]))
        if given["threshold"] == "default":
            return Change(training, {"threshold": Rules.threshold})
        return Change(training, target=self.other_target)
