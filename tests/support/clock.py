"""Control over the database's clock, which time_machine cannot move on PostgreSQL."""

from contextlib import contextmanager
from datetime import UTC
from unittest import mock

import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from core.jobs import clock

_query_database_time = clock._query_database_time


@pytest.fixture(autouse=True)
def synchronized_database_clock(monkeypatch):
    """Make the database's clock follow time_machine, as if time passed on every machine."""

    def get_time():
        is_travelling = time_machine.escape_hatch.is_travelling()
        return timezone.now() if is_travelling else _query_database_time()

    monkeypatch.setattr(clock, "_query_database_time", get_time)


@contextmanager
def skew_local_clock(offset):
    """Put only this machine's clock `offset` ahead of the real time."""

    def get_real_time():
        if connection.vendor == "sqlite":  # it has no clock of its own
            return time_machine.escape_hatch.datetime.datetime.now(UTC)
        return _query_database_time()

    with (
        time_machine.travel(timezone.now() + offset),
        mock.patch.object(clock, "_query_database_time", get_real_time),
    ):
        yield
