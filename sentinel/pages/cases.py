"""Open faults, and one case from its first episode to its repair."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring.engine.episodes import Ending
from monitoring.models import Asset, Episode, Group
from review import follow_up, outlook, recovery
from review.models import MAX_NOTE, Case, Triage
from sentinel import refusals
from sentinel.pages.base import Request, may_read, page_of, posted, require_labeller, status
from sentinel.pages.fields import TimeField
from sentinel.pages.label_forms import labellers

PAGE = 50


class FaultFilterForm(forms.Form):
    show = forms.ChoiceField(choices={"": "Open", "repaired": "Repaired"}, required=False)
    asset = forms.ModelChoiceField(Asset.objects.all(), required=False, to_field_name="slug")
    group = forms.ModelChoiceField(Group.objects.all(), required=False, empty_label="All groups")
    mine = forms.BooleanField(required=False)


class OwnerForm(forms.Form):
    owner = forms.ModelChoiceField(labellers(), required=False, empty_label="Nobody")
    work_order = forms.CharField(required=False, max_length=100)


class NoteForm(forms.Form):
    text = forms.CharField(label="Add a note", max_length=MAX_NOTE, widget=forms.Textarea({"rows": 2}))


class RepairForm(forms.Form):
    at = TimeField(label="Repaired at", required=False, help_text="Empty: now.")


class PickedForm(forms.Form):
    case = forms.ModelMultipleChoiceField(follow_up.confirmed_cases())


@may_read
def faults(request: Request) -> HttpResponse:
    require_labeller(request)
    if request.method == "POST":
        picked = PickedForm(request.POST)
        cases = follow_up.described(picked.cleaned_data["case"]) if picked.is_valid() else []
        cases = [fault for fault in cases if not fault.repaired]  # a colleague's date stands
        for fault in cases:
            follow_up.set_repair(fault, follow_up.latest_time(fault), request.user)
        messages.info(request, f"Marked {len(cases)} as repaired." if cases else "Pick the faults that are repaired.")
        return redirect(request.get_full_path())
    form = FaultFilterForm(request.GET)
    form.is_valid()
    wanted = form.cleaned_data
    assets = (wanted["group"].assets if wanted.get("group") else Asset.objects).filter(retired_at=None)
    assets = Asset.objects.filter(pk=wanted["asset"].pk) if wanted.get("asset") else assets
    found = follow_up.repaired_faults(assets) if wanted.get("show") else follow_up.open_faults(assets)
    found = found.filter(owner=request.user) if wanted.get("mine") else found
    page = page_of(request, found.select_related("owner"), PAGE)
    context = {"form": form, "wanted": wanted, "page": page, "faults": follow_up.described(list(page))}
    return render(request, "pages/faults.html", context | {"groups": Group.objects.exists()})


def follow_through(request: Request, fault: follow_up.ConfirmedCase, given: dict[str, Any]) -> bool:
    """Returns whether a form was taken."""
    if given["owner_form"].is_valid():
        follow_up.assign(fault.case, author=request.user, **given["owner_form"].cleaned_data)
    elif given["note_form"].is_valid():
        follow_up.add_note(fault.case, given["note_form"].cleaned_data["text"], request.user)
    elif given["repair_form"].is_valid():
        with refusals.on(given["repair_form"]):
            at = given["repair_form"].cleaned_data["at"] or follow_up.latest_time(fault)
            follow_up.set_repair(fault, at, request.user)
    elif posted(request, "reopen") is not None:
        follow_up.set_repair(fault, None, request.user)
    return request.method == "POST" and not any(form.errors for form in given.values())


@may_read
def case(request: Request, pk: int) -> HttpResponse:
    require_labeller(request)
    case = get_object_or_404(Case.objects.select_related("owner"), pk=pk)
    fault = next(iter(follow_up.described([case] if case.fault else [])), None)
    given = {
        "owner_form": OwnerForm(posted(request, "owner"), initial={"owner": case.owner, "work_order": case.work_order}),
        "note_form": NoteForm(posted(request, "note")),
        "repair_form": RepairForm(posted(request, "repair")),
    }
    if fault and follow_through(request, fault, given):
        return redirect(case)
    members = Episode.objects.filter(triage__case=case).select_related("asset", "monitor", "triage").order_by("-start")
    first = fault.first if fault else members.last()
    ongoing = first and members.filter(asset=first.asset_id, ending=Ending.ONGOING, withdrawn=False).first()
    context = {
        "case": case,
        "fault": fault,
        "first": first,
        "told": ongoing or first,
        "outlook": ongoing and outlook.of(ongoing),
        "page": page_of(request, members, PAGE),
        "waiting": Triage.objects.filter(case=case, leads=True).first(),
        "recoveries": recovery.of(fault) if fault else [],
        "notes": case.notes.select_related("author"),
        "labels": follow_up.noted_verdicts(fault) if fault else [],
        **given,
    }
    return render(request, "pages/case.html", context, status=status(*given.values()))
