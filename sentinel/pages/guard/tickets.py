"""The signed ticket that travels with a form: which drawing of it this is, and what it was drawn from."""

import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from django.apps import apps
from django.core import signing
from django.db.models import Model
from django.forms import BaseForm, BoundField
from django.http import HttpRequest, QueryDict

from monitoring.engine.errors import Refusal
from sentinel.pages.guard.states import DrawnState, changes, state_of

FIELD = "ticket"
REMOVED = "Nothing was changed: someone has removed this since the page was drawn."


def as_sent(field: BoundField) -> list[str]:
    """What a browser sends for a field that is left alone."""
    value = field.field.prepare_value(field.initial)
    if field.widget_type == "checkbox":
        return ["on"] if value else []
    if getattr(field.field.widget, "allow_multiple_selected", False):
        return [str(each) for each in value or []]
    return ["" if value is None else str(value)]


def salt(request: Any) -> str:
    """A ticket lets its holder hear of changes, so it ends with their role."""
    return f"ticket {request.user.pk} {request.user.role}"


class Ticket(NamedTuple):
    drawing: str  # random
    model: str  # of the rows that the form depends on; empty if it only adds something
    aspects: list[str]
    states: dict[str, DrawnState]  # by primary key
    fields: dict[str, list[str]]  # as they were drawn

    @classmethod
    def of(cls, rows: Sequence[Model], aspects: list[str], forms: Sequence[BaseForm]) -> Self:
        states = {str(row.pk): state_of(row, aspects) for row in rows}
        fields = {field.html_name: as_sent(field) for form in forms for field in form}
        return cls(secrets.token_urlsafe(12), rows[0]._meta.label if rows else "", aspects, states, fields)

    @classmethod
    def sent_with(cls, request: HttpRequest) -> Self:
        return cls(*signing.loads(request.POST[FIELD], salt=salt(request)))

    def signed(self, request: HttpRequest) -> str:
        return signing.dumps(self, salt=salt(request), compress=True)

    def changes(self) -> list[str]:
        """What is no longer as it was drawn."""
        if not self.model:
            return []
        rows = apps.get_model(self.model).objects.filter(pk__in=self.states)
        if len(rows) < len(self.states):
            raise Refusal(REMOVED)
        return [
            change
            for row in rows
            for change in changes(row, self.states[str(row.pk)], state_of(row, self.aspects), name_row=len(rows) > 1)
        ]

    def typed(self, posted: QueryDict) -> QueryDict:
        """Only the fields that the person changed."""
        typed = QueryDict(mutable=True)
        for name, drawn in self.fields.items():
            values = [value.replace("\r\n", "\n") for value in posted.getlist(name)]
            if values != drawn:
                typed.setlist(name, values or [""])
        return typed

    def same_form_as(self, other: "Ticket") -> bool:
        alike = (self.model, self.aspects) == (other.model, other.aspects)
        return alike and not self.states.keys().isdisjoint(other.states)


class Conflict(NamedTuple):
    """A form that was sent from a state that has since changed. Its page is drawn afresh, with what was typed."""

    ticket: Ticket
    changes: list[str]
    typed: QueryDict

    def fill_in(self, form: BaseForm) -> None:
        for field in form:
            if field.html_name in self.typed:
                widget = field.field.widget
                field.initial = widget.value_from_datadict(self.typed, {}, field.html_name)


def tried(request: Any) -> dict[str, Any]:
    """The values for a page that previews its form: those posted, those kept from a conflict, or the address's."""
    return (request.conflict.typed if request.conflict else request.POST or request.GET).dict()


def issue(request: Any, rows: Sequence[Model], aspects: list[str], forms: Sequence[BaseForm]) -> str:
    """A ticket for a form that is being drawn. After a conflict, the form also gets back what was typed into it."""
    if rows and request.method == "POST":  # a model form has written what it refused onto its row
        rows = list(rows[0]._meta.default_manager.filter(pk__in=[row.pk for row in rows]))  # type: ignore[union-attr]
    ticket, conflict = Ticket.of(rows, aspects, forms), getattr(request, "conflict", None)
    if conflict and conflict.ticket.same_form_as(ticket):
        for form in forms:
            conflict.fill_in(form)
    return ticket.signed(request)
