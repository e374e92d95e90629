import secrets
import signal
import socket
from argparse import ArgumentParser
from ipaddress import ip_address
from typing import Any

import waitress
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db.models import Q

from monitoring.engine.errors import Refusal
from monitoring.models import AuditEntry
from monitoring.readers import limits
from sentinel.management import base
from sentinel.models import Role, User
from sentinel.supervision import supervise


class Command(base.SiteCommand):
    help = "Run the web server and its workers. The first start creates an admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 lets other machines in")
        parser.add_argument("--port", type=int, default=8000, metavar="P", help="(8000)")
        parser.add_argument("--demo", action="store_true", help="add a simulated fleet, unless it is there")
        parser.add_argument("--web-only", action="store_true", help="workers and beat run elsewhere")

    def handle(self, *, host: str, port: int, demo: bool, web_only: bool, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.check()
        listener = listen(host, port)
        url = admit(host, listener)
        if not web_only:
            supervise("worker", "--queue", "scoring")
            supervise("worker", "--queue", "jobs")
            if settings.REDIS_URL:
                supervise("beat")
        if demo:
            from monitoring import demo as fleet

            fleet.create()
        server = waitress.create_server(
            get_wsgi_application(),
            sockets=[listener],
            threads=8,
            ident="Sentinel",
            max_request_body_size=limits.UPLOAD_BYTES + limits.MB,
            connection_limit=2000,  # every feed may keep one open
            asyncore_use_poll=True,
        )
        self.stdout.write(f"Sentinel is running at {url}\n{how_to_sign_in()}")
        self.stdout.flush()
        server.run()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        cause = cause.partition(" (while")[0].rstrip(".")
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from error


def admit(host: str, listener: socket.socket) -> str:
    """Answer to the address that was asked for. Returns its URL."""
    address, port = listener.getsockname()[:2]
    if ip_address(address).is_unspecified:
        settings.ALLOWED_HOSTS += settings.HOSTS or ["*"]
        return f"http://localhost:{port}/ and on this machine's other addresses"
    name = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(name)
    return f"http://{name}:{port}/"


def how_to_sign_in() -> str:
    if User.objects.filter(Q(role=Role.ADMIN) | Q(username="admin")).exists():
        return "To add a user, or set a forgotten password: sentinel adduser NAME --role admin"
    admin = User(username="admin", role=Role.ADMIN)
    admin.set_password(password := secrets.token_hex(10))
    admin.save()
    AuditEntry.record(None, "added a user", admin, "role admin, at the first start")
    return f"Sign in with these. The password is not shown again.\n  username: admin\n  password: {password}"
