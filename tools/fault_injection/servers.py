"""Private PostgreSQL and Redis servers on loopback, which leave no files behind.

`python -m tools.fault_injection.servers COMMAND...` runs a command with TEST_DATABASE_URL pointing
at a private PostgreSQL server.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import psycopg
import redis

HOST = "127.0.0.1"


def find_free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until[T](condition: Callable[[], T | None], timeout_seconds: float = 90) -> T:
    """Poll `condition`, and return its first true value."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        if waited > timeout_seconds:
            raise TimeoutError(
                f"{condition.__qualname__} was still false after {timeout_seconds} s"
            )
        time.sleep(min(0.05 + waited / 20, 0.3))  # frequent polling would slow the work
    return value


def find_program(name: str) -> str | None:
    """Return the path of program `name`, also searching Debian's PostgreSQL directories."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    return shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *map(str, versions)]))


class PrivateServer(ABC):
    required_program: str
    crash_signal: signal.Signals
    process: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        self.port, self.password = find_free_port(), secrets.token_urlsafe()
        self.directory = Path(tempfile.mkdtemp(prefix=f"xuejian-{self.required_program}-"))
        try:
            self.create_files()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        if hasattr(self, "process"):
            self.stop()
        shutil.rmtree(self.directory)

    def create_files(self) -> None:  # noqa: B027 - only PostgreSQL needs files first
        """Create the files that the server needs in its directory."""

    def start(self) -> None:
        self.process = self.start_process()
        wait_until(self.is_ready, 30)

    def stop(self) -> None:
        self.process.send_signal(self.crash_signal)
        self.process.wait()

    @abstractmethod
    def start_process(self) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    def is_ready(self) -> bool: ...

    def _run(self, name: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        command = [find_program(name) or name, *arguments]
        return subprocess.Popen(command, cwd=self.directory, stdout=quiet, stderr=quiet, **options)


class PostgresServer(PrivateServer):
    required_program = "initdb"
    crash_signal = signal.SIGQUIT  # with no checkpoint, so that it must recover as after a crash
    _user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    @property
    def url(self) -> str:
        return f"postgres://xuejian:{self.password}@{HOST}:{self.port}/postgres"

    def create_files(self) -> None:
        (self.directory / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.directory, self._user)
            shutil.chown(self.directory / "password", self._user)
        account = ["--username=xuejian", "--pwfile=password", "--auth=scram-sha-256"]
        text = ["--encoding=UTF8", "--locale=C.UTF-8"]
        self._run("initdb", "--pgdata=data", "--no-sync", *account, *text, user=self._user).wait()

    def start_process(self) -> subprocess.Popen[bytes]:
        address = ["-h", HOST, "-p", str(self.port), "-k", ""]
        return self._run("postgres", "-D", "data", *address, user=self._user)

    def is_ready(self) -> bool:
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True


class RedisServer(PrivateServer):
    required_program = "redis-server"
    crash_signal = signal.SIGKILL

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}/0"

    def start_process(self) -> subprocess.Popen[bytes]:
        address = ["--bind", HOST, "--port", str(self.port), "--requirepass", self.password]
        return self._run("redis-server", *address, "--save", "")  # so it always starts empty

    def is_ready(self) -> bool:
        try:
            with redis.Redis.from_url(self.url) as client:
                return bool(client.ping())
        except redis.ConnectionError:
            return False


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with PostgresServer() as postgres:
        # Each test is rolled back, so autovacuum would record every table as empty, at a random
        # time. The planner would then join the next test's rows by nested loops.
        with psycopg.connect(postgres.url, autocommit=True) as database:
            database.execute("ALTER SYSTEM SET autovacuum = off")
            database.execute("SELECT pg_reload_conf()")
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": postgres.url})
        )
