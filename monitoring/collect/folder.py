"""A folder that a historian fills. Nothing in it is changed, so it may be read-only."""

import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from threading import Event
from time import monotonic
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from monitoring.collect import log
from monitoring.collect.contract import LocalPath, Name, Seconds, Source, ZoneName
from monitoring.collect.readings import readings_in
from monitoring.collect.spool import Spool
from monitoring.engine.errors import Refusal
from monitoring.engine.frame import Frame, merge
from monitoring.engine.times import BEGINNING, END
from monitoring.readers import FleetReport, ReadOptions, Report, Split, read_file, read_fleet

TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".log", ".lvm", ".jsonl", ".ndjson"}  # these can grow line by line
TEMPORARY_SUFFIXES = {".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".lock"}
READING_OPTIONS = {field.name for field in fields(ReadOptions)}
SPLIT_OPTIONS = {field.name for field in fields(Split)}


class Folder(Source):
    path: LocalPath
    files: str = Field("*", pattern=r"^[^/\\]")
    settle: Seconds = 3
    patience: Seconds = 30

    asset: Name | None = None
    asset_column: str = ""
    asset_per_file: bool = False
    asset_pattern: str = ""

    timezone: ZoneName = "UTC"
    day_first: bool | None = None
    ignore: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    encoding: str = ""
    sheet: str = ""
    header_line: int = Field(0, ge=0)
    time_column: str | tuple[str, ...] = ()
    time_format: str = ""
    tag_column: str = ""
    value_column: str = ""

    @model_validator(mode="after")
    def _names_its_assets(self) -> Self:
        if sum(map(bool, (self.asset, self.asset_column, self.asset_per_file, self.asset_pattern))) != 1:
            raise Refusal("Give one of asset, asset_column, asset_per_file and asset_pattern.")
        if not self.asset:
            self._split()
        return self

    @property
    def label(self) -> str:
        return str(self.path / self.files)

    def run(self, spool: Spool, stop: Event) -> None:
        watch = FolderWatch(self, spool)
        self.check_folder()
        log.logger.info("Reading %s", self.label)
        while not stop.is_set():
            watch.poll(stop)
            stop.wait(self.settle / 2)

    def check_folder(self) -> None:
        if not self.path.is_dir():
            raise Refusal(f"There is no folder {self.path}.")

    def read(self, file: Path, report: FleetReport) -> dict[str, Frame]:
        """Each asset's readings. An asset that cannot be read is left out, and named in the report."""
        given = self.model_dump(include=READING_OPTIONS)
        if isinstance(self.time_column, str):
            given["time_column"] = tuple(name.strip() for name in self.time_column.split(","))
        options = ReadOptions(**given)
        if self.asset:
            report.assets[self.asset] = Report()
            return {self.asset: merge(list(read_file(file, options, report.assets[self.asset])))}
        frames: dict[str, list[Frame]] = {}
        for asset, frame in read_fleet([file], self._split(), options, report):
            frames.setdefault(asset, []).append(frame)
        return {asset: merge(frames.pop(asset)) for asset in report.assets if asset in frames}

    def _split(self) -> Split:
        return Split(**self.model_dump(include=SPLIT_OPTIONS))


@dataclass
class Waiting:
    """A file that has changed since it was last read to its end. The times are the collector's, not the share's."""

    version: list[int]
    changed_at: float
    waiting_since: float
    tried: bool = False  # whether this version was read before its time was up


class FolderWatch:
    def __init__(self, source: Folder, spool: Spool) -> None:
        self.source, self.spool = source, spool
        self.bookmarks = spool.bookmarks()  # by file: the version that was read, and what was sent of each asset
        self.waiting: dict[str, Waiting] = {}
        self.options = zlib.crc32(source.model_dump_json().encode())
        for bookmark in self.bookmarks.values():
            if bookmark["refused with"] not in (None, self.options):  # the change may be what its reason asked for
                bookmark["version"] = None

    def poll(self, stop: Event) -> None:
        files = dict(self._files())
        for name, file in files.items():
            if stop.is_set():
                return
            try:
                self._poll_file(name, file)
            except OSError as error:  # locked by its writer, not ours to read, or gone
                log.warn(f"{file} cannot be read yet", error.strerror or str(error))
        self.waiting = {name: state for name, state in self.waiting.items() if name in files}
        # A share that is not mounted looks like an empty folder, and its files must not count as new afterwards.
        if files and (gone := self.bookmarks.keys() - files.keys()):
            self.spool.add([], dict.fromkeys(gone))
            self.bookmarks = {name: bookmark for name, bookmark in self.bookmarks.items() if name in files}

    def _files(self) -> Iterator[tuple[str, Path]]:
        self.source.check_folder()
        own = self.spool.folder, self.spool.set_aside.folder
        for file in sorted(self.source.path.glob(self.source.files)):
            temporary = file.name.startswith((".", "~")) or file.suffix.lower() in TEMPORARY_SUFFIXES
            if not temporary and file.parent not in own and file.is_file():
                yield file.relative_to(self.source.path).as_posix().encode(errors="replace").decode(), file

    def _poll_file(self, name: str, file: Path) -> None:
        version, now = _version(file), monotonic()
        if version == self.bookmarks.get(name, {}).get("version") or not version[0]:
            return
        state = self.waiting.setdefault(name, Waiting(version, now, now))
        if state.version != version:
            state.version, state.changed_at, state.tried = version, now, False
        is_text, unchanged_for = file.suffix.lower() in TEXT_SUFFIXES, now - state.changed_at
        if unchanged_for >= max(self.source.patience, self.source.settle):
            self._take(name, file, version, last_try=True)
        elif unchanged_for >= self.source.settle and not state.tried and not (is_text and _ends_mid_line(file)):
            state.tried = True
            self._take(name, file, version)
        elif is_text and now - state.waiting_since >= self.source.patience:
            state.waiting_since = now
            self._take_whole_lines(name, file)

    def _take(self, name: str, file: Path, version: list[int], last_try: bool = False) -> None:
        """Until the last try, a file that cannot be read may only be unfinished."""
        frames, reasons, left_out = self._read(file)
        if _version(file) != version:
            return
        if reasons and not last_try:
            self._send(name, frames)
            return
        aside = f"{self.source.path.name}/{name}"
        if reasons:
            self.spool.set_aside.copy(aside, file, " ".join(reasons))
        else:
            self.spool.set_aside.remove(aside)
            log.logger.info("Read %s.%s", file, left_out)
        self._send(name, frames, version, refused=bool(reasons))
        del self.waiting[name]

    def _take_whole_lines(self, name: str, file: Path) -> None:
        """Of a log that never stops growing."""
        content = file.read_bytes()
        end = content.rfind(b"\n") + 1
        end += content.startswith(b"\0", end) and content.startswith(b"\xff\xfe")  # the rest of UTF-16's line end
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder) / file.name).write_bytes(content[:end])
            frames, reasons, _ = self._read(copy)
        if reasons:
            log.warn(f"{file} is still growing, and cannot be read so far", " ".join(reasons))
        self._send(name, frames)

    def _read(self, file: Path) -> tuple[dict[str, Frame], list[str], str]:
        """The frames, why any assets are not among them, and a sentence on rows that were left out."""
        report = FleetReport()
        try:
            frames = self.source.read(file, report)
        except Refusal as refusal:
            return {}, [_with_key(refusal)], ""
        parts = [own for own in (*report.assets.values(), report.unassigned) if own.rejections]
        left_out = ""
        if parts:
            first, count = parts[0].rejections[0], sum(own.rejected for own in parts)
            left_out = f" Rows left out: {count:,}, such as line {first['line']}: {first['reason']}."
        return frames, [f"{asset}: {_with_key(refusal)}" for asset, refusal in report.refusals.items()], left_out

    def _send(
        self, name: str, frames: dict[str, Frame], version: list[int] | None = None, refused: bool = False
    ) -> None:
        """Of a file that has only grown, just the new readings, so that the site need not score the old ones again."""
        sent: dict[str, Any] = dict(self.bookmarks.get(name, {}).get("sent", {}))
        new = []
        for asset, frame in frames.items():
            last, checksum = sent.get(asset, (BEGINNING, None))
            only_grown = _checksum(frame.between(BEGINNING, last)) == checksum
            new.append(readings_in(asset, frame.between(last, END) if only_grown else frame))
            sent[asset] = int(frame.times[-1]) if len(frame) else BEGINNING, _checksum(frame)
        bookmark = {"version": version, "sent": sent, "refused with": self.options if refused else None}
        self.spool.add(chain.from_iterable(new), {name: bookmark})
        self.bookmarks[name] = bookmark


def _version(file: Path) -> list[int]:
    status = file.stat()
    return [status.st_size, status.st_mtime_ns]


def _ends_mid_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - 2))
        return not stream.read().endswith((b"\n", b"\r", b"\n\0"))


def _checksum(frame: Frame) -> int:
    checksum = zlib.crc32(frame.times.tobytes())
    for name, values in frame.columns.items():
        checksum = zlib.crc32(name.encode() + values.tobytes(), checksum)
    return checksum


def _with_key(refusal: Refusal) -> str:
    return f"{refusal} Set “{refusal.field}” in [[folder]]." if refusal.field in Folder.model_fields else str(refusal)
