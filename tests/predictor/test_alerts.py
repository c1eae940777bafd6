"""Which alerts reach a real SMTP server after an upload, and which are held."""

import re

import pytest
from django.test import Client
from django.urls import reverse

from core.outbox.models import Notification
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
from tests.support import helpers
from tests.support.helpers import get_text, submit_form


def test_low_and_high_forecasts_are_mailed_once_after_half_an_hour(teacher, smtp, users):
    teacher.upload_marks(ann=40, bob=95, cat=["", ""])
    teacher.advance_time(minutes=29)
    assert smtp.received == []
    teacher.advance_time(minutes=1)
    assert list_student_emails() == [
        ("ann", "warning", "sent"),
        ("bob", "encouragement", "sent"),
        ("cat", "missing_work", "sent"),
    ]
    assert {message["Reply-To"] for message in smtp.received} == {users.teacher.email}
    for mail in Notification.objects.all():
        assert smtp.get_text_for(mail.email_address) == mail.text
    warning, missing = smtp.get_text_for(get_address("ann")), smtp.get_text_for(get_address("cat"))
    expected_parts = (
        "M1",
        "- Quiz: 40 / 100",
        "estimate",
        "counsellor",
        f"{teacher.get_row('ann').predicted:g}",
    )
    assert [
        part for part in (*expected_parts, "for Exam", "would help most") if part not in warning
    ] == []
    assert ("- Quiz\n- Midterm" in missing, "estimate" in missing) == (True, False)


def test_a_forecast_exactly_on_a_threshold_is_not_mailed(teacher, smtp):
    teacher.upload_marks(ann=55, amy=54, bob=88, ben=89)
    teacher.set_rules(
        warn_below=teacher.get_row("ann").predicted,
        encourage_above=teacher.get_row("bob").predicted,
    )
    teacher.advance_time()
    assert smtp.recipients == [get_address("amy"), get_address("ben")]


def test_the_same_marks_again_send_nothing_even_weeks_later(teacher, smtp):
    teacher.upload_marks(ann=40, bob=95)
    teacher.advance_time()
    again = helpers.preview_upload(
        teacher.client,
        "gradebook",
        build_class_rows({"bob": 95, "ann": 40}),
        term=CURRENT_TERM,
        course="M1",
    )
    assert again.changes == []
    teacher.advance_time(days=14)
    teacher.upload_marks(ann=40, bob=95, cat=30)
    teacher.advance_time()
    assert smtp.recipients == [get_address("ann"), get_address("bob"), get_address("cat")]


def test_a_newer_upload_withdraws_what_is_wrong_and_keeps_what_still_applies(teacher, smtp):
    teacher.upload_marks(ann=40, amy=40)
    teacher.upload_marks(ann=40, amy=75)
    teacher.advance_time()
    assert list_student_emails() == [
        ("ann", "warning", "withdrawn"),
        ("amy", "warning", "withdrawn"),
        ("ann", "warning", "sent"),
    ]


def test_a_warning_within_a_week_is_dropped_and_encouragement_comes_once(teacher, smtp):
    teacher.upload_marks(ann=40, bob=95)
    teacher.advance_time()
    teacher.advance_time(days=6, hours=23)
    teacher.upload_marks(ann=39, bob=96)
    teacher.advance_time(hours=1)
    assert smtp.recipients == [get_address("ann"), get_address("bob")]
    teacher.upload_marks(ann=38, bob=97)
    teacher.advance_time()
    assert smtp.recipients == [get_address("ann"), get_address("ann"), get_address("bob")]


def test_a_new_model_alone_tells_nobody_anything_new(teacher, smtp):
    teacher.upload_marks(ann=40, amy=63)
    teacher.advance_time()
    harder_rows = [[*row[:-1], row[-1] - 20] for row in build_past_rows(seed=1)[1:]]
    teacher.upload_gradebook([build_past_rows()[0], *harder_rows], term="2025-2026-2")
    teacher.advance_time()
    assert (teacher.get_row("amy").alert, smtp.recipients) == ("warning", [get_address("ann")])


def test_history_uploaded_second_still_leads_to_mail(newcomer, smtp):
    newcomer.upload_marks(ann=40, cat=["", ""])
    assert list(get_hold_reasons()) == ["cat"]
    newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.advance_time()
    assert [to for to in smtp.recipients if to != newcomer.user.email] == [
        get_address("ann"),
        get_address("cat"),
    ]


def test_an_opt_out_from_the_mail_s_link_stops_warnings_and_missing_work(teacher, smtp):
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    link = re.search(r"/mail/stop/\w+/", smtp.get_text_for(get_address("ann")))[0]
    submit_form(Client(), link, "stop")
    teacher.advance_time(days=8)
    teacher.upload_marks(ann=[40, "", ""], **dict.fromkeys("abcdefg", [75] * 3))
    teacher.advance_time()
    assert (teacher.get_row("ann").alert, smtp.recipients) == ("missing_work", [get_address("ann")])


def test_a_cancelled_message_stays_cancelled_and_an_exclusion_outlasts_new_marks(teacher, smtp):
    teacher.upload_marks(ann=40, amy=40)
    for number, button in (("ann", "cancel"), ("amy", "exclude")):
        submit_form(
            teacher.client,
            Notification.objects.get(deliveries__address=get_address(number)).get_absolute_url(),
            button,
        )
    teacher.upload_marks(ann=40, amy=30)
    teacher.advance_time()
    assert list_student_emails() == [
        ("ann", "warning", "cancelled"),
        ("amy", "warning", "withdrawn"),
    ]


def test_nothing_is_sent_after_an_undo(teacher, smtp):
    teacher.upload_marks(ann=40)
    teacher.undo_upload(teacher.upload_marks(ann=75, amy=40))
    teacher.advance_time()
    assert smtp.recipients == [teacher.user.email]
    assert get_hold_reasons() == {"ann": "It is from earlier marks that an undo brought back."}


def test_undoing_the_history_withdraws_the_mail_that_it_led_to(newcomer, smtp):
    history = newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(ann=40)
    newcomer.undo_upload(history)
    newcomer.advance_time()
    assert (list_student_emails(), newcomer.get_row("ann").predicted) == (
        [("ann", "warning", "withdrawn")],
        None,
    )


def test_mail_sent_from_an_undone_upload_can_be_corrected_once(teacher, smtp):
    teacher.upload_marks(ann=75, amy=40)
    teacher.advance_time()
    wrong = teacher.upload_marks(ann=40, amy=40)
    teacher.advance_time()
    teacher.undo_upload(wrong)
    submit_form(teacher.client, teacher.class_url, "correct")
    teacher.advance_time()
    assert [(number, kind) for number, kind, _status in list_student_emails()] == [
        ("amy", "warning"),
        ("ann", "warning"),
        ("ann", "correction"),
    ]
    assert (len(smtp.received), "Send corrections" in teacher.get_class_page()) == (3, False)


def test_a_warning_that_was_retracted_does_not_suppress_a_correct_one(teacher, smtp):
    wrong, url = teacher.upload_marks(ann=30), teacher.class_url
    teacher.advance_time()
    teacher.undo_upload(wrong)
    submit_form(teacher.client, url, "correct")
    teacher.advance_time()
    for _ in range(2):
        teacher.upload_marks(ann=45)
        teacher.advance_time()
    assert list_student_emails() == [
        ("ann", kind, "sent") for kind in ("warning", "correction", "warning")
    ]


def test_marks_from_before_there_was_a_server_stay_held_when_mail_is_written_again(
    teacher, smtp, settings
):
    settings.EMAIL_URL = ""
    teacher.upload_marks(ann=40)
    settings.EMAIL_URL = smtp.url
    teacher.set_rules(warn_below=55)
    submit_form(teacher.client, teacher.get_row("m0").get_absolute_url() + "marks/", mark0="73")
    helpers.run_queued_jobs()
    teacher.advance_time()
    assert get_hold_reasons() == {"ann": "It is from marks that came while no mail server was set."}


def test_sending_again_to_a_new_address_checks_whose_it_is(teacher, smtp):
    teacher.upload_marks(ann=40, amy=40, ada=40)
    upsert_student("ann", name="Somebody Else", email="else@example.edu")
    (
        upsert_student("amy", email="shared@example.edu"),
        upsert_student("twin", email="Shared@example.edu"),
    )
    upsert_student("ada", email="new@example.edu")
    teacher.advance_time()
    for mail in Notification.objects.all():
        submit_form(teacher.client, mail.get_absolute_url(), "resend")
    teacher.advance_time()
    assert (sorted(get_hold_reasons()), smtp.recipients) == (["amy", "ann"], ["new@example.edu"])


def test_the_same_file_after_an_undo_is_not_sent_twice(teacher, smtp):
    first = teacher.upload_marks(ann=40)
    teacher.advance_time()
    teacher.undo_upload(first)
    teacher.advance_time(days=8)
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    assert (smtp.recipients, "Send corrections" in teacher.get_class_page()) == (
        [get_address("ann")],
        False,
    )


@pytest.mark.parametrize(("level", "count", "held_count"), [(40, 6, 0), (40, 7, 7), (95, 7, 7)])
def test_over_half_a_class_waits_for_approval_and_the_teacher_is_told(
    teacher, smtp, level, count, held_count
):
    teacher.upload_marks(**{f"s{number}": level for number in range(count)})
    teacher.advance_time()
    assert (len(get_hold_reasons()), teacher.user.email in smtp.recipients) == (
        held_count,
        bool(held_count),
    )


def test_mismatched_recipients_are_held_and_a_gradebook_never_changes_the_roster(teacher, smtp):
    upsert_student("ann", name="Somebody Else")
    amy = upsert_student("amy", name="AMY", email="roster@example.edu")
    upsert_student("twin", email=get_address("ada").upper())
    teacher.upload_marks(ann=40, amy=40, ada=40)
    teacher.advance_time()
    assert get_hold_reasons() == {
        "ann": "The gradebook says Ann, but the roster has another name for this student number, "
        "which begins with “S”.",
        "ada": "Another student has the same address.",
    }
    assert smtp.recipients == ["roster@example.edu", teacher.user.email]
    assert upsert_student("amy").email == amy.email


def test_one_file_under_two_class_names_is_not_mailed_twice(teacher):
    for name in "AB":
        teacher.upload_gradebook(build_class_rows({"ann": 40}), class_name=name)
    assert [status for *_, status in list_student_emails()] == ["waiting", "held"]


@pytest.mark.parametrize(("mode", "statuses"), [("approve", ["held"]), ("off", [])])
def test_a_course_s_mode_applies_to_mail_that_is_waiting(teacher, mode, statuses):
    teacher.upload_marks(ann=40)
    teacher.set_rules(mode=mode)
    teacher.advance_time()
    assert [status for *_, status in list_student_emails()] == ["withdrawn", *statuses]


def test_the_office_can_have_mail_go_at_once(teacher, smtp, users, create_client):
    submit_form(create_client(users.office), reverse("predictor:rules"), wait_minutes=0)
    teacher.upload_marks(ann=40)
    teacher.advance_time(seconds=0)
    assert smtp.recipients == [get_address("ann")]


def test_past_terms_finished_gradebooks_and_inactive_students_get_no_mail(teacher, smtp):
    teacher.upload_gradebook(build_class_rows({"old": 40}), term="2025-2026-2")
    teacher.upload_gradebook(build_past_rows(seed=2), class_name="finished", finished=True)
    upsert_student("ann", status="休学")
    teacher.upload_gradebook(
        build_class_rows({"ann": 40, "amy": ["免修", "免修"], "ada": 40, "ava": 40}), class_name="A"
    )
    upsert_student("ada", status="退学"), upsert_student("ava", email="new@example.edu")
    teacher.advance_time()
    assert (list_student_emails(), smtp.received) == (
        [("ada", "warning", "withdrawn"), ("ava", "warning", "failed")],
        [],
    )


def test_a_name_with_a_line_break_or_markup_stays_text(teacher, smtp, users, clock):
    name = "<b>Ann</b>\r\nBcc: x@example.edu {course}"
    upsert_student("ann", name=name)
    teacher.upload_marks(ann=75)
    # A teacher's file would be held, because `name` contains an email address.
    TeacherSession(users.office, clock).upload_gradebook(
        [[cell if cell != "Ann" else name for cell in row] for row in build_class_rows({"ann": 40})]
    )
    teacher.advance_time()
    (message,) = smtp.received
    assert smtp.get_text_for(get_address("ann")).startswith(
        "Dear <b>Ann</b> Bcc: x@example.edu {course},\n"
    )
    assert "<b>" not in message.get_body(["html"]).get_content()
    for url in (
        teacher.class_url,
        teacher.get_row("ann").get_absolute_url(),
        Notification.objects.get().get_absolute_url(),
    ):
        assert "<b>Ann</b>" in get_text(teacher.client.get(url))


def test_the_office_s_wording_is_previewed_checked_and_used(teacher, smtp, users, create_client):
    office, url = (
        create_client(users.office),
        reverse("predictor:wording", args=["warning", "en"]),
    )
    draft = {"subject": "{course}!", "text": "{{ secret }} {student.email}"}
    assert "has no placeholder { secret }, {student.email}" in get_text(
        submit_form(office, url, **draft)
    )
    draft["text"] = "Hi ｛student｝"
    assert b"Hi Example Student" in office.post(url, draft, headers={"HX-Request": "true"}).content
    submit_form(office, url, **draft)
    teacher.upload_marks(ann=40)
    teacher.advance_time()
    assert smtp.received[0]["Subject"] == "M1!"
    assert re.fullmatch(
        r"Hi Ann\n\nTo get no more .*\nhttp\S+", smtp.get_text_for(get_address("ann"))
    )


def test_mail_that_failed_for_lack_of_an_address_keeps_its_hold_when_resent(teacher, smtp):
    rows = build_class_rows({f"s{number}": 40 for number in range(7)})
    rows[1][2] = ""
    teacher.upload_gradebook(rows)
    upsert_student("s0", email=get_address("s0"))
    submit_form(teacher.client, reverse("outbox:messages"), "resend")
    teacher.advance_time()
    assert get_hold_reasons()["s0"].startswith("Over half the class would be warned")
    assert smtp.recipients == [teacher.user.email]


def test_an_implausible_input_holds_the_class_s_mail_and_is_named(teacher, smtp):
    rows = build_class_rows({"ann": 40})
    for row in rows[1:]:
        row[3] = round(row[3] / 10)
    teacher.upload_gradebook([rows[0], ["cat", "Cat", get_address("cat"), "", "", ""], *rows[1:]])
    teacher.advance_time()
    reasons = get_hold_reasons()
    assert "cat" in reasons
    assert [reason for reason in reasons.values() if "Quiz" not in reason] == []
    assert smtp.recipients == [teacher.user.email]


def test_a_student_whose_exam_result_is_in_the_file_is_not_mailed(teacher, smtp):
    header, *rows = build_class_rows({"ann": 40, "amy": 40})
    teacher.upload_gradebook(
        [[*header, "Exam"], *([*row, 70 if row[0] == "ann" else ""] for row in rows)]
    )
    teacher.advance_time()
    assert smtp.recipients == [get_address("amy")]


def test_one_exempt_cell_excuses_only_that_piece_of_work(teacher, smtp):
    teacher.upload_marks(due=3, ann=["Exempt", 40, 40])
    teacher.advance_time()
    assert "- Quiz: excused" in smtp.get_text_for(get_address("ann"))


def test_only_students_who_are_enrolled_are_mailed(teacher, smtp):
    for number, status in (("ann", "休学期满已复学"), ("amy", "毕业"), ("ada", "开除学籍")):
        upsert_student(number, status=status)
    teacher.upload_marks(ann=40, amy=40, ada=40)
    teacher.advance_time()
    assert smtp.recipients == [get_address("ann")]


def test_an_exam_out_of_150_has_the_same_forecast_on_every_page_and_in_mail(newcomer, smtp, office):
    newcomer.upload_gradebook(build_past_rows(full_marks=150), term=PAST_TERM)
    newcomer.upload_marks(ann=50)
    newcomer.advance_time()
    points = float(
        re.search(r"about ([\d.]+) out of 150", smtp.get_text_for(get_address("ann")))[1]
    )
    student_page = get_text(newcomer.client.get(newcomer.get_row("ann").get_absolute_url()))
    assert points == pytest.approx(75, abs=3)
    assert f"{points:.1f}" in newcomer.get_class_page()
    assert f"{points:.1f} / 150" in student_page
    assert "needed to pass 90.0 Out of 150" in student_page
    assert f"Ann M1 Warning {points:.1f} / 150" in get_text(
        office.get(reverse("predictor:at-risk"))
    )


def test_a_teacher_who_undoes_their_course_s_first_upload_keeps_the_course(newcomer, smtp):
    first = newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(ann=40)
    newcomer.undo_upload(first)
    assert "Alert rules" in newcomer.get_class_page()


def test_a_result_of_zero_among_blank_results_stops_the_forecast_mail(teacher, smtp):
    header, first_row, *rows = build_class_rows({"ann": 40, "amy": 40})
    teacher.upload_gradebook([[*header, "Exam"], [*first_row, 0], *([*row, ""] for row in rows)])
    teacher.advance_time()
    assert smtp.recipients == [get_address("amy")]
