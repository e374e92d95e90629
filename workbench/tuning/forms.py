"""The forms of the threshold studio, the evaluation and maintenance."""

from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django import forms

from monitoring import monitors
from monitoring.engine.intensity import KERNELS
from monitoring.engine.settings import Target
from monitoring.models import Monitor
from workbench.forms import CapacityField, DurationField, ReasonField, TimeField
from workbench.site.forms import ReadingForm
from workbench.tuning.cuts import redraft

MAX_EVENTS_FILE = 1_000_000


def shown(value: float) -> float:
    return float(f"{value:.4g}")


class RulesForm(forms.Form):
    """A capacity or a percentile, if one is given, takes the place of the threshold."""

    capacity = CapacityField()
    percentile = forms.FloatField(required=False, min_value=1, max_value=100)
    threshold = forms.FloatField(required=False, min_value=1e-9, max_value=1e30)
    kernel = forms.ChoiceField(choices=[(name, name.capitalize()) for name in KERNELS])
    span = forms.IntegerField(min_value=0, max_value=200)
    persistence = forms.IntegerField(min_value=1, max_value=1000)
    cooldown = forms.IntegerField(min_value=0, max_value=10_000)
    closing = forms.FloatField(label="Closes below, %", min_value=1, max_value=100)
    severity_cut = forms.FloatField(required=False, min_value=0, max_value=1000)

    def __init__(self, given: dict[str, Any], live: Monitor) -> None:
        """What is not given stays as it is in the live version."""
        self.live, rules = live, live.rules
        rounded = {"threshold": shown(rules.threshold), "severity_cut": shown(rules.severity_cut)}
        initial = asdict(rules) | rounded | {"closing": round(100 * rules.closing, 6)}
        super().__init__({name: f"{value}".removesuffix(".0") for name, value in initial.items()} | given)
        self.initial = initial

    def clean(self) -> None:
        ways = [name for name in ("capacity", "percentile", "threshold") if self.data.get(name, "").strip()]
        if ways[:2] == ["capacity", "percentile"]:
            self.add_error("percentile", "Give a capacity or a percentile, not both.")
        if not ways:
            self.add_error("threshold", "Give a threshold, a percentile or a capacity.")

    def draft(self) -> Monitor:
        """The form shows rounded numbers, so one that was left alone keeps its exact value."""
        given = {name: value for name, value in self.cleaned_data.items() if value != self.initial.get(name)}
        targets = [Target(kind, given.pop(kind)) for kind in ("capacity", "percentile") if kind in given]
        if targets:
            given.pop("threshold", None)
        if "closing" in given:
            given["closing"] /= 100
        if "severity_cut" in given:
            given["severity_cut"] = given["severity_cut"] or 0.0
        rules = replace(self.live.rules, **given)
        return monitors.draft(self.live.model, rules, targets[0]) if targets else redraft(self.live, rules)


class GroupCapacityForm(forms.Form):
    """A capacity, if one is given, takes the place of the cut."""

    capacity = CapacityField()
    severity_cut = forms.FloatField(required=False, min_value=0, max_value=1000)


class PeriodForm(forms.Form):
    start = TimeField()
    end = TimeField()

    def clean(self) -> None:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end < start:
            self.add_error("end", "This is before the start. Choose a later end.")
        elif start and end and end - start > timedelta(days=366):  # a slip in the year would blind the monitor for good
            self.add_error("end", "This is over a year after the start. Check the year, or add the period in parts.")


class MaintenanceForm(PeriodForm):
    reason = ReasonField(max_length=200)


class EventForm(PeriodForm):
    end = TimeField(required=False, help_text="Empty: an instant.")
    name = forms.CharField(label="What happened", max_length=200, required=False)


class EventsFileForm(ReadingForm):
    file = forms.FileField(help_text="Columns start and end, and perhaps a name.")
    decimal = None  # type: ignore[assignment]
    field_order = ["file"]

    def clean_file(self) -> Any:
        if (file := self.cleaned_data["file"]).size > MAX_EVENTS_FILE:
            raise forms.ValidationError("A file of events may be 1 MB at most. Is this one a file of readings?")
        return file


class LeadForm(forms.Form):
    lead = DurationField(label="Lead time", required=False, initial=timedelta(hours=24))
