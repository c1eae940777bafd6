import pytest

from tests.support.mail import clock, smtp  # noqa: F401
from tests.surveys.helpers import create_class, open_survey


@pytest.fixture
def teaching_class(users):
    return create_class("K1", [users.teacher], student_count=6, counsellor=users.counsellor)


@pytest.fixture
def survey(teaching_class):
    return open_survey()
