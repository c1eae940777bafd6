"""Pipeline stage: loads an untrusted file into a Book, within limits of time and memory.

Native parsers abort when memory runs out, so parsing runs in a child process with a memory cap.
It is started by `subprocess`, because a Celery pool process may not have a `multiprocessing` child.
"""

import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

from core.exceptions import InputError
from core.spreadsheets import limits
from core.spreadsheets.formats import is_markup, is_workbook, parse_text_file
from core.spreadsheets.formats.archives import get_last_cell, get_unpacked_size
lazy from core.spreadsheets.book import Book
lazy from core.spreadsheets.formats.encoding import decode_text

# Over ten times what a valid file takes, so that a busy server refuses nothing.
BASE_TIMEOUT_SECONDS = 30
TIMEOUT_SECONDS_PER_MEGABYTE = 0.5
# Parsing delimited text allocates up to about 25 times its size, so only small files may bypass
# the memory cap and the 0.28 s that starting a process takes.
MAX_IN_PROCESS_BYTES = 2 * 2**20


def load_book(data: bytes) -> Book:
    """Return the non-empty sheets of a file in any supported format, or raise InputError."""
    if len(data) > limits.MAX_UPLOAD_BYTES:
        raise limits.make_file_size_error()
    if len(data) > MAX_IN_PROCESS_BYTES or is_workbook(data):
        return _parse_in_subprocess(data)
    text = decode_text(data)
    return _parse_in_subprocess(data) if is_markup(text) else parse_text_file(text)


def _parse_in_subprocess(data: bytes) -> Book:
    megabytes = get_unpacked_size(data) / 2**20
    timeout_seconds = BASE_TIMEOUT_SECONDS + TIMEOUT_SECONDS_PER_MEGABYTE * megabytes
    search_path = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, search_path)),
        "OPENBLAS_NUM_THREADS": "1",  # each thread's buffer would count against the memory cap
    }
    command = [sys.executable, "-P", "-m", "core.spreadsheets.formats"]
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=environment) as child:
        stdout, stderr = _communicate(child, data, timeout_seconds)
    if child.returncode == 1:
        raise RuntimeError(f"the parser process failed: {stderr.decode(errors='replace')}")
    # A negative code is a signal: Rust's abort, or the kernel's out-of-memory killer.
    if child.returncode < 0 or (child.returncode and b"memory allocation" in stderr):
        raise limits.make_cell_limit_error("", get_last_cell(data))
    if child.returncode:
        raise limits.make_damaged_file_error()
    result: Book | InputError = pickle.loads(stdout)
    if isinstance(result, InputError):
        raise result
    return result


def _communicate(child: Popen[bytes], data: bytes, timeout_seconds: float) -> tuple[bytes, bytes]:
    assert child.stdin
    try:
        # One write: `communicate` would make thousands, each waiting for the GIL.
        with suppress(OSError):  # the child has exited, and its return code gives the reason
            child.stdin.write(data)
        return child.communicate(timeout=timeout_seconds)
    except TimeoutExpired:
        raise limits.make_timeout_error() from None
    finally:
        child.kill()
