from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from core.i18n import N_
from xuejian import database, progress, terminal
from xuejian.backup.restore import restore_backup
from xuejian.management.base import DatabaseCommand


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        with database.lock_installation(), progress.show_progress(N_("Restoring the backup")):
            terminal.print_messages(*restore_backup(file))
