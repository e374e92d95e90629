"""What people send from the queue and the episode page."""

import time
from datetime import timedelta
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from django import forms
from django.core import signing
from django.db.models import QuerySet
from django.utils import timezone

from monitoring.models import Asset, Episode
from review import corrections, labels, shown
from review.models import MAX_NOTE, MAX_SECONDS, NEW_NORMAL, Label, ReasonList, Verdict
from review.queue import PAGE
from sentinel.models import PERMISSIONS, User
from sentinel.pages.fields import WarningForm

ACCEPT = "new_normal"  # the button that gives a benign verdict with that reason


def labellers() -> QuerySet:
    roles = [role for role, permissions in PERMISSIONS.items() if "sentinel.label" in permissions]
    return User.objects.filter(is_active=True, role__in=roles)


class SeenField(forms.Field):
    widget = forms.MultipleHiddenInput
    default_error_messages = {"required": "Pick at least one episode."}

    def to_python(self, value: list[str] | None) -> list[shown.ShownEpisode]:
        if len(value or []) > PAGE:
            raise forms.ValidationError(f"Pick at most {PAGE} rows at a time.")
        try:
            return shown.unsign(value or [])
        except signing.BadSignature:
            raise forms.ValidationError("This page is out of date. Reload it and try again.") from None


class LabelForm(WarningForm):
    seen = SeenField()
    shown_at = forms.FloatField(widget=forms.HiddenInput, initial=time.time)
    seconds_spent = forms.FloatField(widget=forms.HiddenInput, required=False, min_value=0)
    corrects = forms.IntegerField(widget=forms.HiddenInput, required=False)  # the label that the form started from
    verdict = forms.ChoiceField(choices=[*Verdict.choices, (ACCEPT, NEW_NORMAL)])
    reason = forms.ChoiceField(required=False)
    note = forms.CharField(
        required=False, max_length=MAX_NOTE, widget=forms.Textarea({"rows": 1, "placeholder": "Note"})
    )
    work_order = forms.CharField(required=False, max_length=100, widget=forms.TextInput({"placeholder": "Work order"}))
    come_back_at = forms.DateTimeField(
        required=False, label="Come back on", widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")
    )

    def __init__(self, reviewer: User, data: Any = None, standing: Label | None = None) -> None:
        """`standing` is the reviewer's own label on the one episode that the form is for."""
        written = corrections.details(standing) if standing else {}
        super().__init__(data, initial=written | {"corrects": standing and standing.pk})
        self.reviewer, self.standing, self.reasons = reviewer, standing, ReasonList.current()
        offered = filter(None, dict.fromkeys([*self.reasons, written.get("reason")]))  # even if the list has lost it
        self.fields["reason"].choices = [("", "No reason"), *((name, name) for name in offered)]  # type: ignore[attr-defined]

    def clean_note(self) -> str:
        return self.cleaned_data["note"].replace("\r\n", "\n")

    def clean_come_back_at(self) -> Any:
        date = self.cleaned_data["come_back_at"]
        if date and self.cleaned_data.get("verdict") != Verdict.UNCLEAR:
            raise forms.ValidationError("Only an unclear episode comes back. Choose unclear, or clear the date.")
        if date and not timedelta() < date - timezone.now() <= timedelta(days=366):
            raise forms.ValidationError("Choose a day between tomorrow and a year from now.")
        return date

    @property
    def shown(self) -> Label | None:
        """The label whose details were on screen, unless another has taken its place since."""
        return self.standing if self.standing and self.standing.pk == self.cleaned_data["corrects"] else None

    def details(self) -> dict[str, Any]:
        """An empty field clears a detail only if that was on screen."""
        cleared = corrections.details(self.shown) if self.shown else {}
        return {name: value for name in corrections.DETAILS if (value := self.cleaned_data[name]) or name in cleared}

    def clean(self) -> None:
        if self.cleaned_data.get("verdict") == ACCEPT:
            self.cleaned_data |= {"verdict": Verdict.BENIGN.value, "reason": NEW_NORMAL}
        if not self.errors:
            seen, verdict = self.cleaned_data["seen"], self.cleaned_data["verdict"]
            _, overlapping = labels.drafts(seen, self.reviewer, verdict, **self.details())
            self.warn([loss for draft in overlapping for loss in corrections.losses(draft, self.shown)])

    def save(self, bulk: bool = False) -> list[Label]:
        given = self.cleaned_data.copy()
        measured = given.pop("seconds_spent")
        action = uuid5(NAMESPACE_OID, ascii((self.reviewer.pk, given)))  # the same form, sent again, is the same step
        elapsed = time.time() - given["shown_at"]
        seconds = None if bulk else round(min(max(elapsed if measured is None else measured, 0), MAX_SECONDS), 1)
        fields = self.details() | {"seconds_spent": seconds, "bulk": bulk}
        return labels.record(given["seen"], self.reviewer, given["verdict"], action, **fields)


class UndoForm(forms.Form):
    action = forms.UUIDField(required=False)


class TakeOutForm(forms.Form):
    episode = forms.ModelChoiceField(Episode.objects.all())


class AssignForm(forms.Form):
    seen = SeenField()
    assignee = forms.ModelChoiceField(labellers(), required=False, empty_label="Nobody", label="Assign to")


class ShelfForm(forms.Form):
    HOURS = {8: "8 hours", 24: "1 day", 72: "3 days", 168: "1 week", 720: "30 days"}

    signal = forms.ChoiceField(required=False, label="Shelve")
    reason = forms.CharField(max_length=200, label="Because")
    hours = forms.TypedChoiceField(choices=HOURS, coerce=int, initial=24, label="For")

    def __init__(self, asset: Asset, data: Any = None, **kwargs: Any) -> None:
        super().__init__(data, auto_id="shelf_%s", **kwargs)
        signals = [(signal.name, f"Episodes led by {signal}") for signal in asset.signals.all()]
        self.fields["signal"].choices = [("", f"All of {asset}"), *signals]  # type: ignore[attr-defined]
