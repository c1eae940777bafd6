"""The start-of-term forecast as an input of a course's gradebook model."""

import numpy as np
from django.urls import reverse

from core.campus.models import Student
from predictor import tasks
from predictor.calculation.marks import TRANSCRIPT_COLUMN
from predictor.models import GradebookRow
from tests.predictor.helpers import CURRENT_TERM, PAST_TERM
from tests.support.helpers import get_text, run_queued_jobs, upload_file

HEADER = ["学号", "学期", "课程代码", "学分", "成绩"]
PAST_COUNT = 80


def upload_campus(office, teacher, ability_weight):
    """Upload a course whose exam follows a quiz and, by `ability_weight`, earlier terms' marks.

    The current students "weak" and "strong" have the same quiz mark. Return the transcript.
    """
    rng = np.random.default_rng(0)
    abilities, quizzes = rng.uniform(50, 95, (2, PAST_COUNT)).round()
    exams = ability_weight * abilities + (1 - ability_weight) * quizzes
    exams = (exams + rng.normal(0, 2, PAST_COUNT)).round()
    numbers = [f"P{index}" for index in range(PAST_COUNT)]
    earlier = dict(zip(numbers, abilities, strict=True)) | {"weak": 52, "strong": 94}
    rows = [
        [number, "2024-2025-2", code, 4, mark]
        for number, mark in earlier.items()
        for code in "ABCD"
    ]
    rows += [
        [number, PAST_TERM, "M1", 4, exam] for number, exam in zip(numbers, exams, strict=True)
    ]
    past = [["Student ID", "Quiz", "Exam"], *zip(numbers, quizzes, exams, strict=True)]
    teacher.upload_gradebook([*past, ["strong", 70, 70]], term=PAST_TERM)
    teacher.upload_gradebook([["Student ID", "Quiz"], ["weak", 70], ["strong", 70], ["new", 80]])
    enrolments = [["学号", "课程代码"], ["weak", "M1"], ["strong", "M1"]]
    upload_file(office, "enrolments", enrolments, term=CURRENT_TERM)
    return upload_file(office, "transcripts", [HEADER, *rows])


def get_forecast_gap(teacher):
    return teacher.get_row("strong").predicted - teacher.get_row("weak").predicted


def get_history_inputs():
    rows = GradebookRow.objects.filter(snapshot__finished=True, snapshot__is_latest=True)
    return dict(rows.values_list("student__number", "transcript_forecast"))


def test_the_forecast_is_an_input_while_it_lowers_the_held_out_error(newcomer, office):
    transcript = upload_campus(office, newcomer, ability_weight=0.5)
    assert newcomer.snapshot.input_set.keys == ["quiz", TRANSCRIPT_COLUMN.key]
    assert get_forecast_gap(newcomer) > 10
    assert "the start-of-term forecast" in newcomer.get_class_page()
    row = newcomer.get_row("weak")
    page = newcomer.client.get(row.get_absolute_url(), {"try": "", "mark0": "70"})
    assert page.context["what_if"]["predicted"] == row.predicted
    assert TRANSCRIPT_COLUMN.header not in get_text(page)

    office.post(reverse("uploads:undo", args=[transcript.pk]))
    run_queued_jobs()
    assert (newcomer.snapshot.input_set.keys, get_forecast_gap(newcomer)) == (["quiz"], 0)
    assert set(get_history_inputs().values()) == {None}


def test_a_forecast_that_does_not_help_is_not_an_input(newcomer, office):
    upload_campus(office, newcomer, ability_weight=0)
    assert newcomer.get_row("weak").transcript_forecast is not None
    assert (newcomer.snapshot.input_set.keys, get_forecast_gap(newcomer)) == (["quiz"], 0)


def test_a_past_student_s_input_ignores_that_term_and_later_ones(newcomer, office):
    upload_campus(office, newcomer, ability_weight=0.5)
    inputs = get_history_inputs()
    assert [number for number, value in inputs.items() if value is None] == ["strong"]
    changed = [
        [student.number, term, "M1", 4, 5]
        for student in Student.objects.filter(number__startswith="P")
        for term in (PAST_TERM, "2025-2026-2")
    ]
    assert upload_file(office, "transcripts", [HEADER, *changed]).status == "stored"
    assert get_history_inputs() == inputs

    newcomer.upload_gradebook(
        [["Student ID", "Quiz", "Exam"], ["P1", 60, 61], ["P2", 70, 72]], term=PAST_TERM
    )
    tasks.enqueue_transcript_input_update()
    run_queued_jobs()
    assert get_history_inputs() == {number: inputs[number] for number in ("P1", "P2")}
