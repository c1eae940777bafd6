"""Each app's notifications through the messengers, and listed user ids after roster changes."""

import re

import pytest
from django.test import Client
from django.urls import reverse

from core.accounts.services import deactivate_user
from core.campus.models import Student, User
from core.outbox.models import MessengerAccount, Notification, OptOut
from core.outbox.services.channel_settings import save_user_ids
from core.outbox.services.queueing import queue_notifications
from core.outbox.services.staff import notify_staff
from predictor.models import CreditWarning
from predictor.services import credit_warnings
from roster.services.merging import merge_staff, merge_students
from tests.support.helpers import run_queued_jobs, submit_form, upload_file
from tests.support.mail import clock
from tests.support.messengers import (
    each_messenger,
    enable_channels,
    list_arrivals,
    run_worker,
    server,
)
from tests.support.ratings import make_responses, upload_ratings
from tests.surveys.helpers import create_class, open_survey
from xuejian.erasure.services import erase_student

__all__ = ["clock", "run_worker", "server"]


def list_user_ids():
    accounts = MessengerAccount.objects.order_by("messenger_id")
    return list(accounts.values_list("channel", "student", "messenger_id"))


@each_messenger
def test_a_survey_reminder_signs_in_a_student_who_has_no_email(server, run_worker, users, channel):
    enable_channels(channel)
    create_class("K1", [users.teacher], student_count=2)
    Student.objects.update(email="")
    open_survey()
    run_worker()
    assert list_arrivals(server) == [(channel, "S0000"), (channel, "S0001")]
    link = re.search(r"http\S+", server.received[0].text)[0]
    assert Client().post(link, follow=True).request["PATH_INFO"] == "/my/"


def test_published_results_reach_teachers_who_have_no_email(server, run_worker, office):
    enable_channels("wecom")
    numbers = ["other_teacher", "teacher"]
    round_ = upload_ratings(office, *(make_responses(number, [5] * 5) for number in numbers))
    User.objects.update(email="")
    submit_form(office, reverse("grading:publish", args=[round_.pk]))
    run_worker()
    assert sorted(list_arrivals(server)) == [("wecom", number) for number in numbers]


def test_a_credit_warning_reaches_a_student_who_has_no_email(server, run_worker, office, users):
    enable_channels("dingtalk")
    Student.objects.create(number="S1", college=users.science)
    rows = [["学号", "学期", "课程代码", "学分", "成绩"], ["S1", "2025-2026-1", "A", 6, 50]]
    upload_file(office, "transcripts", rows)
    credit_warnings.request_warning_list(users.office)
    run_queued_jobs()
    credit_warnings.confirm_warnings([CreditWarning.objects.get().pk], users.college)
    run_worker()
    assert CreditWarning.objects.get().notification.status == "sent"
    assert [message.user_id for message in server.received if "/my/" in message.text] == ["S1"]


def test_a_deactivated_member_of_staff_gets_nothing_that_was_waiting(server, run_worker, users):
    enable_channels("wecom")
    queue_notifications([Notification(addressee=users.counsellor, subject="Students at risk")])
    deactivate_user(users.counsellor, users.office)
    run_worker()
    assert (server.received, Notification.objects.get().status) == ([], "withdrawn")


def test_a_merge_keeps_one_listed_id_in_each_messenger(server, run_worker, users):
    enable_channels("wecom")
    duplicate, kept = (Student.objects.create(number=number) for number in ("123", "0123"))
    save_user_ids("wecom", "student", {duplicate.pk: "old", kept.pk: "kept"}, users.office)
    save_user_ids("dingtalk", "student", {duplicate.pk: "moved"}, users.office)
    queue_notifications([Notification(student=duplicate, subject="Hello")])
    merge_students(duplicate, kept, users.office)
    assert list_user_ids() == [("wecom", kept.pk, "kept"), ("dingtalk", kept.pk, "moved")]

    colleague = User.objects.create(username="T1020")
    save_user_ids("wecom", "user", {colleague.pk: "opaque"}, users.office)
    merge_staff(colleague, users.teacher, users.office)
    notify_staff("results", [(users.teacher, "Hello", "Text")])
    run_worker()
    assert list_arrivals(server) == [("wecom", "opaque")]
    assert Notification.objects.get(student=kept).status == "failed"  # it was addressed to "old"


@pytest.mark.parametrize("has_opted_out", [False, True])
def test_erasure_deletes_listed_ids_and_unsent_messages(server, run_worker, users, has_opted_out):
    enable_channels("wecom")
    erased, other = (Student.objects.create(number=number) for number in ("S1", "S2"))
    save_user_ids("wecom", "student", {erased.pk: "erased", other.pk: "other"}, users.office)
    if has_opted_out:  # the student's row is then kept
        OptOut.objects.create(student=erased, topic="warning")
    queue_notifications([Notification(student=erased, subject="Hello")])
    erase_student(erased, users.office)
    run_worker()
    assert (list_user_ids(), server.received) == ([("wecom", other.pk, "other")], [])
