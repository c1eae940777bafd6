"""The database schema as migrations describe it, which may be that of an earlier release."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations import RenameField, RenameModel, RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model

type MigrationKeys = list[tuple[str, str]]

# Not backed up: sessions and sign-in attempts must not be restored, and `migrate` fills the rest.
_THIRD_PARTY_APPS = {"auth", "axes", "contenttypes", "sessions"}

BATCH_SIZE = 200  # a row may hold a whole trained model


def get_applied_migrations() -> MigrationKeys:
    applied = MigrationRecorder(connection).applied_migrations()
    return sorted(key for key in applied if key[0] not in _THIRD_PARTY_APPS)


def are_migrations_known(migrations: Iterable[tuple[str, str]]) -> bool:
    return set(migrations).issubset(MigrationLoader(None).graph.nodes)


def get_historical_models(migrations: MigrationKeys) -> dict[str, type[Model]]:
    """Return this project's models after `migrations` by label, including many-to-many tables."""
    apps = MigrationLoader(None).graph.make_state(migrations).apps
    return {
        model._meta.label_lower: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.app_label not in _THIRD_PARTY_APPS
    }


def get_historical_names(
    model: type[Model], migrations: MigrationKeys
) -> tuple[str, dict[str, str]]:
    """Return the label that `model` had after `migrations`, and the name that each field had."""
    graph, app_label = MigrationLoader(None).graph, model._meta.app_label
    (latest,) = graph.leaf_nodes(app_label)
    later_operations = [
        operation
        for key in graph.forwards_plan(latest)
        if key[0] == app_label and key not in migrations
        for operation in graph.nodes[key].operations
    ]
    model_name = model._meta.model_name
    field_names = {field.name: field.name for field in model._meta.concrete_fields}
    for operation in reversed(later_operations):
        if isinstance(operation, RenameModel) and operation.new_name_lower == model_name:
            model_name = operation.old_name_lower
        elif isinstance(operation, RenameField) and operation.model_name_lower == model_name:
            field_names = {
                current: operation.old_name if name == operation.new_name else name
                for current, name in field_names.items()
            }
    return f"{app_label}.{model_name}", field_names


@contextmanager
def schema_transaction() -> Iterator[None]:
    """Open a transaction for schema changes. SQLite needs its foreign key checks off first."""
    with connection.constraint_checks_disabled(), transaction.atomic():
        yield


def apply_migrations() -> None:
    """Run every pending migration. Call it inside `schema_transaction`."""
    if not initialize_empty_database():
        executor = MigrationExecutor(connection, _flush_deferred_constraints)
        executor.migrate(executor.loader.graph.leaf_nodes())
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)


def initialize_empty_database() -> bool:
    """Create an empty database's tables as one squashed migration would. Return whether it did.

    This takes 1 s, where running each migration takes over 10 s. It does not apply if any data
    migration lacks `elidable=True`, since that one may have to seed a new database.
    """
    if connection.introspection.table_names():
        return False
    graph = MigrationLoader(None).graph
    if any(
        isinstance(operation, RunPython | RunSQL) and not operation.elidable
        for (app_label, _name), migration in graph.nodes.items()
        if app_label not in _THIRD_PARTY_APPS
        for operation in migration.operations
    ):
        return False
    create_tables(graph.make_state().apps.get_models(), graph.nodes)
    return True


def create_tables(models: Iterable[type[Model]], migrations: Iterable[tuple[str, str]]) -> None:
    """Create empty tables for `models`, and record `migrations` as applied without running them."""
    recorder, nodes = MigrationRecorder(connection), MigrationLoader(None).graph.nodes
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in models:
            if model._meta.can_migrate(connection) and not model._meta.auto_created:
                editor.create_model(model)
        for key in migrations:
            for app, name in (*nodes[key].replaces, key):
                recorder.record_applied(app, name)


def get_columns(model: type[Model]) -> dict[str, Field[Any, Any]]:
    return {field.attname: field for field in model._meta.concrete_fields}


def _flush_deferred_constraints(action: str, *args: object) -> None:
    # PostgreSQL refuses to alter a table that has deferred checks pending in the transaction.
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()
