"""Page actions that start background jobs, on the large university with real workers."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from core.campus.models import Course, Role, Student
from core.outbox.models import Notification
from core.outbox.models import NotificationStatus as MailStatus
from core.training.models import TrainedModel, TrainingRun, get_subject_url
from evaluation.models import RatingSource, Round
from grading.queries.scoring_input import WEIGHTED_SCORES
from predictor.models import BackTest, GradebookRow
from tools.benchmarks import page_actions, workers
from tools.benchmarks.client import create_client
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM, get_demo_user, to_csv
from tools.benchmarks.timing import Timing, measure_seconds
from tools.benchmarks.university import SyntheticUniversity


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    with workers.run_idle_workers(context.forecast_site.site.copy()):
        office = create_client(get_demo_user(Role.OFFICE))
        for time_actions in (_time_rating_actions, _time_mark_actions, _time_roster_actions):
            yield from time_actions(office, context.university)


def _time_rating_actions(office: Client, university: SyntheticUniversity) -> Iterator[Timing]:
    submit = partial(page_actions.time_form, office)
    round_ = Round.objects.get(term__code=TERM, name="")
    subject = str(round_.assignments.get(source=RatingSource.STUDENT).pk)
    training, classes = get_subject_url(WEIGHTED_SCORES, subject), f"{university.classes:,} classes"
    models = TrainedModel.objects.filter(source=WEIGHTED_SCORES, subject=subject)
    before = models.count()
    yield submit(f"Train on {classes}", training, {}, lambda: models.count() > before)
    compared = TrainingRun.objects.filter(subject=subject, comparison__isnull=False).exists
    yield submit(f"Compare the methods on {classes}", training, {"compare": ""}, compared)
    yield submit(
        f"Publish to {university.teachers:,} teachers",
        reverse("grading:publish", args=[round_.pk]),
        {},
        round_.result_versions.filter_in_effect().exists,
    )


def _time_mark_actions(office: Client, university: SyntheticUniversity) -> Iterator[Timing]:
    submit, course = partial(page_actions.time_form, office), Course.objects.get(code="K00000")
    back_test = reverse("predictor:back-test", args=[course.pk])
    yield submit("Back-test a course", back_test, {}, BackTest.objects.filter(course=course).exists)
    gradebook = (
        university.build_gradebooks(1, finished=False).drop(columns="课程代码").assign(期中=41)
    )
    yield from _time_upload(office, "gradebook", gradebook, {"term": TERM, "course": course.code})
    assert not GradebookRow.objects.filter(snapshot__pending=True).exists()
    held = Notification.objects.filter(status=MailStatus.HELD, needs_review=False)
    yield submit(
        f"Approve {held.count():,} messages",
        reverse("outbox:messages"),
        {"approve": held.latest("pk").pk},
        lambda: not held.exists(),
    )


def _time_roster_actions(office: Client, university: SyntheticUniversity) -> Iterator[Timing]:
    students = university.build_student_table()
    yield from _time_upload(office, "students", students.assign(邮箱="new-" + students["邮箱"]), {})
    assert Student.objects.filter(email__startswith="new-").count() == university.students
    invitations = reverse("roster:invitations")
    links = measure_seconds(lambda: office.post(invitations, {"links": ""})["Content-Disposition"])
    yield Timing(
        f"Download the invitations of {university.teachers:,} teachers",
        links,
        target_seconds=page_actions.RESPONSE_TIME_LIMIT,
    )
    student = Student.objects.get(number="S00000")
    yield page_actions.time_form(
        office,
        "Erase a student",
        reverse("erasure"),
        {"erase": "", "number": student.number, "name": student.name},
        lambda: not Student.objects.filter(pk=student.pk).exists(),
    )


def _time_upload(
    office: Client, kind: str, table: pd.DataFrame, fields: dict[str, str]
) -> Iterator[Timing]:
    file = SimpleUploadedFile("changed.csv", to_csv(table))
    return page_actions.time_upload(
        office, kind, f"{len(table):,} rows of {kind}", fields | {"file": file}
    )
