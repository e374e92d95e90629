"""Each signal's grade, what an admin declares about it, and what Sentinel suggests."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_safe

from monitoring import advice, group_settings, signals, training
from monitoring.declarations import Edits
from monitoring.engine.errors import Refusal
from monitoring.engine.specs import SignalKind
from monitoring.health import problems
from monitoring.health.grades import GRADES, Assessment, assessment_of
from monitoring.models import Asset, Group, Signal
from sentinel import refusals
from sentinel.pages.base import Request, asset_or_404, may_administer, page_of, posted, status
from sentinel.pages.manage.jobs import notices
from sentinel.pages.manage.signal_forms import (
    AdviceForm,
    FormulaForm,
    SeveralForm,
    SignalRow,
    TagListForm,
    as_download,
    naming_the_signal,
    refusals_on_rows,
)

PAGE = 50  # keeps a page's fields well within Django's limit on one request
MOST_SUGGESTED = 4  # of a sort at a time


def assessed(asset: Asset) -> tuple[Assessment | None, str]:
    """Or why it cannot be."""
    try:
        return assessment_of(asset), ""
    except Refusal as refusal:
        return None, str(refusal)


def selections(present: list[Signal], assessment: Assessment | None) -> dict[str, list[Signal]]:
    """What the list can be narrowed to."""
    grades = {name: grade.name for name, grade in assessment.grades.items()} if assessment else {}
    tests: dict[str, Callable[[Signal], Any]] = {
        "limits": lambda signal: signal.low_limit is not None or signal.high_limit is not None,
        "drivers": lambda signal: signal.kind == SignalKind.DRIVER,
        "formulas": lambda signal: signal.formula,
    }
    graded = {name: [signal for signal in present if grades.get(signal.name) == name] for name in reversed(GRADES)}
    return graded | {name: list(filter(test, present)) for name, test in tests.items()}


def whole_group(request: Request, asset: Asset) -> Group | None:
    """If the button that was pressed says so."""
    return asset.group if "whole_group" in request.POST else None


def save(request: Request, asset: Asset, edits: Edits, reason: str = "") -> str:
    """Returns what to tell the user."""
    if group := whole_group(request, asset):
        changed = group_settings.change_signals_of_all(group, edits, request.user, reason or f"Set on {asset}", asset)
        return saved(len(changed), "machine")
    return saved(len(signals.save(asset, edits, request.user, reason)), "signal")


def saved(count: int, noun: str) -> str:
    return f"Saved. That changed {count:,} {noun}{pluralize(count)}." if count else "Nothing needed changing."


class Forms:
    """All that can be sent from the page. One at most is bound."""

    def __init__(
        self, request: Request, present: list[Signal], found: list[Signal], assessment: Assessment | None
    ) -> None:
        self.page = page_of(request, found, PAGE)
        self.table = sent = posted(request, "table") or posted(request, "continue")
        # What was sent is saved, even if a signal has meanwhile moved to another page.
        self.shown = [signal for signal in present if f"{signal.pk}-kind" in sent] if sent else list(self.page)
        self.rows = [SignalRow(sent, signal, assessment) for signal in self.shown]
        self.several = SeveralForm(posted(request, "several"), found)
        self.formula = FormulaForm(posted(request, "formula"), present)
        self.upload = TagListForm.sent_with(request)
        self.advice = AdviceForm(posted(request, "advice"))

    def status(self) -> int:
        return status(*self.rows, self.several, self.formula, self.upload, self.advice)

    def carry_out(self, request: Request, asset: Asset) -> str:
        """Returns what to tell the user, or nothing if the form is refused."""
        if self.table and all(row.is_valid() for row in self.rows):
            with refusals_on_rows(self.rows):
                return save(request, asset, {row.signal.name: edit for row in self.rows if (edit := row.edit())})
        elif self.several.is_valid():
            with refusals.on(self.several), naming_the_signal():
                return save(request, asset, self.several.edits())
        elif self.formula.is_valid():
            with refusals.on(self.formula, "formula"):
                return save(request, asset, self.formula.edits())
        elif self.upload.is_valid():
            with self.upload.applying() as tag_list:
                return save(request, asset, tag_list.edits, tag_list.name)
        elif self.advice.is_valid():
            return f"{self.advice.carry_out(asset, whole_group(request, asset), request.user)}."
        return ""


def onward(request: Request, asset: Asset) -> str:
    if (group := whole_group(request, asset)) and advice.awaiting_training(group):
        return reverse("group-settings", args=[group.pk])  # which offers to retrain them all
    if posted(request, "continue"):
        return reverse("asset-training", args=[asset.slug])
    return request.path if posted(request, "formula") else request.get_full_path()  # formulas lead the first page


@may_administer
def settings(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    present = sorted(asset.signals.all(), key=lambda signal: not signal.formula)
    assessment, ungraded = assessed(asset)
    narrowed, text = selections(present, assessment), request.GET.get("q", "").strip().casefold()
    found = [s for s in narrowed.get(request.GET.get("show", ""), present) if text in f"{s.name}\n{s}".casefold()]
    forms = Forms(request, present, found, assessment)
    if done := forms.carry_out(request, asset):
        messages.success(request, done)
        return redirect(onward(request, asset))
    troubles = {problem.signal: problem for problem in problems.of([asset])}
    context = {
        "asset": asset,
        "assessment": assessment,
        "ungraded": ungraded,
        "advice": advice.on(asset, assessment) if assessment else None,
        "most": MOST_SUGGESTED,
        "running": training.starting_point(asset).training.running,
        "present": present,
        "narrowed": narrowed,
        "forms": forms,
        "page": forms.page,
        "rows": [(row, troubles.get(row.signal)) for row in forms.rows],
        **notices(asset),
    }
    return render(request, "pages/manage/signals.html", context, status=forms.status())


@require_safe
@may_administer
def download(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    return as_download(signals.declarations_of(asset).values(), asset.slug)
