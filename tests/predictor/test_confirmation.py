"""Mail goes automatically only for classes and addresses that the office or a college confirmed."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.urls import reverse

from core.campus.models import Course, Enrolment
from core.outbox.models import Exclusion, Notification, OptOut
from predictor.calculation.mailed_text import find_suspicious_text
from predictor.models import Case
from predictor.notices import get_notices
from predictor.services import confirmation
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_past_rows,
    get_address,
    get_hold_reasons,
    list_student_emails,
    upsert_student,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form, to_csv, upload_file


@pytest.fixture
def teacher(teacher):
    teacher.auto_confirm = False
    return teacher


def list_mailed_students(smtp):
    numbers = Notification.objects.exclude(student=None).values_list("student__number", flat=True)
    return [address for address in smtp.recipients if address.split("@")[0] in set(numbers)]


def confirm_on_page(client, teacher):
    page = submit_form(client, teacher.class_url + "confirm/", "confirm")
    run_queued_jobs()
    return page


def upload_class_list(client, teacher):
    rows = [["课程代码", "教学班", "教师工号"], ["M1", "A", teacher.user.username]]
    return upload_file(client, "classes", rows, term=CURRENT_TERM)


def test_a_teacher_cannot_release_the_mail_of_a_class_that_they_created(teacher, smtp, users):
    upsert_student("ann", email=get_address("ann"))
    teacher.upload_marks(ann=40, amy=40)
    for notification in Notification.objects.exclude(student=None):
        teacher.client.post(notification.get_absolute_url(), {"approve": ""})
    teacher.client.post(reverse("outbox:messages"), {"approve": "999999"})
    assert teacher.client.post(teacher.class_url + "confirm/").status_code == 403
    with pytest.raises(PermissionDenied):
        confirmation.confirm_class(teacher.snapshot.teaching_class, teacher.user)
    teacher.advance_time()
    assert (sorted(get_hold_reasons()), smtp.recipients) == (["amy", "ann"], [users.college.email])
    assert "M1" not in smtp.get_text_for(users.college.email)
    assert "A teacher added this class" in teacher.get_class_page()


@pytest.mark.parametrize("route", ["class page", "outbox"])
@pytest.mark.parametrize("role", ["office", "college"])
def test_one_approval_covers_the_class_and_its_addresses_from_then_on(
    teacher, smtp, users, create_client, role, route
):
    manager = getattr(users, role)
    teacher.upload_marks(ann=40, amy=75)
    (notice,) = get_notices(manager)
    assert f"Amy amy {get_address('amy')}" in get_text(create_client(manager).get(notice.url))
    if route == "outbox":
        submit_form(create_client(manager), reverse("outbox:messages"), "approve")
    else:
        confirm_on_page(create_client(manager), teacher)
    teacher.advance_time()
    teacher.upload_marks(ann=40, amy=41)
    teacher.advance_time()
    assert list_mailed_students(smtp) == [get_address("amy"), get_address("ann")]
    assert list(get_notices(manager)) == []


def test_another_college_cannot_confirm_a_class(teacher, users, create_client):
    teacher.upload_marks(ann=40)
    response = create_client(users.other_college).post(teacher.class_url + "confirm/")
    assert (response.status_code, list(get_notices(users.other_college))) == (404, [])


def test_an_address_added_after_the_confirmation_waits_alone(teacher, smtp, office):
    teacher.upload_marks(ann=75, amy=75)
    confirm_on_page(office, teacher)
    rows = build_class_rows({"ann": 40, "amy": 40})
    rows[2][2] = "stranger@example.org"
    teacher.upload_gradebook(rows)
    teacher.advance_time()
    assert list_student_emails() == [("ann", "warning", "sent"), ("amy", "warning", "held")]


def test_a_confirmation_covers_only_the_addresses_that_its_page_listed(teacher, office):
    teacher.upload_marks(ann=40)
    reviewed_id = teacher.snapshot.pk
    teacher.upload_marks(ann=40, eve=40)
    page = submit_form(office, teacher.class_url + "confirm/", "confirm", snapshot=reviewed_id)
    assert "changed since you opened" in get_text(page)
    assert sorted(get_hold_reasons()) == ["ann", "eve"]


def test_a_confirmation_outlasts_an_undo(teacher, smtp, office):
    upload = teacher.upload_marks(ann=75)
    confirm_on_page(office, teacher)
    teacher.undo_upload(upload)
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    assert list_student_emails() == [("ann", "warning", "sent")]


def test_a_confirmation_leaves_other_holds_to_the_teacher(teacher, office):
    teacher.upload_marks(**{f"s{number}": 40 for number in range(7)})
    confirm_on_page(office, teacher)
    teacher.advance_time()
    assert [reason[:19] for reason in get_hold_reasons().values()] == ["Over half the class"] * 7
    submit_form(teacher.client, reverse("outbox:messages"), "approve")
    teacher.advance_time()
    assert [status for *_, status in list_student_emails()] == ["sent"] * 7


def test_mail_that_expired_before_the_confirmation_is_written_again(teacher, users, create_client):
    teacher.upload_marks(ann=40)
    teacher.advance_time(days=8)
    confirm_on_page(create_client(users.office), teacher)
    assert get_hold_reasons() == {"ann": "It is from marks that are over a week old."}


@pytest.mark.parametrize("is_listed_first", [True, False])
def test_a_listed_class_mails_roster_addresses_only(teacher, office, is_listed_first):
    upsert_student("ann", email="ann@roster.example.edu")
    if is_listed_first:
        upload_class_list(office, teacher)
    teacher.upload_gradebook(build_class_rows({"ann": 40, "amy": 40}), class_name="A")
    if not is_listed_first:
        upload_class_list(office, teacher)
    teacher.advance_time()
    assert list_student_emails() == [("ann", "warning", "sent"), ("amy", "warning", "held")]


def test_undoing_the_class_list_holds_waiting_mail(teacher, smtp, office, users, clock):
    upsert_student("ann", email=get_address("ann"))
    teacher.upload_gradebook(build_class_rows({"ann": 75}), class_name="A")
    class_list = upload_class_list(office, teacher)
    teacher.upload_gradebook(build_class_rows({"ann": 40}), class_name="A")
    assert list_student_emails() == [("ann", "warning", "waiting")]
    TeacherSession(users.office, clock).undo_upload(class_list)
    teacher.advance_time()
    assert list_student_emails() == [("ann", "warning", "held")]
    confirm_on_page(office, teacher)
    teacher.advance_time()
    assert list_mailed_students(smtp) == [get_address("ann")]


def test_a_load_by_command_counts_as_the_office_s(smtp, clock, command, tmp_path):
    files = {PAST_TERM: build_past_rows(), CURRENT_TERM: build_class_rows({"ann": 40})}
    for term, rows in files.items():
        (tmp_path / "marks.csv").write_bytes(to_csv(rows))
        command.run("load", "gradebook", "marks.csv", "--term", term, "--course", "M1")
    assert list_student_emails() == [("ann", "warning", "waiting")]


def test_an_unconfirmed_class_s_case_is_not_mailed_to_the_counsellor(
    teacher, smtp, users, create_client
):
    upsert_student("ann", counsellor=users.counsellor)
    teacher.upload_marks(ann=40)
    teacher.advance_time(days=8)
    teacher.upload_marks(due=3, ann=40)
    teacher.advance_time()
    assert (Case.objects.count(), users.counsellor.email in smtp.recipients) == (1, False)
    confirm_on_page(create_client(users.office), teacher)
    teacher.advance_time()
    assert users.counsellor.email in smtp.recipients


def test_an_unconfirmed_class_cannot_hold_another_class_s_mail(teacher, users, clock):
    intruder = TeacherSession(users.other_teacher, clock)
    intruder.auto_confirm, teacher.auto_confirm = False, True
    rows = build_class_rows({"ann": 40, "eve": 75})
    rows[2][2] = get_address("ann")
    intruder.upload_gradebook(rows, class_name="B")
    teacher.upload_gradebook(build_class_rows({"ann": 40}), class_name="A")
    assert list_student_emails() == [("ann", "warning", "held"), ("ann", "warning", "waiting")]


def test_a_teacher_can_only_exclude_a_student_from_their_own_class(teacher, smtp, users, clock):
    intruder = TeacherSession(users.other_teacher, clock)
    intruder.auto_confirm, teacher.auto_confirm = False, True
    intruder.upload_gradebook(build_class_rows({"ann": ["", ""]}), course="INVENTED")
    student_url = intruder.get_row("ann").get_absolute_url()
    message_url = Notification.objects.get(student__number="ann").get_absolute_url()
    assert "Record an opt-out" not in get_text(intruder.client.get(student_url))
    for url in (student_url + "stop/", message_url):
        assert intruder.client.post(url, {"opt_out": "warning"}).status_code in {403, 404}
    submit_form(intruder.client, student_url, "exclude")
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    assert (OptOut.objects.count(), list_mailed_students(smtp)) == (0, [get_address("ann")])
    assert Exclusion.objects.get().teaching_class.course == Course.objects.get(code="INVENTED")


def test_a_counsellor_records_an_opt_out_for_every_course(teacher, users, create_client):
    upsert_student("ann", counsellor=users.counsellor)
    teacher.upload_marks(ann=40)
    submit_form(
        create_client(users.counsellor), teacher.get_row("ann").get_absolute_url(), "opt_out"
    )
    assert list(OptOut.objects.values_list("topic", "by")) == [("warning", users.counsellor.pk)]


def test_the_upgrade_holds_waiting_mail_that_has_an_unconfirmed_class_or_address(teacher, office):
    upload_class_list(office, teacher)
    for number in ("ann", "bob"):
        upsert_student(number, email=get_address(number))
    teacher.upload_gradebook(build_class_rows({"ann": 40, "amy": 40}), class_name="A")
    teacher.upload_gradebook(build_class_rows({"bob": 40}), class_name="B")
    Notification.objects.exclude(student=None).update(status="waiting", needs_manager=False)
    migration = import_module("predictor.migrations.0007_hold_unconfirmed_alerts")
    migration.hold_unconfirmed_alerts(apps, SimpleNamespace(connection=connection))
    teacher.client.post(reverse("outbox:messages"), {"approve": "999999"})
    assert get_hold_reasons() == dict.fromkeys(["amy", "bob"], migration.REASON)


def test_the_upgrade_limits_a_teacher_s_opt_out_to_their_own_classes(teacher, users, clock):
    ann = upsert_student("ann", counsellor=users.counsellor)
    teacher.upload_marks(ann=75)
    other_teacher = TeacherSession(users.other_teacher, clock)
    other_teacher.upload_gradebook(build_class_rows({"ann": 75}), class_name="B")
    authors = {"warning": users.other_teacher, "encouragement": users.counsellor, "survey": None}
    for topic, author in authors.items():
        OptOut.objects.create(student=ann, topic=topic, by=author)
    migration = import_module("predictor.migrations.0008_convert_teacher_opt_outs")
    migration.convert_teacher_opt_outs(apps, SimpleNamespace(connection=connection))
    assert sorted(OptOut.objects.values_list("topic", flat=True)) == ["encouragement", "survey"]
    assert list(Exclusion.objects.values_list("student", "teaching_class__name")) == [(ann.pk, "B")]


@pytest.mark.parametrize(
    "text",
    ["见ｗｗｗ．example．org", "a@example.test", "加QQ123456789", "138-0000-0000", "请" * 41],
)
def test_contact_details_and_long_text_are_suspicious(text):
    ordinary = ["作业3", "Quiz 4", "作业20261012", "Lab 2.1 (2026-10-12)", "Ch3.Networks"]
    assert find_suspicious_text([*ordinary, text]) == text


def test_a_header_with_a_url_needs_approval_in_a_confirmed_class(teacher, smtp, office):
    teacher.upload_marks(ann=75)
    confirm_on_page(office, teacher)
    headers = ["Quiz", "Midterm", "Essay", "Quiz 4 see www.example.org"]
    teacher.upload_gradebook(build_class_rows({"ann": 40}, due=4, headers=headers))
    teacher.advance_time()
    teacher.client.post(reverse("outbox:messages"), {"approve": "999999"})
    teacher.advance_time()
    assert "www.example.org" in get_hold_reasons()["ann"]
    assert list_mailed_students(smtp) == []
    confirm_on_page(office, teacher)
    teacher.advance_time()
    assert list_mailed_students(smtp) == [get_address("ann")]


def test_an_unenrolled_student_needs_one_approval(teacher, smtp, office):
    ann = upsert_student("ann", email=get_address("ann"))
    upsert_student("eve", email=get_address("eve"))
    teacher.upload_marks(ann=75)
    confirm_on_page(office, teacher)
    Enrolment.objects.create(student=ann, teaching_class=teacher.snapshot.teaching_class)
    teacher.upload_marks(ann=40, eve=40)
    teacher.advance_time()
    assert "not enrolled" in get_hold_reasons()["eve"]
    assert list_mailed_students(smtp) == [get_address("ann")]
    assert "Eve eve" in get_text(office.get(teacher.class_url + "confirm/"))
    confirm_on_page(office, teacher)
    teacher.upload_marks(ann=40, eve=41)
    teacher.advance_time()
    assert list_mailed_students(smtp) == [get_address("ann"), get_address("eve")]


@pytest.mark.parametrize("role", ["office", "college", "command"])
def test_suspicious_text_in_an_overseer_s_file_is_not_held(
    teacher, smtp, users, clock, command, role
):
    headers = ["Quiz", "Midterm", "Essay", "Quiz 4 see www.example.org"]
    rows = build_class_rows({"ann": 40}, due=4, headers=headers)
    rows[1][1] = "Ann 202600001"
    if role == "command":
        (command.directory / "marks.csv").write_bytes(to_csv(rows))
        command.run("load", "gradebook", "marks.csv", "--term", CURRENT_TERM, "--course", "M1")
    else:
        TeacherSession(getattr(users, role), clock).upload_gradebook(rows)
    assert list_student_emails() == [("ann", "warning", "waiting")]
    teacher.advance_time()
    assert "www.example.org" in smtp.get_text_for(get_address("ann"))


def test_the_office_s_file_does_not_inherit_a_teacher_s_suspicious_name(teacher, smtp, office):
    rows = build_class_rows({"ann": 40})
    rows[1][1] = "Ann, see www.example.org"
    teacher.upload_gradebook(rows)
    nameless_rows = [[row[0], *row[2:]] for row in rows]
    upload_file(office, "gradebook", nameless_rows, term=CURRENT_TERM, course="M1")
    teacher.advance_time()
    assert "www.example.org" not in smtp.get_text_for(get_address("ann"))
