"""The Celery app. The database holds the work; a message only says "look at this asset"."""

import os
import ssl
import warnings

import billiard
import django
from celery import Celery, signals
from celery.exceptions import SecurityWarning
from django.apps import apps
from django.conf import settings

if not apps.ready:  # started as `celery -A sentinel`
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
    django.setup()

MAX_CONCURRENCY = 8  # by default; each task takes up to two of the 100 connections that PostgreSQL usually allows
VERIFIED_TLS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}  # Celery would check nothing

warnings.filterwarnings("ignore", category=SecurityWarning)  # run as root, it advises an option that `serve` lacks

# Celery's Django fix-up would reconnect to the database for every task, and import from the working directory.
app = Celery("sentinel", fixups=[], include=["sentinel.tasks", "sentinel.beat"])
app.conf.update(
    task_ignore_result=True,
    task_default_queue="scoring",
    task_queues={"scoring": {}, "jobs": {}},
    worker_enable_remote_control=False,
    beat_scheduler="celery.beat:Scheduler",
)
if settings.REDIS_URL:
    app.conf.update(
        broker_url=settings.REDIS_URL,
        broker_use_ssl=VERIFIED_TLS if settings.REDIS_URL.startswith("rediss:") else None,
        # Celery's pool of processes needs fork(), which Windows lacks and macOS does not use.
        # Its pool of threads is no substitute: with Redis, that pauses for seconds between tasks.
        worker_pool="prefork" if billiard.get_start_method() == "fork" else "solo",
        worker_concurrency=min(os.cpu_count() or 1, MAX_CONCURRENCY),
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Without time-outs, publishing to a frozen Redis hangs for ever.
        broker_transport_options={
            "socket_timeout": 5,
            "socket_connect_timeout": 1,
            "max_retries": 0,
            "socket_keepalive": True,
            # The sweeper makes up for lost messages. An acknowledgement that Redis dies under would never count
            # as given, and its worker would wait for ever before taking another message.
            "ack_emulation": False,
        },
    )
else:
    app.conf.update(
        broker_url="memory://localhost",
        broker_transport_options={"polling_interval": 0.025},
        worker_pool="threads",
        worker_concurrency=2,
        worker_prefetch_multiplier=0,  # with a limit, this transport pauses for seconds between tasks
    )


@signals.setup_logging.connect
def keep_logging(**_: object) -> None:
    """Having a receiver stops Celery from replacing Django's logging."""
