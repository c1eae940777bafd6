"""A student's last message agrees with their current marks."""

import pytest
from django.core.exceptions import PermissionDenied

from predictor.notices import get_notices
from predictor.services import corrections
from tests.predictor.helpers import (
    PAST_TERM,
    build_harder_past_rows,
    build_past_rows,
    get_address,
    get_hold_reasons,
    list_received_texts,
    list_student_emails,
)


def list_sent_kinds(number):
    emails = list_student_emails()
    return [kind for student, kind, status in emails if (student, status) == (number, "sent")]


def get_last_text(smtp, number):
    return list_received_texts(smtp, get_address(number))[-1]


def test_after_the_right_file_those_who_still_fail_get_a_corrected_warning(teacher, smtp):
    wrong = teacher.upload_marks(ann=30, amy=30, ada=30, bob=30)
    teacher.advance_time()
    teacher.undo_upload(wrong)
    teacher.upload_marks(ann=45, amy=75, ada=30, bob=95)
    assert teacher.get_correction_offers() == {"ann": True, "amy": True, "bob": True}
    teacher.send_corrections()
    teacher.advance_time()
    assert {number: list_sent_kinds(number) for number in ("ann", "amy", "ada", "bob")} == {
        "ann": ["warning", "warning"],
        "amy": ["warning", "correction"],
        "ada": ["warning"],
        "bob": ["warning", "encouragement"],
    }
    assert "Quiz: 45 / 100" in get_last_text(smtp, "ann")
    for number in ("ann", "bob"):
        assert "on 2026-10-12 came from wrong marks" in get_last_text(smtp, number)
    assert teacher.get_correction_offers() == {}


def test_an_unsent_retraction_gives_way_to_an_alert_on_newer_marks(teacher, smtp):
    wrong = teacher.upload_marks(ann=30, amy=30)
    teacher.advance_time()
    teacher.undo_upload(wrong)
    teacher.send_corrections()
    teacher.upload_marks(ann=45, amy=30)
    teacher.advance_time()
    assert (list_sent_kinds("ann"), list_sent_kinds("amy")) == (["warning"] * 2, ["warning"])
    assert get_last_text(smtp, "ann").startswith("Correction:")


def test_new_marks_withdraw_an_unsent_retraction_while_the_course_s_mail_is_off(teacher):
    teacher.upload_marks(ann=75, amy=75)
    wrong = teacher.upload_marks(ann=30, amy=30)
    teacher.advance_time()
    teacher.undo_upload(wrong)
    teacher.send_corrections()
    teacher.set_rules(mode="off")
    teacher.upload_marks(ann=45, amy=75)
    teacher.advance_time()
    assert list_sent_kinds("ann") == ["warning"]
    assert list_sent_kinds("amy") == ["warning", "correction"]


def test_a_retracted_warning_is_reinstated_when_its_marks_return(teacher, smtp):
    upload = teacher.upload_marks(ann=30)
    teacher.advance_time()
    teacher.undo_upload(upload)
    teacher.send_corrections()
    teacher.advance_time()
    teacher.upload_marks(ann=30)
    teacher.advance_time()
    assert list_sent_kinds("ann") == ["warning", "correction", "warning"]
    assert get_last_text(smtp, "ann").startswith("We asked you to ignore an earlier message")


def test_a_replacement_obeys_holds_and_leaves_no_retraction_meanwhile(teacher):
    teacher.upload_marks(ann=30)
    teacher.advance_time()
    teacher.set_rules(mode="approve")
    teacher.edit_marks("ann", mark0="45")
    teacher.send_corrections()
    teacher.advance_time()
    assert (list_sent_kinds("ann"), list(get_hold_reasons())) == (["warning"], ["ann"])


def test_undoing_wrong_history_offers_corrections_and_finds_missed_students(newcomer, smtp):
    wrong = newcomer.upload_gradebook(build_harder_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(ann=40, amy=66, bob=95, **{f"s{number}": 84 for number in range(9)})
    newcomer.advance_time()
    newcomer.undo_upload(wrong)
    assert newcomer.get_correction_offers()["amy"] is True
    assert any(notice.urgent for notice in get_notices(newcomer.user))
    newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.send_corrections()
    newcomer.advance_time()
    assert {number: list_sent_kinds(number) for number in ("ann", "amy", "bob")} == {
        "ann": ["warning", "warning"],
        "amy": ["warning", "correction"],
        "bob": ["encouragement"],
    }
    assert f"about {newcomer.get_row('ann').predicted:g} out of" in get_last_text(smtp, "ann")


def test_history_that_is_uploaded_again_after_its_undo_needs_no_correction(newcomer, smtp):
    history = newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(ann=40)
    newcomer.advance_time()
    newcomer.undo_upload(history)
    newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(due=3, ann=[40, 40, 20])
    newcomer.advance_time()
    assert (list_sent_kinds("ann"), newcomer.get_correction_offers()) == (["warning"], {})


def test_wrong_history_that_is_undone_a_second_time_still_offers_a_correction(newcomer, smtp):
    history = newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.upload_marks(ann=40)
    newcomer.advance_time()
    newcomer.undo_upload(history)
    newcomer.undo_upload(newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM))
    assert newcomer.get_correction_offers() == {"ann": True}


def test_replaced_history_offers_a_correction_and_added_history_does_not(teacher):
    teacher.upload_marks(ann=50)
    teacher.advance_time()
    teacher.upload_gradebook(build_harder_past_rows(), term="2025-2026-2")
    assert teacher.get_correction_offers() == {}
    teacher.upload_gradebook(build_harder_past_rows(), term=PAST_TERM)
    assert teacher.get_correction_offers() == {"ann": False}


def test_swapped_marks_count_as_changed(newcomer, smtp):
    header, *rows = build_past_rows()
    quizzes = [row[1] for row in rows]
    shuffled = [[row[0], quizzes[index * 7 % 40], *row[2:]] for index, row in enumerate(rows)]
    newcomer.upload_gradebook([header, *shuffled], term=PAST_TERM)
    newcomer.upload_marks(ann=[40, 80], amy=40)
    newcomer.advance_time(days=2)
    newcomer.upload_marks(ann=[80, 40], amy=40)
    newcomer.advance_time()
    assert list_sent_kinds("ann") == ["warning"]


def test_a_warning_follows_encouragement_even_within_a_week_of_another_warning(teacher):
    for level in (40, 95, 41):
        teacher.upload_marks(ann=level)
        teacher.advance_time()
    assert list_sent_kinds("ann") == ["warning", "encouragement", "warning"]


def test_only_an_undo_or_an_edit_preselects_a_student(teacher):
    teacher.upload_marks(ann=40, amy=40, ada=40, cat=["", ""])
    teacher.advance_time()
    teacher.edit_marks("amy", mark0="75", mark1="75")
    teacher.edit_marks("cat", mark0="75", mark1="75")
    assert teacher.get_correction_offers() == {"amy": True, "cat": False}
    teacher.send_corrections()
    teacher.advance_time()
    teacher.advance_time(days=8)
    teacher.upload_marks(due=3, ann=75, amy=75, ada=[40, 40, 100], cat=75)
    assert teacher.get_correction_offers() == {"ann": False, "cat": False}
    teacher.send_corrections()
    teacher.advance_time()
    assert list_sent_kinds("ann") == ["warning"]
    teacher.send_corrections("ann")
    teacher.advance_time()
    assert list_sent_kinds("ann") == ["warning", "correction"]


def test_only_those_who_can_open_the_class_send_its_corrections(teacher, users):
    teacher.upload_marks(ann=40)
    row = teacher.get_row("ann")
    with pytest.raises(PermissionDenied):
        corrections.send_corrections(
            row.snapshot.teaching_class, [row.student_id], users.other_teacher
        )


def test_late_work_entered_on_the_page_does_not_preselect_a_warned_student(teacher):
    teacher.upload_marks(due=3, ann=[50, 50, ""])
    teacher.advance_time()
    teacher.edit_marks("ann", mark2="100")
    assert list_sent_kinds("ann") == ["warning"]
    assert teacher.get_correction_offers() == {"ann": False}
