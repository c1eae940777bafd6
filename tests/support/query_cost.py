"""Measuring the work of queries without a clock."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from django.db import connection

needs_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="the plan is SQLite's")


@contextmanager
def count_sqlite_steps():
    """Yield an object whose `count` is the number of instructions that SQLite has executed."""
    steps = SimpleNamespace(count=0)

    def count_step():
        steps.count += 1

    connection.connection.set_progress_handler(count_step, 1)
    try:
        yield steps
    finally:
        connection.connection.set_progress_handler(None, 0)
