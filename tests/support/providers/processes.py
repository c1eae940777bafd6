"""Starting the real sign-on providers that `make providers` installs."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.skip_markers import skip_missing_program
from tools.fault_injection.servers import wait_until

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
INSTALL_DIRECTORY = SCRIPT_DIRECTORY.parents[2] / ".providers"
OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = "xuejian", "made-up+secret"


def run_cas_server(working_directory):
    command = [INSTALL_DIRECTORY / "cas/bin/python", "-I", SCRIPT_DIRECTORY / "run_cas.py"]
    return _run_provider(command, working_directory)


def run_oidc_server(working_directory, redirect_uri):
    command = ["node", SCRIPT_DIRECTORY / "run_oidc.mjs", INSTALL_DIRECTORY / "oidc", redirect_uri]
    return _run_provider(command, working_directory)


@contextmanager
def _run_provider(command, working_directory):
    """Run `command` for the duration of the block, and yield the URL that it prints."""
    if not (INSTALL_DIRECTORY / "installed").exists():
        skip_missing_program("the sign-on provider (see `make providers`)")
    log_path = working_directory / "provider.log"
    with (
        log_path.open("wb") as log,
        subprocess.Popen(command, cwd=working_directory, stdout=log, stderr=log) as process,
    ):

        def find_url():
            assert process.poll() is None, log_path.read_text()
            return re.search(r"^(http://\S+)\n", log_path.read_text(), re.MULTILINE)

        try:
            yield wait_until(find_url)[1]
        finally:
            process.kill()
