from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db import transaction

from monitoring import assets, configuration, names, signals
from monitoring.engine import compiled
from monitoring.models import Asset
from monitoring.readers import ReadOptions, Report
from monitoring.storage import imports
from sentinel.management import base
from sentinel.management.catching_up import catch_up
from sentinel.management.reading_options import add_reading_options, reading_options


class Command(base.SiteCommand):
    help = "Store files' readings under an asset, which is created if new, then train and score."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="ASSET")
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        add_reading_options(parser)
        base.add_monitor_options(parser)

    def handle(self, *, name: str, files: list[Path], **options: Any) -> None:
        known = names.find(name)
        reading = reading_options(options, imports.file_options(known) if known else ReadOptions())
        change = base.monitor_change(options, reading)
        tag_list, changed = base.tag_list(options), []

        @contextmanager
        def with_signals() -> Iterator[None]:
            """The files count only if what was said about their signals fits them."""
            with transaction.atomic():
                yield
                with tag_list.located():
                    changed.extend(signals.save(asset, tag_list.edits, None, tag_list.name))
                configuration.spelt_for(assets.lock(asset), change)

        compiled.warm_up()
        # A running worker must not train before it has the options given.
        asset, created = assets.get_or_create(name, awaits_person=True)
        try:
            with base.progress_bar("Reading") as progress:
                stored = imports.store_files(asset, files, reading, progress=progress, last_transaction=with_signals)
        except BaseException:
            if created:
                Asset.objects.filter(pk=asset.pk, readings=0).delete()
            raise
        for path, source in zip(files, stored, strict=True):
            lines = Report(**source.report).lines() if source else ["Loaded before, so nothing changes."]
            self.stderr.write("\n  ".join([f"{path.name}:", *lines]), str)
        if changed:
            self.stderr.write(tag_list.report(changed), str)
        asset.refresh_from_db()
        configuration.apply_load_options(asset, change, None, files[0].name, bool(tag_list))
        self.stdout.write(catch_up(asset))
