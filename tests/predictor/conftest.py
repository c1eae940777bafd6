import pytest

from numerics.forecasting import training
from tests.predictor.helpers import PAST_TERM, TeacherSession, build_past_rows
from tests.support.mail import clock, smtp

__all__ = ["clock", "smtp"]


@pytest.fixture
def newcomer(users, clock, monkeypatch):
    """A teacher with no classes yet. Only the linear model is trained: it is ten times faster."""
    monkeypatch.setattr(training, "AUTO_MODELS", ("least-squares",))
    return TeacherSession(users.teacher, clock)


@pytest.fixture
def teacher(newcomer, smtp):
    """A teacher who has uploaded last year's gradebook, in a school with a mail server."""
    newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    return newcomer
