"""Storing one machine's share of a fleet's files."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from monitoring.engine.frame import Frame
from monitoring.engine.times import BEGINNING
from monitoring.models import Asset, Import
from monitoring.models.base import Author
from monitoring.readers import ReadOptions, Report, Split
from monitoring.storage import digests, imports, repeats
from monitoring.text import storable


@dataclass
class FleetFiles:
    paths: list[Path]
    names: list[str]  # as the user calls them
    known_digests: dict[tuple[Split, ReadOptions], str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return title_of(self.names)

    def digest(self, split: Split, options: ReadOptions) -> str:
        """Kept, since every machine asks for it."""
        if (split, options) not in self.known_digests:
            parts = [digests.of_file(path, [options])[options] for path in self.paths]
            parts += [*self.names] if split.asset_per_file else [split.asset_column, split.asset_pattern]
            self.known_digests[split, options] = hashlib.sha256(ascii(parts).encode()).hexdigest()[: digests.LENGTH]
        return self.known_digests[split, options]


def title_of(names: list[str]) -> str:
    return storable(names[0])[:200] + (f" and {len(names) - 1:,} more" if len(names) > 1 else "")


def new_rows(asset: Asset, frames: Iterable[Frame], report: Report) -> Iterator[Frame]:
    """Without the rows that the asset holds already. So a file that has grown costs, and disturbs, only its new end."""
    known, reach = imports.known_signals(asset), dict[str, int]()
    for frame in frames:
        frame = frame.spelt_as(known)
        held, changes, _ = repeats.compare(asset, frame)
        # A row may also undo an earlier row of this file.
        wanted = changes | (frame.times <= max((reach.get(name, BEGINNING) for name in frame.columns), default=0))
        report.discount(frame.take(~wanted), held)
        if len(frame := frame.take(wanted)):
            reach |= {name: max(reach.get(name, BEGINNING), int(frame.times[-1])) for name in frame.columns}
            yield frame


def store(
    asset: Asset,
    files: FleetFiles,
    split: Split,
    options: ReadOptions,
    frames: Iterator[Frame],
    report: Report,
    author: Author,
) -> bool:
    """Returns whether anything was new. The same files, with their times read another way, replace their import."""
    file = digests.recognise(asset, options, lambda ways: {way: files.digest(split, way) for way in ways})
    # An import holds only what was new, so it may have leant on one that has since been withdrawn.
    if digests.seen_before(asset, file.digest) and not asset.imports.exclude(withdrawn_at=None).exists():
        return False
    if asset.readings and not file.mistimed:
        frames = new_rows(asset, frames, report)
    if (first := next(frames, None)) is None:
        return False
    with imports.Staging(asset) as staging:
        staging.add_file(Import(asset=asset, name=files.title, author=author), file, chain([first], frames), report)
    return True
