"""What every view of the admin's pages needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django_htmx.middleware import HtmxDetails

from monitoring.engine.errors import Refusal
from monitoring.models import Asset

administer = permission_required("sentinel.administer", raise_exception=True)


class Request(HttpRequest):
    user: Any
    htmx: HtmxDetails


def asset_or_404(slug: str) -> Asset:
    return get_object_or_404(Asset.objects.select_related("monitor__model", "group"), slug=slug)


def page_of(request: HttpRequest, rows: Any, size: int) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    """For a button, which has no field to show a Refusal beside."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))
