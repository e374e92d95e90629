"""Deleting what is no longer needed."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import F
from django.utils import timezone

from monitoring import turns
from monitoring.engine.times import Span, micros
from monitoring.health import dismissals
from monitoring.models import Asset, Import
from monitoring.outages import is_outage
from monitoring.storage import retention, uploads, withdrawals

logger = logging.getLogger(__name__)

RETRIES_END = timedelta(days=2)  # a batch is remembered this long, to recognise it if it is sent again
ABANDONED = timedelta(days=1)  # no file takes this long to read
CONTEXT = 36  # windows whose readings are kept on either side of the evidence, at least


def evidence(asset: Asset) -> list[Span]:
    """Every label, episode and known event, with as much on either side as the episode page shows."""
    width = asset.monitor.model.layout.width if asset.monitor else 0
    periods = (asset.labels.all(), asset.episodes.filter(withdrawn=False), asset.events.all())
    spans = [map(micros, row) for rows in periods for row in rows.values_list("start", "end")]
    return [Span(start - (margin := max(CONTEXT * width, end - start)), end + margin) for start, end in spans]


def forget_imports() -> None:
    """Those whose batches were merged or which never came to count, and the readings of withdrawn ones."""
    now = timezone.now()
    merged = Import.objects.filter(live=True, chunks=None, sequence__lte=F("asset__watermark"))
    turns.delete(merged.filter(created_at__lt=now - RETRIES_END), turns.ROWS)
    abandoned = Import.objects.filter(sequence=None, created_at__lt=now - ABANDONED)
    withdrawals.delete_chunks(abandoned | Import.objects.filter(live=False).exclude(withdrawn_at=None))
    turns.delete(abandoned, turns.ROWS)


def sweep_temporary_files() -> None:
    """Those that a killed web server left behind."""
    for path in settings.TEMP_DIR.glob("*"):
        with suppress(FileNotFoundError):  # its request may end meanwhile
            if path.stat().st_mtime < (timezone.now() - ABANDONED).timestamp():
                (shutil.rmtree if path.is_dir() else Path.unlink)(path)


@contextmanager
def going_on_after_failure(subject: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Could not tidy %s", subject)


def tidy() -> None:
    for chore in (SessionStore.clear_expired, uploads.sweep, sweep_temporary_files, forget_imports):
        with going_on_after_failure("sessions, files and imports"):
            chore()
    with going_on_after_failure("dismissed concerns"):
        dismissals.forget_outdated()
    if settings.RETENTION_DAYS:
        for asset in Asset.objects.exclude(monitor=None):
            with going_on_after_failure(asset):
                retention.prune(asset, timezone.now() - timedelta(days=settings.RETENTION_DAYS), evidence)
