"""Serializing transactions that have no row to lock."""

import time

from django.db import connection

_YIELD_SECONDS = 0.15  # SQLite's busy handler retries every 0.1 s


def acquire_advisory_lock(name: str) -> None:
    """Wait for the lock called `name`, and hold it until the current transaction ends."""
    if connection.vendor == "postgresql":  # SQLite runs one write transaction at a time anyway
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [f"xuejian.{name}"])


def yield_write_lock() -> None:
    """Pause between two long transactions, so that SQLite's waiting writers do not starve."""
    if connection.vendor == "sqlite":
        time.sleep(_YIELD_SECONDS)
