"""Uploading a file, and seeing how it is read before anything is stored."""

from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.core.signing import BadSignature
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django_htmx.http import HttpResponseClientRedirect

from monitoring import jobs
from monitoring.engine.errors import Refusal
from monitoring.models import Asset
from monitoring.models.base import to_json
from monitoring.readers import ReadOptions, limits
from workbench.forms import posted, status
from workbench.pages import Request, administer, asset_or_404
from workbench.site import assets
from workbench.site.forms import AssetForm, NamesField, ReadingForm
from workbench.site.sample import Sample, sample_of
from workbench.site.uploads import Upload


def too_large() -> str:
    return f"A file may have at most {limits.UPLOAD_BYTES / limits.GB:g} GB. Compress it with gzip, or split it."


class UploadForm(forms.Form):
    file = forms.FileField(
        label="Sensor file",
        help_text="CSV, TSV, xlsx or Parquet, or gzip or zip of them. One column a signal, or time, tag and value.",
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["file"].widget.attrs |= {"data-limit": limits.UPLOAD_BYTES, "data-too-large": too_large()}

    def clean_file(self) -> Any:
        if self.cleaned_data["file"].size > limits.UPLOAD_BYTES:
            raise forms.ValidationError(too_large())
        return self.cleaned_data["file"]


class PreviewForm(ReadingForm):
    """Signals are left out by a tick. Other columns, and those of a file that is refused, are typed."""

    also_ignore = NamesField(label="Ignore", required=False, help_text="Names of columns, one a line.")

    def __init__(self, data: Any, ticked: list[str]) -> None:
        super().__init__(data)
        self.ticked = ticked

    @property
    def chosen(self) -> ReadOptions:
        return self.options(self.cleaned_data["also_ignore"] + self.ticked)

    def sample(self, upload: Upload) -> Sample | None:
        if self.is_valid():
            try:
                return sample_of(upload.path, self.options(self.cleaned_data["also_ignore"]), self.chosen)
            except Refusal as refusal:
                self.refuse(refusal)
        return None


def go_to(request: Request, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


@administer
def upload(request: Request) -> HttpResponse:
    asset = asset_or_404(request.GET["asset"]) if "asset" in request.GET else None
    form = UploadForm(posted(request), request.FILES or None)
    if form.is_valid():
        try:
            return go_to(request, Upload.keep(form.cleaned_data["file"], asset.pk if asset else None).url)
        except OSError as error:
            form.add_error("file", f"The server cannot keep the file: {error.strerror}.")
    template = "workbench/site/upload.html" + "#form" * bool(request.htmx)
    return render(request, template, {"form": form, "asset": asset}, status=status(form))


@administer
def preview(request: Request, ticket: str) -> HttpResponse:
    try:
        upload = Upload.from_ticket(ticket)
    except BadSignature:
        raise Http404 from None
    if job := upload.jobs.pending().first():
        return go_to(request, f"/manage/assets/{job.asset.slug}/")
    if not upload.path.exists():
        messages.warning(request, f"{upload.name} is no longer waiting: it was imported, cancelled or left for a day.")
        return go_to(request, "/manage/")
    asset = get_object_or_404(Asset, pk=upload.asset) if upload.asset else None
    if "cancel" in request.POST:
        if not upload.jobs.exists():
            upload.path.unlink()
        return go_to(request, f"/manage/assets/{asset.slug}/data/" if asset else "/manage/")

    failed = upload.jobs.last()
    before = ReadingForm.initial_from(failed.params["options"] if failed else asset.read_options if asset else {})
    form = PreviewForm(request.POST or before, request.POST.getlist("ignore") if request.POST else [*before["ignore"]])
    importing, sample = "import" in request.POST, form.sample(upload)
    given = request.POST.dict() if request.POST else {"name": Path(upload.name).stem[:100]}
    naming = None if asset else AssetForm(request.POST if importing else None, initial=given)
    if sample and all(ignored for _, ignored, _ in sample.columns):
        form.add_error(None, "Every signal is ignored. Keep at least one.")
    elif importing and sample and (not naming or naming.is_valid()):
        asset = start_import(upload, form.chosen, asset or naming, request.user)
        return go_to(request, f"/manage/assets/{asset.slug}/{'signals' if assets.awaits_person(asset) else 'data'}/")
    context = {"upload": upload, "asset": asset, "form": form, "naming": naming, "sample": sample}
    template = "workbench/site/preview.html" + "#form" * bool(request.htmx)
    return render(request, template, context, status=status(form, naming or form) if request.POST else 200)


@transaction.atomic
def start_import(upload: Upload, options: ReadOptions, target: Any, author: Any) -> Asset:
    """`target` is the asset, or the form that names a new one."""
    asset = target if isinstance(target, Asset) else assets.add(target, author, first_settings=None)
    if assets.awaits_person(asset) and not asset.readings:
        Asset.objects.filter(pk=asset.pk).update(read_options=to_json(options))
    upload.jobs.failed().delete()
    if not upload.jobs.exists():  # a second press orders nothing more
        jobs.order_import(asset, upload.path, upload.name, options, author)
    return asset
