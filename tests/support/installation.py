"""Running the real `xuejian` command on a temporary installation."""

import csv
import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

from tools.fault_injection.servers import wait_until
from xuejian import cli

ROOT = Path(__file__).resolve().parents[2]


class InProcessCommand:
    """Runs commands in this process, on the test database."""

    def __init__(self, directory, capture):
        self.directory, self._capture = directory, capture

    def run(self, *arguments, status=0):
        self._capture.readouterr()
        exit_status = 0
        # The test has set up Django and the database, and its transaction must stay open.
        with (
            patch("django.setup"),
            patch("xuejian.database.prepare_database"),
            patch("django.db.connections.close_all"),
        ):
            try:
                cli.main(list(map(str, arguments)))
            except SystemExit as request:
                exit_status = request.code
        result = subprocess.CompletedProcess(arguments, exit_status, *self._capture.readouterr())
        assert exit_status == status, result.stderr
        return result

    def read_table(self, *arguments):
        return list(csv.DictReader(io.StringIO(self.run(*arguments).stdout)))


class Installation(InProcessCommand):
    """Runs commands in subprocesses, with their own data directory."""

    def __init__(self, directory, command=(sys.executable, str(ROOT / "manage.py"))):
        self.directory = directory
        self.command = list(command)
        self.log = directory / "serve.log"
        self.server = None
        self.env = os.environ | {
            "DJANGO_SETTINGS_MODULE": "xuejian.settings",
            "XUEJIAN_DATA_DIR": str(directory / "data"),
            "DATABASE_URL": "",
            "LC_ALL": "C.UTF-8",
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.server and self.server.poll() is None:
            self.stop()

    def run(self, *arguments, status=0):
        result = subprocess.run(
            self.command + list(map(str, arguments)),
            cwd=self.directory,
            env=self.env,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == status, result.stderr
        return result

    def serve(self, *arguments):
        """Start the site on a free port and return its address."""
        with self.log.open("wb") as log:
            self.server = subprocess.Popen(
                [*self.command, "serve", "--port", "0", *arguments],
                cwd=self.directory,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.wait_for_output(r"running at (https?://\S+)/")

    def wait_for_output(self, pattern):
        def search_log():
            assert self.server.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return wait_until(search_log)[1]

    def stop(self):
        """Send SIGINT to the whole process group, as Ctrl-C in a terminal does."""
        os.killpg(self.server.pid, signal.SIGINT)
        self.server.wait(30)
        assert "Traceback" not in self.log.read_text(), self.log.read_text()
