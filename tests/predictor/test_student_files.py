"""A student's file, the cases that belong to the student, and the records of talks."""

from datetime import date, timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from core.campus.models import Course, Enrolment, Student, TeachingClass, Term, User
from predictor.models import Case, CaseNote, TalkRecord
from predictor.queries.cases import get_case_summary
from predictor.services import cases
from roster.services.merging import merge_staff, merge_students
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    build_class_rows,
    build_past_rows,
    list_received_texts,
    upsert_student,
)
from tests.support.helpers import get_text, submit_form
from xuejian.erasure import services as erasure
from xuejian.erasure.queries import get_expired_terms

TALK = {"held_on": date(2026, 10, 1), "method": "phone", "summary": "Discussed homework"}


@pytest.fixture
def ann(users, clock):
    return upsert_student(
        "ann", name="Ann", college=users.science, counsellor=users.counsellor, entry_year=2025
    )


@pytest.fixture
def counsellor(users, clock, create_client):
    return create_client(users.counsellor)


def get_file_url(student):
    return reverse("predictor:student-file", args=[student.pk])


def list_statuses():
    return list(Case.objects.annotate_status().values_list("status", flat=True))


def upload_both_courses(teacher, due):
    rows = build_class_rows({"ann": 40}, due)
    return [teacher.upload_gradebook(rows, course=course) for course in ("M1", "M2")]


def test_alerts_in_two_courses_share_one_case_until_both_are_undone(teacher, ann, smtp, users):
    teacher.upload_gradebook(build_past_rows(), term=PAST_TERM, course="M2")
    upload_both_courses(teacher, due=2)
    teacher.advance_time(days=8)
    first, second = upload_both_courses(teacher, due=3)
    teacher.advance_time()
    (digest,) = list_received_texts(smtp, users.counsellor.email)
    assert "(ann) M1\n- Ann (ann) M2" in digest
    teacher.undo_upload(first)
    assert list_statuses() == ["waiting"]
    teacher.undo_upload(second)
    assert list_statuses() == ["retracted"]


def test_a_counsellor_s_case_outlasts_the_referral_that_joined_it(teacher, ann, users):
    case = cases.open_case(ann, users.counsellor, "Absent")
    teacher.upload_marks(ann=40)
    teacher.advance_time(days=8)
    upload = teacher.upload_marks(due=3, ann=40)
    assert case.referrals.count() == 1
    teacher.undo_upload(upload)
    assert list(Case.objects.filter_open()) == [case]


def test_a_counsellor_opens_one_case_and_a_talk_puts_it_in_progress(ann, counsellor):
    for _attempt in range(2):
        submit_form(counsellor, reverse("predictor:open-case", args=[ann.pk]), reason="Absent")
    assert list_statuses() == ["waiting"]
    for _attempt in range(2):
        submit_form(counsellor, Case.objects.get().get_absolute_url() + "talks/", **TALK)
    assert (list_statuses(), TalkRecord.objects.count()) == (["in-progress"], 1)


def test_the_college_reads_talks_but_not_notes(ann, users, create_client):
    case = cases.open_case(ann, users.counsellor, "")
    cases.record_talk(case, users.counsellor, TALK)
    cases.add_note(case, users.counsellor, "talk", "trouble at home")
    for url in (case.get_absolute_url(), get_file_url(ann)):
        text = get_text(create_client(users.college).get(url))
        assert ("Discussed homework" in text, "trouble at home" in text) == (True, False)


@pytest.mark.parametrize("change", ["reassignment", "merge"])
def test_a_successor_reads_talks_but_not_notes(change, ann, users, create_client):
    case = cases.open_case(ann, users.counsellor, "")
    cases.record_talk(case, users.counsellor, TALK)
    cases.add_note(case, users.counsellor, "other", "trouble at home")
    if change == "merge":
        User.objects.filter(pk=users.counsellor.pk).update(is_active=False)
        merge_staff(users.counsellor, users.other_counsellor, users.office)
    else:
        upsert_student("ann", counsellor=users.other_counsellor)
    text = get_text(create_client(users.other_counsellor).get(case.get_absolute_url()))
    assert ("Discussed homework" in text, "trouble at home" in text) == (True, False)


def test_a_resubmitted_note_is_stored_once(ann, users, counsellor, clock):
    url = cases.open_case(ann, users.counsellor, "").get_absolute_url()
    for delay_seconds in (0, 1, 3600):
        clock.shift(timedelta(seconds=delay_seconds))
        submit_form(counsellor, url, "note", text="No answer")
    assert CaseNote.objects.count() == 2


def test_only_its_author_corrects_or_deletes_a_talk(ann, users, counsellor):
    case = cases.open_case(ann, users.counsellor, "")
    cases.record_talk(case, users.counsellor, TALK)
    url = reverse("predictor:edit-talk", args=[case.pk, case.talks.get().pk])
    assert "has not come yet" in get_text(submit_form(counsellor, url, held_on="2030-01-01"))
    assert "corrected on" in get_text(submit_form(counsellor, url, summary="Discussed exams"))
    upsert_student("ann", counsellor=users.other_counsellor)
    for user in (users.other_counsellor, users.counsellor):
        with pytest.raises(PermissionDenied):
            cases.delete_talk(TalkRecord.objects.get(), user)
    upsert_student("ann", counsellor=users.counsellor)
    submit_form(counsellor, case.get_absolute_url(), "delete")
    assert list_statuses() == ["waiting"]


def test_the_file_lists_enrolled_courses_with_any_forecasts(teacher, ann, counsellor):
    teacher.upload_marks(ann=40)
    other = TeachingClass.objects.create(
        term=Term.objects.get(code=CURRENT_TERM), course=Course.objects.create(code="P1")
    )
    Enrolment.objects.create(student=ann, teaching_class=other)
    courses = counsellor.get(get_file_url(ann)).context["courses"]
    assert courses == [(teacher.snapshot.teaching_class, teacher.get_row("ann")), (other, None)]
    (listed,) = counsellor.get(reverse("predictor:student-files")).context["table"].data
    assert (listed, listed.at_risk_count) == (ann, 1)


@pytest.mark.parametrize("view_name", ["cases", "student-files", "at-risk"])
def test_lists_filter_by_college_year_and_counsellor(view_name, teacher, ann, users, office):
    bob = upsert_student(
        "bob", college=users.arts, counsellor=users.other_counsellor, entry_year=2024
    )
    teacher.upload_marks(ann=40, bob=40)
    for student in (ann, bob):
        cases.open_case(student, student.counsellor, "")

    def list_numbers(**query):
        rows = office.get(reverse(f"predictor:{view_name}"), query).context["table"].data
        return [getattr(row, "student", row).number for row in rows]

    assert list_numbers(college=users.arts.pk) == list_numbers(entry_year=2024) == ["bob"]
    assert list_numbers(counsellor=users.counsellor.pk) == ["ann"]
    assert list_numbers(counsellor=users.counsellor.pk, entry_year=2024) == []


def test_completion_rates_leave_out_retracted_cases(ann, users, office, create_client):
    Case.objects.create(student=ann, closed=Case().opened)
    handled = cases.open_case(ann, users.counsellor, "")
    for summary in ("First", "Second"):
        cases.record_talk(handled, users.counsellor, TALK | {"summary": summary})
    cases.close_case(handled, users.counsellor)
    cases.open_case(ann, users.counsellor, "")
    Case.objects.create(student=upsert_student("bob", college=users.arts))

    def list_rates(client, **query):
        records = client.get(reverse("predictor:case-completion"), query).context["table"].data
        return [(row["counsellor"], row["talk_rate"], row["completion_rate"]) for row in records]

    assert list_rates(office) == [(None, 0, 0), (users.counsellor, 50, 50)]
    assert list_rates(create_client(users.college)) == [(users.counsellor, 50, 50)]
    assert list_rates(office, term=Term.objects.get_or_create_by_code(PAST_TERM).code) == []
    assert list_rates(office, counsellor="null") == [(None, 0, 0)]
    assert get_case_summary(users.office) == (2, 0, 1)


def test_merging_keeps_one_case_with_every_talk_and_erasure_removes_it(ann, users):
    for student in (ann, upsert_student("anne", counsellor=users.counsellor)):
        case = cases.open_case(student, users.counsellor, f"Absent as {student.number}")
        cases.record_talk(case, users.counsellor, TALK)
    merge_students(student, ann, users.office)
    assert Case.objects.get().talks.count() == 2
    assert Case.objects.get().reason == "Absent as ann / Absent as anne"
    erasure.erase_student(ann, users.office)
    assert [model.objects.count() for model in (Student, Case, TalkRecord)] == [0, 0, 0]


def test_retention_erases_old_records_and_keeps_a_case_that_has_newer_ones(ann, users, clock):
    bob = upsert_student("bob", counsellor=users.counsellor)
    for student in (bob, ann):
        case = cases.open_case(student, users.counsellor, "Absent")
        cases.record_talk(case, users.counsellor, TALK)
        cases.add_note(case, users.counsellor, "other", "private")
    old_time = case.opened - timedelta(days=3 * 365)
    Case.objects.update(opened=old_time)
    for model in (TalkRecord, CaseNote):
        model.objects.update(created=old_time)
    cases.record_talk(case, users.counsellor, TALK | {"summary": "Recent"})
    erasure.set_retention(1, users.office)
    assert get_expired_terms() == ["2023-2024-1"]
    erasure.erase_term("2023-2024-1")
    assert list(Case.objects.values_list("student", "reason", "talks__summary", "notes")) == [
        (ann.pk, "", "Recent", None)
    ]
    assert get_expired_terms() == []


def test_a_number_known_only_from_a_gradebook_is_listed_only_by_search(office, ann):
    past = Student.objects.create(number="2019001", is_confirmed=False)
    pages = [office.get(reverse("predictor:student-files"), {"q": q}) for q in ("", past.number)]
    assert [past in page.context["table"].data for page in pages] == [False, True]
    assert ann in pages[0].context["table"].data
