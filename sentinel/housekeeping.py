"""Deleting what is no longer needed."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from monitoring.engine.times import Span, micros
from monitoring.health import dismissals
from monitoring.models import Asset
from monitoring.outages import is_outage
from monitoring.storage import retention, uploads, withdrawals

logger = logging.getLogger(__name__)

RETRIES_END = timedelta(days=2)  # a batch is remembered this long, to recognise it if it is sent again
ABANDONED = timedelta(days=1)  # no file takes this long to read
CONTEXT = 36  # windows


def evidence(asset: Asset) -> list[Span]:
    """Every label, episode and known event, with as much on either side as the episode page shows."""
    width = asset.monitor.model.layout.width if asset.monitor else 0
    periods = (asset.labels.all(), asset.episodes.filter(withdrawn=False), asset.events.all())
    spans = [map(micros, row) for rows in periods for row in rows.values_list("start", "end")]
    return [Span(start - (margin := max(CONTEXT * width, end - start)), end + margin) for start, end in spans]


def tidy_asset(asset: Asset) -> None:
    now = timezone.now()
    merged = asset.imports.filter(live=True, chunks=None, sequence__lte=asset.watermark)
    merged.filter(created_at__lt=now - RETRIES_END).delete()
    asset.imports.filter(sequence=None, created_at__lt=now - ABANDONED).delete()
    withdrawals.sweep(asset)
    if settings.RETENTION_DAYS:
        retention.prune(asset, now - timedelta(days=settings.RETENTION_DAYS), evidence)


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
    for chore in (SessionStore.clear_expired, uploads.sweep, sweep_temporary_files):
        with going_on_after_failure("sessions and files"):
            chore()
    with going_on_after_failure("dismissed concerns"):
        dismissals.forget_outdated()
    for asset in Asset.objects.all():
        with going_on_after_failure(asset):
            tidy_asset(asset)
