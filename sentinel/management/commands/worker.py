from argparse import ArgumentParser
from typing import Any

from django.db import connection

from sentinel.management import base
from sentinel.supervision import follow_parent


class Command(base.SiteCommand):
    help = "Run a Celery worker. With REDIS_URL, run as many as you need, and one beat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=["scoring", "jobs"], help="jobs are trainings and uploads (both)")
        parser.add_argument("--concurrency", type=int, metavar="N", help="tasks at once (with Redis, one a core)")

    def handle(self, *, queue: str | None, concurrency: int | None, **options: Any) -> None:
        follow_parent()
        self.check()
        from sentinel.celery import app

        connection.close()  # forked children must not share it
        alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        worker = app.Worker(queues=queue, concurrency=concurrency, quiet=True, redirect_stdouts=False, **alone)
        worker.start()
        raise SystemExit(worker.exitcode)
