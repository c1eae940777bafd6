"""Credit warnings from the office's list to the student's receipt. All people are made up."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from core.campus.models import Student, User
from core.outbox.models import Notification
from core.uploads.models import Upload
from predictor.calculation.credit_rules import PRESETS, format_credit_rule, parse_credit_rule
from predictor.models import CreditSettings, CreditWarning
from predictor.services import credit_warnings, warning_lists
from roster.services.merging import merge_students
from tests.support.helpers import get_text, run_queued_jobs, store_upload, submit_form
from tests.support.users import create_student_client

HEADER = ["学号", "学期", "课程代码", "学分", "成绩"]
AUTUMN, SPRING = "2025-2026-1", "2025-2026-2"
LIST_URL = "/credit-warnings/"


@pytest.fixture
def college(users, create_client):
    return create_client(users.college)


@pytest.fixture
def upload_marks(office):
    return lambda *rows: store_upload(office, "transcripts", [HEADER, *rows])


@pytest.fixture
def warning(users, office, college, upload_marks):
    """Return the yellow proposal of S1. S2 has none, and S3 a red one in an unstaffed college."""
    User.objects.filter(college=users.arts).update(is_active=False)
    for number, home in (("S1", users.science), ("S2", users.science), ("S3", users.arts)):
        Student.objects.create(
            number=number,
            college=home,
            email=f"{number}@example.edu",
            major="数学",
            entry_year=2025,
        )
    Student.objects.filter(number="S1").update(counsellor=users.counsellor)
    upload_marks(
        ["S1", AUTUMN, "A", 6, 50],
        ["S1", AUTUMN, "B", 20, 95],
        ["S2", AUTUMN, "B", 20, 80],
        ["S3", AUTUMN, "C", 30, "缺考"],
    )
    assert not CreditWarning.objects.exists()
    compute_list(office)
    return CreditWarning.objects.get(student__number="S1")


def compute_list(office):
    submit_form(office, LIST_URL, "compute")
    run_queued_jobs()


def list_states(number="S1"):
    warnings = CreditWarning.objects.filter(student__number=number).order_by("pk")
    return list(warnings.values_list("term", "level", "status"))


def list_mail():
    mail = Notification.objects.filter(kind="credit-warning")
    return list(mail.values_list("student__number", "status"))


def test_the_student_is_told_only_after_their_college_confirms(warning, college, office):
    student = create_student_client(warning.student)
    my_url = reverse("predictor:my-credits")
    assert (warning.conditions, warning.courses) == (
        [["failed_credits_over", 5, 6]],
        [[AUTUMN, "A", "", 6, 50, False]],
    )
    assert student.get(my_url).context["warning_details"] == []
    assert student.post(my_url, {"acknowledge": warning.pk}).status_code == 404
    assert office.post(warning.get_absolute_url(), {"confirm": ""}).status_code == 403
    assert list_mail() == []

    submit_form(college, LIST_URL, "confirm")
    college.post(warning.get_absolute_url(), {"confirm": ""})

    assert list_states() == [(AUTUMN, "yellow", "confirmed")]
    assert list_states("S3") == [(AUTUMN, "red", "proposed")]
    assert [number for number, _status in list_mail()] == ["S1"]
    submit_form(student, my_url, "acknowledge")
    warning.refresh_from_db()
    assert (bool(warning.received), warning.receipt_recorded_by) == (True, None)


def test_a_grade_is_shown_as_a_word_and_not_as_its_value(warning, college, upload_marks):
    upload_marks(["S1", AUTUMN, "A", 6, "不及格"], ["S1", AUTUMN, "D", 2, 50])
    submit_form(college, LIST_URL, "confirm")
    page = get_text(college.get(CreditWarning.objects.get(status="confirmed").get_absolute_url()))
    assert f"{AUTUMN} A 6 不及格 {AUTUMN} D 2 50" in page


def test_the_office_confirms_only_for_a_college_with_no_account(warning, office):
    submit_form(office, LIST_URL, "confirm")

    assert list_states() + list_states("S3") == [
        (AUTUMN, "yellow", "proposed"),
        (AUTUMN, "red", "confirmed"),
    ]


def test_a_pass_lifts_the_warning_and_undoing_it_reinstates_it(
    warning, college, office, upload_marks
):
    submit_form(college, LIST_URL, "confirm")
    upload = upload_marks(["S1", SPRING, "A", 6, 70])
    assert (list_states(), list_mail()) == ([(AUTUMN, "yellow", "lifted")], [("S1", "withdrawn")])

    office.post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()

    assert list_states() == [(AUTUMN, "yellow", "confirmed")]
    assert sorted(status == "withdrawn" for _number, status in list_mail()) == [False, True]


def undo_upload(office, upload):
    office.post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()


def test_a_correction_within_the_level_revises_the_courses_and_is_announced(
    warning, college, upload_marks
):
    submit_form(college, LIST_URL, "confirm")
    upload_marks(["S1", AUTUMN, "A", 6, 70], ["S1", AUTUMN, "D", 7, 40])

    warning.refresh_from_db()
    assert (list_states(), len(list_mail())) == ([(AUTUMN, "yellow", "confirmed")], 1)
    assert (warning.failed_credits, warning.courses) == (7, [[AUTUMN, "D", "", 7, 40, False]])
    assert "lifted or revised: 1" in get_text(college.get("/"))
    response = college.get(LIST_URL, {"status": "", "changed": "recently"})
    assert list(response.context["table"].data) == [warning]


def test_a_lifted_warning_is_not_reinstated_for_other_courses(warning, college, upload_marks):
    submit_form(college, LIST_URL, "confirm")
    upload_marks(["S1", AUTUMN, "A", 6, 70])
    upload_marks(["S1", AUTUMN, "D", 7, 40])

    assert list_states() == [(AUTUMN, "yellow", "lifted"), (AUTUMN, "yellow", "proposed")]


@pytest.mark.parametrize(("course_credits", "level"), [(2, "yellow"), (10, "orange")])
def test_undoing_a_term_lifts_its_warning_and_restores_the_one_that_it_replaced(
    warning, college, office, upload_marks, course_credits, level
):
    submit_form(college, LIST_URL, "confirm")
    upload = upload_marks(["S1", SPRING, "D", course_credits, 30])
    compute_list(office)
    submit_form(college, LIST_URL, "confirm")

    undo_upload(office, upload)

    assert list_states() == [(AUTUMN, "yellow", "confirmed"), (SPRING, level, "lifted")]


def test_undoing_the_only_transcript_lifts_every_warning(warning, college, office):
    submit_form(college, LIST_URL, "confirm")

    undo_upload(office, Upload.objects.get(kind="transcripts"))

    assert list_states() + list_states("S3") == [(AUTUMN, "yellow", "lifted")]


def test_undoing_a_wrong_plan_lifts_its_warnings(warning, college, office, users):
    credit_warnings.save_rule(PRESETS["behind-plan"], users.office)
    upload = store_upload(
        office, "planned-credits", [["专业", "学期", "计划学分"], ["数学", 1, 60]]
    )
    submit_form(college, LIST_URL, "confirm")

    undo_upload(office, upload)

    assert list_states() == [(AUTUMN, "red", "lifted")]


def test_a_renamed_level_is_lifted_when_only_a_milder_one_applies(
    warning, office, users, upload_marks
):
    submit_form(office, LIST_URL, "confirm")
    text = format_credit_rule(PRESETS["default"]).replace('"red"', '"一级"')
    credit_warnings.save_rule(parse_credit_rule(text.encode()), users.office)
    upload_marks(["S3", AUTUMN, "C", 30, 90], ["S3", AUTUMN, "D", 6, 50])

    assert list_states("S3") == [(AUTUMN, "red", "lifted"), (AUTUMN, "yellow", "proposed")]


def test_a_new_term_waits_for_the_office_and_replaces_the_warning(
    warning, college, office, upload_marks
):
    submit_form(college, LIST_URL, "confirm")
    upload_marks(["S1", SPRING, "D", 10, 30])
    assert list_states() == [(AUTUMN, "yellow", "confirmed")]

    compute_list(office)
    submit_form(college, LIST_URL, "confirm")

    assert list_states() == [(AUTUMN, "yellow", "superseded"), (SPRING, "orange", "confirmed")]


def test_a_proposal_that_changed_after_the_page_was_shown_is_not_confirmed(
    warning, college, upload_marks
):
    last_id = college.get(LIST_URL).context["reviewable"]["last_id"]
    upload_marks(["S1", AUTUMN, "B", 20, 10])

    college.post(reverse("predictor:confirm-credit-warnings"), {"last_id": last_id})

    assert (list_states(), list_mail()) == ([(AUTUMN, "red", "proposed")], [])


def test_a_student_who_joined_after_the_page_was_shown_is_not_confirmed(warning, college, users):
    shown = college.get(LIST_URL).context["reviewable"] | {"last_id": 10**9}
    Student.objects.filter(number="S3").update(college=users.science)

    college.post(reverse("predictor:confirm-credit-warnings"), shown)

    assert (CreditWarning.objects.filter_proposed().count(), list_mail()) == (2, [])


def test_an_outdated_list_is_neither_confirmed_nor_stored(warning, college, users):
    outdated_result = warning_lists.compute_warning_list()
    credit_warnings.save_rule(PRESETS["failed-courses"], users.office)
    warning_lists.store_warning_list(outdated_result)

    college.post(warning.get_absolute_url(), {"confirm": ""})
    assert list_states() == [(AUTUMN, "yellow", "proposed")]
    run_queued_jobs()
    assert list_states() == []


def test_a_dismissed_warning_is_not_proposed_again_until_it_is_reopened(
    warning, college, upload_marks
):
    submit_form(college, warning.get_absolute_url(), "dismiss", reason="In hospital")
    upload_marks(["S1", AUTUMN, "A", 6, 51])
    assert list_states() == [(AUTUMN, "yellow", "dismissed")]

    submit_form(college, warning.get_absolute_url(), "reopen")
    run_queued_jobs()
    assert list_states() == [(AUTUMN, "yellow", "proposed")]


def test_a_student_who_has_left_gets_no_proposal(warning, office):
    store_upload(office, "students", [["学号", "姓名", "学籍状态"], ["S1", "Ann", "退学"]])

    assert list_states() == []


def test_a_counsellor_records_and_removes_a_receipt(warning, college, users, create_client):
    submit_form(college, LIST_URL, "confirm")
    counsellor, recorders = create_client(users.counsellor), []
    for _attempt in range(2):
        submit_form(counsellor, warning.get_absolute_url(), "receipt")
        warning.refresh_from_db()
        recorders.append(warning.receipt_recorded_by)

    assert recorders == [users.counsellor, None]


def test_only_confirmed_warnings_are_printed_and_parents_hear_of_higher_levels(
    warning, college, office
):
    def list_sheets(kind):
        response = office.get(reverse("predictor:credit-documents", args=[kind]))
        return sorted(sheet["warning"].student.number for sheet in response.context["sheets"])

    assert list_sheets("student") == []
    for client in (college, office):
        submit_form(client, LIST_URL, "confirm")

    assert list(map(list_sheets, ["student", "parent", "talk"])) == [
        ["S1", "S3"],
        ["S3"],
        ["S1", "S3"],
    ]


def test_a_merge_keeps_the_more_severe_warning(warning, college, office, users):
    for client in (college, office):
        submit_form(client, LIST_URL, "confirm")

    merge_students(Student.objects.get(number="S3"), warning.student, users.office)
    run_queued_jobs()

    assert list_states() == [(AUTUMN, "yellow", "superseded"), (AUTUMN, "red", "confirmed")]


def test_credits_are_compared_with_the_plan_up_to_the_last_term(warning, office, users):
    credit_warnings.save_rule(PRESETS["behind-plan"], users.office)
    run_queued_jobs()
    assert (CreditSettings.load().unplanned_count, list_states()) == (3, [])

    rows = [["专业", "学期", "计划学分"], ["数学", 1, 26], ["数学", 2, 30]]
    store_upload(office, "planned-credits", rows)

    proposal = CreditWarning.objects.get(student__number="S2")
    assert proposal.conditions == [["credits_behind_plan_over", 5, 6]]
    assert CreditSettings.load().unplanned_count == 0


def test_a_rule_for_compulsory_courses_needs_their_types(warning, office, users):
    credit_warnings.save_rule(PRESETS["compulsory-credits"], users.office)
    run_queued_jobs(may_fail=True)

    assert "课程性质" in get_text(office.get(LIST_URL))
    assert "could not be updated" in get_text(office.get("/"))
    assert office.get(reverse("predictor:credit-documents", args=["parent"])).url == LIST_URL


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_survives_the_form_and_the_file(office, name):
    url = reverse("predictor:credit-rule")
    submit_form(office, f"{url}?preset={name}", "save")
    submit_form(office, url, "save")

    content = office.get(reverse("predictor:credit-rule-file")).getvalue()
    assert CreditSettings.load().rule == parse_credit_rule(content) == PRESETS[name]


def test_a_rule_file_fills_in_the_form_and_invalid_input_saves_nothing(office):
    url = reverse("predictor:credit-rule")

    def import_file(text):
        file = SimpleUploadedFile("rule.toml", text.encode())
        return office.post(url, {"import": "", "file": file}).context

    context = import_file(format_credit_rule(PRESETS["last-term-credits"]))
    assert [
        level.get("last_term_earned_credits_under") for level in context["form"].levels.initial
    ] == [12, 15]
    assert "gpa_below" in str(import_file("[[levels]]\ngpa_below = 1")["file_form"].errors)
    for changed in ({"grade_points": "A = 4"}, {"form-0-name": ""}, {"form-0-gpa_under": "-1"}):
        assert submit_form(office, url, "save", **changed).context["form"].errors
    assert not CreditSettings.objects.exists()

    submit_form(office, url, "save", grade_points="90 = 4\n６０：1")
    assert CreditSettings.load().rule.grade_points == ((60, 1), (90, 4))
