"""Turning a Refusal into a command's exit."""

from django.core.management import CommandError

from monitoring.engine.errors import Refusal

FLAGS = {
    "timezone": "--timezone",
    "day_first": "--day-first or --month-first",
    "decimal": "--decimal-point or --decimal-comma",
    "ignore": "--ignore",
    "encoding": "--encoding",
    "sheet": "--sheet",
    "header_line": "--header-line",
    "time_column": "--time-column",
    "time_format": "--time-format",
    "start": "--start",
    "tag_column": "--tag-column",
    "value_column": "--value-column",
    "asset_column": "sentinel fleet --asset-column for machines, --tag-column for signals, or --ignore",
    "asset_per_file": "sentinel fleet --asset-per-file, or --sheet to read one of them",
    "asset_pattern": "--asset-pattern",
}


def as_exit(refusal: Refusal) -> CommandError:
    """With the option that settles it."""
    return CommandError(f"{refusal} Use {FLAGS[refusal.field]}." if refusal.field in FLAGS else str(refusal))
