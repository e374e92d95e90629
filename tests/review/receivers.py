"""Real receivers of notifications, and a feed that ends now."""

import asyncio
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller
from django.db import connection
from django.utils import timezone

from monitoring.engine.times import HOUR, MINUTE, micros
from monitoring.readers import Report
from monitoring.storage import batches
from monitoring.work import worker
from review.models import Destination
from tests import plants
from tests.sites import free_port

PAGE, SECRET = "/manage/notifications/", "s3cr3t-t0ken"
ONGOING = ("pressure", 94, 96, 3.0)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = 500 if message.get("channel") in self.server.broken_channels else self.server.status
        if status < 400:
            self.server.received.append(message)
        time.sleep(self.server.delay)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.delay, server.broken_channels, server.received = 200, 0, [], []
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


class Mailboxes:
    def __init__(self):
        self.dead, self.slow, self.received, self.mails = {"gone@plant.test"}, set(), [], []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.dead:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received += envelope.rcpt_tos
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        if self.slow.intersection(envelope.rcpt_tos):
            await asyncio.sleep(5)
        return "250 OK"


@pytest.fixture
def mail():
    server = Controller(mailboxes := Mailboxes(), hostname="127.0.0.1", port=free_port())
    mailboxes.url = f"mailto://127.0.0.1:{server.port}?from=sentinel@plant.test"
    server.start()
    yield mailboxes
    server.stop()


@pytest.fixture
def destination(db, hook):
    return Destination.objects.create(name="Control room", url=hook.url, min_severity=0, site="http://plant.test")


class Feed:
    """Ninety-six hours of readings that end now, of which the first ninety are loaded from a file."""

    def __init__(self, *faults, name="compressor"):
        self.start = micros(timezone.now()) // MINUTE * MINUTE - 96 * HOUR
        self.frame, self.sent = plants.readings(faults=faults, start=self.start), self.start + 90 * HOUR
        settings = plants.settings(window=MINUTE, train_until=self.start + 48 * HOUR)
        self.asset = plants.load(name, self.frame.between(0, self.sent), settings)

    def send(self, minutes_ago=0):
        until = self.start + 96 * HOUR - minutes_ago * MINUTE
        batches.store(self.asset, self.frame.between(self.sent, until), Report())
        self.sent = until
        worker.finish(self.asset)


def in_workers_at_once(chore, workers):
    together = threading.Barrier(workers)

    def work(_):
        together.wait()
        chore()
        connection.close()

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(work, range(workers)))
