from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from xuejian import database
from xuejian.arguments import COMMAND_SUMMARIES


class DatabaseCommand(BaseCommand):
    """A command that creates or migrates the database before it runs."""

    requires_system_checks = ()  # `serve` and `worker` run the checks that concern them
    suppressed_base_arguments = {"--force-color", "--no-color", "--traceback", "--verbosity"}

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        self.help = COMMAND_SUMMARIES[subcommand]
        return super().create_parser(prog_name, subcommand, **kwargs)

    def execute(self, *args: Any, **options: Any) -> str | None:
        database.prepare_database()
        return super().execute(*args, **options)
