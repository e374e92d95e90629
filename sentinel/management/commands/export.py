import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from monitoring import assets
from monitoring.engine.errors import Refusal
from review import export
from sentinel.management.existing import ExistingSiteCommand


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """It takes its name, and the place of any earlier file, only once it is complete. A pipe or a device cannot."""
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
        with (scratch := Path(folder, path.name)).open("wb") as file:
            if path.exists():
                shutil.copymode(path, scratch)
            yield file
        scratch.replace(path)


class Command(ExistingSiteCommand):
    help = "Write out the reviewed labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--asset", help="only this asset (all)")
        parser.add_argument("--format", choices=list(export.MEDIA_TYPES), help="(the ending of --out, or else csv)")
        parser.add_argument("--per", choices=["label", "window"], default="label", help="what a row is (label)")
        parser.add_argument("--out", type=Path, metavar="FILE", help="(standard output)")

    def handle(self, *args: Any, asset: str | None, out: Path | None, **options: Any) -> None:
        ending = out.suffix[1:].lower() if out else ""
        format: Any = options["format"] or (ending if ending in export.MEDIA_TYPES else "csv")
        if not options["format"] and ending in ("xlsx", "xls", "json", "gz", "zip"):
            raise Refusal(f"Sentinel does not write .{ending} files. Use .csv, .jsonl or .parquet, or give --format.")
        if format == "parquet" and not out and sys.stdout.isatty():
            raise Refusal("Parquet is not text. Give a file with --out.")
        parts = export.stream(None if asset is None else assets.get(asset), options["per"], format, None)
        with whole_file(out) if out else nullcontext(sys.stdout.buffer) as file:
            file.writelines(parts)
            file.flush()
