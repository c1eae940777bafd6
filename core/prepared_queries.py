"""Querysets that are built and compiled once per process, and executed with different ids."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any

from django.db import connections
from django.db.models import BigIntegerField, Expression, QuerySet


class IdPlaceholder(Expression):
    """Compiles to a query parameter whose value is the placeholder itself."""

    output_field = BigIntegerField()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", (self,)


class PreparedQuery[Row]:
    """The SQL of `queryset`, in which each `IdPlaceholder` stands for an id. No row is cached.

    Building and compiling its querysets took a third of the CPU time of a teacher's report, which
    every teacher opens at once. `build` runs once, so it must not read the clock or the database.
    """

    def __init__(self, build: Callable[[], QuerySet[Any, Row]]) -> None:
        self._build = build

    def fetch_rows(self, **ids: int | str) -> list[Row]:
        """Execute the query with the value in `ids` for each placeholder's name."""
        template, template_compiler, sql, params = self._compiled
        values = [ids[item.name] if isinstance(item, IdPlaceholder) else item for item in params]
        compiler = copy(template_compiler)
        compiler.connection = connections[template.db]  # each thread has its own
        compiler.as_sql = lambda: (sql, values)
        queryset = template.all()
        queryset.query.get_compiler = lambda *args, **kwargs: compiler
        return list(queryset)

    @cached_property
    def _compiled(self) -> tuple[Any, Any, str, Any]:
        queryset = self._build()
        compiler = queryset.query.get_compiler(queryset.db)
        sql, params = compiler.as_sql()
        return queryset, compiler, sql, params
