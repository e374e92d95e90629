"""What every page needs."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import permission_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails

from monitoring.models import Asset, Group
from sentinel.models import User

may_read = permission_required("sentinel.read", raise_exception=True)
may_label = permission_required("sentinel.label", raise_exception=True)
may_administer = permission_required("sentinel.administer", raise_exception=True)


class Request(HttpRequest):
    """From someone who is signed in."""

    user: User
    htmx: HtmxDetails


def asset_or_404(slug: str) -> Asset:
    return get_object_or_404(Asset.objects.select_related("monitor__model", "group"), slug=slug)


def require_labeller(request: Request) -> None:
    """For a page that every reader may see, and to which only those who label may post."""
    if request.method == "POST" and not request.user.has_perm("sentinel.label"):
        raise PermissionDenied


def assets_in_chosen_group(request: HttpRequest) -> tuple[QuerySet[Asset], dict[str, Any]]:
    """Those in service, of the URL's group if it names one, and the context of parts/group_select.html."""
    groups, assets = list(Group.objects.all()), Asset.objects.filter(retired_at=None)
    group = next((group for group in groups if str(group.pk) == request.GET.get("group")), None)
    return assets.filter(group=group) if group else assets, {"groups": groups, "group": group}


def page_of(request: HttpRequest, rows: Any, size: int) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def page_or_part(request: Request, template: str, part: str) -> str:
    """One URL serves a page and, to htmx, one of its partials."""
    return f"{template}#{part}" if request.htmx else template


def go_to(request: Request, url: str) -> HttpResponse:
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def back(request: HttpRequest, otherwise: str = "/") -> HttpResponse:
    """To the page that the form names as `next`."""
    url = request.POST.get("next", "")
    return redirect(url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else otherwise)


def posted(request: HttpRequest, form: str | None = None) -> QueryDict | None:
    """What to bind a form to. On a page with several, the button that was pressed names one as `form`."""
    return request.POST if request.method == "POST" and form in (None, request.POST.get("form")) else None


def status(*forms: forms.BaseForm) -> int:
    return 422 if any(form.errors for form in forms) else 200


def differences(form: forms.BaseForm) -> str:
    """What a valid form changes, in words for the audit log. Empty if nothing."""

    def written(field: forms.BoundField, value: Any) -> str:
        text = field.field.prepare_value(value)
        return "none" if text in (None, "") else str(text).replace("\n", ", ")

    pairs = ((field, written(field, field.initial), written(field, form.cleaned_data[field.name])) for field in form)
    return "; ".join(f"{str(field.label).lower()} {old} → {new}" for field, old, new in pairs if old != new)
