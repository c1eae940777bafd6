"""A temporary installation of real processes, with the embedded or the campus set-up."""

import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import django

from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.messenger_server import FakeMessengerServer
from tools.fault_injection.servers import (
    HOST,
    PostgresServer,
    RedisServer,
    find_free_port,
    wait_until,
)
from tools.fault_injection.smtp_server import CountingSmtpServer

SETUPS = ("embedded", "campus")
_MANAGE = Path(__file__).resolve().parents[2] / "manage.py"
_WORKER_COUNT = 2


class ManagedProcess:
    """One `xuejian` command with its own data directory."""

    def __init__(self, directory: Path, settings: dict[str, str], *arguments: str) -> None:
        directory.mkdir()
        self.data, self.log = directory / "data", directory / "log"
        self.env = os.environ | settings | {"XUEJIAN_DATA_DIR": str(self.data)}
        self._command = [sys.executable, str(_MANAGE), *arguments]
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self.log.parent,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def crash(self) -> None:
        """Kill only the parent process. Its workers must exit by themselves."""
        self.process.kill()
        self.process.wait()

    def owns_pid(self, pid: int) -> bool:
        with suppress(ProcessLookupError):
            return os.getpgid(pid) == self.process.pid
        return False

    def kill_process_group(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class DrillInstallation:
    def __init__(self, setup: str, directory: Path, stack: ExitStack) -> None:
        self.setup, port = setup, find_free_port()
        self.url = f"http://{HOST}:{port}"
        self.smtp_server = CountingSmtpServer()
        self.smtp_server.start()
        stack.callback(self.smtp_server.stop)
        self.messenger_server = FakeMessengerServer(reply_delay=0.02)
        self.messenger_server.start()
        stack.callback(self.messenger_server.stop)
        settings = {
            "DJANGO_SETTINGS_MODULE": "xuejian.settings",
            "LC_ALL": "C.UTF-8",
            "SITE_URL": self.url,
            "EMAIL_URL": self.smtp_server.url,
            "WECOM_API_URL": self.messenger_server.url,
            "DINGTALK_API_URL": self.messenger_server.url,
            "SECRET_KEY": secrets.token_urlsafe(50),
            "DATABASE_URL": "",
            "REDIS_URL": "",
        }
        self.processes: list[ManagedProcess] = []
        if setup == "campus":
            self.postgres = stack.enter_context(PostgresServer())
            self.redis = stack.enter_context(RedisServer())
            settings |= {"DATABASE_URL": self.postgres.url, "REDIS_URL": self.redis.url}
            for number in range(_WORKER_COUNT):
                self._add(ManagedProcess(directory / f"worker-{number}", settings, "worker"), stack)
        self.web = ManagedProcess(directory / "web", settings, "serve", "--port", str(port))
        self._add(self.web, stack)

    def _add(self, process: ManagedProcess, stack: ExitStack) -> None:
        self.processes.append(process)
        stack.callback(process.kill_process_group)

    def find_process(self, pid: int) -> ManagedProcess | None:
        return next((process for process in self.processes if process.owns_pid(pid)), None)

    def restart_exited_processes(self) -> None:
        """Restart, as systemd would, any command that exited while the database was down."""
        for process in self.processes:
            if process.process.poll() is not None:
                process.start()

    def create_office_client(self) -> HttpClient:
        """Create the first administrator through the link that `serve` prints."""
        link = wait_until(lambda: re.search(r"http\S+/setup/\S+", self.web.log.read_text()))[0]
        client = HttpClient(self.url)
        client.create_administrator(link)
        return client

    def setup_django(self) -> None:
        """Connect this process to the installation's database."""
        os.environ.update(self.web.env)
        django.setup()


@contextmanager
def create_installation(setup: str) -> Iterator[DrillInstallation]:
    with tempfile.TemporaryDirectory(prefix="xuejian-drill-") as directory, ExitStack() as stack:
        yield DrillInstallation(setup, Path(directory), stack)
