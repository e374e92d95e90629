"""What every source is: one table of the TOML file, and a loop that fills a spool."""

from abc import abstractmethod
from pathlib import Path
from threading import Event
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationInfo

from monitoring.collect.spool import Spool
from monitoring.engine.errors import Refusal
from monitoring.engine.times import SECOND, parse_duration
from monitoring.readers.roles import clean_name
from monitoring.readers.zones import zone_named


def _seconds(text: object) -> float:
    if not (duration := parse_duration(str(text))):
        raise Refusal("It must be longer than zero.")
    return duration / SECOND


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (Path(info.context or "") / path.expanduser()).resolve()


def _known_zone(name: str) -> str:
    zone_named(name, "")
    return name


Seconds = Annotated[float, BeforeValidator(_seconds)]  # written as "10s"
LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
ZoneName = Annotated[str, AfterValidator(_known_zone)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), AfterValidator(clean_name)
]


class TomlTable(BaseModel):
    """A table of the TOML file. Its fields are the keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Source(TomlTable):
    @property
    @abstractmethod
    def label(self) -> str:
        """What the log calls it. It holds no secret."""

    @property
    def identity(self) -> str:
        """What its spool belongs to. A source whose identity changes starts from the beginning."""
        return self.label

    @abstractmethod
    def run(self, spool: Spool, stop: Event) -> None:
        """Read until `stop` is set, starting where `spool.bookmarks()` says.

        The process may be killed at any moment. So move a bookmark only with or after the readings that it stands for,
        and acknowledge nothing before `spool.add` has returned. A reading may be added twice, as long as it has the
        same time both times: the site stores it once.

        Raise on any failure. The collector logs it, and calls this again.
        """
