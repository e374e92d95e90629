"""Running the sources and the sender, and again whenever one fails.

Each source has its own process. As threads they would share one interpreter, and the reading of a large file would
slow MQTT until the broker dropped messages.
"""

import hashlib
import multiprocessing
import os
import signal
import sqlite3
import time
from collections.abc import Callable, Collection
from functools import partial
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Event, Thread

from filelock import AcquireReturnProxy, FileLock, Timeout

from monitoring.collect import log
from monitoring.collect.configuration import Configuration
from monitoring.collect.contract import Source
from monitoring.collect.sender import SpoolSender
from monitoring.collect.spool import Spool
from monitoring.engine.errors import Refusal

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 5.0  # seconds before what failed is started again
STOP_SECONDS = 4.0  # for the sources, and then for the sender; cutting one off is as safe as any kill


def run(configuration: Configuration, token: str) -> None:
    """Until Ctrl+C or SIGTERM."""
    delivery, secrets, stop = configuration.delivery, {token, *configuration.secrets}, _stop_on_signal()
    log.start(secrets)
    with _lock(delivery.spool):
        sources = {delivery.spool / _spool_name(source): source for source in configuration.sources}
        # A source that was changed or removed may have left readings behind.
        spools = [_open(path) for path in sorted({*sources, *delivery.spool.glob("*.sqlite3")})]
        log.logger.info("Sending to %s, through %s", delivery.url, delivery.spool)
        sender, sources_ended = SpoolSender(delivery.url, token, spools), Event()
        send = partial(sender.run, delivery.interval, sources_ended)
        sending = Thread(target=_keep_running, args=("Sending", send, sources_ended), daemon=True)
        sending.start()
        _supervise(sources, secrets, stop)
        sources_ended.set()
        sending.join(STOP_SECONDS)
        sent = not sending.is_alive() and all(spool.is_empty() for spool in spools)
        log.logger.info("Stopped. %s", "Everything was sent." if sent else "The spool keeps the rest.")


def _lock(folder: Path) -> AcquireReturnProxy:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / "lock").acquire(timeout=0)
    except Timeout:
        raise Refusal(f"Another collector is using {folder}. Stop it, or give this one its own spool.") from None


def _spool_name(source: Source) -> str:
    return f"{type(source).__name__.lower()}-{hashlib.sha256(source.identity.encode()).hexdigest()[:12]}.sqlite3"


def _open(path: Path) -> Spool:
    try:
        return Spool(path)
    except sqlite3.DatabaseError as error:
        raise Refusal(f"{path} cannot be opened: {error}. If it is damaged, move it out of its folder.") from None


def _supervise(sources: dict[Path, Source], secrets: Collection[str], stop: Event) -> None:
    def start(path: Path) -> BaseProcess:
        context = multiprocessing.get_context("spawn")
        process = context.Process(target=_read, args=(sources[path], path, secrets), daemon=True)
        process.start()
        return process

    processes = {path: start(path) for path in sources}
    while not stop.is_set():
        for path, process in processes.items():
            if not process.is_alive() and not stop.is_set():
                log.warn(f"{sources[path].label} has ended, and is started again", f"exit code {process.exitcode}")
                processes[path] = start(path)
        time.sleep(0.2)  # on Windows, Ctrl+C does not interrupt a wait for an event
    for process in processes.values():
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes.values():
        process.join(max(0, deadline - time.monotonic()))
        process.kill()


def _read(source: Source, path: Path, secrets: Collection[str]) -> None:
    """The whole life of a source's process."""
    stop = _stop_on_signal()
    log.start(secrets)
    Thread(target=_end_with_parent, daemon=True).start()
    spool = Spool(path)
    # Not on the main thread, where a signal's handler could interrupt a wait for the very event that it sets.
    reading = Thread(target=_keep_running, args=(source.label, lambda: source.run(spool, stop), stop))
    reading.start()
    reading.join()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _stop_on_signal() -> Event:
    stop = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _keep_running(label: str, task: Callable[[], None], stop: Event) -> None:
    pause = FIRST_PAUSE
    while not stop.is_set():
        began = time.monotonic()
        try:
            task()
        except Exception as error:  # each library has errors of its own
            log.warn(f"{label} failed, and is tried again", str(error) or type(error).__name__)
        pause = FIRST_PAUSE if time.monotonic() - began > LONGEST_PAUSE else min(2 * pause, LONGEST_PAUSE)
        stop.wait(pause)
