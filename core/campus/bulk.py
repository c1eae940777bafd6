"""Plain SQL for inserts, updates and deletes that are too slow through the ORM."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import batched, chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.models import Model, QuerySet

from core.campus.pinyin import PinyinField
from core.campus.queries import filter_unreferenced, get_referring_fields, is_owned_reference

MAX_QUERY_PARAMETERS = 10_000  # SQLite takes 32,766 and PostgreSQL 65,535
MIN_ROWS_TO_ANALYZE = 500
_SQL_OPERATORS = {"": "=", "gt": ">", "in": "IN"}


def insert_rows(
    model: type[Model],
    rows: Sequence[Mapping[str, Any]],
    *,
    unique_fields: Sequence[str] = (),
    update_fields: Sequence[str] = (),
) -> None:
    """Insert `rows`, which map column names to strings, numbers, booleans or None.

    A missing column gets its field's default. A row that conflicts on `unique_fields` overwrites
    `update_fields` of the stored row instead.
    """
    # With `bulk_create`, storing a list of 40,000 students takes 3.2 s instead of 1.0 s.
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    defaults = {
        field.attname: field.get_db_prep_save(field.get_default(), connection) for field in fields
    }
    if pinyin := next((field for field in fields if isinstance(field, PinyinField)), None):
        rows = [{**row, pinyin.name: pinyin.build_key(row.get("name", ""))} for row in rows]
        if "name" in update_fields:
            update_fields = [*update_fields, pinyin.name]
    quote = connection.ops.quote_name
    on_conflict = ""
    if unique_fields:
        assignments = (f"{name} = excluded.{name}" for name in map(quote, update_fields))
        on_conflict = (
            f"ON CONFLICT ({', '.join(map(quote, unique_fields))}) "
            f"DO UPDATE SET {', '.join(assignments)}"
        )
    values = ([row.get(name, default) for name, default in defaults.items()] for row in rows)
    insert_tuples(model, list(defaults), values, on_conflict)


def insert_tuples(
    model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], on_conflict: str = ""
) -> None:
    """Insert `rows`, each of which has one value for each of `columns`."""
    insert, placeholders = _build_insert(model, columns), f"({', '.join(['%s'] * len(columns))})"
    with connection.cursor() as cursor:
        for batch in batched(rows, MAX_QUERY_PARAMETERS // len(columns), strict=False):
            cursor.execute(
                f"{insert} VALUES {', '.join([placeholders] * len(batch))} {on_conflict}",
                list(chain.from_iterable(batch)),
            )


def insert_selected_rows(model: type[Model], columns: Sequence[str], rows: QuerySet[Any]) -> None:
    """Run INSERT … SELECT. `rows` is a `values_list` with one expression for each of `columns`."""
    # Through `insert_rows`, opening a survey with 320,000 enrolments takes 2.2 s.
    select, parameters = rows.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"{_build_insert(model, columns)} {select}", parameters)


def analyze_tables(*models: type[Model]) -> None:
    """Refresh PostgreSQL's planner statistics after a bulk insert, ahead of autovacuum."""
    # Without it, a new survey of 320,000 enrolments takes 80 submissions a second instead of 120.
    if connection.vendor == "postgresql":
        tables = (connection.ops.quote_name(model._meta.db_table) for model in models)
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE {', '.join(tables)}")


def analyze_on_commit(row_count: int, *models: type[Model]) -> None:
    """Call `analyze_tables` after the commit, if the `row_count` written rows are many."""
    # A preview's rolled-back rows can leave a table recorded as empty, and its joins quadratic.
    if row_count >= MIN_ROWS_TO_ANALYZE:
        transaction.on_commit(lambda: analyze_tables(*models), robust=True)


def update_rows(model: type[Model], lookups: Mapping[str, Any], values: Mapping[str, Any]) -> int:
    """Do as `filter(**lookups).update(**values)`, for the lookups `exact`, `gt` and `in`."""
    # With `QuerySet.update`, sending a message takes 4.4 ms instead of 3.4 ms.
    database = connections[DEFAULT_DB_ALIAS]
    fields = {field.attname: field for field in model._meta.concrete_fields}
    quote = database.ops.quote_name
    assignments = ", ".join(f"{quote(name)} = %s" for name in values)
    parameters = [fields[name].get_db_prep_save(value, database) for name, value in values.items()]
    conditions = []
    for lookup, value in lookups.items():
        name, _, operator = lookup.partition("__")
        operands = value if operator == "in" else [value]
        placeholders = ", ".join(["%s"] * len(operands))
        conditions.append(f"{quote(name)} {_SQL_OPERATORS[operator]} ({placeholders})")
        parameters += [fields[name].get_db_prep_value(operand, database) for operand in operands]
    table, where = quote(model._meta.db_table), " AND ".join(conditions)
    with database.cursor() as cursor:
        cursor.execute(f"UPDATE {table} SET {assignments} WHERE {where}", parameters)
        return int(cursor.rowcount)


def delete_unreferenced(queryset: QuerySet[Any], ignore: Collection[type[Model]] = ()) -> list[int]:
    """Delete the rows that `filter_unreferenced` leaves, and return their primary keys."""
    # With `QuerySet.delete`, removing 40,000 students takes 2.4 s instead of 0.2 s.
    model = queryset.model
    pks = list(filter_unreferenced(queryset, ignore).order_by().values_list("pk", flat=True))
    owned = [field for field in get_referring_fields(model) if is_owned_reference(field, ignore)]
    table = connection.ops.quote_name(model._meta.db_table)
    with connection.cursor() as cursor:
        for batch in batched(pks, MAX_QUERY_PARAMETERS, strict=False):
            for field in owned:
                field.model._base_manager.filter(**{f"{field.name}__in": batch}).delete()
            placeholders = ", ".join(["%s"] * len(batch))
            cursor.execute(f"DELETE FROM {table} WHERE id IN ({placeholders})", batch)
    return pks


def _build_insert(model: type[Model], columns: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
