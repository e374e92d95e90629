"""What happens around every request: a line in the log, and plain answers in place of tracebacks."""

import logging
import time

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.request import split_domain_port
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from monitoring.outages import is_outage

logger = logging.getLogger("sentinel.requests")


class RequestLog(MiddlewareMixin):
    def __call__(self, request: HttpRequest) -> HttpResponse:
        began = time.perf_counter()
        response: HttpResponse = self.get_response(request)  # type: ignore[assignment]
        where, milliseconds = request.META.get("REMOTE_ADDR"), 1000 * (time.perf_counter() - began)
        logger.info("%s %s %r %d %.0f ms", where, request.method, request.path, response.status_code, milliseconds)
        return response


class CheckAddress(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        try:
            host, _ = split_domain_port(request.get_host())
        except DisallowedHost:
            detail = "Sentinel does not answer to this host name. Its admin can add it to SENTINEL_HOSTS."
            return JsonResponse({"detail": detail}, status=400)
        # A program would take a redirect for success, or follow it without its body. On this machine it needs no TLS.
        needs_tls = settings.TLS and host not in settings.LOCAL_HOSTS
        if needs_tls and request.path.startswith("/api/") and not request.is_secure():
            return JsonResponse({"detail": f"This site needs TLS. Send it to {settings.SITE_URL}."}, status=403)
        # PostgreSQL fails on a NUL even in a look-up. Forms refuse it themselves, but addresses pass through no form.
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return JsonResponse({"detail": "An address cannot hold a NUL character."}, status=400)
        return None


class CompressPages(GZipMiddleware):
    """Not downloads, which would be slower and lose their length. Django guards its output against BREACH."""

    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        return response if response.streaming else super().process_response(request, response)


class Outage(MiddlewareMixin):
    """A database that is down, locked or full is answered with 503, which tells a feed to send again."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not is_outage(error):
            return None
        logger.error("The database failed: %s", error)
        detail = "The database is unavailable or its disk is full. Try again shortly."
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": detail}, status=503, headers={"Retry-After": "5"})
        return HttpResponse(render_to_string("500.html"), status=503, headers={"Retry-After": "5"})
