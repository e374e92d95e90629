"""Recognising a file or a batch that was stored before."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from django.db.models import QuerySet

from monitoring.engine.frame import Frame
from monitoring.engine.sparse import SparseColumns
from monitoring.engine.threads import map_ahead
from monitoring.models import Asset, Import
from monitoring.models.base import from_json
from monitoring.models.prepared import prepared
from monitoring.readers import ReadOptions

LENGTH = 32
BLOCK_BYTES = 4 * 2**20
ALWAYS_SPELT = ("timezone", "day_first", "ignore", "decimal")
TIME_OPTIONS = ("timezone", "day_first", "time_column", "time_format", "start")


def spelt(options: ReadOptions) -> str:
    """The options as a digest covers them, which is a stored format.

    Other options count only where they are set, so that a new one changes no stored digest.
    """
    given = (f"{name}={value!r}" for name, value in vars(options).items() if value or name in ALWAYS_SPELT)
    return f"ReadOptions({', '.join(given)})"


def of_file(path: Path, readings: Iterable[ReadOptions]) -> dict[ReadOptions, str]:
    """Its digest for each way of reading it, from one pass."""
    digests = {options: hashlib.sha256(spelt(options).encode()) for options in readings}

    def update(block: bytes) -> None:
        for digest in digests.values():
            digest.update(block)

    with path.open("rb") as file:
        list(map_ahead(update, iter(partial(file.read, BLOCK_BYTES), b"")))
    return {options: digest.hexdigest()[:LENGTH] for options, digest in digests.items()}


def of_batch(frame: Frame) -> str:
    """A stored format."""
    digest, columns = hashlib.sha256(repr(list(frame.columns)).encode()), frame.columns
    held = (columns.starts, columns.rows, columns.readings) if isinstance(columns, SparseColumns) else columns.values()
    for array in (frame.times, *held):
        digest.update(array.tobytes())
    return digest.hexdigest()[:LENGTH]


@prepared
def counting_import(asset: int, digest: str) -> QuerySet:
    counting = Import.objects.filter(asset=asset, digest=digest, sequence__isnull=False, withdrawn_at=None)
    return counting.order_by().values_list("pk")[:1]


def seen_before(asset: Asset, digest: str) -> bool:
    return bool(counting_import(asset.pk, digest))


def corrects_times(options: ReadOptions, before: ReadOptions) -> bool:
    """Whether both take the same rows of a file, and put them at other times."""
    retimed = replace(before, **{name: value for name, value in vars(options).items() if name in TIME_OPTIONS})
    return retimed != before and replace(retimed, ignore=options.ignore, decimal=options.decimal) == options


class Recognised(NamedTuple):
    options: ReadOptions
    digest: str
    earlier: list[Import]  # of the same file, however it was read, withdrawn ones too
    mistimed: list[Import]  # those among them that still count, and that this reading corrects


def recognise(
    asset: Asset, options: ReadOptions, digests_for: Callable[[set[ReadOptions]], dict[ReadOptions, str]]
) -> Recognised:
    """A file's digest depends on how it is read, so it is taken for every way in which the asset has read one."""
    files = asset.imports.filter(live=False, sequence__isnull=False, options__isnull=False).defer("report")
    read_as = {source: from_json(ReadOptions, source.options) for source in files}
    digests = digests_for({options, *read_as.values()})
    earlier = [source for source in read_as if source.digest == digests[read_as[source]]]
    mistimed = [source for source in earlier if not source.withdrawn_at and corrects_times(options, read_as[source])]
    return Recognised(options, digests[options], earlier, mistimed)
