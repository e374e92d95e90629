"""The forms that declare things about signals. What makes sense is for `monitoring.declarations` to say."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from django import forms
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from monitoring import advice, declarations, tag_lists
from monitoring.declarations import LONGEST_TEXTS, Declaration, Edits, SignalRefusal
from monitoring.engine import formulas
from monitoring.engine.errors import Refusal
from monitoring.engine.running import Running
from monitoring.engine.specs import SignalKind
from monitoring.engine.times import DAY, SECOND, format_duration
from monitoring.health.grades import Assessment
from monitoring.models import Asset, Group, Signal
from monitoring.readers.roles import clean_name
from monitoring.tag_lists import TagList
from sentinel import refusals
from sentinel.models import User
from sentinel.pages.base import Request, posted
from sentinel.pages.fields import DurationField

KINDS = [(kind.value, kind.value) for kind in SignalKind]
SENSOR_FIELDS = ["low", "high", "fault_codes", "hold", "cadence"]


class NumberField(forms.FloatField):
    widget = forms.TextInput  # a number input changes when the wheel scrolls the table
    default_error_messages = {"invalid": "Give a number, such as -1.5."}

    def prepare_value(self, value: Any) -> Any:
        return declarations.written(value)

    def to_python(self, value: Any) -> Any:
        return super().to_python(value.replace("−", "-") if isinstance(value, str) else value)


class CodesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return declarations.written(value)

    def clean(self, value: Any) -> list[float]:
        # A comma without a space after it may be a decimal comma, so it is refused rather than guessed.
        words = super().clean(value).replace("−", "-").replace(", ", " ").replace(";", " ").split()
        try:
            codes = [float(word) for word in words]
        except ValueError:
            codes = [math.nan]
        if not all(map(math.isfinite, codes)):
            raise forms.ValidationError("Give numbers with spaces between them, such as -9999 32767.")
        return codes


class FormulaField(forms.CharField):
    widget = forms.TextInput(
        {"class": "formula", "autocomplete": "off", "autocapitalize": "off", "spellcheck": "false"}
    )


class SettingsForm(forms.Form):
    kind = forms.ChoiceField(choices=[("", "guess"), *KINDS], required=False)
    unit = forms.CharField(max_length=LONGEST_TEXTS["unit"], required=False)
    low_limit = NumberField(required=False)
    high_limit = NumberField(required=False)
    low = NumberField(label="Sensor min", required=False)
    high = NumberField(label="Sensor max", required=False)
    fault_codes = CodesField(required=False, max_length=500)
    hold = DurationField(label="Hold for", required=False)
    cadence = DurationField(required=False)

    def call_no_kind(self, words: str) -> None:
        self.fields["kind"].choices = [("", words), *KINDS]  # type: ignore[attr-defined]


class SignalRow(SettingsForm):
    """One signal. What is left empty shows what Sentinel takes instead."""

    display_name = forms.CharField(max_length=LONGEST_TEXTS["display_name"], required=False)

    def __init__(self, data: Any, signal: Signal, assessment: Assessment | None) -> None:
        super().__init__(data, initial=vars(signal.declaration), prefix=str(signal.pk), use_required_attribute=False)
        self.signal = signal
        self.spec = assessment.specs.get(signal.name) if assessment else None
        self.grade = assessment.grades.get(signal.name) if assessment else None
        self.extent = assessment.extents.get(signal.name) if assessment else None
        if signal.formula:
            self.fields["formula"] = FormulaField(required=False)
            self.fields["remove"] = forms.BooleanField(required=False)
        for field in self:
            field.field.widget.attrs["aria-label"] = f"{field.label} of {signal.name}"
        if self.spec and not signal.kind:
            self.call_no_kind(f"{self.spec.kind} (guess)")
        for name in ("hold", "cadence"):
            if self.spec and not getattr(signal, name) and (length := getattr(self.spec, name)):
                self.fields[name].widget.attrs["placeholder"] = format_duration(roughly(length))

    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("kind", "display_name", "unit", "low_limit", "high_limit")]

    def sensor_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in SENSOR_FIELDS]

    def sensor_settings(self) -> list[str]:
        """Those that are declared, in words."""
        drawn = ((field, declarations.written(getattr(self.signal, field.name))) for field in self.sensor_fields())
        return [f"{str(field.label).lower().removeprefix('sensor ')} {value}" for field, value in drawn if value]

    def sensor_needs_a_look(self) -> bool:
        """Whether a field is refused, or holds something that is not yet saved."""
        return any(
            field.errors or (field.value() or "") != declarations.written(getattr(self.signal, field.name))
            for field in self.sensor_fields()
        )

    def edit(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        if given.pop("remove", False):
            return {"formula": ""}
        return {name: value for name, value in given.items() if value != getattr(self.signal, name)}

    def clean(self) -> None:
        if self.cleaned_data.get("formula") == "" and not self.cleaned_data["remove"]:
            self.add_error("formula", "Give a formula, or tick Remove.")
        elif edit := self.edit():
            with refusals.on(self):
                declarations.check(replace(self.signal.declaration, **edit), edit)


class SeveralForm(SettingsForm):
    """What is filled in goes to every signal that the search found."""

    def __init__(self, data: Any, found: list[Signal]) -> None:
        super().__init__(data, prefix="all")
        self.found = found
        self.call_no_kind("as it is")

    def edits(self) -> Edits:
        filled = Declaration("", **self.cleaned_data).settings
        return {signal.name: filled for signal in self.found if filled}

    def clean(self) -> None:
        if not self.errors and not self.edits():
            self.add_error(None, "Fill in at least one setting, for at least one signal.")


class FormulaForm(forms.Form):
    prefix = "new"
    name = forms.CharField(max_length=LONGEST_TEXTS["name"], widget=forms.TextInput({"placeholder": "pressure_rise"}))
    formula = FormulaField(
        help_text="Signals, numbers, + - * / ** and brackets, abs, sqrt, min and max. Put quotes around a name that has"
        ' spaces or signs in it: "Oil temp" - ambient.'
    )
    unit = forms.CharField(max_length=LONGEST_TEXTS["unit"], required=False)

    def __init__(self, data: Any, present: list[Signal]) -> None:
        super().__init__(data)
        self.taken = {signal.name.casefold() for signal in present}
        self.fields["formula"].widget.attrs["placeholder"] = formulas.EXAMPLE

    def clean_name(self) -> str:
        if not (name := clean_name(self.cleaned_data["name"])) or name.casefold() in self.taken:
            raise forms.ValidationError("Give a name that no other signal has.")
        return name

    def edits(self) -> Edits:
        given = dict(self.cleaned_data)
        return {given.pop("name"): given}


class TagListForm(forms.Form):
    file = forms.FileField(label="Tag list")

    @classmethod
    def sent_with(cls, request: Request) -> Self:
        return cls(request.POST, request.FILES) if posted(request, "list") else cls()

    def clean_file(self) -> TagList | None:
        file = self.cleaned_data["file"]
        with refusals.on(self, "file"), tempfile.TemporaryDirectory() as folder:
            tag_lists.check_size(file.size)
            (path := Path(folder, "tag-list")).write_bytes(file.read())
            return TagList.read(path, clean_name(file.name[-100:]))
        return None

    @contextmanager
    def applying(self) -> Iterator[TagList]:
        """An edit that is refused shows at the field, with its line."""
        tag_list = self.cleaned_data["file"]
        with refusals.on(self, "file"), tag_list.located():
            yield tag_list


class AdviceForm(forms.Form):
    """One suggestion, as its buttons send it."""

    take = forms.ChoiceField(choices=[(each, each) for each in ("driver", "analogue", "low", "high", "running")])
    signal = forms.CharField(strip=False)
    value = forms.FloatField(required=False)
    settle = forms.IntegerField(required=False, min_value=0, max_value=DAY)

    def carry_out(self, asset: Asset, group: Group | None, author: User) -> str:
        """Returns what was done, which is also the reason in the history of changes."""
        given, name = self.cleaned_data, self.cleaned_data["signal"]
        if given["take"] == "running":
            running = Running(name, given["value"] or 0, True, given["settle"] or 0)
            advice.set_running(group or asset, running, author, done := f"Running while {running}")
        elif given["take"] in ("low", "high"):
            done = f"Readings of {name} beyond its {given['take']} limit count as real"
            advice.declare(asset, group, advice.as_limit(asset, name, given["take"]), author, done)
        else:
            done = f"{name} is {'a' if given['take'] == 'driver' else 'no'} driver"
            advice.declare(asset, group, {name: {"kind": given["take"]}}, author, done)
        return f"{done}, for all of {group}" if group else done


@contextmanager
def refusals_on_rows(rows: list[SignalRow]) -> Iterator[None]:
    try:
        yield
    except SignalRefusal as refusal:
        row = next((row for row in rows if row.signal.name == refusal.signal), rows[0])
        with refusals.on(row):
            raise


@contextmanager
def naming_the_signal() -> Iterator[None]:
    try:
        yield
    except SignalRefusal as refusal:
        raise Refusal(f"{refusal.signal}: {refusal}", refusal.field) from None


def roughly(length: int) -> int:
    return round(length / SECOND) * SECOND if length >= 2 * SECOND else max(round(length, -3), 1000)


def as_download(declared: Iterable[Declaration], name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}-signals.csv")}
    return HttpResponse(tag_lists.as_csv(declared), "text/csv; charset=utf-8", headers=headers)
