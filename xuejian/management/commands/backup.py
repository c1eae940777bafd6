from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from core.i18n import N_
from xuejian import progress, terminal
from xuejian.backup.archive import has_backup_signature
from xuejian.backup.dump import create_backup
from xuejian.backup.restore import is_installation_empty
from xuejian.management.base import DatabaseCommand


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **options: Any) -> None:
        path = file.resolve()
        if path.exists():
            _check_replaceable(path)
        with progress.show_progress(N_("Writing the backup")):
            create_backup(path)
        text = N_("Wrote %(path)s. It holds everyone's data unencrypted, so keep it safe.")
        terminal.print_note(text, path=str(path))
        if is_installation_empty():
            text = N_("This installation is empty. Check DATABASE_URL and XUEJIAN_DATA_DIR.")
            terminal.print_note(text)


def _check_replaceable(path: Path) -> None:
    if path.is_file() and not path.stat().st_size:
        return
    if not (path.is_file() and has_backup_signature(path)):
        text = N_("%(path)s exists and is not a backup. Choose another file name.")
        raise terminal.build_input_error(text, path=str(path))
    if is_installation_empty():
        text = N_("This installation is empty, so %(path)s was left alone. Did you mean restore?")
        raise terminal.build_input_error(text, path=str(path))
