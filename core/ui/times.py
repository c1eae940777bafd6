"""The form in which tables, downloads and mail show a time."""

from datetime import datetime

from django.utils import timezone


def format_local_time(time: datetime | None) -> str:
    """Return `time` in the site's time zone, like "2026-10-01 08:30", or "" for None."""
    return f"{timezone.localtime(time):%Y-%m-%d %H:%M}" if time else ""
