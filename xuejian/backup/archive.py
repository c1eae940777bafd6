"""The backup format: a ZIP archive of a manifest and a JSON Lines file for each table."""

import json
import zlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from io import TextIOWrapper
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from core.i18n import N_
from xuejian.backup.schema import MigrationKeys
from xuejian.terminal import build_input_error

FORMAT_VERSION = 1
_MANIFEST_NAME = "xuejian-backup.json"
# The exception that zipfile raises depends on which byte is corrupt.
_CORRUPTION_ERRORS = (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error)

DAMAGED = N_("%(path)s is damaged or cut short. Use another backup.")
NOT_A_BACKUP = N_("%(path)s is not a backup made by Xuejian.")
NEWER_VERSION = N_("%(path)s was made by a later version of Xuejian. Upgrade this one first.")


@dataclass(frozen=True)
class BackupManifest:
    made: str
    """The local time of the backup."""
    migrations: MigrationKeys
    columns: dict[str, list[str]]
    """Each table's column names, in the order of a row's values."""


def write_manifest(archive: ZipFile, manifest: BackupManifest) -> None:
    archive.writestr(
        _MANIFEST_NAME, json.dumps({"format": FORMAT_VERSION} | asdict(manifest), indent=1)
    )


def write_rows(archive: ZipFile, table: str, rows: Iterable[Sequence[Any]]) -> None:
    encode = json.JSONEncoder(default=_serialize_value, separators=(",", ":")).encode
    with TextIOWrapper(
        archive.open(_get_member_name(table), "w", force_zip64=True), "ascii"
    ) as member:
        member.writelines(f"{encode(row)}\n" for row in rows)


def read_rows(archive: ZipFile, table: str) -> Iterator[list[Any]]:
    with TextIOWrapper(archive.open(_get_member_name(table)), "ascii") as member:
        yield from map(json.loads, member)


def verify_archive(path: Path) -> BackupManifest:
    """Verify the checksums of `path` and return its manifest, or raise `InputError`."""
    if not has_backup_signature(path):
        raise build_input_error(NOT_A_BACKUP, path=str(path))
    try:
        with ZipFile(path) as archive:
            if archive.testzip() or _MANIFEST_NAME not in archive.namelist():
                raise BadZipFile
            manifest = json.loads(archive.read(_MANIFEST_NAME))
            if manifest.pop("format") > FORMAT_VERSION:
                raise build_input_error(NEWER_VERSION, path=str(path))
            if not {*map(_get_member_name, manifest["columns"])} <= {*archive.namelist()}:
                raise BadZipFile
    except _CORRUPTION_ERRORS:
        raise build_input_error(DAMAGED, path=str(path)) from None
    return BackupManifest(
        **manifest | {"migrations": [tuple(key) for key in manifest["migrations"]]}
    )


def has_backup_signature(path: Path) -> bool:
    """Return whether `path` starts with the manifest's name, as even a truncated backup does."""
    try:
        with path.open("rb") as file:
            return _MANIFEST_NAME.encode() in file.read(64)
    except OSError as error:
        text = N_("Cannot read %(path)s: %(cause)s")
        raise build_input_error(text, path=str(path), cause=str(error.strerror)) from None


def _get_member_name(table: str) -> str:
    return f"{table}.jsonl"


def _serialize_value(value: object) -> str:
    """Return a lossless string that the value's model field parses with `to_python`."""
    return b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)
