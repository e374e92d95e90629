"""From files that hold many machines to assets that are ready for the worker.

All is read before anything is stored, so files that are refused leave nothing behind. After that each machine stands
alone: it is stored whole or not at all, and its failure is only reported.
"""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from monitoring import assets, configuration, group_settings, groups, signals
from monitoring.changes import Change
from monitoring.declarations import spelt_condition
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame
from monitoring.fleets import machines, storing
from monitoring.fleets.spool import FleetSpool
from monitoring.fleets.storing import FleetFiles
from monitoring.models import Asset, Group, Import, Job
from monitoring.models.base import MAX_ATTEMPTS, Author, to_json
from monitoring.outages import is_outage
from monitoring.readers import FleetReport, ReadOptions, Split, read_fleet
from monitoring.readers.reading import Progress
from monitoring.storage import imports
from monitoring.tag_lists import TagList
from monitoring.text import storable

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FleetOrder:
    """One set of choices for all the machines."""

    split: Split
    options: ReadOptions = field(default_factory=ReadOptions)
    change: Change = field(default_factory=Change)
    own_zones: bool = False  # no zone was given, so an asset that has had files keeps theirs


@dataclass(frozen=True)
class MachineResult:
    name: str  # as the files spell it
    asset: int | None = None
    new: bool = False
    stored: int = 0  # rows that added or changed something
    rejected: int = 0
    error: str = ""
    settled_by: str | None = None  # the option that the error names


@dataclass
class FleetResult:
    machines: list[MachineResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # on what belongs to no machine

    @property
    def assets(self) -> QuerySet[Asset]:
        return Asset.objects.filter(pk__in=[machine.asset for machine in self.machines if machine.asset])

    def assets_with_counts(self) -> dict[int, Any]:
        """By key. Each has the number of its episodes as `found`."""
        return self.assets.annotate(found=Count("episodes", filter=Q(episodes__withdrawn=False))).in_bulk()


@dataclass
class ReadFleet:
    """Files that have been read, and can now be stored."""

    files: FleetFiles
    order: FleetOrder
    report: FleetReport
    spool: FleetSpool
    options: dict[str, ReadOptions]  # by machine
    tag_list: TagList
    former: group_settings.Declarations  # the group's, before the tag list

    def __len__(self) -> int:
        return len(self.report.assets) + len(self.report.refusals)

    def store(self, group: Group, author: Author) -> Iterator[MachineResult]:
        """One machine at a time, so that the first can train while the rest are stored."""
        if self.report.assets:
            group = self.set_up(group, author)
        for name, refusal in self.report.refusals.items():
            yield MachineResult(name, error=str(refusal), settled_by=refusal.field)
        for name in machines.in_order_of_claim(self.report.assets):
            yield self.store_machine(group, name, author)

    @transaction.atomic
    def set_up(self, group: Group, author: Author) -> Group:
        """What was said about the signals must fit the files, or nothing is stored."""
        group = groups.get_or_add(group.name, author) if group.pk is None else group
        change, reason = self.order.change, f"Options given with {self.files.title}"
        measured = self.spool.signals
        if self.tag_list:
            with self.tag_list.located():
                group_settings.change_signals(group, self.tag_list.edits, author, reason, sorted(measured))
        if running := change.training.get("running"):
            running = spelt_condition(running, measured | group_settings.signal_names(group))
            change = replace(change, training=change.training | {"running": running})
        group_settings.change(group, change, author, reason)
        file_options, split = storable(to_json(self.order.options)), storable(to_json(self.order.split))
        group_settings.save(group, file_options=file_options, split=split)
        return group

    def store_machine(self, group: Group, name: str, author: Author) -> MachineResult:
        result, report, options = MachineResult(name), self.report.assets[name], self.options[name]
        try:
            if name not in self.spool.pieces:
                raise Refusal("It has no readings.")
            asset, new = machines.claim(group, name, author)
            result = replace(result, asset=asset.pk, new=new, rejected=report.rejected)
            if storing.store(asset, self.files, self.order.split, options, self.spool.frames(name), report, author):
                result = replace(result, stored=report.stored)
            imports.remember(asset, options)
            join(asset, group, author)
            self.configure(asset, author)
            return result
        except Refusal as refusal:
            error = str(refusal)
        except Exception as failure:
            if is_outage(failure):  # no machine's fault, and the next would meet it too
                raise
            logger.exception("The machine %r could not be stored", name)
            error = f"{type(failure).__name__}: {failure}"
        if result.new and Asset.objects.filter(pk=result.asset or 0, readings=0).delete()[0]:
            return MachineResult(name, error=error)
        return replace(result, error=error)

    @transaction.atomic
    def configure(self, asset: Asset, author: Author) -> None:
        asset = assets.lock(asset)
        if self.tag_list:
            with self.tag_list.located():
                edits = group_settings.for_member(asset, self.tag_list.edits, self.former)
                signals.save(asset, edits, author, self.tag_list.name)
        configuration.apply_load_options(asset, self.order.change, author, self.files.title, bool(self.tag_list))


@transaction.atomic
def join(asset: Asset, group: Group, author: Author) -> None:
    """An asset that someone has since moved to another group stays there."""
    asset = assets.lock(asset)
    assets.set_group(asset, asset.group or group, author)


def options_for(group: Group, order: FleetOrder, machine: str) -> ReadOptions:
    with suppress(Refusal):  # raised again when the machine is stored
        if order.own_zones and (asset := machines.asset_of(group, machine)) and asset.file_options is not None:
            return replace(order.options, timezone=imports.file_options(asset).timezone)
    return order.options


def frames(
    group: Group, files: FleetFiles, order: FleetOrder, report: FleetReport, progress: Progress = None
) -> Iterator[tuple[str, Frame]]:
    own = partial(options_for, group, order)
    return read_fleet(files.paths, order.split, order.options, report, progress, file_names=files.names, own=own)


def check(group: Group, order: FleetOrder) -> None:
    """Refuse settings that do not go with the group's, before any work is done."""
    order.change.applied_to(group_settings.monitor_settings(group))


@contextmanager
def read(
    group: Group, files: FleetFiles, order: FleetOrder, progress: Progress, tag_list: TagList | None = None
) -> Iterator[ReadFleet]:
    """The group may be unsaved. It is then added along with its first machine."""
    check(group, order)
    with tempfile.TemporaryFile(dir=settings.DATA_DIR) as scratch:
        report, spool = FleetReport(), FleetSpool(scratch)
        for machine, frame in frames(group, files, order, report, progress):
            spool.add(machine, frame)
        options = {name: options_for(group, order, name) for name in report.assets}
        yield ReadFleet(files, order, report, spool, options, tag_list or TagList(), group_settings.declarations(group))


def still_busy(loaded: QuerySet[Asset]) -> QuerySet[Asset]:
    """Those that have yet to be trained, or to score a file or a new version. A feed's batches do not count."""
    has_job = Exists(Job.objects.pending().filter(asset=OuterRef("pk")))
    new_file = Exists(Import.objects.filter(asset=OuterRef("pk"), live=False, sequence__gt=OuterRef("watermark")))
    untrained = Q(monitor=None, fed_at=None, sequence__gt=F("watermark"))
    behind = Q(new_file) | Q(rules_sequence__gt=F("watermark")) | untrained
    return loaded.filter(Q(has_job) | (behind & Q(attempts__lte=MAX_ATTEMPTS)))
