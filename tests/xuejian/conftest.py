import pytest

from tests.support.skip_markers import skip_missing_program
from tools.fault_injection.servers import PostgresServer, find_program


@pytest.fixture
def postgresql():
    """The URL of a new database."""
    if not find_program(PostgresServer.required_program):
        skip_missing_program(PostgresServer.required_program)
    with PostgresServer() as server:
        yield server.url
