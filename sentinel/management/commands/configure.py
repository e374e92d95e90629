from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from django.db import transaction

from monitoring import assets, configuration, signals
from monitoring.changes import Change
from monitoring.engine.errors import Refusal
from monitoring.models import Asset
from monitoring.storage import imports
from sentinel.management import base
from sentinel.management.catching_up import catch_up
from sentinel.management.existing import ExistingSiteCommand


class Command(ExistingSiteCommand):
    help = "Make a new monitor version from the options given, and wait until its episodes are there."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="ASSET")
        parser.add_argument("--reason", required=True, metavar="TEXT", help="why, for the version history")
        parser.add_argument("--retrain", action="store_true", help="train again even if no option asks for it")
        parser.add_argument("--criticality", choices=Asset.Criticality.values, help="which counts in the queue's order")
        base.add_monitor_options(parser)

    def handle(self, *, name: str, reason: str, retrain: bool, criticality: str | None, **options: Any) -> None:
        if not reason.strip():
            raise Refusal("Give a reason: it is what the version history shows.")
        asset = assets.get(name)
        change = base.monitor_change(options, imports.file_options(asset))
        tag_list = base.tag_list(options)
        with transaction.atomic() if tag_list else nullcontext(), tag_list.located():
            changed = signals.save(asset, tag_list.edits, None, reason)
            first_training = not asset.monitor and (not criticality or change != Change())
            retrain = retrain or first_training or (bool(tag_list) and signals.need_training(asset))
            outcome = configuration.apply(asset, change, None, reason, train=retrain)
        if changed:
            self.stderr.write(tag_list.report(changed), str)
        if criticality:
            assets.set_criticality(asset, criticality, None)
            self.stderr.write(f"Its criticality is {criticality}.", str)
        elif not changed and outcome is configuration.Outcome.UNCHANGED:
            self.stderr.write("The live version has these settings, so nothing changes.", str)
        self.stdout.write(catch_up(asset))
