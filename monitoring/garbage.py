"""Keeping Python's garbage collector from holding the write lock.

Its search of all objects stops every thread, in whatever transaction that is. With 100,000 episodes in memory it takes
over a second.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

USUAL, NEVER = gc.get_threshold()[2], 2**30  # searches of the younger objects, between two of all
postponers: set[object] = set()


@contextmanager
def full_collections_postponed() -> Iterator[None]:
    """Until the last thread that asked for it has finished. Young objects are still collected."""
    postponers.add(postponer := object())
    gc.set_threshold(*gc.get_threshold()[:2], NEVER)
    try:
        yield
    finally:
        postponers.remove(postponer)
        if not postponers:
            gc.set_threshold(*gc.get_threshold()[:2], USUAL)
