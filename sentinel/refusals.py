"""The one place that turns a Refusal into a form's error, a page's message or an API's answer."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.template.response import TemplateResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from monitoring.engine.errors import Refusal


@contextmanager
def on(form: BaseForm, otherwise: str | None = None) -> Iterator[None]:
    """Show it beside the field that it names, or else beside `otherwise`, or above the form."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(refusal.field if refusal.field in form.fields else otherwise, str(refusal))


def as_answer(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return JsonResponse({"detail": str(refusal)}, status=400)


def as_page(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    """A message on the page that was posted from, or a page of its own."""
    origin = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(origin, {request.get_host()}):
        messages.error(request, str(refusal))
        return HttpResponseClientRedirect(origin) if "HX-Request" in request.headers else HttpResponseRedirect(origin)
    return TemplateResponse(request, "refused.html", {"refusal": refusal}, status=422)


class AsPage(MiddlewareMixin):
    """For a refusal that no form has taken."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return as_page(request, error) if isinstance(error, Refusal) else None
