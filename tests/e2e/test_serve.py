"""`xuejian serve` as real processes, with SQLite."""

import os
import signal
import socket
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.ratings_file import STUDENT_PREFIX, GeneratedRatingsFile
from tools.fault_injection.servers import wait_until


def list_process_ids(installation):
    """Return the ids of the live processes in the server's process group."""
    process_ids = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _parent, group = stat.read_text().rpartition(") ")[2].split()[:3]
            if int(group) == installation.server.pid and state != "Z":
                process_ids.append(int(stat.parent.name))
    return process_ids


def query_database(installation, sql):
    with closing(
        sqlite3.connect(installation.directory / "data" / "xuejian.sqlite3", timeout=30)
    ) as database:
        return database.execute(sql).fetchall()


def count_chunks(installation):
    return query_database(installation, "SELECT count(*) FROM uploads_pendingfilechunk")[0][0]


def has_plaintext_student_ids(installation):
    files = [*(installation.directory / "data").iterdir(), installation.log]
    return any(STUDENT_PREFIX.encode() in path.read_bytes() for path in files)


@pytest.mark.parametrize("stop_signal", ["Ctrl-C", signal.SIGTERM, signal.SIGKILL])
def test_stopping_the_server_by_any_signal_leaves_no_process(installation, stop_signal):
    installation.serve()
    assert len(list_process_ids(installation)) >= 4
    if stop_signal == "Ctrl-C":
        installation.stop()
    else:
        installation.server.send_signal(stop_signal)
    assert installation.server.wait(30) == (-stop_signal if stop_signal == signal.SIGKILL else 0)
    wait_until(lambda: not list_process_ids(installation), 30)


def test_a_busy_port_gets_a_plain_message(installation):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        cause, remedy = installation.run("serve", "--port", port, status=1).stderr.splitlines()
    assert cause.startswith(f"Cannot listen on 127.0.0.1, port {port}: Address already in use")
    assert remedy == "Choose another with --host or --port."


def test_a_new_site_survives_a_killed_worker_and_stores_no_student_id(installation):
    (installation.directory / "data").mkdir(mode=0o755)
    office = HttpClient(installation.serve())
    wait_until(office.is_site_healthy)
    modes = {path.stat().st_mode & 0o777 for path in installation.directory.glob("data/*")}
    assert (modes, (installation.directory / "data").stat().st_mode & 0o777) == ({0o600}, 0o755)
    with pytest.raises(HTTPError) as not_found:
        office.fetch_page("/no-such-page/")
    assert b"URLconf" not in not_found.value.read()  # as Django's debugging page would say
    office.create_administrator(installation.wait_for_output(r"(http\S+/setup/\S+)"))

    url = office.upload_ratings(GeneratedRatingsFile(1, 20, 5000).to_csv(), "kept.csv").url
    sql = "SELECT worker FROM jobs_job WHERE status = 'running'"
    pid = int(wait_until(lambda: query_database(installation, sql))[0][0].rpartition(":")[2])
    assert pid in list_process_ids(installation)
    os.kill(pid, signal.SIGKILL)
    preview = office.wait_for_text(url, "What confirming will do")
    assert query_database(installation, "SELECT status, attempt FROM jobs_job") == [("done", 2)]
    assert not has_plaintext_student_ids(installation)
    assert count_chunks(installation) > 0
    office.submit_form(preview, "confirm")
    assert "Responses: 100000, in classes: 20" in office.wait_for_text(url, "Undo this upload").text
    wait_until(lambda: count_chunks(installation) == 0, 30)
    assert not has_plaintext_student_ids(installation)

    url = office.upload_ratings(GeneratedRatingsFile(2, 20, 50).to_csv(), "dropped.csv").url
    preview = office.wait_for_text(url, "What confirming will do")
    assert not has_plaintext_student_ids(installation)
    assert count_chunks(installation) > 0
    preview.find_form().action = f"{url}abandon/"
    assert "the file has been deleted" in office.submit_form(preview).text
    assert count_chunks(installation) == 0
