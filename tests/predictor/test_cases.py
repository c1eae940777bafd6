"""From a second alert to a counsellor, a parent, and erasure."""

import re
from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.db.models import F
from django.urls import reverse

from core.outbox.models import Notification
from core.outbox.tasks import send_emails_now
from predictor.models import (
    AlertRecord,
    Case,
    CaseNote,
    GradebookRow,
    GradebookSnapshot,
    ParentContactConsent,
)
from predictor.services import cases, erasure
from roster.services.merging import merge_students
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    build_class_rows,
    build_past_rows,
    list_received_texts,
    upsert_student,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form

CASES_URL = reverse("predictor:cases")


@pytest.fixture
def warned(teacher, users):
    """Ann and Amy, who have one counsellor, have just been warned."""
    for number in ("ann", "amy"):
        upsert_student(
            number, name=number.title(), counsellor=users.counsellor, parent_email="mum@example.org"
        )
    teacher.upload_marks(ann=40, amy=40)
    teacher.advance_time()
    return teacher


@pytest.fixture
def case(warned):
    warned.advance_time(days=7)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.advance_time()
    return Case.objects.get()


def list_digest_students(smtp, users):
    """Return the students named in each digest that arrived."""
    texts = list_received_texts(smtp, users.counsellor.email)
    return [[name for name in ("Amy", "Ann") if name in text] for text in texts]


def test_a_second_low_forecast_a_week_later_gives_one_digest(warned, smtp, users):
    warned.advance_time(days=7)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.upload_marks(due=3, ann=40, amy=40)
    warned.advance_time()
    warned.upload_marks(due=3, ann=39, amy=39)
    warned.advance_time(days=1)
    assert (list_digest_students(smtp, users), Case.objects.count()) == ([["Amy", "Ann"]], 2)


def test_a_digest_waits_as_long_as_the_students_mail(warned, smtp, users):
    warned.advance_time(days=7)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.advance_time(minutes=29)
    assert list_digest_students(smtp, users) == []
    warned.advance_time(minutes=1)
    assert list_digest_students(smtp, users) == [["Ann"]]


def test_a_second_digest_waits_for_the_next_day(case, warned, smtp, users):
    warned.upload_marks(due=3, ann=40, amy=40)
    warned.advance_time(hours=5)
    send_emails_now()
    assert list_digest_students(smtp, users) == [["Ann"]]
    warned.advance_time(hours=19)
    assert list_digest_students(smtp, users) == [["Ann"], ["Amy"]]


def test_no_case_opens_within_a_week_or_on_unchanged_marks(warned):
    warned.advance_time(hours=7 * 24 - 1)
    warned.upload_marks(due=3, ann=39, amy=39)
    warned.advance_time(days=8)
    warned.upload_marks(due=3, ann=39, amy=39, bob=75)
    assert not Case.objects.exists()


def test_a_second_warning_in_a_gradebook_of_running_totals_opens_a_case(warned):
    warned.advance_time(days=8)
    warned.upload_marks(ann=39, amy=75)
    assert Case.objects.get().student.number == "ann"


def test_correcting_the_mark_deletes_a_case_that_was_not_yet_reported(warned, smtp, users):
    warned.advance_time(days=8)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.advance_time(minutes=1)
    warned.edit_marks("ann", mark0="75", mark1="75", mark2="75")
    warned.advance_time()
    assert (Case.objects.count(), list_digest_students(smtp, users)) == (0, [])


def test_correcting_the_mark_closes_a_reported_case_and_an_undo_opens_it_again(case, warned):
    upload = warned.upload_marks(due=3, ann=75, amy=75)
    assert list(Case.objects.filter_open()) == []
    assert "Closed: the marks changed" in warned.get_class_page()
    warned.undo_upload(upload)
    assert Case.objects.filter_open().get().student == case.student


def test_a_corrected_mark_that_is_still_low_keeps_the_case(case, warned):
    warned.edit_marks("ann", mark2="45")
    warned.send_corrections()
    assert list(Case.objects.filter_open()) == [case]


def test_a_case_with_notes_is_left_for_the_counsellor_to_close(case, warned, users, create_client):
    counsellor = create_client(users.counsellor)
    submit_form(counsellor, case.get_absolute_url(), "note", text="We met")
    warned.edit_marks("ann", mark0="75", mark1="75", mark2="75")
    assert list(Case.objects.filter_open()) == [case]
    assert "has no warning in this class" in get_text(counsellor.get(case.get_absolute_url()))


def test_a_closed_case_is_not_opened_again_by_the_same_alerts(case, warned, users):
    cases.close_case(case, users.counsellor)
    warned.upload_marks(due=3, ann=39, amy=75)
    assert list(Case.objects.filter_open()) == []


def test_merging_a_duplicate_student_keeps_one_case_with_both_notes(warned, smtp, users):
    warned.advance_time(days=8)
    warned.upload_marks(due=3, ann=40, amy=40)
    warned.advance_time()
    for case in Case.objects.all():
        cases.add_note(case, users.counsellor, "talk", case.student.number)
        cases.record_consent(case.student, date(2026, 10, 1), users.counsellor)
    received_count = len(smtp.received)
    merge_students(upsert_student("amy"), upsert_student("ann"), users.office)
    run_queued_jobs()
    warned.advance_time()
    assert sorted(note.text for note in Case.objects.get().notes.all()) == ["amy", "ann"]
    assert (ParentContactConsent.objects.count(), len(smtp.received)) == (1, received_count)


def test_the_list_of_cases_is_filtered_by_status(case, users, office):
    def count_cases(**query):
        return len(office.get(CASES_URL, query).context["table"].rows)

    assert (count_cases(), count_cases(show="closed")) == (1, 0)
    cases.close_case(case, users.counsellor)
    assert (count_cases(), count_cases(show="closed"), count_cases(show="other")) == (0, 1, 0)


def test_only_the_student_s_counsellor_can_call_the_case_services(case, users):
    for user in (users.other_counsellor, users.office):
        with pytest.raises(PermissionDenied):
            cases.close_case(case, user)
        with pytest.raises(PermissionDenied):
            cases.record_consent(case.student, date(2026, 10, 1), user)


def test_a_parent_s_letter_is_not_listed_among_the_private_notes(case, users, create_client):
    cases.record_consent(case.student, date(2026, 10, 1), users.counsellor)
    cases.send_parent_letter(case, users.counsellor, "Subject", "Hello parent", "a" * 32)
    page = create_client(users.counsellor).get(case.get_absolute_url())
    assert list(page.context["notes"]) == []
    assert re.search("college can read letters to a parent.*Hello parent", get_text(page))


def test_a_typo_that_was_corrected_is_no_first_alert(teacher):
    teacher.upload_marks(ann=4)
    teacher.upload_marks(ann=74)
    teacher.advance_time(days=8)
    teacher.upload_marks(due=3, ann=40)
    assert not Case.objects.exists()


def test_a_student_whom_mail_cannot_reach_is_escalated_to_a_later_counsellor(
    teacher, smtp, users, create_client
):
    upsert_student("ann", name="Ann", email="broken")
    teacher.upload_marks(ann=40)
    teacher.advance_time(days=7)
    teacher.upload_marks(due=3, ann=40)
    assert "Nobody yet" in get_text(create_client(users.office).get(CASES_URL))
    upsert_student("ann", counsellor=users.counsellor)
    for _ in range(2):
        teacher.advance_time(days=1)
    assert list_digest_students(smtp, users) == [["Ann"]]


def test_a_digest_follows_a_student_to_their_new_counsellor(warned, smtp, users):
    warned.advance_time(days=7)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.advance_time(minutes=1)
    upsert_student("ann", counsellor=users.other_counsellor)
    warned.advance_time(), warned.advance_time(days=1)
    assert (
        list_digest_students(smtp, users),
        smtp.recipients.count(users.other_counsellor.email),
    ) == ([], 1)


def test_a_digest_that_expired_unsent_is_written_again(warned, smtp, users):
    warned.advance_time(days=7)
    warned.upload_marks(due=3, ann=40, amy=75)
    warned.advance_time(minutes=1), warned.advance_time(days=8), warned.advance_time()
    assert list_digest_students(smtp, users) == [["Ann"]]


def test_an_alert_stands_when_its_marks_come_back_after_an_undo(teacher):
    first = teacher.upload_marks(ann=40, amy=74)
    teacher.advance_time()
    teacher.undo_upload(first)
    teacher.upload_marks(ann=40, amy=75)
    teacher.advance_time(days=7)
    teacher.upload_marks(due=3, ann=40, amy=75)
    assert (Case.objects.count(), "Send corrections" in teacher.get_class_page()) == (1, False)


def test_an_undo_retracts_the_case_and_its_digest(warned, smtp, users):
    warned.advance_time(days=7)
    upload = warned.upload_marks(due=3, ann=40, amy=40)
    warned.advance_time(minutes=1)
    warned.undo_upload(upload)
    warned.advance_time()
    assert (list_digest_students(smtp, users), Case.objects.count()) == ([], 0)


def test_notes_are_the_counsellor_s_alone_and_the_teacher_sees_it_handled(
    case, warned, users, create_client
):
    counsellor, url = create_client(users.counsellor), case.get_absolute_url()
    assert "Ann M1 Awaiting follow-up" in get_text(counsellor.get(CASES_URL))
    assert "With the counsellor" not in warned.get_class_page()
    assert "trouble at home" in get_text(
        submit_form(counsellor, url, "note", text="trouble at home")
    )
    assert "trouble at home" not in get_text(create_client(users.office).get(url))
    others = users.other_counsellor, users.other_college, users.teacher
    assert [create_client(user).get(url).status_code for user in others] == [404, 404, 403]
    assert create_client(users.office).post(url, {"kind": "talk", "text": "x"}).status_code == 404
    assert "With the counsellor" in warned.get_class_page()
    submit_form(counsellor, url, "close")
    assert "closed already" in get_text(counsellor.post(url + "close/", follow=True))
    assert "Handled" in warned.get_class_page()
    upsert_student("ann", counsellor=users.other_counsellor)
    assert "trouble at home" not in get_text(create_client(users.other_counsellor).get(url))


def test_a_parent_is_written_to_once_and_only_with_consent(
    case, warned, smtp, users, create_client
):
    counsellor, url = create_client(users.counsellor), case.get_absolute_url()
    assert "consent is not on record" in get_text(submit_form(counsellor, url + "letter/"))
    submit_form(counsellor, url, "consent", given="2026-10-18")
    assert ParentContactConsent.objects.get().recorded_by == users.counsellor
    for _attempt in range(2):
        submit_form(counsellor, url + "letter/", text="Hello", token="a" * 32)
    assert "mum@example.org" not in get_text(warned.client.get(reverse("outbox:messages")))
    warned.advance_time()
    submit_form(counsellor, url + "letter/", text="Too late")
    submit_form(counsellor, url, "withdraw")
    warned.advance_time()
    assert smtp.get_text_for("mum@example.org") == "Hello"


def test_erasing_a_student_leaves_nothing_of_theirs_and_all_of_the_others(
    case, warned, users, create_client
):
    submit_form(create_client(users.counsellor), case.get_absolute_url(), "note", text="private")
    others = GradebookRow.objects.exclude(student=case.student).count()
    erasure.erase_student(case.student)
    remaining_counts = [
        model.objects.filter(student=case.student).count()
        for model in (Case, AlertRecord, Notification)
    ]
    assert (remaining_counts, CaseNote.objects.count(), GradebookRow.objects.count()) == (
        [0, 0, 0],
        0,
        others,
    )
    assert not Notification.objects.filter(text__contains="Ann").exists()
    assert "Ann" not in warned.get_class_page()


def test_erasing_old_terms_keeps_the_named_term(case, warned):
    warned.upload_gradebook(build_past_rows(seed=1), term="2025-2026-2")
    warned.upload_gradebook(build_class_rows({}), term="2026-2027-2")
    erasure.erase_terms("2025-2026-2")
    terms = set(GradebookSnapshot.objects.values_list("teaching_class__term__code", flat=True))
    assert (PAST_TERM in terms, CURRENT_TERM in terms, Case.objects.count()) == (False, True, 1)
    erasure.erase_terms("2026-2027-2")
    assert [
        model.objects.count() for model in (GradebookSnapshot, Notification, Case, AlertRecord)
    ] == [1, 0, 0, 0]


def test_the_demo_shows_what_would_be_sent_and_sends_nothing(teacher, smtp, users, settings):
    settings.DEMO = True
    upsert_student("ann", counsellor=users.counsellor)
    teacher.upload_marks(ann=40)
    AlertRecord.objects.update(created=F("created") - timedelta(days=14))
    teacher.upload_marks(due=3, ann=40)
    teacher.advance_time()
    assert list(Notification.objects.order_by("pk").values_list("kind", "status")) == [
        ("warning", "withdrawn"),
        ("warning", "waiting"),
        ("digest", "waiting"),
    ]
    assert (Case.objects.count(), smtp.received) == (1, [])
