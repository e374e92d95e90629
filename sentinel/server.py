"""The web server: waitress, on a socket that is already open."""

import gc
import select
import socket
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from ipaddress import ip_address
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import waitress
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.http import parse_cookie
from django.urls import reverse
from filelock import FileLock
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.proxy_headers import proxy_headers_middleware

from monitoring.engine.errors import Refusal
from monitoring.readers import limits

# Every feed may keep one open. Windows has only select(), which fails past 512.
CONNECTIONS = 2000 if hasattr(select, "poll") else 500
BODY_BYTES = 4 * limits.BODY_BYTES  # a batch that is merely too large gets the API's own, more helpful, refusal


class Parser(HTTPRequestParser):
    """Waitress writes a body to disk before Django sees it, so only someone signed in may send a huge one."""

    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.content_length >= BODY_BYTES:
            key = parse_cookie(self.headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME)
            try:
                if SESSION_KEY in SessionStore(key):
                    self.adj: Any = copy(self.adj)
                    self.adj.max_request_body_size = limits.UPLOAD_BYTES + limits.MB
            finally:
                connection.close()


class UploadChannel(HTTPChannel):
    parser_class = Parser


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (while")[0].rstrip(".")
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from error


def collect_static_files() -> None:
    with FileLock(settings.DATA_DIR / "setup.lock"):
        unused_by_plotly = ["datasets", "templates", "widgetbundle.js"]
        call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=unused_by_plotly)


def behind_proxies(application: WSGIApplication) -> WSGIApplication:
    """Believe the forwarding headers of the proxies only. Waitress by itself takes one address, and no range."""
    headers = {"x-forwarded-for", "x-forwarded-proto"}
    believing = proxy_headers_middleware(application, trusted_proxy="*", trusted_proxy_headers=headers)
    ignoring = proxy_headers_middleware(application)

    def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        is_proxy = any(peer in network for network in settings.PROXIES)
        return (believing if is_proxy else ignoring)(environ, start_response)

    return answer


def create(listener: socket.socket) -> Any:
    with suppress(ImportError, ValueError):  # the usual limit of 1,024 open files is too few for CONNECTIONS
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * CONNECTIONS), hard))
    collect_static_files()
    settings.TEMP_DIR.mkdir(mode=0o700, exist_ok=True)
    tempfile.tempdir = str(settings.TEMP_DIR)
    server: Any = waitress.create_server(
        behind_proxies(get_wsgi_application()),
        sockets=[listener],
        threads=8,
        ident="Sentinel",
        max_request_body_size=BODY_BYTES,
        connection_limit=CONNECTIONS,
        asyncore_use_poll=True,
        clear_untrusted_proxy_headers=False,  # behind_proxies does
    )
    server.channel_class = UploadChannel
    reverse("login")  # imports every view now, not while the first request waits
    gc.freeze()  # or the collector would now and then stop a request to walk through all that was imported
    return server
