"""Form fields and forms that several of the admin's pages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from monitoring.engine.detectors import DETECTORS
from monitoring.engine.errors import Refusal
from monitoring.engine.layout import Running
from monitoring.engine.settings import Training
from monitoring.engine.times import format_duration, micros, moment, parse_duration
from monitoring.models import Asset

ADAPTIVE = ("assm", "lstm", "transformer")  # named here, because asking a detector would import it


@contextmanager
def beside(form: forms.BaseForm, field: str | None) -> Iterator[None]:
    """Show a Refusal beside a field of the form, or above all of them."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(field, str(refusal))


class DurationField(forms.CharField):
    """Typed as on the command line, such as 5min. Cleans to a timedelta, or to None if left empty."""

    def prepare_value(self, value: Any) -> Any:
        return format_duration(micros(value)) if isinstance(value, timedelta) else value

    def to_python(self, value: Any) -> Any:
        text = super().to_python(self.prepare_value(value))
        try:
            return timedelta(microseconds=parse_duration(text)) if text else None
        except Refusal as refusal:
            raise forms.ValidationError(str(refusal)) from refusal

    def run_validators(self, value: Any) -> None:
        """In place of a CharField's, which are for text."""
        if value and value > timedelta(days=366):
            raise forms.ValidationError("This may be at most a year.")


class TimeField(forms.DateTimeField):
    """An instant in the user's zone. It is shown with its offset, which tells apart the hours that a clock repeats."""

    widget = forms.TextInput({"placeholder": "YYYY-MM-DD HH:MM", "autocomplete": "off"})
    input_formats = ["%Y-%m-%d %H:%M"]  # besides ISO 8601; Django's own would guess the order of 03/04
    default_error_messages = {
        "invalid": "Write the time as 2024-05-01 14:30.",
        "ambiguous_timezone": "The clocks changed at this time. Add its offset from UTC, such as +02:00.",
    }

    def prepare_value(self, value: Any) -> Any:
        return timezone.localtime(value).isoformat(" ") if isinstance(value, datetime) else value

    def to_python(self, value: Any) -> Any:
        time = super().to_python(value)
        if time and not 1900 <= time.year <= 2200:
            raise forms.ValidationError(self.error_messages["invalid"])
        return time


@cache
def zones() -> dict[str, str]:
    return {zone.lower(): zone for zone in sorted(available_timezones() - {"localtime", "Factory"})}


class ZoneInput(forms.TextInput):
    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = format_html_join("", '<option value="{}">', zip(zones().values()))
        field = super().render(name, value, (attrs or {}) | {"list": "zones", "autocomplete": "off"}, renderer)
        return format_html('{}<datalist id="zones">{}</datalist>', field, options)


class ZoneField(forms.CharField):
    widget = ZoneInput

    def to_python(self, value: Any) -> str:
        name = (super().to_python(value) or "").replace(" ", "_").lower()
        if name and name not in zones():
            raise forms.ValidationError("There is no such time zone. Pick one from the list, such as Europe/Lisbon.")
        return zones().get(name, "")


class ReasonField(forms.CharField):
    def __init__(self, **options: Any) -> None:
        missing = {"required": "Say why, for the history of changes."}
        options.setdefault("max_length", 400)
        super().__init__(error_messages=missing, **options)


def posted(request: HttpRequest, form: str | None = None) -> QueryDict | None:
    """What to bind a form to. On a page with several, the button that was pressed names one as `form`."""
    return request.POST if request.method == "POST" and form in (None, request.POST.get("form")) else None


def status(*forms: forms.BaseForm) -> int:
    return 422 if any(form.errors for form in forms) else 200


def differences(form: forms.BaseForm) -> str:
    """What a valid form changes, in words for the audit log. Empty if nothing."""

    def written(field: forms.BoundField, value: Any) -> str:
        text = field.field.prepare_value(value)
        return "none" if text in (None, "") else str(text).replace("\n", ", ")

    pairs = ((field, written(field, field.initial), written(field, form.cleaned_data[field.name])) for field in form)
    return "; ".join(f"{str(field.label).lower()} {old} → {new}" for field, old, new in pairs if old != new)


def duration(length: int | None) -> timedelta | None:
    return timedelta(microseconds=length) if length else None


class TrainingForm(forms.Form):
    """Starts from a Training, and once valid holds the changed one as `training`."""

    detector = forms.ChoiceField(choices=lambda: [(name, name) for name in DETECTORS])
    window = DurationField(required=False, help_text="Such as 30s or 5min. Empty: chosen from the data.")
    train_from = TimeField(label="Train from", required=False, help_text="Empty: the first reading.")
    train_until = TimeField(label="Train until", required=False, help_text="Empty: 30 days, or a third of the history.")
    running_signal = forms.ChoiceField(label="Running while", required=False)
    running_when = forms.ChoiceField(label="Is", choices=[("above", "above"), ("below", "below")], required=False)
    running_value = forms.FloatField(label="Value", required=False)
    settle = DurationField(label="Settling time", required=False, help_text="Not judged for this long after a start.")
    adapt = forms.BooleanField(
        label="Adapt online", required=False, help_text=f"Follows slow change. Only for {', '.join(ADAPTIVE)}."
    )

    def __init__(self, data: Any = None, *, asset: Asset, training: Training, **options: Any) -> None:
        self.asset, self.training = asset, training
        initial: dict[str, Any] = {
            "detector": training.detector,
            "window": duration(training.window),
            "train_from": None if training.train_from is None else moment(training.train_from),
            "train_until": None if training.train_until is None else moment(training.train_until),
            "adapt": training.options.get("adapt", False),
        }
        if running := training.running:
            initial |= {"running_signal": running.signal, "running_when": "above" if running.above else "below"}
            initial |= {"running_value": running.value, "settle": duration(running.settle)}
        super().__init__(data, initial=initial | options.pop("initial", {}), **options)
        signals = [(signal.name, str(signal)) for signal in asset.signals.all()]
        self.fields["running_signal"].choices = [("", "Always running"), *signals]  # type: ignore[attr-defined]

    def clean(self) -> None:
        given = self.cleaned_data
        window, start, end = (
            None if given.get(name) is None else micros(given[name]) for name in ("window", "train_from", "train_until")
        )
        detector = given.get("detector", self.training.detector)
        options = dict(self.training.options) if detector == self.training.detector else {}
        options.pop("adapt", None)
        if given.get("adapt"):
            options["adapt"] = True
            if detector not in ADAPTIVE:
                self.add_error("adapt", f"The {detector} detector cannot adapt. Choose one of {', '.join(ADAPTIVE)}.")
        self.training = replace(self.training, detector=detector, options=options, running=self.running())
        with beside(self, "window"):
            self.training = replace(self.training, window=window)
        with beside(self, "train_until"):
            self.training = replace(self.training, train_from=start, train_until=end)
        first, last = self.asset.first_reading_at, self.asset.last_reading_at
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
