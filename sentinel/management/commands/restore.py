from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from monitoring.models import Asset
from review.models import Label
from sentinel import backups
from sentinel.management import base


class Command(base.SiteCommand):
    help = "Fill this site from a backup, which may come from an earlier version or from the other kind of database."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--replace", action="store_true", help="even if the site has assets or users")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        with base.progress_bar("Restoring") as progress:
            backups.restore(file, replace, progress)
        self.stdout.write(f"Restored {file}. Assets: {Asset.objects.count():,}. Labels: {Label.objects.count():,}.")
