"""The drill's invariants hold for correct data, and report each kind of corruption."""

import pytest

from core.campus.models import User
from core.jobs.models import Job
from core.outbox.models import Notification
from core.training.models import TrainingRun
from core.uploads.models import PendingFile, Upload
from evaluation.models import ClassRatings, Round
from grading.models import Result
from grading.queries.scoring_input import WEIGHTED_SCORES
from surveys.models import SurveyClass
from tests.support.helpers import upload_file
from tests.support.ratings import TERM, publish_round
from tests.surveys.helpers import build_answers, create_class, open_survey, submit_answers
from tools.fault_injection import invariants, submissions
from tools.fault_injection.ratings_file import GeneratedRatingsFile

FILE = GeneratedRatingsFile(seed=1, teachers=3, responses_per_teacher=12)


@pytest.fixture
def received(users, office):
    """One file has been stored and published, and its messages have each arrived once."""
    upload_file(office, "ratings", FILE.to_csv(), term=TERM)
    User.objects.update(email="someone@example.edu")
    publish_round(Round.objects.get(), users.office)
    Notification.objects.update(status="sent")
    return dict.fromkeys(Notification.objects.values_list("token", flat=True), 1)


def list_violations(received):
    uploads = invariants.check_uploads(lambda term: FILE)
    return [
        *invariants.check_jobs(),
        *uploads,
        *invariants.check_training(),
        *invariants.check_mail(received),
    ]


def filter_first(model):
    return model.objects.filter(pk=model.objects.order_by("pk")[0].pk)


def corrupt_answer():
    answers = bytes(filter_first(ClassRatings).get().answers)
    filter_first(ClassRatings).update(answers=b"\0\0" + answers[2:])


CORRUPTIONS = {
    "never ended": lambda: filter_first(Job).update(status="running"),
    "not for being interrupted": lambda: filter_first(Job).update(status="failed"),
    "part of it is stored": lambda: Upload.objects.update(status="storing"),
    "is stuck": lambda: Upload.objects.create(options={"term": "2000-2001-1"}),
    "not stored as it was sent": corrupt_answer,
    "its file was kept": lambda: PendingFile.objects.create(upload=Upload.objects.get(), size=0),
    "one result for each teacher": lambda: filter_first(Result).delete(),
    "left models: 0": lambda: TrainingRun.objects.create(
        source=WEIGHTED_SCORES, job=filter_first(Job).get()
    ),
    "one message for each published result": lambda: filter_first(Notification).delete(),
    "is sending, and arrivals: 1": lambda: filter_first(Notification).update(status="sending"),
}


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_each_corruption_is_reported(received, message):
    assert list_violations(received) == []
    CORRUPTIONS[message]()
    assert message in list_violations(received)[0]


@pytest.mark.parametrize(("status", "allowed"), [("sent", [1]), ("unknown", [0, 1])])
def test_a_message_arrives_as_often_as_its_status_says(received, status, allowed):
    filter_first(Notification).update(status=status)
    token = filter_first(Notification).get().token
    assert [
        count for count in range(3) if not list(invariants.check_mail(received | {token: count}))
    ] == allowed


def test_an_unknown_message_and_a_student_id_in_a_log_are_reported(received, tmp_path):
    (tmp_path / "log").write_bytes(FILE.to_csv())
    assert [
        *invariants.check_mail(received | {"stray": 1}),
        *invariants.check_files(tmp_path.iterdir()),
    ] == [
        "messages arrived that the outbox does not know: 1",
        "log holds a student id",
    ]


def test_a_lost_survey_response_is_reported(users):
    create_class("K1", [users.teacher], student_count=1)
    open_survey()
    submit_answers(0, build_answers(users.teacher, comment="response 0"))
    assert list(submissions.check_submissions(["response 0"])) == []
    SurveyClass.objects.update(responses={})
    assert len(list(submissions.check_submissions(["response 0"]))) == 2
