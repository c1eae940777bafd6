"""What one teacher's upload may tell them, and may do to other teachers."""

import pytest
from django.urls import reverse

from core.outbox.models import Notification
from predictor.notices import get_notices
from tests.predictor.helpers import (
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_harder_past_rows,
    build_past_rows,
    get_address,
    list_student_emails,
    upsert_student,
)
from tests.support import helpers
from tests.support.helpers import get_text, read_workbook_rows, submit_form

OUTBOX_URL = reverse("outbox:messages")
ROSTER_ADDRESS = "hidden@example.edu"


@pytest.fixture
def guest(users, clock):
    return TeacherSession(users.other_teacher, clock)


@pytest.mark.parametrize("listed", ["", "Guess"])
def test_listing_a_student_shows_a_teacher_nothing_of_the_roster(teacher, smtp, office, listed):
    for number in ("ann", "amy"):
        upsert_student(number, name="Hidden Name", email=f"{number}.{ROSTER_ADDRESS}")
    smtp.recipient_replies[f"amy.{ROSTER_ADDRESS}"] = (
        f"550 5.1.1 <AMY.{ROSTER_ADDRESS}>: no such user"
    )
    rows = build_class_rows({"ann": 40, "amy": 40})
    rows[1][1] = rows[2][1] = listed
    upload, class_url, pages = teacher.upload_gradebook(rows), teacher.class_url, []

    def collect_pages():
        message_urls = [
            mail.get_absolute_url() for mail in Notification.objects.exclude(student=None)
        ]
        urls = OUTBOX_URL, reverse("outbox:stopped"), class_url, *message_urls
        pages.extend(get_text(teacher.client.get(url)) for url in urls)
        pages.append(str(read_workbook_rows(teacher.client.get(OUTBOX_URL, {"download": "xlsx"}))))

    collect_pages()
    for mail in Notification.objects.filter(status="held"):
        submit_form(teacher.client, mail.get_absolute_url(), "approve")
    teacher.advance_time()
    amy = Notification.objects.get(student__number="amy").get_absolute_url()
    submit_form(teacher.client, amy, "exclude")
    teacher.undo_upload(upload)
    collect_pages()
    submit_form(teacher.client, class_url, "correct")
    collect_pages()
    assert [page for page in pages if "hidden" in page.lower()] == []
    assert "Nothing matches" in get_text(teacher.client.get(OUTBOX_URL, {"q": "hidden"}))
    assert f"ann.{ROSTER_ADDRESS}" in smtp.recipients
    assert f"Hidden Name ann — ann.{ROSTER_ADDRESS}" in get_text(
        office.get(OUTBOX_URL, {"q": "hidden"})
    )


def test_what_the_office_corrects_shows_a_teacher_no_name_from_the_roster(teacher, smtp, office):
    upsert_student("ann", name="Hidden Name")
    rows = build_class_rows({"ann": 40})
    rows[1][1] = ""
    upload, url = teacher.upload_gradebook(rows), teacher.class_url
    submit_form(office, teacher.get_row("m0").get_absolute_url() + "marks/", mark0="73")
    helpers.run_queued_jobs()
    teacher.advance_time()
    teacher.undo_upload(upload)
    submit_form(office, url, "correct")
    message_urls = Notification.objects.order_by("pk")
    assert [(mail.kind, mail.text.splitlines()[0]) for mail in message_urls] == [
        (kind, "Dear ann,") for kind in ("warning", "warning", "correction")
    ]


def test_a_teacher_sees_the_name_and_address_that_their_file_gave(teacher):
    teacher.upload_marks(ann=40)
    assert f"Ann ann — {get_address('ann')}" in get_text(
        teacher.client.get(OUTBOX_URL, {"q": "Ann"})
    )


def test_staff_cannot_follow_a_student_s_opt_out_link(teacher):
    teacher.upload_marks(ann=40)
    mail = Notification.objects.get()
    page = get_text(teacher.client.get(mail.get_absolute_url()))
    assert ("Dear Ann" in page, mail.token in page) == (True, False)


def test_a_guest_s_history_changes_only_their_own_forecasts(teacher, guest):
    teacher.upload_marks(ann=40, amy=63)
    before = teacher.get_row("amy").predicted
    guest.upload_gradebook(build_harder_past_rows(), term=PAST_TERM, class_name="B")
    assert list_student_emails() == [("ann", "warning", "waiting")]
    teacher.upload_marks(ann=40, amy=63, bob=75)
    assert teacher.get_row("amy").predicted == before
    guest.upload_gradebook(build_class_rows({"eve": 63}), class_name="B")
    assert guest.get_row("eve").predicted < before - 5
    assert "only your own classes" in guest.get_class_page()


def test_a_guest_needs_no_permission_to_forecast_from_their_own_history(newcomer, guest, smtp):
    newcomer.upload_marks(ann=40)
    guest.upload_gradebook(build_past_rows(), term=PAST_TERM, class_name="B")
    guest.upload_gradebook(build_class_rows({"eve": 40}), class_name="B")
    assert list_student_emails() == [("eve", "warning", "waiting")]


def test_a_course_s_teacher_confirms_a_guest_and_their_history_is_pooled(teacher, guest):
    guest.upload_gradebook(build_harder_past_rows(), term=PAST_TERM, class_name="B")
    teacher.upload_marks(amy=70)
    before = teacher.get_row("amy").predicted
    (notice,) = get_notices(teacher.user)
    assert guest.client.post(notice.url, {"confirm_guest": guest.user.pk}).status_code == 404
    submit_form(teacher.client, notice.url, "confirm_guest")
    helpers.run_queued_jobs()
    assert teacher.get_row("amy").predicted < before - 5
    assert "Other_Teacher" not in get_text(guest.client.get(notice.url))


def test_a_teacher_whom_the_office_lists_for_the_course_is_no_guest(teacher, guest, office):
    listed = [["课程代码", "教学班", "教师工号"], ["M1", "B", guest.user.username]]
    helpers.upload_file(office, "classes", listed, term="2025-2026-2")
    teacher.upload_marks(amy=70)
    before = teacher.get_row("amy").predicted
    guest.upload_gradebook(build_harder_past_rows(), term=PAST_TERM, class_name="B")
    assert teacher.get_row("amy").predicted < before - 5
