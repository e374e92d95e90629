"""Each signal's grade, and what an admin declares about it."""

import math
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from monitoring.engine.errors import Refusal
from monitoring.engine.layout import SignalKind, SignalSpec
from monitoring.engine.times import SECOND, format_duration
from monitoring.health import problems
from monitoring.health.grades import Assessment, assessment_of
from monitoring.models import Asset, AuditEntry, Signal
from sentinel.models import User
from sentinel.pages.base import Request, asset_or_404, differences, may_administer, page_of, posted, status
from sentinel.pages.fields import DurationField
from sentinel.pages.manage.jobs import notices

SETTINGS = ["kind", "display_name", "unit", "low", "high", "fault_codes", "hold", "cadence"]
PAGE = 50  # keeps a page's fields well within Django's limit on one request


class LimitField(forms.FloatField):
    widget = forms.TextInput  # a number input changes when the wheel scrolls the table
    default_error_messages = {"invalid": "Give a number, such as -1.5."}


class CodesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return " ".join(f"{code:.15g}" for code in value) if isinstance(value, list) else value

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


class SignalForm(forms.ModelForm):
    kind = forms.ChoiceField(
        choices=[("", "guess"), *((kind.value, kind.value) for kind in SignalKind)], required=False
    )
    low = LimitField(label="Lowest valid", required=False)
    high = LimitField(label="Highest valid", required=False)
    fault_codes = CodesField(required=False, max_length=500)
    hold = DurationField(label="Hold limit", required=False)
    cadence = DurationField(required=False)

    class Meta:
        model = Signal
        fields = SETTINGS

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("low") is not None and given.get("high") is not None and given["low"] >= given["high"]:
            self.add_error("high", "This must be above the lowest valid value.")
        for name in ("hold", "cadence"):
            if given.get(name) == timedelta():
                self.add_error(name, "This must be longer than 0. Leave it empty for none.")


class Row(SignalForm):
    """One line of the table. What is left empty shows what Sentinel takes instead."""

    def __init__(self, data: Any, signal: Signal, spec: SignalSpec | None, assessment: Assessment | None) -> None:
        super().__init__(data, instance=signal, prefix=str(signal.pk))
        self.spec, self.grade = spec, assessment.grades.get(signal.name) if assessment else None
        for field in self:
            field.field.widget.attrs["aria-label"] = f"{field.label} of {signal.name}"
        if spec and not signal.kind:
            self.fields["kind"].choices = [("", f"{spec.kind} (guess)"), *self.fields["kind"].choices[1:]]  # type: ignore[attr-defined]
        for name in ("hold", "cadence"):
            if spec and not getattr(signal, name) and (length := getattr(spec, name)):
                self.fields[name].widget.attrs["placeholder"] = format_duration(roughly(length))


class SeveralForm(SignalForm):
    """What is filled in goes to every signal that the search found."""

    display_name = None

    class Meta(SignalForm.Meta):
        fields = [name for name in SETTINGS if name != "display_name"]

    def __init__(self, data: Any) -> None:
        super().__init__(data, prefix="all")
        self.fields["kind"].choices = [("", "as it is"), *self.fields["kind"].choices[1:]]  # type: ignore[attr-defined]

    def apply(self, signals: list[Signal], author: User) -> None:
        changes = {name: value for name, value in self.cleaned_data.items() if value not in (None, "", [])}
        if not changes or not signals:
            return self.add_error(None, "Fill in at least one setting, for at least one signal.")
        for signal in signals:
            low, high = changes.get("low", signal.low), changes.get("high", signal.high)
            if low is not None and high is not None and low >= high:
                return self.add_error("low" if "low" in changes else "high", f"This leaves {signal} no valid range.")
        Signal.objects.filter(pk__in=[signal.pk for signal in signals]).update(**changes)
        names = ", ".join(signal.name for signal in signals)
        AuditEntry.record(author, "changed signal settings", signals[0].asset, f"{differences(self)} for {names}")


def roughly(length: int) -> int:
    return round(length / SECOND) * SECOND if length >= 2 * SECOND else max(round(length, -3), 1000)


@transaction.atomic
def save(asset: Asset, rows: list[Row], author: User) -> None:
    if changed := [(row, changes) for row in rows if (changes := differences(row))]:
        Signal.objects.bulk_update([row.instance for row, _ in changed], SETTINGS)
        detail = "\n".join(f"{row.instance.name}: {changes}" for row, changes in changed)
        AuditEntry.record(author, "changed signal settings", asset, detail)


def matching(asset: Asset, text: str, grade: str, assessment: Assessment | None) -> list[Signal]:
    found = [s for s in asset.signals.all() if text.strip().casefold() in f"{s.name}\n{s}".casefold()]
    grades = assessment.grades if assessment else {}
    return [s for s in found if not grade or grade == (grades[s.name].name if s.name in grades else "none")]


@may_administer
def settings(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    try:
        assessment, ungraded = assessment_of(asset), ""
    except Refusal as refusal:
        assessment, ungraded = None, str(refusal)
    found = matching(asset, request.GET.get("q", ""), request.GET.get("grade", ""), assessment)
    page = page_of(request, found, PAGE)
    several, sent = SeveralForm(posted(request, "several")), posted(request, "table") or posted(request, "continue")
    # What was sent is saved, even if a signal has meanwhile moved to another page.
    shown = [signal for signal in asset.signals.all() if f"{signal.pk}-kind" in sent] if sent else page
    specs = {spec.name: spec for spec in assessment.layout.signals} if assessment else {}
    rows = [Row(sent, signal, specs.get(signal.name), assessment) for signal in shown]
    if several.is_valid():
        several.apply(found, request.user)
    if sent and all(row.is_valid() for row in rows):
        save(asset, rows, request.user)
        if sent["form"] == "continue":
            return redirect("asset-training", slug)
    if (code := status(several, *rows)) == 200 and request.method == "POST":
        messages.success(request, "Saved.")
        return redirect(request.get_full_path())
    troubles = {problem.signal: problem for problem in problems.of([asset])}
    names = [grade.name for grade in assessment.grades.values()] if assessment else []
    context = {
        "asset": asset,
        "assessment": assessment,
        "ungraded": ungraded,
        "tally": {name: names.count(name) for name in ("poor", "fair", "good")},
        "page": page,
        "rows": [(row, troubles.get(row.instance)) for row in rows],
        "row_forms": rows,
        "signals": [row.instance for row in rows],
        "several": several,
        "refused": code != 200,
        **notices(asset),
    }
    return render(request, "pages/manage/signals.html", context, status=code)
