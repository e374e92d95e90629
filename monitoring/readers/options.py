"""What a file cannot say about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    timezone: str = "UTC"  # for times that carry no offset
    day_first: bool | None = None  # None: the file's own dates must settle it
    ignore: tuple[str, ...] = ()  # columns, or tags of a long file
