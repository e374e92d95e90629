"""What a file cannot say about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    timezone: str = "UTC"  # for times that carry no offset
    day_first: bool | None = None  # None: the file's own dates must settle it
    ignore: tuple[str, ...] = ()  # columns, or tags of a long file
    decimal: str | None = None  # "." or ","; None: the file's own numbers must settle it

    def ignores(self, name: str) -> bool:
        return any(folded(name) == folded(ignored) for ignored in self.ignore)


def folded(name: str) -> str:
    """A name with letter case and spaces set aside."""
    return "".join(name.casefold().split())
