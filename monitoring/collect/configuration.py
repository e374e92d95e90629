"""The collector's TOML file."""

import tomllib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from monitoring.collect.contract import LocalPath, Seconds, Source, TomlTable
from monitoring.collect.urls import SiteUrl, Url
from monitoring.engine.errors import Refusal

SOURCES = {"folder": "Folder", "sql": "Sql", "mqtt": "Mqtt", "opcua": "OpcUa"}  # the table and module, and its class

AnyTomlTable = TypeVar("AnyTomlTable", bound=TomlTable)


class Delivery(TomlTable):
    url: SiteUrl
    spool: LocalPath
    interval: Seconds = 5


@dataclass(frozen=True)
class Configuration:
    delivery: Delivery
    sources: list[Source]

    @property
    def secrets(self) -> set[str]:
        values = [value for table in (self.delivery, *self.sources) for _, value in table]
        return {secret for value in values if isinstance(value, Url) for secret in value.secrets}


def read(path: Path) -> Configuration:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Refusal(f"{path} is not valid TOML: {error}.") from None
    tables = {kind: document.pop(kind, []) for kind in SOURCES}
    delivery = _checked(Delivery, {"spool": f"{path.stem}.spool"} | document, path, str(path))
    sources = [source for kind, own in tables.items() for source in _sources(kind, own, path)]
    if not sources:
        raise Refusal(f"{path} has no source. Add one of {', '.join(f'[[{kind}]]' for kind in SOURCES)}.")
    identities = [source.identity for source in sources]
    for source in sources:
        if identities.count(source.identity) > 1:
            raise Refusal(f"{path} has the source {source.label} twice. Join them in one table.")
    return Configuration(delivery, sources)


def _sources(kind: str, tables: Any, path: Path) -> list[Source]:
    if not isinstance(tables, list):
        raise Refusal(f"{path}: write [[{kind}]], with two pairs of brackets.")
    if not tables:
        return []
    try:
        source = getattr(import_module(f"monitoring.collect.{kind}"), SOURCES[kind])
    except ModuleNotFoundError as error:
        raise Refusal(
            f"[[{kind}]] needs {error.name}, which is not installed. Install Sentinel with its extra."
            " In its clone: pip install -c constraints.txt '.[collect]'"
        ) from None
    return [_checked(source, table, path, f"{path}, [[{kind}]] {number}") for number, table in enumerate(tables, 1)]


def _checked(model: type[AnyTomlTable], table: Any, path: Path, place: str) -> AnyTomlTable:
    try:
        return model.model_validate(table, context=path.parent)
    except ValidationError as invalid:
        raise Refusal(f"{place}: {' '.join(_explained(error, model) for error in invalid.errors())}") from None


def _explained(error: Any, model: type[TomlTable]) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"“{key}” is missing."
    if error["type"] == "extra_forbidden":
        keys = [*model.model_fields, *(f"[[{kind}]]" for kind in SOURCES if model is Delivery)]
        return f"“{key}” is not one of {', '.join(keys)}."
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    return f"“{key}”: {message}." if key else f"{message}."
