from argparse import ArgumentParser
from dataclasses import fields
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.template.defaultfilters import pluralize

from monitoring import group_settings, groups
from monitoring.engine.errors import Refusal
from monitoring.fleets import loading
from monitoring.fleets.loading import FleetOrder, FleetResult, MachineResult
from monitoring.fleets.storing import FleetFiles
from monitoring.health import attention
from monitoring.models import Group
from monitoring.models.base import from_json
from monitoring.readers import FleetReport, ReadOptions, Split
from monitoring.tag_lists import TagList
from sentinel.management import base
from sentinel.management.exits import as_exit
from sentinel.management.reading_options import add_reading_options, reading_options
from sentinel.worker_pool import WorkerPool


class Command(base.SiteCommand):
    help = "Store files that hold many machines, each under an asset of its own in one group, then train and score."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="GROUP")
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        split = parser.add_argument_group("what tells the machines apart").add_mutually_exclusive_group(required=True)
        split.add_argument("--asset-column", default="", metavar="NAME", help="a column")
        split.add_argument("--asset-per-file", action="store_true", help="the file, sheet or member of an archive")
        split.add_argument("--asset-pattern", default="", metavar="PATTERN", help="part of each name: {asset}.{signal}")
        add_reading_options(parser)
        base.add_monitor_options(parser)

    def handle(self, *, name: str, files: list[Path], **options: Any) -> None:
        group = groups.named(name)
        reading = reading_options(options, from_json(ReadOptions, group_settings.stored(group).file_options))
        split = Split(**{field.name: options[field.name] for field in fields(Split)})
        order = FleetOrder(split, reading, base.monitor_change(options, reading), own_zones=not options["timezone"])
        named = FleetFiles(files, [path.name for path in files])
        machines, errors = self.load(group, named, order, base.tag_list(options))
        result = FleetResult(machines)
        concerns = {each.asset.pk: each.concerns for each in attention.of(result.assets)}
        counted = result.assets_with_counts()
        machines.sort(key=lambda machine: machine.name.casefold())
        for asset in (counted[machine.asset] for machine in machines if machine.asset and machine.name not in errors):
            line = f"{asset.slug}: {asset.readings:,} readings, {asset.found:,} episode{pluralize(asset.found)}."
            self.stdout.write(" ".join([line, *(concern.message for concern in concerns.get(asset.pk, []))]))
        for machine_name, error in errors.items():
            self.stderr.write(f"{machine_name} failed: {error}", str)
        new = sum(machine.new for machine in machines)
        count = f"{len(machines):,} machine{pluralize(len(machines))}"
        self.stderr.write(f"{group}: {count}, {new:,} new. Monitors that need attention: {len(concerns):,}.", str)
        if errors:
            raise CommandError(f"{len(errors):,} of {len(machines):,} machines failed.")

    def load(
        self, group: Group, files: FleetFiles, order: FleetOrder, tag_list: TagList
    ) -> tuple[list[MachineResult], dict[str, str]]:
        """Also returns each failed machine's error."""
        machines: list[MachineResult] = []
        with WorkerPool() as pool:
            with (
                base.progress_bar("Reading") as progress,
                loading.read(group, files, order, progress, tag_list) as fleet,
            ):
                for machine in fleet.store(group, None):
                    machines.append(machine)
                    progress(len(machines) / len(fleet), "Storing")
                    if machine.asset and not machine.error:
                        pool.add(machine.asset)
            self.tell_how_it_was_read(files, machines, fleet.report)
            errors = {m.name: str(as_exit(Refusal(m.error, m.settled_by))) for m in machines if m.error}
            names = {machine.asset: machine.name for machine in machines if not machine.error}
            with base.progress_bar("Training and scoring") as progress:
                for done, (asset_id, error) in enumerate(pool.results(), 1):
                    errors |= {names[asset_id]: error} if error else {}
                    progress(done / len(names))
        return machines, errors

    def tell_how_it_was_read(self, files: FleetFiles, machines: list[MachineResult], report: FleetReport) -> None:
        """What holds for all the machines is said once."""
        shared, remarks = report.shared_lines(), report.remarks()
        if unchanged := sum(not (machine.stored or machine.error) for machine in machines):
            remarks.append(f"Nothing is new for {unchanged:,} machine{pluralize(unchanged)}.")
        self.stderr.write("\n  ".join([f"{files.title}:", *shared, *remarks]), str)
        for name in (machine.name for machine in machines if machine.stored):
            own = [line for line in report.assets[name].lines() if line not in shared]
            self.stderr.write(f"  {name}: " + "\n    ".join(own), str)
