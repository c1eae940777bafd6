"""Forecasts are computed with no lock, so anything may happen before they are stored."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.jobs.models import Job
from core.outbox.models import Notification
from core.outbox.services import decisions
from core.training.models import TrainedModel
from core.training.services import versions
from predictor.models import AlertRecord, GradebookRow, GradebookSnapshot
from predictor.services import course_settings, erasure, forecasting
from predictor.services.forecasting import ForecastBatch, PendingForecasts, update_course_forecasts
from predictor.tasks import forecast_course
from tests.predictor.helpers import (
    build_class_rows,
    get_address,
    list_student_emails,
    upsert_student,
)
from tests.support import helpers
from tests.support.mail import run_jobs_concurrently


@pytest.fixture
def course(teacher):
    """It has a model already, so that one job forecasts new marks."""
    teacher.upload_marks(amy=75)
    return teacher.snapshot.teaching_class.course


def build_batch(course):
    pending = PendingForecasts(course.pk)
    return ForecastBatch(pending, list(pending.revisions))


def copy_model():
    model = TrainedModel.objects.get()
    model.pk, model.version, model.active = None, 2, False
    model.save()
    return model


CONCURRENT_CHANGES = {
    "newer marks": lambda teacher, course: teacher.store_gradebook(build_class_rows({"ann": 75})),
    "other rules": lambda teacher, course: course_settings.set_alert_rules(
        course, {"warn_below": 30}, teacher.user
    ),
    "another model": lambda teacher, course: versions.activate_model(copy_model()),
    "an erasure": lambda teacher, course: erasure.erase_student(upsert_student("ann")),
    "an opt-out": lambda teacher, course: decisions.record_opt_out(
        upsert_student("ann"), "warning", None
    ),
    "an exclusion": lambda teacher, course: decisions.exclude_student(
        upsert_student("ann"), teacher.snapshot.teaching_class, teacher.user
    ),
    "an older upload's undo": lambda teacher, course: AlertRecord.objects.all().delete(),
}


@pytest.mark.parametrize("change", CONCURRENT_CHANGES)
def test_a_batch_that_has_become_stale_stores_nothing(teacher, course, change):
    teacher.store_gradebook(build_class_rows({"ann": 40}))
    batch = build_batch(course)
    CONCURRENT_CHANGES[change](teacher, course)
    assert not batch.save_if_current()
    forecasts = teacher.snapshot.rows.exclude(predicted=None)
    assert (list_student_emails(), list(forecasts), teacher.snapshot.pending) == ([], [], True)
    helpers.run_queued_jobs()
    assert not teacher.snapshot.pending


def test_of_two_batches_of_the_same_marks_only_the_first_is_stored(teacher, course):
    teacher.store_gradebook(build_class_rows({"ann": 40}))
    batches = [build_batch(course), build_batch(course)]
    assert [batch.save_if_current() for batch in batches] == [True, False]
    assert list_student_emails() == [("ann", "warning", "waiting")]


def test_a_batch_is_stale_after_mail_from_another_class_of_the_course(teacher, course):
    for name in "AB":
        teacher.store_gradebook(build_class_rows({"ann": 40}), class_name=name)
    pending = PendingForecasts(course.pk)
    batches = [ForecastBatch(pending, [pk]) for pk in pending.revisions]
    assert [batch.save_if_current() for batch in batches] == [True, False]
    helpers.run_queued_jobs()
    assert [status for *_, status in list_student_emails()] == ["waiting", "held"]


def test_a_stale_batch_is_made_again_in_the_same_job(teacher, course, monkeypatch):
    teacher.store_gradebook(build_class_rows({"ann": 40, "amy": 40}))
    save = ForecastBatch.save_if_current

    def save_after_opt_out(batch):
        decisions.record_opt_out(upsert_student("ann"), "warning", None)
        return save(batch)

    monkeypatch.setattr(ForecastBatch, "save_if_current", save_after_opt_out)
    helpers.run_queued_jobs()
    assert list_student_emails() == [("amy", "warning", "waiting")]


@pytest.mark.parametrize("batch_size", [1, 2, 3])
def test_mail_is_the_same_for_every_batch_size(teacher, course, monkeypatch, batch_size):
    monkeypatch.setattr(forecasting, "CLASS_BATCH_SIZE", batch_size)
    for name, student in zip("ABC", ["ann", "ann", "ada"], strict=True):
        teacher.store_gradebook(build_class_rows({student: 40}), class_name=name)
    helpers.run_queued_jobs()
    mails = Notification.objects.exclude(student=None).order_by("pk")
    assert list(mails.values_list("teaching_class__name", "deliveries__address", "status")) == [
        ("A", get_address("ann"), "waiting"),
        ("B", get_address("ann"), "held"),
        ("C", get_address("ada"), "waiting"),
    ]
    assert not GradebookRow.objects.filter(snapshot__finished=False, predicted=None).exists()


def test_more_classes_need_no_more_selects(teacher, course):
    def count_selects(names):
        for name in names:
            teacher.store_gradebook(build_class_rows({f"of-{name}": 40}), class_name=name)
        with CaptureQueriesContext(connection) as captured:
            update_course_forecasts(course.pk, lambda progress: None)
        assert not GradebookSnapshot.objects.filter(pending=True).exists()
        return sum(query["sql"].startswith("SELECT") for query in captured)

    assert count_selects("A") == count_selects("BCD")


@pytest.mark.django_db(transaction=True)
def test_two_racing_workers_write_each_message_once(teacher, course, smtp):
    teacher.store_gradebook(build_class_rows({"ann": 40}))
    first = forecast_course.get_jobs().get(status="queued")
    second = Job.objects.create(task=first.task, arguments=first.arguments, queue=first.queue)
    run_jobs_concurrently(first, second)
    teacher.advance_time()
    assert (list_student_emails(), smtp.recipients) == (
        [("ann", "warning", "sent")],
        [get_address("ann")],
    )
