"""The database's clock, which is the one that all machines of an installation share."""

from datetime import datetime, timedelta

from django.db import connection
from django.utils import timezone

MAX_CLOCK_SKEW = timedelta(minutes=1)


def get_database_time() -> datetime:
    return _query_database_time()


def get_clock_skew() -> timedelta:
    """Return how far this machine's clock is ahead of the database's."""
    # The query may wait for a connection, so the local clock is read after it.
    database_time = get_database_time()
    return timezone.now() - database_time


def _query_database_time() -> datetime:
    if connection.vendor == "sqlite":  # SQLite runs inside this process
        return timezone.now()
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        database_time: datetime = cursor.fetchone()[0]
    return database_time
