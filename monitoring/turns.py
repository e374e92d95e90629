"""Long work on the database, in turns short enough that feeds and verdicts get theirs in between.

SQLite has one write lock and no queue for it: whoever waits tries again now and then. So short transactions are not
enough. The lock must also stay free for a while after each.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

from django.db import connection, transaction
from django.db.models import QuerySet

Item = TypeVar("Item")
Transaction = Callable[[], AbstractContextManager[object]]

CHUNKS, EPISODES, ROWS = 8, 50, 500  # of each, what one turn writes or deletes
LONGEST_REST = 0.2  # seconds; twice SQLite's longest wait between two tries


@contextmanager
def resting_after() -> Iterator[None]:
    """For as long as the work took. Within a transaction that would only hold the lock for longer."""
    began = time.monotonic()
    yield
    if not connection.in_atomic_block:
        time.sleep(min(time.monotonic() - began, LONGEST_REST))


def of(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """Slices to store in one transaction each, with a rest between them."""
    last = (len(items) - 1) // size * size
    for first in range(0, last, size):
        with resting_after():
            yield items[first : first + size]
    if items:
        yield items[last:]


def delete(rows: QuerySet, size: int, within: Transaction = transaction.atomic) -> None:
    for keys in of(list(rows.values_list("pk", flat=True)), size):
        with within():
            rows.filter(pk__in=keys).delete()
