"""Stored start-of-term forecasts, and the probability of each warning level."""

import numpy as np
import pandas as pd
import pytest
from django.urls import reverse
from django.utils import timezone
from scipy.special import ndtri

from core.campus.models import Course, Student, TeachingClass, Term
from core.campus.terms import get_term_code
from core.outbox.models import Notification
from core.spreadsheets import ParseOptions, load_book
from numerics.forecasting.term_outcomes import fit_failure_correlation
from predictor.calculation.credit_rules import PRESETS
from predictor.calculation.student_forecasts import compute_level_probabilities
from predictor.calculation.term_forecast import EnrolmentForecasts, forecast_enrolments
from predictor.calculation.transcript_storage import compute_changes, decode_attempts
from predictor.calculation.warning_lists import StoredTranscript
from predictor.models import TermForecast
from predictor.parsers.transcript import read_transcript
from predictor.queries.term_forecasts import get_class_term_forecasts
from tests.support.helpers import run_queued_jobs, store_upload, to_csv
from tests.support.skip_markers import needs_shared
from tests.support.users import create_student_client
from tools.benchmarks import transcript_accuracy

HEADER = ["学号", "学期", "课程代码", "学分", "成绩"]
CURRENT, PREVIOUS = (get_term_code(timezone.localdate(), ago) for ago in (0, 1))


def compute_probabilities(past_rows, fail_probabilities, correlation=0.0):
    """Return one student's probabilities of each level, with courses of 4 credits each."""
    rows = [[*HEADER, "补考成绩"], *(["1", PREVIOUS, *row] for row in [["Z", 60, 95], *past_rows])]
    transcript = read_transcript(load_book(to_csv(rows)), ParseOptions())
    attempts = decode_attempts(
        [compute_changes([], transcript, {"1": 1}, drops_omitted=False).batch]
    )
    students = pd.DataFrame(
        {"major": "", "entry_year": 0, "is_inactive": False, "planned_credits": np.nan},
        pd.Index([1], name="student_id"),
    ).assign(disciplinary_record=False)
    forecasts = pd.DataFrame(fail_probabilities.items(), columns=["course", "fail_probability"])
    forecasts = forecasts.assign(student_id=1, predicted=75, low=65, high=85)
    count = len(forecasts)
    result = compute_level_probabilities(
        StoredTranscript(attempts, students, {}),
        EnrolmentForecasts(forecasts, [], np.full(count, 4.0), np.ones(count, bool), correlation),
        CURRENT,
        PRESETS["default"],
    )
    return result["probabilities"].item()


@pytest.mark.parametrize(
    ("past_rows", "fail_probabilities", "correlation", "expected"),
    [
        ([], {"A": 0.5, "B": 0.5}, 0, 1 / 4),
        ([], {"A": 0.5, "B": 0.5}, 0.5, 1 / 3),  # 1/4 + arcsin(ρ)/2π
        ([["C", 4, 40]], {"A": 0.2}, 0, 0.2),
        ([["A", 4, 40]], {"A": 0.9}, 0, 0),  # failing a course again adds no credits
        ([["A", 4, 40], ["C", 4, 40]], {"A": 0.3}, 0, 0.3),  # passing it clears them
        ([["A", 4, 70], ["C", 4, 40]], {"A": 0.9}, 0, 0),  # an earlier pass stands
        ([["C", 4, 40], ["D", 4, 40, 65]], {"A": 0.4}, 0, 0.2),  # half of failures are made up
    ],
)
def test_the_probability_of_yellow_equals_its_closed_form(
    past_rows, fail_probabilities, correlation, expected
):
    actual = compute_probabilities(past_rows, fail_probabilities, correlation)

    assert actual == pytest.approx([expected, 0, 0], abs=0.01)


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_the_correlation_of_failures_is_recovered(correlation):
    rng, groups = np.random.default_rng(0), np.arange(12_000) // 6
    probabilities = rng.uniform(0.02, 0.3, len(groups))
    latents = correlation**0.5 * rng.normal(size=2000)[groups]
    latents += (1 - correlation) ** 0.5 * rng.normal(size=len(groups))

    actual = fit_failure_correlation(groups, probabilities, latents < ndtri(probabilities))

    assert actual == pytest.approx(correlation, abs=0.05)


def test_forecasts_follow_enrolments_and_transcripts_and_mail_nobody(office, users, create_client):
    rng = np.random.default_rng(0)
    rows = [
        [f"S{index}", PREVIOUS, code, 4, round(45 + index + rng.normal(0, 4))]
        for index in range(40)
        for code in ("A", "B", "C")
    ]
    rows += [[f"S{index}", PREVIOUS, "P", 1, "合格" if index else "不合格"] for index in range(40)]
    transcript = store_upload(office, "transcripts", [HEADER, *rows])
    Student.objects.filter(number__in=["S16", "S39"]).update(counsellor=users.counsellor)
    term = Term.objects.get_or_create_by_code(CURRENT)
    classes = {
        code: TeachingClass.objects.create(term=term, course=Course.objects.create(code=code))
        for code in "DEP"
    }
    enrolments = [[number, code] for number in ("S0", "S16", "S39", "N1") for code in classes]
    store_upload(office, "enrolments", [["学号", "课程代码"], *enrolments], term=CURRENT)

    response = create_client(users.counsellor).get(reverse("predictor:term-forecasts"))
    weak, strong = response.context["table"].data
    assert (weak.student.number, strong.student.number) == ("S16", "S39")
    assert weak.warning_probability > strong.warning_probability
    assert TermForecast.objects.get(has_history=False).student.number == "N1"
    assert get_class_term_forecasts(classes["P"])[strong.student_id].predicted is None
    own = create_student_client(strong.student).get(reverse("predictor:my-credits"))
    assert own.context["term_forecast"].forecast == strong
    assert not Notification.objects.exists()

    before = list(TermForecast.objects.values())
    own_term = store_upload(office, "transcripts", [HEADER, ["S39", CURRENT, "D", 4, 0]])
    assert list(TermForecast.objects.values()) == before

    for upload in (own_term, transcript):
        office.post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()
    assert not TermForecast.objects.exists()


@needs_shared
def test_public_warning_levels_are_reached_about_as_often_as_forecast():
    attempts = transcript_accuracy.read_public_attempts()
    rows = transcript_accuracy.evaluate_warning_levels(attempts, "2009-2010-1")

    assert rows["probability"].sum() == pytest.approx(rows["reached"].sum(), rel=0.25)


def forecast_synthetic_term(absent_count=0):
    """Forecast 70 students from six marks each. The last `absent_count` missed five exams."""
    rng = np.random.default_rng(0)
    table = [["学号", "学期", "课程代码", "学分", "成绩"]]
    for student, ability in enumerate(np.linspace(42, 88, 70)):
        for course in range(6):
            mark = round(np.clip(rng.normal(ability, 9), 0, 100))
            is_absent = student >= 70 - absent_count and course > 0
            table.append(
                [f"S{student}", "2025-2026-1", f"K{course}", 2, "缺考" if is_absent else mark]
            )
    attempts = read_transcript(load_book(to_csv(table)), ParseOptions()).attempts
    enrolments = attempts[["student_id", "course", "term", "credits"]]
    return forecast_enrolments(attempts, enrolments, "2025-2026-2").rows


def test_the_mark_the_range_and_the_probability_agree():
    rows = forecast_synthetic_term()
    for column, share in {"low": 0.1, "predicted": 0.5, "high": 0.9}.items():
        assert rows[(rows[column] > 60) & (rows["fail_probability"] > share)].empty
        assert rows[(rows[column] < 60) & (rows["fail_probability"] < share)].empty
    borderline = rows[rows["predicted"].between(57, 60)]
    assert borderline["fail_probability"].max() < 0.7


def test_absences_add_to_the_probability_of_a_student_with_good_marks():
    last_row = forecast_synthetic_term(absent_count=8).iloc[-1]
    assert last_row["predicted"] > 60
    assert last_row["fail_probability"] > 0.5
