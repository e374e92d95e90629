"""The tasks, and sending them. Each may run twice or not at all: leases and the sweeper make up for it."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections, connection
from kombu.exceptions import KombuError
from redis import RedisError

from monitoring.fleets import jobs as fleet_jobs
from monitoring.models import Job
from monitoring.work import jobs, worker
from sentinel import worker_pool
from sentinel.celery import app
from sentinel.relay import Relay

logger = logging.getLogger(__name__)

DATABASE_FAULTS = (OperationalError, InterfaceError)
BROKER_FAULTS = (KombuError, RedisError, OSError)
BROKER_PAUSE = 30
SCORING = Relay(patience=0.05)  # seconds; several times what a live batch takes
broker_resumes_at = 0.0


def perform(work: Callable[[int], bool], asset_id: int, what: str) -> None:
    began = time.perf_counter()
    close_old_connections()
    if work(asset_id):
        logger.info("%s on asset %d in %.2f s", what, asset_id, time.perf_counter() - began)


def catch_up_unflushed(asset_id: int) -> bool:
    """SQLite holds its one lock while it waits for the disk, and scores need no such wait.

    The next batch or verdict flushes all before it, and what a power cut loses before that is scored again.
    """
    if connection.vendor != "sqlite":
        return worker.catch_up(asset_id)
    connection.cursor().execute("PRAGMA synchronous=NORMAL")
    try:
        return worker.catch_up(asset_id)
    finally:
        connection.cursor().execute("PRAGMA synchronous=FULL")


@app.task(queue="scoring", throws=DATABASE_FAULTS)
def catch_up(asset_id: int) -> None:
    with SCORING.leg():
        perform(catch_up_unflushed, asset_id, "Caught up")


@app.task(queue="jobs", throws=DATABASE_FAULTS)
def run_job(asset_id: int) -> None:
    perform(jobs.run_next, asset_id, "Ran a job")


@app.task(queue="jobs", throws=DATABASE_FAULTS)
def import_fleet(job_id: int) -> None:
    close_old_connections()
    if fleet_jobs.run(job_id) and not settings.REDIS_URL:
        worker_pool.help_with(fleet_jobs.unfinished_assets(job_id))


def publish(asset_id: int) -> None:
    """Spare new work the wait for the sweeper. A broker that fails is left alone, so that feeds do not wait on it."""
    global broker_resumes_at
    if time.monotonic() < broker_resumes_at:
        return
    try:
        catch_up.delay(asset_id)
        if Job.objects.pending().filter(asset_id=asset_id).exists():
            run_job.delay(asset_id)
    except BROKER_FAULTS + DATABASE_FAULTS as error:
        broker_resumes_at = time.monotonic() + BROKER_PAUSE
        logger.warning("New work is left to the sweeper for %d s: %s", BROKER_PAUSE, error)
