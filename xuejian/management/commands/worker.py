import time
from contextlib import suppress
from typing import Any

from core.i18n import N_
from core.jobs.models import Queue
from xuejian import checks, supervisor, terminal
from xuejian.management.base import DatabaseCommand


class Command(DatabaseCommand):
    def handle(self, **options: Any) -> None:
        checks.report_deployment_checks(checks.INSTALLATION_TAG)
        with suppress(KeyboardInterrupt), supervisor.supervise_workers(Queue.values):
            terminal.print_note(N_("Workers are running. Press Ctrl-C to stop."))
            while True:
                time.sleep(60)
