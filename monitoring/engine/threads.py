"""Using a second core. Arrow, NumPy, the compressors and the detectors' compiled loops all release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CELLS, FEWEST_COLUMNS = 250_000, 16


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1, waiting: int = 1
) -> Iterator[Result]:
    """Like `map`, but `work` goes on in other threads while the caller makes the next item and uses the last result.

    Items are made in the caller's thread, so they may come from its database connection. With one thread they are
    worked on in order. A lone item, such as a live batch, starts no thread. More `waiting` items keep the threads busy
    through a caller's pauses, at a cost in memory.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(threads) as pool:
        started = deque(pool.submit(work, item) for item in first)
        del first
        while started:
            started.extend(pool.submit(work, item) for item in islice(items, threads + waiting - len(started)))
            yield started.popleft().result()


def by_columns(work: Callable[[slice], Result], shape: tuple[int, ...]) -> Iterator[Result]:
    """Work on a few columns of a table at a time. Small arrays stay in the cache, and need no fresh memory."""
    rows, columns = shape
    count = -(-columns // max(CELLS // rows, FEWEST_COLUMNS))
    slices = (slice(each * columns // count, (each + 1) * columns // count) for each in range(count))
    return map_ahead(work, slices, threads=2)
