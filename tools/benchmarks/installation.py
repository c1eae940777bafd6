"""A temporary installation, used through the `xuejian` command or from this process."""

import csv
import io
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from django.db import connection

from xuejian.database import prepare_database

_XUEJIAN = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
_POLL_INTERVAL = 0.02  # seconds


@dataclass(frozen=True)
class ProcessResult:
    seconds: float
    megabytes: float
    """The peak resident memory of the process and its children together."""
    output: str

    @property
    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.output)))


class BenchmarkInstallation:
    def __init__(self, parent_directory: Path, **settings: str) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=parent_directory))
        self.database = self.directory / "xuejian.sqlite3"
        self.environment = os.environ | {"XUEJIAN_DATA_DIR": str(self.directory)} | settings

    def copy(self) -> BenchmarkInstallation:
        duplicate = BenchmarkInstallation(self.directory.parent)
        with closing(sqlite3.connect(self.database)) as original:
            original.execute("VACUUM INTO ?", [str(duplicate.database)])
        return duplicate

    def run_command(self, *arguments: object) -> ProcessResult:
        return self.time_process([*_XUEJIAN, *map(str, arguments)])

    def time_process(self, command: Sequence[str]) -> ProcessResult:
        output, start, peak = self.directory / "output", time.perf_counter(), 0.0
        with output.open("wb") as file, self._start_process(command, file) as process:
            while process.poll() is None:
                peak = max(peak, _measure_megabytes(process.pid))
                time.sleep(_POLL_INTERVAL)
        assert process.returncode == 0, self.log_path.read_text()
        return ProcessResult(time.perf_counter() - start, peak, output.read_text("utf-8"))

    @contextmanager
    def run_server(self, *arguments: str) -> Iterator[str]:
        """Run the site for the duration of the block, and yield its URL."""
        with self.run_in_background("serve", "--port", "0", *arguments) as server:
            while not (match := re.search(r"running at (http://\S+)/", self.log_path.read_text())):
                assert server.poll() is None, self.log_path.read_text()
                time.sleep(_POLL_INTERVAL)
            yield match[1]

    def run_demo_server(self) -> AbstractContextManager[str]:
        self.database = self.directory / "demo" / self.database.name
        return self.run_server("--demo")

    @contextmanager
    def run_in_background(self, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
        with (
            self.log_path.open("ab") as log,
            self._start_process([*_XUEJIAN, *arguments], log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def use_database(self) -> Iterator[None]:
        """Point this process's database connection at this installation during the block."""
        previous_database = connection.settings_dict["NAME"]
        try:
            _switch_database(self.database)
            prepare_database()
            yield
        finally:
            _switch_database(previous_database)

    @property
    def log_path(self) -> Path:
        return self.directory / "log"

    def _start_process(
        self, command: Sequence[str], output: io.BufferedWriter
    ) -> subprocess.Popen[bytes]:
        self.log_path.write_bytes(b"")
        with self.log_path.open("ab") as log:
            return subprocess.Popen(command, env=self.environment, stdout=output, stderr=log)


def _switch_database(database: Path) -> None:
    connection.close()
    connection.settings_dict["NAME"] = database


def _measure_megabytes(pid: int) -> float:
    """Return the resident memory of `pid` and its children, or 0 where /proc is missing."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = Path(f"/proc/{pid}/task").glob("*/children")  # each thread has its own
        children = [child for path in lists for child in path.read_text().split()]
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(
            map(_measure_megabytes, map(int, children))
        )
    return 0
