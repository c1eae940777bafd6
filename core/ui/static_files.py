"""Static URLs that change with the file's content, and need no `collectstatic`."""

import hashlib
from functools import cache
from pathlib import Path

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage


class VersionedStaticStorage(StaticFilesStorage):
    """Appends a content digest to each URL, so that no cache serves an earlier release's file."""

    def url(self, name: str | None) -> str:
        url = super().url(name)
        path = _find_path(name) if name else None
        return f"{url}?v={_compute_digest(path, path.stat().st_mtime_ns)}" if path else url


@cache
def _find_path(name: str) -> Path | None:
    path = finders.find(name)
    return Path(path) if path else None


@cache
def _compute_digest(path: Path, _modified_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]
