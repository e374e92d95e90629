"""Short tasks one after the other, and long ones side by side.

Two threads that both score live batches spend much of their time passing the GIL back and forth. They get less done
than one alone, so a worker that had fallen behind would stay behind.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Relay:
    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.latest_finished: threading.Event | None = None

    @contextmanager
    def leg(self) -> Iterator[None]:
        """Waits for the task that came just before, for at most `patience` seconds. So a long task delays only one."""
        finished = threading.Event()
        previous_finished, self.latest_finished = self.latest_finished, finished
        try:
            if previous_finished:
                previous_finished.wait(self.patience)
            yield
        finally:
            finished.set()
