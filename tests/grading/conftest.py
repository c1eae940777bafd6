import pytest

from tests.support.mail import smtp

__all__ = ["smtp"]


@pytest.fixture
def teacher(users, create_client):
    return create_client(users.teacher)
