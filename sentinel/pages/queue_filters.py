"""What the queue's URL can say. The episode page carries it along."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator

from monitoring.engine.episodes import EpisodeKind
from monitoring.models import Asset, Episode, Group
from review.models import Verdict
from review.queue import VIEWS, Filters, Queue
from sentinel.pages.base import Request

DAYS = [MinValueValidator(datetime(1900, 1, 1, tzinfo=UTC)), MaxValueValidator(datetime(2200, 1, 1, tzinfo=UTC))]


def choice(label: str, blank: str, choices: Iterable[tuple[str, Any]]) -> forms.ChoiceField:
    widget = forms.Select({"aria-label": label, "data-submit": True})
    return forms.ChoiceField(required=False, choices=[("", blank), *choices], widget=widget)


class QueueFilterForm(forms.Form):
    view = choice("View", "", VIEWS.items())
    q = forms.CharField(required=False, max_length=100, label="Search")
    asset = forms.ModelChoiceField(Asset.objects.all(), required=False, to_field_name="slug")
    group = forms.ModelChoiceField(Group.objects.all(), required=False)
    severity = choice(
        "Severity", "Any severity", [("critical", "Critical"), ("high", "High and up"), ("medium", "Medium and up")]
    )
    verdict = choice("Verdict", "Any verdict", Verdict.choices)
    kind = choice("Kind", "Any kind", [(kind.value, kind.capitalize()) for kind in EpisodeKind])
    sort = choice("Sort", "Worst first", [("newest", "Newest first"), ("oldest", "Oldest first")])
    mine = forms.BooleanField(required=False)
    new = forms.BooleanField(required=False, label="Since my last visit")
    first_day = forms.DateTimeField(required=False, label="From", validators=DAYS)
    last_day = forms.DateTimeField(required=False, label="To", validators=DAYS)
    after = forms.ModelChoiceField(Episode.objects.all(), required=False)

    def wanted(self) -> Filters:
        """A filter that is not valid is left out; `errors` names it."""
        self.is_valid()
        return Filters(**{name: value for name, value in self.cleaned_data.items() if value})


def queue_of(request: Request) -> Queue:
    return Queue(request.user, QueueFilterForm(request.GET).wanted())
