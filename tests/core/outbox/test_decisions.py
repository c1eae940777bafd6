"""Holds, and the permission checks of the outbox's services."""

import pytest
from django.core.exceptions import PermissionDenied

from core.campus.models import Student
from core.outbox.models import Exclusion, Notification, OptOut
from core.outbox.services import decisions
from core.ui.templatetags import render_message
from roster.services.merging import merge_students
from tests.core.outbox.helpers import list_statuses
from tests.support.mail import send_due_mail

pytestmark = pytest.mark.usefixtures("clock", "smtp")
MANAGER_HOLD = {"needs_manager": True}


@pytest.fixture
def student(users):
    return Student.objects.create(number="s1", college=users.science, counsellor=users.counsellor)


def resend_individually(user):
    decisions.resend_notification(Notification.objects.get(), user)


def resend_in_bulk(user):
    decisions.resend_failed_notifications(Notification.objects.all(), user)


@pytest.mark.parametrize("resend", [resend_individually, resend_in_bulk])
@pytest.mark.parametrize("hold", [{}, {"needs_review": True}, MANAGER_HOLD])
def test_resending_restores_a_hold_that_a_missing_address_hid(
    smtp, users, queue_warning, resend, hold
):
    queue_warning(listed_address="", holds=[hold])
    assert list_statuses() == ["failed"]
    Student.objects.update(email="new@example.edu")
    resend(users.teacher)
    send_due_mail()
    assert (smtp.received, list_statuses()) == ([], ["held"])
    decisions.approve_notifications(Notification.objects.all(), users.office)
    send_due_mail()
    assert smtp.recipients == ["new@example.edu"]


def test_an_approved_message_is_not_held_again_when_resent(smtp, users, queue_warning):
    queue_warning(holds=[{}, MANAGER_HOLD])
    decisions.approve_notifications(Notification.objects.all(), users.college)
    smtp.data_replies = ["550 User not found"]
    send_due_mail()
    resend_individually(users.teacher)
    assert list_statuses() == ["waiting"]


def test_resending_to_a_gradebooks_address_needs_a_manager(users, student, queue_warning):
    Student.objects.update(email="roster@example.edu")
    queue_warning(listed_address="listed@example.edu")
    Student.objects.update(email="")
    send_due_mail()
    resend_individually(users.teacher)
    assert list(Notification.objects.values_list("status", "needs_manager")) == [("held", True)]


@pytest.mark.parametrize(
    ("role", "approved_count"),
    [("teacher", 0), ("other_college", 0), ("college", 1), ("office", 1)],
)
def test_only_a_manager_approves_a_manager_hold(users, queue_warning, role, approved_count):
    queue_warning(holds=[MANAGER_HOLD])
    user = getattr(users, role)
    assert decisions.approve_notifications(Notification.objects.all(), user) == approved_count


@pytest.mark.parametrize(
    ("holds", "expected"),
    [
        ([MANAGER_HOLD], ("waiting", None)),
        ([MANAGER_HOLD, {}], ("held", "Hold 1.")),
        ([{}, MANAGER_HOLD], ("held", "Hold 0.")),
    ],
)
def test_releasing_a_manager_hold_keeps_any_other_hold(queue_warning, holds, expected):
    queue_warning(holds=holds)
    decisions.release_manager_hold(Notification.objects.all())
    stored = Notification.objects.get(needs_manager=False)
    assert (stored.status, stored.reason and render_message(stored.reason)) == expected


def test_a_user_outside_the_scope_changes_nothing(users, queue_warning):
    queue_warning("held", holds=[{}])
    failed = queue_warning("failed", listed_address="")
    Student.objects.filter(number="failed").update(email="new@example.edu")
    for decide in (
        decisions.approve_notifications,
        decisions.cancel_notifications,
        decisions.resend_failed_notifications,
    ):
        assert decide(Notification.objects.all(), users.other_teacher) == 0
    with pytest.raises(PermissionDenied):
        decisions.resend_notification(failed, users.other_teacher)
    assert list_statuses() == ["held", "failed"]


@pytest.mark.parametrize("role", ["teacher", "other_college", "other_counsellor"])
def test_only_the_students_carers_may_record_an_opt_out(users, student, queue_warning, role):
    queue_warning()
    with pytest.raises(PermissionDenied):
        decisions.record_opt_out(student, "warning", getattr(users, role))
    assert (OptOut.objects.count(), list_statuses()) == (0, ["waiting"])
    for carer in (users.counsellor, users.college, users.office):
        decisions.record_opt_out(student, "warning", carer)
    assert (OptOut.objects.get().by, list_statuses()) == (users.counsellor, ["withdrawn"])


def test_staff_cannot_remove_an_opt_out_that_the_student_has_confirmed(users, student):
    decisions.record_opt_out(student, "warning", users.counsellor)
    decisions.record_opt_out(student, "warning", None)
    with pytest.raises(PermissionDenied):
        decisions.remove_opt_out(OptOut.objects.get(), users.office)


@pytest.mark.parametrize("role", ["other_teacher", "other_college", "counsellor"])
def test_an_exclusion_is_limited_to_the_users_own_classes(users, student, teaching_class, role):
    outsider = getattr(users, role)
    with pytest.raises(PermissionDenied):
        decisions.exclude_student(student, teaching_class, outsider)
    decisions.exclude_student(student, teaching_class, users.teacher)
    with pytest.raises(PermissionDenied):
        decisions.remove_exclusion(Exclusion.objects.get(), outsider)


def test_merging_students_keeps_every_suppression_once(users, student, teaching_class):
    duplicate = Student.objects.create(number="0s1")
    decisions.record_opt_out(student, "warning", users.office)
    for topic in ("warning", "encouragement"):
        decisions.record_opt_out(duplicate, topic, None)
    for excluded in (student, duplicate):
        decisions.exclude_student(excluded, teaching_class, users.teacher)
    merge_students(duplicate, student, users.office)
    assert sorted(OptOut.objects.values_list("student", "topic", "by")) == [
        (student.pk, "encouragement", None),
        (student.pk, "warning", None),
    ]
    assert Exclusion.objects.get().student == student
