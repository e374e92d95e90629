"""The forms of the threshold studio, the evaluation, candidates and maintenance."""

import re
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from django import forms

from monitoring import monitors
from monitoring.engine.episodes import Rules
from monitoring.engine.intensity import KERNELS
from monitoring.engine.settings import Target
from monitoring.models import Monitor
from workbench.forms import DurationField, ReasonField, TimeField, TrainingForm, ZoneField

DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
CAPACITY = re.compile(
    r"(?:(?:we|i) can review )?(?P<amount>\d{1,6}(?:\.\d+|,\d\d?)?|\.\d+)(?: ?episodes?)?"
    rf"(?: ?(?:an?|per|each|every|/) ?(?P<period>{'|'.join(DAYS_IN)}))?\.?"
)
MAX_EVENTS_FILE = 1_000_000


class CapacityField(forms.CharField):
    """Reads “2”, “10 a week” or “we can review 2 a day”. Cleans to episodes a day, or to None if left empty."""

    widget = forms.TextInput({"placeholder": "such as 2 a day", "autocomplete": "off"})

    def __init__(self) -> None:
        super().__init__(label="We can review", required=False, max_length=60)

    def clean(self, value: Any) -> float | None:
        if not (text := " ".join(super().clean(value).lower().split())):
            return None
        if not (match := CAPACITY.fullmatch(text)) or not (amount := float(match["amount"].replace(",", "."))):
            raise forms.ValidationError("Give a number above 0 and a period, such as 2 a day or 5 a week.")
        return amount / DAYS_IN[match["period"] or "day"]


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


def redraft(live: Monitor, rules: Rules) -> Monitor:
    """A version with other rules. If its threshold is the live one, so is the record of how that was found."""
    draft = monitors.draft(live.model, rules, None)
    if rules.threshold == live.rules.threshold:
        draft.target_json = live.target_json
    return draft


class GroupCapacityForm(forms.Form):
    """A capacity, if one is given, takes the place of the cut."""

    capacity = CapacityField()
    severity_cut = forms.FloatField(required=False, min_value=0, max_value=1000)


class ReasonForm(forms.Form):
    reason = ReasonField()


class CandidateForm(TrainingForm):
    threshold = forms.ChoiceField(choices=[("live", "Found as the live one was"), ("default", "The default")])
    reason = ReasonField()


class PeriodForm(forms.Form):
    start = TimeField()
    end = TimeField()

    def clean(self) -> None:
        start, end = self.cleaned_data.get("start"), self.cleaned_data.get("end")
        if start and end and end < start:
            self.add_error("end", "This is before the start. Choose a later end.")


class MaintenanceForm(PeriodForm):
    reason = ReasonField(max_length=200)


class EventForm(PeriodForm):
    end = TimeField(required=False, help_text="Empty: an instant.")
    name = forms.CharField(label="What happened", max_length=200, required=False)


class EventsFileForm(forms.Form):
    file = forms.FileField(help_text="Columns start and end, and perhaps a name.")
    timezone = ZoneField(label="Time zone", help_text="For times that carry no offset.")
    day_first = forms.NullBooleanField(
        label="03/04 is",
        required=False,
        widget=forms.Select(choices=[("", "Clear from the file"), (True, "3 April"), (False, "4 March")]),
    )

    def clean_file(self) -> Any:
        if (file := self.cleaned_data["file"]).size > MAX_EVENTS_FILE:
            raise forms.ValidationError("A file of events may be 1 MB at most. Is this one a file of readings?")
        return file


class LeadForm(forms.Form):
    lead = DurationField(label="Lead time", required=False, initial=timedelta(hours=24))
