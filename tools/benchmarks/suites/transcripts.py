"""Transcripts: loading, a cumulative upload on the page, credit warnings and a term's forecasts."""

import time
import timeit
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from django.test import Client
from django.urls import reverse

from core.campus.bulk import insert_rows, insert_tuples
from core.campus.models import Course, Enrolment, Student, TeachingClass, Term, User
from core.jobs.registry import run_jobs_in_foreground
from core.spreadsheets import load_book
from core.uploads import pipeline
from core.uploads.models import Upload
from predictor import tasks
from predictor.models import CreditWarning, TermForecast
from predictor.queries.transcripts import load_transcript
from predictor.services import credit_warnings
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import to_csv
from tools.benchmarks.timing import Timing, time_call

_PAST_TERMS = [f"{year}-{year + 1}-{half}" for year in range(2023, 2026) for half in (1, 2)][1:]
_FORECAST_TERM = "2026-2027-1"
_COURSES_PER_TERM = 8
_CORRECTED_ROW_COUNT = 100


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    rows = _generate_attempts(400 * context.size, 30 * context.size + 100, context.seed)
    past, site = rows[rows["学期"] != _FORECAST_TERM], context.create_migrated_installation()
    (path := site.directory / "transcript.csv").write_bytes(to_csv(past))
    with site.use_database():
        office = User.objects.create_superuser("office", "not used")
        yield _time_write_lock("A first upload", path.read_bytes(), office, context)

    loaded = site.run_command("load", "transcripts", path)
    yield Timing(
        f"`load transcripts`, {len(past):,} rows",
        loaded.seconds,
        target_seconds=context.get_target(40),
        other_targets={"2 GB": loaded.megabytes <= 2048},
        note=f"{loaded.megabytes:.0f} MB",
    )
    with site.use_database():
        assert len(load_transcript().attempts) == len(past)
        corrected = past.copy()
        corrected.loc[past.index[:_CORRECTED_ROW_COUNT], "成绩"] = 0
        yield _time_write_lock("A cumulative upload", to_csv(corrected), office, context)

        seconds, note = _time_jobs(lambda: credit_warnings.request_warning_list(office))
        warning_ids = list(CreditWarning.objects.values_list("pk", flat=True))
        assert warning_ids
        label = f"Compute and store {len(warning_ids):,} credit warnings"
        yield Timing(label, seconds, target_seconds=context.get_target(5), note=note)
        yield _time_page(office, reverse("predictor:credit-warnings"))

        term = _store_enrolments(rows[rows["学期"] == _FORECAST_TERM])
        seconds, note = _time_jobs(lambda: tasks.forecast_term.enqueue(term_id=term.pk))
        assert TermForecast.objects.count() == Student.objects.count()
        label = f"Forecast and store {Enrolment.objects.count():,} enrolments"
        yield Timing(label, seconds, target_seconds=context.get_target(60), note=note)
        yield _time_page(office, reverse("predictor:term-forecasts"))
        yield _time_page(
            office, reverse("predictor:student-file", args=[Student.objects.all()[0].pk])
        )


def _generate_attempts(student_count: int, course_count: int, seed: int) -> pd.DataFrame:
    """Return rows for each term, in which a student takes no course twice."""
    rng, terms = np.random.default_rng(seed), [*_PAST_TERMS, _FORECAST_TERM]
    row_count = len(terms) * _COURSES_PER_TERM
    students, positions = np.divmod(np.arange(student_count * row_count), row_count)
    courses = (rng.integers(course_count, size=student_count)[students] + positions) % course_count
    effects = rng.normal(0, 7, student_count)[students] + rng.normal(0, 4, course_count)[courses]
    numbers = pd.Index([f"S{n:06}" for n in range(student_count)])
    codes = pd.Index([f"K{n:05}" for n in range(course_count)])
    return pd.DataFrame(
        {
            "学号": pd.Categorical.from_codes(students, numbers),
            "学期": pd.Categorical.from_codes(positions // _COURSES_PER_TERM, pd.Index(terms)),
            "课程代码": pd.Categorical.from_codes(courses, codes),
            "学分": 1 + courses % 4,
            "成绩": (79 + effects + rng.normal(0, 7, len(students))).round().clip(1, 100),
        }
    )


def _time_write_lock(label: str, content: bytes, user: User, context: BenchmarkContext) -> Timing:
    """Time the part of a page's preview that holds SQLite's write lock."""
    upload = Upload.objects.create(kind="transcripts", owner=user, file_name="transcript.csv")
    contents, parse_seconds = time_call(lambda: pipeline.parse_upload(upload, load_book(content)))
    result, seconds = time_call(lambda: pipeline.preview_import(upload, contents))
    assert result.changes
    note = f"after {parse_seconds:.1f} s without it"
    return Timing(
        f"{label}: the write lock", seconds, target_seconds=context.get_target(2), note=note
    )


def _time_jobs(enqueue: Callable[[], object]) -> tuple[float, str]:
    """Return the seconds that the queued jobs take, and a note of their CPU time."""
    start, cpu_start = time.perf_counter(), time.process_time()
    with run_jobs_in_foreground() as jobs:
        enqueue()
    assert not any(job.has_failed for job in jobs)
    return time.perf_counter() - start, f"{time.process_time() - cpu_start:.1f} s of CPU"


def _time_page(user: User, url: str) -> Timing:
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    assert client.get(url).status_code == 200
    seconds = min(timeit.repeat(lambda: client.get(url), timer=time.process_time, number=1))
    return Timing(f"`{url}`, CPU time", seconds, target_seconds=0.05)


def _store_enrolments(rows: pd.DataFrame) -> Term:
    term = Term.objects.get_or_create_by_code(_FORECAST_TERM)
    insert_rows(Course, [{"code": code} for code in rows["课程代码"].unique()])
    course_ids = Course.objects.values_list("pk", flat=True)
    insert_rows(TeachingClass, [{"term_id": term.pk, "course_id": pk} for pk in course_ids])
    class_ids = dict(TeachingClass.objects.values_list("course__code", "pk"))
    student_ids = dict(Student.objects.values_list("number", "pk"))
    pairs = zip(rows["学号"].map(student_ids), rows["课程代码"].map(class_ids), strict=True)
    insert_tuples(Enrolment, ["student_id", "teaching_class_id"], pairs)
    return term
