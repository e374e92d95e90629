"""The `sentinel` command."""

import atexit
import gc
import io
import os
import sys

from django.core import management

from monitoring.engine.imports import hidden

STANDALONE = ("scan", "read", "collect")  # they need no site, so they skip Django's set-up and touch no data folder
BRIEF = ("scan", "read", "load")  # start-up is much of their time, and they end before garbage can pile up
USAGE = """Usage: sentinel COMMAND [--help]

  serve              run the web server and its workers
  load               store files under an asset, then train and score
  fleet              the same for files that hold many machines
  configure          change an asset's monitor
  evaluate           measure a monitor against known events
  export             write out the reviewed labels
  scan               backtest files with no database
  read               print a file as Sentinel understands it
  collect            send readings from folders, SQL, MQTT and OPC UA to a site
  adduser            add a user, or issue an API token
  backup, restore    keep a whole site in one file
  worker, beat       run the parts of a scaled-out site

`sentinel help` also lists Django's own commands."""


def write_any_character() -> None:
    """Files and pipes get UTF-8, which is not the default on Windows. A terminal gets escapes for what it lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")


def collect_garbage_rarely() -> None:
    """Searching all that was imported for cycles, time and again and at exit, would take a tenth of a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def keep_arrow_from_pandas() -> None:
    """Arrow imports pandas for its first array, in case that came from there. If that fails, it does not ask again."""
    import pyarrow as pa

    with hidden("pandas"):
        pa.array([0])


def main() -> None:
    write_any_character()
    command = sys.argv[1] if sys.argv[1:] else "--help"
    if command in BRIEF:
        collect_garbage_rarely()
        keep_arrow_from_pandas()
    if command in ("--help", "-h"):
        print(USAGE)
    elif command in STANDALONE:
        management.load_command_class("sentinel", command).run_from_argv(sys.argv)
    else:
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "sentinel.settings")
        management.execute_from_command_line(sys.argv)
