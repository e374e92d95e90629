"""Uploading a file, and seeing how it is read before anything is stored."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core import signing
from django.core.exceptions import NON_FIELD_ERRORS
from django.core.signing import BadSignature
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from monitoring import assets
from monitoring.engine.errors import Refusal
from monitoring.models import Asset
from monitoring.models.base import from_json
from monitoring.readers import ReadOptions, limits
from monitoring.storage import imports
from monitoring.storage.uploads import Upload
from monitoring.work import jobs
from sentinel import refusals
from sentinel.pages.base import Request, asset_or_404, go_to, may_administer, page_or_part, posted, status
from sentinel.pages.manage.asset_forms import AssetForm, PreviewForm
from sentinel.pages.manage.upload_sample import FileSample, sample_of


def preview_url(upload: Upload, fleet: bool = False) -> str:
    """The upload travels signed in the URL, so that looking at a file stores nothing but the file."""
    return reverse("fleet-preview" if fleet else "upload-preview", args=[signing.dumps(upload, salt="upload")])


def upload_in(ticket: str) -> Upload:
    try:
        return Upload(*signing.loads(ticket, salt="upload"))
    except BadSignature:
        raise Http404 from None


def no_longer_waiting(request: Request, upload: Upload) -> HttpResponse:
    messages.warning(request, f"{upload.name} is no longer waiting: it was imported, cancelled or left for a day.")
    return go_to(request, "/manage/")


def too_large() -> str:
    return f"An upload may have at most {limits.UPLOAD_BYTES / limits.GB:g} GB. Compress it with gzip, or split it."


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        """Among several files, an empty one is only a machine that cannot be read."""
        self.allow_empty_file = len(data or []) > 1
        return [forms.FileField.clean(self, file, initial) for file in data or [None]]


class UploadForm(forms.Form):
    file = FilesField(
        label="Sensor file",
        help_text="CSV, TSV, xlsx or Parquet, or gzip or zip of them. One column a signal, or time, tag and value.",
    )

    def __init__(self, data: Any, files: Any, asset: Asset | None) -> None:
        super().__init__(data, files)
        self.most = 1 if asset else settings.DATA_UPLOAD_MAX_NUMBER_FILES
        self.too_many = f"Choose at most {self.most:,} file{pluralize(self.most)}, or put them all into one zip."
        self.fields["file"].widget.attrs |= {
            "multiple": not asset,
            "data-limit": limits.UPLOAD_BYTES,
            "data-too-large": too_large(),
            "data-most": self.most,
            "data-too-many": self.too_many,
        }

    def clean_file(self) -> Any:
        if len(files := self.cleaned_data["file"]) > self.most:
            raise forms.ValidationError(self.too_many)
        if sum(file.size for file in files) > limits.UPLOAD_BYTES:
            raise forms.ValidationError(too_large())
        return files


def sample(form: PreviewForm, upload: Upload) -> FileSample | None:
    """A file that holds several machines is refused with the code “fleet”."""
    if form.is_valid():
        with refusals.on(form):
            try:
                return sample_of(upload.path, form.typed, form.chosen)
            except Refusal as refusal:
                if refusal.field not in ("asset_column", "asset_per_file"):
                    raise
                form.add_error(None, forms.ValidationError(str(refusal), code="fleet"))
    return None


@may_administer
def upload(request: Request) -> HttpResponse:
    asset = asset_or_404(request.GET["asset"]) if "asset" in request.GET else None
    form, fleet = UploadForm(posted(request), request.FILES or None, asset), "fleet" in request.GET and not asset
    if form.is_valid():
        first, *others = files = form.cleaned_data["file"]
        try:
            kept = Upload.keep_several(files) if others else Upload.keep(first, asset.pk if asset else None)
        except OSError as error:
            form.add_error("file", f"The server cannot keep the file: {error.strerror}.")
        else:
            group = {"group": request.GET["group"]} if "group" in request.GET else {}
            return go_to(request, f"{preview_url(kept, fleet or bool(others))}?{urlencode(group)}".rstrip("?"))
    template = page_or_part(request, "pages/manage/upload.html", "form")
    return render(request, template, {"form": form, "asset": asset, "fleet": fleet}, status=status(form))


@may_administer
def preview(request: Request, ticket: str) -> HttpResponse:
    upload = upload_in(ticket)
    if upload.path.is_dir() or upload.fleet_jobs.exists():
        return go_to(request, preview_url(upload, fleet=True))
    if job := upload.jobs.pending().first():
        return go_to(request, f"/manage/assets/{job.asset.slug}/")
    if not upload.path.exists():
        return no_longer_waiting(request, upload)
    asset = get_object_or_404(Asset, pk=upload.asset) if upload.asset else None
    if "cancel" in request.POST:
        upload.cancel()
        return go_to(request, f"/manage/assets/{asset.slug}/data/" if asset else "/manage/")

    failed = upload.jobs.last()
    before = replace(imports.file_options(asset), start="") if asset else ReadOptions()  # a start belongs to one file
    form = PreviewForm(request.POST, from_json(ReadOptions, failed.params["options"]) if failed else before)
    importing, found = "import" in request.POST, sample(form, upload)
    given = request.POST.dict() if request.POST else {"name": Path(upload.name).stem[:100]}
    naming: Any = None if asset else AssetForm(request.POST if importing else None, initial=given)
    if found and all(ignored for _, ignored, _ in found.columns):
        form.add_error(None, "Every signal is ignored. Keep at least one.")
    elif importing and found and (not naming or naming.is_valid()):
        with transaction.atomic():
            asset = asset or assets.add(**naming.cleaned_data, author=request.user, awaits_person=True)
            jobs.order_upload(asset, upload, form.chosen, request.user)
        return go_to(request, f"/manage/assets/{asset.slug}/{'signals' if asset.awaits_person else 'data'}/")
    context: dict[str, Any] = {"upload": upload, "asset": asset, "form": form, "naming": naming, "sample": found}
    context["fleet_url"] = "" if asset else preview_url(upload, fleet=True)
    context["is_fleet"] = form.has_error(NON_FIELD_ERRORS, "fleet")
    template = page_or_part(request, "pages/manage/upload_preview.html", "form")
    return render(request, template, context, status=status(form, naming or form) if request.POST else 200)
