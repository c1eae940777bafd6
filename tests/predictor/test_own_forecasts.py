"""Which forecasts a student sees under /my/."""

import pytest
from django.urls import reverse

from core.campus.models import Enrolment, Student, TeachingClass
from core.outbox.models import Notification
from core.outbox.services import decisions
from predictor.queries.own_forecasts import list_own_forecasts
from tests.predictor.helpers import build_class_rows, upsert_student
from tests.support.helpers import get_text, submit_form
from tests.support.users import create_student_client


def list_readers():
    """Return which of Ann, who is warned, and m0, who has no alert, can see a forecast."""
    students = Student.objects.filter(number__in=["ann", "m0"])
    return [student.number for student in students if list_own_forecasts(student)]


def get_home_text(number):
    client = create_student_client(Student.objects.get(number=number))
    return get_text(client.get(reverse("accounts:student-home")))


def submit_mail_action(teacher, action):
    url = Notification.objects.filter(student__number="ann").latest("pk").get_absolute_url()
    submit_form(teacher.client, url, action)


def test_a_student_sees_their_own_forecast_after_the_waiting_time(teacher):
    teacher.upload_marks(ann=40, eve=[])
    assert list_readers() == []
    teacher.advance_time()
    assert list_readers() == ["ann", "m0"]
    own, other = (f"{teacher.get_row(number).predicted:.1f}" for number in ("ann", "m0"))
    assert (own in get_home_text("ann"), other in get_home_text("ann")) == (True, False)
    text = get_home_text("eve")
    assert ("Some work is missing" in text, "Likely range" in text) == (True, False)
    teacher.store_gradebook([["Student ID", "Quiz"], ["ann", 50], ["m0", 70]])
    assert list_readers() == []


def test_held_forecasts_need_a_release_and_held_mail_its_own_approval(teacher):
    teacher.upload_marks(ann=40)
    teacher.set_rules(mode="approve")
    teacher.advance_time()
    assert list_readers() == []
    submit_form(teacher.client, teacher.class_url, "release")
    assert list_readers() == ["m0"]
    submit_mail_action(teacher, "approve")
    assert list_readers() == ["ann", "m0"]
    shown_version = teacher.snapshot.version
    teacher.upload_marks(due=3, ann=35)
    teacher.client.post(teacher.class_url + "release/", {"version": shown_version})
    teacher.advance_time()
    assert list_readers() == []


def test_the_release_covers_a_warned_student_who_has_no_address(teacher):
    rows = build_class_rows({"ann": 40})
    rows[1][2] = ""
    teacher.upload_gradebook(rows)
    teacher.set_rules(mode="approve")
    teacher.advance_time()
    assert list_readers() == []
    submit_form(teacher.client, teacher.class_url, "release")
    assert list_readers() == ["ann", "m0"]
    teacher.advance_time(days=8)
    assert list_readers() == ["ann", "m0"]


def test_a_cancelled_alert_is_not_shown(teacher):
    teacher.upload_marks(ann=40)
    submit_mail_action(teacher, "cancel")
    teacher.advance_time()
    assert list_readers() == ["m0"]


@pytest.mark.parametrize("obstacle", ["unconfirmed", "off"])
def test_a_teacher_cannot_release_what_may_not_be_mailed(teacher, obstacle):
    teacher.auto_confirm = obstacle != "unconfirmed"
    teacher.upload_marks(ann=40)
    teacher.set_rules(mode="off" if obstacle == "off" else "approve")
    teacher.client.post(teacher.class_url + "release/", {"version": teacher.snapshot.version})
    teacher.advance_time()
    assert list_readers() == []


def test_a_row_that_may_be_another_student_s_or_is_excluded_is_not_shown(teacher, users):
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    upsert_student("m0", name="Somebody Else")
    assert list_readers() == ["ann"]
    upsert_student("m0", name="M0")
    teaching_class, ann = teacher.snapshot.teaching_class, upsert_student("ann")
    enrolment = Enrolment.objects.create(student=ann, teaching_class=teaching_class)
    assert list_readers() == ["ann"]
    enrolment.delete()
    decisions.exclude_student(ann, teaching_class, users.teacher)
    assert list_readers() == ["m0"]
    TeachingClass.objects.update(is_confirmed=False)
    assert list_readers() == []
