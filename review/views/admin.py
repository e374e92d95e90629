"""The desk's pages for admins: the export, and the list of reasons."""

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from monitoring.models import AuditEntry
from review import export
from review.forms import ExportForm, ReasonsForm
from review.models import Label, ReasonList


@permission_required("sentinel.administer", raise_exception=True)
def download(request: HttpRequest) -> HttpResponseBase:
    query = request.GET.dict()
    form = ExportForm({"per": "label"} | query if "format" in query else None, initial=query)
    if form.is_valid():
        return export.download(request.user, **form.cleaned_data)
    context = {"form": form, "labelled": Label.objects.current().exists()}
    return render(request, "review/export.html", context, status=422 if form.errors else 200)


@permission_required("sentinel.administer", raise_exception=True)
def reasons(request: HttpRequest) -> HttpResponse:
    form = ReasonsForm(request.POST or None, initial={"names": "\n".join(ReasonList.current())})
    if not form.is_valid():
        return render(request, "review/reasons.html", {"form": form}, status=422 if form.errors else 200)
    names = ReasonList.objects.create(**form.cleaned_data).names
    AuditEntry.record(request.user, "changed the reasons", "label form", ", ".join(names))
    messages.success(request, "The reasons are saved.")
    return redirect("reasons")
