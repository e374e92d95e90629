"""The two tasks, and sending them. Both may run twice or not at all: leases and the sweeper make up for it."""

import logging
import time

from celery import signals
from django.db import InterfaceError, OperationalError, close_old_connections
from kombu.exceptions import KombuError
from redis import RedisError

from monitoring import jobs, worker
from monitoring.models import Job
from sentinel.celery import app

logger = logging.getLogger(__name__)

DATABASE_FAULTS = (OperationalError, InterfaceError)
BROKER_FAULTS = (KombuError, RedisError, OSError)
BROKER_PAUSE = 30
broker_resumes_at = 0.0


@app.task(queue="scoring", throws=DATABASE_FAULTS)
def catch_up(asset_id: int) -> None:
    worker.catch_up(asset_id)


@app.task(queue="jobs", throws=DATABASE_FAULTS)
def run_job(asset_id: int) -> None:
    jobs.run_next(asset_id)


@signals.task_prerun.connect
def check_connection(**_: object) -> None:
    close_old_connections()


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
