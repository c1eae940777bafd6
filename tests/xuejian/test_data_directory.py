import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from xuejian.checks import MIN_KEY_LENGTH
from xuejian.data_directory import load_secret_key, prepare_data_directory

UNPRIVILEGED_UID = 65534


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@contextmanager
def drop_root_privileges():
    """Run the block as an ordinary user, since root can write whatever the mode is."""
    uid = os.getuid()
    if uid == 0:
        os.setresuid(UNPRIVILEGED_UID, UNPRIVILEGED_UID, 0)
    try:
        yield
    finally:
        os.setresuid(uid, uid, uid)


def test_an_existing_directory_keeps_its_mode_and_its_key_is_made_private(tmp_path):
    tmp_path.chmod(0o755)
    (tmp_path / "secret-key").write_text("kept")
    (tmp_path / "secret-key").chmod(0o644)
    assert load_secret_key(prepare_data_directory(tmp_path, demo=False)) == "kept"
    assert (get_mode(tmp_path), get_mode(tmp_path / "secret-key")) == (0o755, 0o600)


def test_a_new_directory_is_private(tmp_path):
    directory = prepare_data_directory(tmp_path / "new", demo=True)
    assert (get_mode(directory.parent), get_mode(directory)) == (0o700, 0o700)


def test_concurrent_commands_get_the_same_key(tmp_path):
    def load_key(_):
        return load_secret_key(prepare_data_directory(tmp_path / "new", demo=False))

    with ThreadPoolExecutor(16) as executor:
        (key,) = set(executor.map(load_key, range(16)))
    assert len(key) >= MIN_KEY_LENGTH


@pytest.mark.parametrize(("name", "mode"), [(".", 0o500), (".", 0o555), ("xuejian.sqlite3", 0o444)])
def test_a_read_only_directory_or_database_is_refused(name, mode):
    with drop_root_privileges(), TemporaryDirectory() as directory:
        path = prepare_data_directory(Path(directory), demo=False)
        (path / "xuejian.sqlite3").touch()
        (path / name).chmod(mode)
        with pytest.raises(SystemExit, match="must be writable"):
            prepare_data_directory(path, demo=False)
