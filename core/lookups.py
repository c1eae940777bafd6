from typing import Any

from django.db.models import F, QuerySet, Subquery
from django.db.models.lookups import In


class HashedIn(In):
    """An `IN (subquery)` condition that PostgreSQL evaluates in linear time, by a hash table.

    It turns a plain `IN` into a join. If its statistics say that a table is empty, as they do
    after a preview was rolled back, that join is a nested loop over two large tables.
    """

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        sql, params = self.as_sql(compiler, connection)
        return f"({sql}) IS TRUE", params


def match_subquery(field: str, values: QuerySet[Any, Any]) -> HashedIn:
    """Return a condition that `field` is among `values`, which selects one column."""
    return HashedIn(F(field), Subquery(values))
