"""Saying which readings to withdraw or shift, and how far."""

from typing import Any

from django import forms

from monitoring.engine.times import BEGINNING, END, micros
from monitoring.models import Asset
from monitoring.storage.corrections import Correction
from sentinel.pages.fields import DurationField, TimeField


class AmountField(DurationField):
    def run_validators(self, value: Any) -> None:
        """No limit of a year: a clock that was reset is decades out."""


class ShiftForm(forms.Form):
    amount = AmountField(label="Shift by", required=False, help_text="Such as 2h or 30min.")
    direction = forms.ChoiceField(choices={"earlier": "Earlier", "later": "Later"}, required=False)

    @property
    def shifting(self) -> bool:
        return self.data.get("form") == "shift"

    def clean_amount(self) -> Any:
        amount = self.cleaned_data["amount"]
        if self.shifting and not amount:
            raise forms.ValidationError("Say how far to shift the readings, such as 2h.")
        if amount and amount.days > 100 * 366:
            raise forms.ValidationError("This may be at most a hundred years.")
        return amount

    @property
    def shift(self) -> int:
        if not self.shifting:
            return 0
        return micros(self.cleaned_data["amount"]) * (1 if self.cleaned_data["direction"] == "later" else -1)


class FedReadingsForm(ShiftForm):
    start = TimeField(label="From", required=False, help_text="Empty: the first reading.")
    end = TimeField(label="Until", required=False, help_text="Included. Empty: the last.")
    signals = forms.MultipleChoiceField(
        required=False, help_text="None picked: all.", widget=forms.SelectMultiple({"size": 4})
    )
    field_order = ["start", "end", "signals"]

    def __init__(self, data: Any, asset: Asset) -> None:
        super().__init__(data)
        self.asset = asset
        measured = list(asset.signals.filter(formula="").values_list("name", "name"))
        self.fields["signals"].choices = measured  # type: ignore[attr-defined]

    def clean(self) -> None:
        start, end, signals = map(self.cleaned_data.get, ("start", "end", "signals"))
        if start and end and end < start:
            self.add_error("end", "This is before the start. Choose a later end.")
        elif not (start or end or signals or self.shifting or self.errors):
            raise forms.ValidationError("Give a time or pick signals. To withdraw everything, give a start before it.")

    def correction(self) -> Correction:
        start, end, pruned = self.cleaned_data["start"], self.cleaned_data["end"], self.asset.pruned_until
        return Correction(
            start=micros(start) if start else micros(pruned) + 1 if pruned else BEGINNING,
            end=micros(end) if end else END,
            signals=tuple(self.cleaned_data["signals"]),
            shift=self.shift,
        )
