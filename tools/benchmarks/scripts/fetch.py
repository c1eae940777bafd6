"""Fetch a URL as a user into a file, and print the seconds and megabytes used."""

import sys
from functools import partial
from pathlib import Path

from tools.benchmarks.timing import time_call
from xuejian.database import prepare_database
lazy from core.campus.models import User
lazy from tools.benchmarks.client import create_client


def _peak_megabytes() -> float:
    # Not getrusage: a child's ru_maxrss starts from its parent's.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    username, url, output = sys.argv[1:]
    prepare_database()

    client = create_client(User.objects.get(username=username))
    client.get("/")  # the first request loads the site's code
    before = _peak_megabytes()
    response, seconds = time_call(partial(client.get, url))
    print(seconds, _peak_megabytes() - before)
    Path(output).write_bytes(response.getvalue())
