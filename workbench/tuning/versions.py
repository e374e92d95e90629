"""An asset's monitor versions: who changed what and why, and rolling back."""

from itertools import zip_longest

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from monitoring import monitors
from workbench.forms import ReasonForm, posted, status
from workbench.pages import Request, administer, asset_or_404, page_of
from workbench.tuning import changes


@administer
def versions(request: Request, slug: str) -> HttpResponse:
    asset = asset_or_404(slug)
    history = asset.monitors.exclude(effective_from=None).select_related("author").prefetch_related("model")
    page = page_of(request, history, 30)
    earlier = history[page.start_index() : page.end_index() + 1]
    rows = [(version, before and changes.between(before, version)) for version, before in zip_longest(page, earlier)]
    return render(request, "workbench/tuning/versions.html", {"asset": asset, "page": page, "rows": rows})


@administer
def version(request: Request, slug: str, number: int) -> HttpResponse:
    asset = asset_or_404(slug)
    old = get_object_or_404(asset.monitors.exclude(effective_from=None), number=number)
    form = ReasonForm(posted(request))
    if form.is_valid():
        new = monitors.adopt(old, request.user, f"Rolled back to {old}: {form.cleaned_data['reason']}")
        messages.success(request, f"Rolled back to {old}, as {new}. The queue follows in a moment.")
        return redirect("versions", slug)
    context = {"asset": asset, "version": old, "form": form, "settings": changes.describe(old)}
    context["changes"] = changes.between(asset.monitor or old, old)
    return render(request, "workbench/tuning/version.html", context, status=status(form))
