"""One worker at a time on a row, on any database, and safe against a worker that dies or stalls."""

import logging
import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from monitoring.engine.errors import Refusal
from monitoring.models.base import MAX_ATTEMPTS, Leased
from monitoring.outages import is_outage
from monitoring.text import storable

logger = logging.getLogger(__name__)

DIED = "The worker died each time it tried this work. It may have run out of memory."
KEEPERS = ThreadPoolExecutor(1000)  # a thread for each lease that is held; starting one for every batch is slow


def error_of(work: Leased) -> str:
    """Why its last attempt failed, if it did."""
    return work.error or (DIED if work.failed else "")


class LeaseLost(Exception):
    """Another worker has taken over, so this one's results must not be stored."""


def free(rows: QuerySet, now: datetime | None = None) -> QuerySet:
    return rows.filter(Q(leased_until=None) | Q(leased_until__lt=now or timezone.now()), attempts__lte=MAX_ATTEMPTS)


class Lease:
    def __init__(self, row: QuerySet) -> None:
        self.row = row  # matches only while the token holds
        self.released = threading.Event()

    def renew(self, **fields: Any) -> None:
        if not self.row.update(**{"leased_until": timezone.now() + settings.LEASE} | fields):
            raise LeaseLost

    @contextmanager
    def commit(self, release: bool = False, **fields: Any) -> Iterator[None]:
        """A transaction that happens only if the lease still holds. The last one releases it."""
        released = {"leased_until": None, "lease_token": 0, "attempts": 0, "error": ""} if release else {}
        with transaction.atomic():
            self.renew(**fields, **released)
            yield

    def keep_alive(self) -> None:
        while not self.released.wait(settings.LEASE.total_seconds() / 4):
            with suppress(DatabaseError, InterfaceError, LeaseLost):
                self.renew()
            connection.close()

    def give_up(self, error: str, attempts: int) -> None:
        pause = settings.LEASE * 2**attempts / 32
        if attempts == MAX_ATTEMPTS:
            attempts += 1  # which marks the work as failed
        self.row.update(error=storable(error), attempts=attempts, lease_token=0, leased_until=timezone.now() + pause)


def claim(row: QuerySet, pk: int) -> Lease | None:
    """Take the row if it is among `row` and free. The attempt counts from now, since a crash reports nothing."""
    token = secrets.randbits(62) + 1
    fields = {"lease_token": token, "leased_until": timezone.now() + settings.LEASE, "attempts": F("attempts") + 1}
    unheld = free(row.filter(pk=pk))
    if not unheld.filter(attempts__lt=MAX_ATTEMPTS).update(**fields):
        unheld.filter(attempts=MAX_ATTEMPTS).update(attempts=MAX_ATTEMPTS + 1, lease_token=0, error=DIED)
        return None
    return Lease(row.model.objects.filter(pk=pk, lease_token=token))


@contextmanager
def working(lease: Lease, attempts: int) -> Iterator[None]:
    """Keep the lease alive, and put any failure on the row, where admins see it."""
    KEEPERS.submit(lease.keep_alive)
    try:
        yield
    except LeaseLost:
        logger.warning("A %s was cancelled, or another worker took it over", lease.row.model._meta.verbose_name)
    except Refusal as refusal:
        lease.give_up(str(refusal), MAX_ATTEMPTS)
    except Exception as error:
        if is_outage(error):  # not this work's fault, so it must not use up its attempts
            logger.error("The database failed: %s", error)
            connection.close()
            lease.give_up(f"The database failed: {error}", 1)
        else:
            logger.exception("Attempt %d at a %s failed", attempts, lease.row.model._meta.verbose_name)
            lease.give_up(f"{type(error).__name__}: {error}", attempts)
    except KeyboardInterrupt:
        lease.give_up("Interrupted.", 0)
        raise
    finally:
        lease.released.set()
