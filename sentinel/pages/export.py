"""Downloading the reviewed labels."""

from django import forms
from django.http import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_safe

from monitoring.models import Asset
from review.models import Label
from sentinel import downloads
from sentinel.pages.base import Request, may_administer, status


class ExportForm(forms.Form):
    asset = forms.ModelChoiceField(Asset.objects.all(), required=False, to_field_name="slug", empty_label="All assets")
    per = forms.ChoiceField(
        label="One row for each",
        choices={
            "label": "Label, with its reviewer, note and evidence",
            "window": "Window, with its features, score and label",
        },
        initial="label",
        widget=forms.RadioSelect,
    )
    format = forms.ChoiceField(
        choices={"csv": "CSV", "jsonl": "JSON Lines", "parquet": "Parquet"}, initial="csv", widget=forms.RadioSelect
    )


@require_safe
@may_administer
def download(request: Request) -> HttpResponseBase:
    query = request.GET.dict()
    form = ExportForm({"per": "label"} | query if "format" in query else None, initial=query)
    if form.is_valid():
        return downloads.labels(request.user, **form.cleaned_data)
    context = {"form": form, "labelled": Label.objects.current().exists()}
    return render(request, "pages/export.html", context, status=status(form))
