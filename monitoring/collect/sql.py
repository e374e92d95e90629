"""A SQL query, asked again and again for its new rows.

Rows do not become visible in the order of their times or ids: a transaction commits late, or one machine's rows lag
another's. So each poll reads the latest rows once more, and passes on those that it has not seen.
"""

import csv
import hashlib
import io
from collections import deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from threading import Event
from typing import Annotated, Any, Self

import sqlalchemy
from pydantic import Field, model_validator
from sqlalchemy.exc import ArgumentError, DBAPIError

from monitoring.collect import log
from monitoring.collect.contract import Name, Seconds, Source, ZoneName
from monitoring.collect.readings import Reading, readings_in
from monitoring.collect.spool import Spool
from monitoring.collect.urls import Url, url_with
from monitoring.engine.errors import Refusal
from monitoring.readers import AssetMemory, FleetReport, ReadOptions, limits, read_fleet_payload
from monitoring.readers.options import position_of

PAGE_ROWS = 10_000


class Sql(Source):
    url: Annotated[Url, url_with()]
    query: str
    cursor: Name = "time"
    asset: Name | None = None
    timezone: ZoneName = "UTC"
    interval: Seconds = 10
    overlap: int = Field(20_000, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _has_a_driver(self) -> Self:
        try:
            self._engine()
        except ImportError as error:
            raise Refusal(f"Its database needs the driver {error.name}, which is not installed.") from None
        except ArgumentError:
            raise Refusal(f"SQLAlchemy knows no database like {self.url}.") from None
        return self

    @property
    def label(self) -> str:
        return str(self.url)

    @property
    def identity(self) -> str:
        return " ".join([self.label, self.cursor, self.asset or "", *self.query.split()])

    def run(self, spool: Spool, stop: Event) -> None:
        engine = self._engine()
        try:
            with engine.connect() as connection:
                log.logger.info("Reading %s", self.label)
                while not stop.is_set():
                    self._poll(connection, spool)
                    connection.rollback()  # or the next poll might see the same snapshot
                    stop.wait(self.interval)
        except DBAPIError as error:
            raise ConnectionError(str(error.orig)) from None  # without the statement and the link that SQLAlchemy adds

    def _engine(self) -> sqlalchemy.Engine:
        return sqlalchemy.create_engine(self.url.whole, poolclass=sqlalchemy.NullPool)

    def _statement(self, since: Any) -> sqlalchemy.Select:
        query = sqlalchemy.text(self.query.strip().rstrip(";").replace(":", r"\:") + "\n")  # it may end in a comment
        cursor: sqlalchemy.ColumnClause = sqlalchemy.column(self.cursor)
        rows = sqlalchemy.select(sqlalchemy.text("*")).select_from(query.columns().subquery("collected"))
        untyped = sqlalchemy.literal(since, sqlalchemy.types.NullType())  # goes back as the driver gave it
        return rows.where(cursor.is_not(None) if since is None else cursor >= untyped).order_by(cursor)

    def _poll(self, connection: sqlalchemy.Connection, spool: Spool) -> None:
        bookmark = spool.bookmarks().get("latest rows", {})
        seen, latest, changed = set(bookmark.get("digests", ())), LatestRows(self.overlap), False
        statement = self._statement(LatestRows.since(bookmark))
        with connection.execute(statement, execution_options={"stream_results": True}) as result:
            names = list(result.keys())
            cursor = position_of(self.cursor, names, "query")
            position_of("time", names, "query")  # refuses a query without that column
            for page in result.partitions(PAGE_ROWS):
                digests = [_digest(row) for row in page]
                new = [row for row, digest in zip(page, digests, strict=True) if digest not in seen]
                latest.extend([row[cursor] for row in page], digests)
                if changed := changed or bool(new):
                    spool.add(self._readings(names, new, spool), {"latest rows": latest.bookmark(bookmark)})

    def _readings(self, names: list[str], rows: Sequence[Sequence[Any]], spool: Spool) -> Iterator[Reading]:
        """The rows are read as a feed's batch would be. If that fails for all of them, the query needs mending."""
        header, body = self._as_csv([names], "asset"), self._as_csv(rows, self.asset)
        if len(header + body) > limits.BODY_BYTES and len(rows) > 1:
            yield from self._readings(names, rows[: len(rows) // 2], spool)
            yield from self._readings(names, rows[len(rows) // 2 :], spool)
            return
        ignored = () if self.cursor == "time" else (self.cursor,)
        report, memory = FleetReport(), AssetMemory(ReadOptions(self.timezone, ignore=ignored, decimal="."))
        frames = read_fleet_payload(header + body, "text/csv; charset=utf-8", report, lambda _: memory)
        if report.refusals:
            reasons = " ".join(f"{asset}: {refusal}" for asset, refusal in report.refusals.items())
            spool.set_aside.append(f"{self.label}.csv", body, reasons, header)
        for asset, own in [*report.assets.items(), ("no asset", report.unassigned)]:
            if own.rejections:
                log.warn(f"{self.label}: rows of {asset} were left out", own.rejections[0]["reason"])
        for asset, frame in frames.items():
            yield from readings_in(asset, frame)

    def _as_csv(self, rows: Sequence[Sequence[Any]], asset: str | None) -> bytes:
        """Where the source names its one asset, that goes before each row."""
        text = io.StringIO()
        csv.writer(text).writerows([asset, *row] if self.asset else row for row in rows)
        return text.getvalue().encode(errors="replace")


class LatestRows:
    """The last `count` rows of a poll, and all that share a cursor value with the first of them."""

    def __init__(self, count: int) -> None:
        self.count, self.size, self.moved = count, 0, False
        self.groups: deque[tuple[Any, list[int]]] = deque()  # a cursor value, and the digests of its rows

    def extend(self, cursors: list[Any], digests: list[int]) -> None:
        for cursor, digest in zip(cursors, digests, strict=True):
            if not self.groups or self.groups[-1][0] != cursor:
                self.groups.append((cursor, []))
            self.groups[-1][1].append(digest)
        self.size += len(digests)
        while self.size - len(self.groups[0][1]) >= self.count:
            self.size -= len(self.groups.popleft()[1])
            self.moved = True

    def bookmark(self, previous: dict[str, Any]) -> dict[str, Any]:
        digests = {"digests": [digest for _, own in self.groups for digest in own]}
        if not self.moved:
            return previous | digests
        since = self.groups[0][0]
        if isinstance(since, datetime):
            return {"since time": since.isoformat()} | digests
        if isinstance(since, Decimal):
            return {"since": int(since)} | digests
        return {"since": since if isinstance(since, int | float) else str(since)} | digests

    @staticmethod
    def since(bookmark: dict[str, Any]) -> Any:
        return datetime.fromisoformat(bookmark["since time"]) if "since time" in bookmark else bookmark.get("since")


def _digest(row: Sequence[Any]) -> int:
    return int.from_bytes(hashlib.blake2b(repr(tuple(row)).encode(), digest_size=8).digest())
