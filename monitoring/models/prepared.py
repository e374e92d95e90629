"""Queries that every live batch asks. The ORM takes ten times as long to write one as the database takes to answer."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, QuerySet
from django.db.models.sql.compiler import SQLCompiler

Value: TypeAlias = int | str | datetime


class Argument(Expression):
    """Stands among a statement's parameters for one that is given later."""

    def __init__(self, position: int) -> None:
        super().__init__(Field())
        self.position = position

    def as_sql(self, compiler: object, connection: object) -> tuple[str, Any]:
        return "%s", (self,)


def for_driver(argument: Value) -> Any:
    if isinstance(argument, datetime):
        return connection.ops.adapt_datetimefield_value(argument)
    return argument if isinstance(argument, str) else int(argument)  # SQLite would take NumPy's integers for bytes


def prepared(query: Callable[..., QuerySet]) -> Callable[..., list[Sequence[Any]]]:
    """The function's `values_list` is written as SQL once, so the function may only put its arguments into lookups."""

    @cache
    def statement(count: int) -> tuple[SQLCompiler, str, Sequence[Any]]:
        compiler = query(*map(Argument, range(count))).query.get_compiler(DEFAULT_DB_ALIAS)
        return compiler, *compiler.as_sql()

    def rows(*arguments: Value) -> list[Sequence[Any]]:
        compiler, sql, parameters = statement(len(arguments))
        values = list(map(for_driver, arguments))
        with connection.cursor() as cursor:
            cursor.execute(sql, [values[p.position] if isinstance(p, Argument) else p for p in parameters])
            return list(compiler.results_iter([cursor.fetchall()], tuple_expected=True))

    return rows
