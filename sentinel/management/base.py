"""What the commands share: refusals without a traceback, progress, and the monitor options."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from monitoring.changes import Change
from monitoring.engine.detectors import DETECTORS
from monitoring.engine.errors import Refusal
from monitoring.engine.running import Running
from monitoring.engine.settings import Settings, Target
from monitoring.engine.times import parse_duration
from monitoring.readers import ReadOptions, parse_time
from monitoring.tag_lists import TagList
from sentinel.management.exits import as_exit


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def prepare(self) -> None:
        """Runs before the command, under the same handling of errors."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except BrokenPipeError:
            sys.stdout = None  # the reader has gone, so there is nothing left to flush to
        except Refusal as refusal:
            raise as_exit(refusal) from refusal
        except OSError as error:
            raise CommandError(f"{error.filename or 'Failed'}: {error.strerror or error}") from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None


class SiteCommand(Command):
    """A command that needs the database, which it creates or upgrades first."""

    def prepare(self) -> None:
        from django.conf import settings
        from django.db import DatabaseError, connection
        from django.db.migrations.executor import MigrationExecutor
        from filelock import FileLock

        try:
            with FileLock(settings.DATA_DIR / "setup.lock"):
                executor = MigrationExecutor(connection)
                if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                    call_command("migrate", verbosity=0, skip_checks=True)
        except DatabaseError as error:
            raise Refusal(f"The database cannot be opened: {error}") from error


@contextmanager
def progress_bar(first_stage: str) -> Iterator[Callable[..., None]]:
    """Yields `show(share, stage=None)`. A terminal gets a bar; a log gets a line for each stage and each quarter."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True, markup=False), transient=True) as bar:
            task = bar.add_task(first_stage, total=1)
            yield lambda share, stage=None: bar.update(task, completed=share, description=stage)
        return
    shown = (first_stage, -1)

    def show(share: float, stage: str | None = None) -> None:
        nonlocal shown
        if (now := (stage or shown[0], int(4 * share))) != shown:
            shown = now
            print(f"{now[0]}: {share:.0%}", file=sys.stderr)

    yield show


def add_monitor_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("monitor options")
    group.add_argument("--train-from", metavar="TIME", help="start of the training range (the first reading)")
    group.add_argument("--train-until", metavar="TIME", help="its end (after 30 days, or a third of the history)")
    group.add_argument("--window", metavar="LENGTH", help="such as 30s, 5min or 1h (chosen from the data)")
    group.add_argument("--signals", type=Path, metavar="FILE", help="a tag list: kinds, units, limits and formulas")
    group.add_argument("--running", metavar="CONDITION", help='when the machine runs, such as "motor_current > 5"')
    group.add_argument("--detector", choices=list(DETECTORS))
    group.add_argument("--seed", type=int, help="for training (0)")
    threshold = group.add_mutually_exclusive_group()
    threshold.add_argument("--capacity", type=float, metavar="EPISODES_PER_DAY", help="the most that you can review")
    threshold.add_argument("--percentile", type=float, metavar="P", help="of the intensity during calibration")
    threshold.add_argument("--threshold", type=float, metavar="VALUE", help="the opening intensity itself (2)")


def monitor_change(options: dict[str, Any], reading: ReadOptions) -> Change:
    """The monitor options that were given. Times are read as the asset's files are."""
    parsers: dict[str, Callable[[Any], Any]] = {
        "train_from": partial(parse_time, options=reading),
        "train_until": partial(parse_time, options=reading),
        "window": parse_duration,
        "running": Running.parse,
        "detector": str,
        "seed": abs,
    }
    training = {name: parse(options[name]) for name, parse in parsers.items() if options[name] is not None}
    rules = {} if options["threshold"] is None else {"threshold": options["threshold"]}
    targets = (Target(kind, options[kind]) for kind in ("capacity", "percentile") if options[kind] is not None)
    change = Change(training, rules, next(targets, None))
    change.applied_to(Settings())  # refuses a bad option before any work is done
    return change


def tag_list(options: dict[str, Any]) -> TagList:
    """Empty if none was given."""
    return TagList.read(options["signals"]) if options["signals"] else TagList()
