"""The private directory that holds the SQLite database and the generated secret key."""

import errno
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

DATABASE_FILE_NAME = "xuejian.sqlite3"
LOCK_FILE_NAME = "lock"
_KEY_FILE_NAME = "secret-key"


def prepare_data_directory(root: Path, *, demo: bool) -> Path:
    """Create the data directory and return it. End the process if it cannot be written to."""
    directory = root / "demo" if demo else root
    try:
        for path in (root, directory):
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        _check_writable(directory)
        ensure_private_file(directory / _KEY_FILE_NAME).read_bytes()
    except OSError as error:
        sys.exit(
            f"Cannot use {directory}: {error.strerror}. "
            "Set XUEJIAN_DATA_DIR to another folder. It and its files must be writable."
        )
    return directory


def is_private(path: Path) -> bool:
    """Return whether only its owner can access `path`. Windows has no mode bits to check."""
    return sys.platform == "win32" or not path.stat().st_mode & 0o077


def ensure_private_file(path: Path) -> Path:
    """Create `path` if it does not exist, restrict it to its owner, and return it."""
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)
    if not is_private(path):
        path.chmod(path.stat().st_mode & 0o700)
    return path


def load_secret_key(directory: Path) -> str:
    """Return the generated secret key, creating it on first use."""
    path = directory / _KEY_FILE_NAME
    if not path.read_text().strip():
        # Processes that start together may each append a line. All of them then read the first.
        with path.open("a") as file:
            file.write(secrets.token_urlsafe(50) + "\n")
    return path.read_text().split()[0]


def _check_writable(directory: Path) -> None:
    TemporaryFile(dir=directory).close()
    # SQLite opens a read-only file without an error. Opening it here instead would, on closing,
    # release the POSIX locks that this process holds on it.
    for path in [*directory.glob(f"{DATABASE_FILE_NAME}*"), directory / LOCK_FILE_NAME]:
        if not os.access(path, os.W_OK) and path.exists():
            raise PermissionError(errno.EACCES, f"{path.name} is read-only")
