"""Django's `migrate`, with the lock, version check and backup of an automatic upgrade."""

from contextlib import nullcontext
from typing import Any

from django.core.management.commands import migrate

from xuejian.backup import schema
from xuejian.database import guard_migration


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        is_read_only = options["plan"] or options["check_unapplied"]
        with nullcontext() if is_read_only else guard_migration():
            if not (is_read_only or options["app_label"] or options["fake"]):
                with schema.schema_transaction():
                    schema.initialize_empty_database()
            super().handle(*args, **options)
