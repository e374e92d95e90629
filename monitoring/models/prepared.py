"""Queries that every live batch asks. The ORM takes ten times as long to write one as the database takes to answer."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, TypeAlias, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Expression, Field, Model, QuerySet
from django.db.models.query import get_related_populators

Value: TypeAlias = int | str | datetime
Row = TypeVar("Row")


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


class Statement:
    """A query's SQL, and how to turn its rows into tuples of values or into model instances, as the ORM would."""

    def __init__(self, query: QuerySet) -> None:
        self.compiler: Any = query.query.get_compiler(DEFAULT_DB_ALIAS)
        self.sql, self.parameters = self.compiler.as_sql()
        select, models = self.compiler.select, self.compiler.klass_info
        columns = [column for column, *_ in select]
        self.converters = self.compiler.get_converters(columns)
        self.gives_instances = query.query.default_cols
        if self.gives_instances:
            self.own_fields = [columns[index].target.attname for index in models["select_fields"]]
            self.related = get_related_populators(models, select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def instance(self, row: Sequence[Any]) -> Model:
        found = self.compiler.query.model.from_db(DEFAULT_DB_ALIAS, self.own_fields, row[: len(self.own_fields)])
        for relation in self.related:
            relation.populate(row, found)
        return found

    def rows(self, arguments: Sequence[Value]) -> list[Any]:
        values = [
            for_driver(arguments[each.position]) if isinstance(each, Argument) else each for each in self.parameters
        ]
        with connection.cursor() as cursor:
            cursor.execute(self.sql, values)
            rows = self.compiler.apply_converters(cursor.fetchall(), self.converters)
        return [self.instance(row) if self.gives_instances else tuple(row) for row in rows]


def prepared(query: Callable[..., "QuerySet[Any, Row]"]) -> Callable[..., list[Row]]:
    """The function's query is written as SQL once, so the function may only put its arguments into lookups.

    It may ask for a `values_list`, or for instances with `select_related`.
    """
    statement = cache(lambda count: Statement(query(*map(Argument, range(count)))))
    return lambda *arguments: statement(len(arguments)).rows(arguments)
