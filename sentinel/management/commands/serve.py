import secrets
import signal
import sys
from argparse import SUPPRESS, ArgumentParser
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.db.models import Q

from monitoring.models import Asset, AuditEntry
from sentinel import server
from sentinel.management.supervision import LongRunning, supervise
from sentinel.models import Role, User


class Command(LongRunning):
    help = "Run the web server and its workers. The first start creates an admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", metavar="H", help="0.0.0.0 lets other machines in")
        parser.add_argument("--port", type=int, default=8000, metavar="P", help="(8000)")
        parser.add_argument("--demo", action="store_true", help="add a simulated fleet, unless it is there")
        parser.add_argument("--demo-if-empty", action="store_true", help=SUPPRESS)
        parser.add_argument("--web-only", action="store_true", help="the workers and the beat run elsewhere")

    def handle(self, *, host: str, port: int, demo: bool, demo_if_empty: bool, web_only: bool, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        listener = server.listen(host, port)
        if not web_only:
            supervise("worker", "--queue", "scoring")
            supervise("worker", "--queue", "jobs")
            if settings.REDIS_URL:
                supervise("beat")
        if demo or (demo_if_empty and not Asset.objects.exists()):
            from monitoring.demo.fleet import create

            create()
        web = server.create(listener)
        self.stdout.write(f"{admit(host, *listener.getsockname()[:2])}\n{how_to_sign_in()}")
        self.stdout.flush()
        web.run()


def admit(host: str, address: str, port: int) -> str:
    """Answer to the host that was asked for, and say where that is."""
    name = f"[{host}]" if ":" in host else host
    if ip_address(address).is_unspecified:
        name = "localhost"
        settings.ALLOWED_HOSTS += settings.HOSTS or ["*"]
    settings.ALLOWED_HOSTS.append(name)
    where = f"Sentinel is running at {settings.SITE_URL or f'http://{name}:{port}'}/"
    if settings.TLS or ip_address(address).is_loopback:
        return where
    return f"{where}\nOther machines can reach it, unencrypted. docs/reference/deployment.md shows how to add TLS."


def how_to_sign_in() -> str:
    if User.objects.filter(Q(role=Role.ADMIN) | Q(username="admin")).exists():
        return f"To add a user, or to set a forgotten password: {sys.executable} -m sentinel adduser NAME --role admin"
    admin = User(username="admin", role=Role.ADMIN)
    admin.set_password(password := secrets.token_hex(10))
    admin.save()
    AuditEntry.record(None, "added a user", admin, "role admin, at the first start")
    return f"Sign in with these. The password is not shown again.\n  username: admin\n  password: {password}"
