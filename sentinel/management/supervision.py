"""Child processes that are restarted when they die, and that die with their parent however it ends."""

import logging
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from django.conf import settings
from django.core.checks import Tags
from django.db import connection

from sentinel.management import base

logger = logging.getLogger(__name__)

SUPERVISED = "SENTINEL_SUPERVISED"


def supervise(*arguments: str) -> None:
    """Keep `sentinel ARGUMENTS` running for as long as this process lives."""
    path = os.pathsep.join(filter(None, [str(settings.PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    env = os.environ | {SUPERVISED: "1", "PYTHONPATH": path}
    command = [sys.executable, "-P", "-m", "sentinel", *arguments]

    def keep_running() -> None:
        while True:
            # A session of its own keeps Ctrl-C from it; the pipe that closes when we end is what stops it.
            with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, start_new_session=True) as child:
                code = child.wait()
            logger.error("`%s` ended with code %d and is being restarted", " ".join(arguments), code)
            time.sleep(1)

    threading.Thread(target=keep_running, daemon=True).start()


def exit_with_parent() -> None:
    """Wait on a copy of the parent's pipe: on Windows, a read of stdin itself stalls imports and child processes."""
    pipe = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open() as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(0)  # nothing is lost by leaving at once: a lease just runs out

    threading.Thread(target=wait, daemon=True).start()


class LongRunning(base.SiteCommand):
    """A command that starts only on safe settings, and that may be supervised."""

    def prepare(self) -> None:
        if os.environ.pop(SUPERVISED, None):
            exit_with_parent()
        self.check(tags=[Tags.security])
        super().prepare()
        self.check(tags=[Tags.database], databases=["default"])
        sys.setswitchinterval(0.001)  # beside a busy thread, every query waits this long, often with the write lock
        connection.close()  # forked children must not share it
