"""Rescoring a term's stored responses, and the speed of their storage format."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from django.db.models import Sum

from core.campus.models import Course, Role, User
from core.jobs.registry import run_jobs_in_foreground
from evaluation.calculation.rating_sets import CODE_DTYPE, ResponseBlock
from evaluation.models import Round
from evaluation.queries import ratings
from grading.calculation.rule_file import parse_rule
from grading.models import Result, RoundRule
from grading.services import rules
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM, load_table
from tools.benchmarks.timing import Timing, measure_seconds, time_call

SCORES_PER_TEACHER = 4
REGULATION = """
grades = [
    { name = "优秀", min_score = 85, max_share = 0.2 },
    { name = "良好", min_score = 80, max_share = 0.8 },
    { name = "合格", min_score = 60 },
    { name = "不合格" },
]
weights = { students = 50, "听课" = 20, "领导" = 10, "学院" = 20 }
sources."听课" = { trim = 0.2, if_missing = "学院" }
course_types."理论课".weights = { students = 60, "听课" = 10, "领导" = 10, "学院" = 20 }
course_types."实验课".weights = { students = 40, "听课" = 30, "领导" = 10, "学院" = 20 }
course_types."个别课".weights = { students = 10, "听课" = 30, "领导" = 10, "学院" = 50 }
"""


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    with context.loaded_site.copy().use_database():
        round_, responses = (
            Round.objects.get(term__code=TERM, name=""),
            f"{context.university.response_count:,} responses",
        )
        results = Result.objects.filter(version__round=round_).exclude(low=None)
        before = results.aggregate(Sum("score"))
        rescoring = measure_seconds(lambda: _adopt_trim(round_, 0.1))
        assert results.aggregate(Sum("score")) != before
        assert results.exclude(stability=None).count() >= context.university.teachers
        yield Timing(
            f"Rescore and store {responses}", rescoring, target_seconds=context.get_target(3)
        )

        yield Timing(
            f"Try a rule on {responses}", measure_seconds(lambda: _preview_trim(round_, 0.2))
        )
        preview = RoundRule.objects.get(round=round_).preview
        assert preview
        assert preview["changes"] or not context.is_large

        rating_sets, fetching = time_call(lambda: ratings.load_rating_sets(round_))
        yield _time_regulation(context, round_)
    largest = max(
        (part for rating_set in rating_sets for part in rating_set.response_blocks),
        key=lambda part: len(part.codes),
    )
    storing, peer_seconds = _time_row_per_response(
        largest, context.directory / f"rows-{context.size}.sqlite3"
    )
    note = f"those rows take {storing:.2g} s to store, with no ORM"
    yield Timing(f"Fetch {responses}", fetching, "a row for each response", peer_seconds, note=note)


def _time_regulation(context: BenchmarkContext, round_: Round) -> Timing:
    """Time the adoption of a rule with four sources and three course types."""
    rule = parse_rule(REGULATION.encode())
    for index, course_type in enumerate(rule.course_types):
        pks = list(Course.objects.values_list("pk", flat=True))[index :: len(rule.course_types)]
        Course.objects.filter(pk__in=pks).update(kind=course_type)
    teachers = context.university.build_class_table()["教师工号"].unique()
    rng = np.random.default_rng(context.seed)
    for source in rule.sources[1:]:
        rated = rng.choice(teachers, SCORES_PER_TEACHER * len(teachers))
        table = pd.DataFrame({"教师工号": rated, "总分": rng.integers(70, 101, len(rated))})
        load_table("ratings", table, source=source)

    def adopt_rule() -> None:
        with run_jobs_in_foreground():
            rules.set_rule(round_, rule, None)

    seconds = measure_seconds(adopt_rule)
    results = Result.objects.filter(version__round=round_, teacher__username=teachers[0])
    assert len(results.get().breakdown["sources"]) == len(rule.sources)
    label = (
        f"Rescore {context.university.response_count:,} responses with 4 sources and 3 course types"
    )
    return Timing(label, seconds, target_seconds=context.get_target(3))


def _adopt_trim(round_: Round, trim: float) -> None:
    with run_jobs_in_foreground():
        rules.set_trim(round_, trim)


def _preview_trim(round_: Round, trim: float) -> None:
    with run_jobs_in_foreground():
        rule = replace(RoundRule.objects.get(round=round_).rule, trim=trim)
        rules.propose_rule(round_, rule, User.objects.with_role(Role.OFFICE).earliest("pk"))


def _time_row_per_response(responses: ResponseBlock, path: Path) -> tuple[float, float]:
    """Return the seconds to store and to fetch `responses` in a minimal table with a row each."""
    classes = np.repeat(np.arange(len(responses.counts)), responses.counts).tolist()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE responses (class INTEGER, answers BLOB)")
        database.execute("CREATE INDEX by_class ON responses (class)")

        def store() -> None:
            with database:
                rows = zip(classes, map(bytes, responses.codes.astype(CODE_DTYPE)), strict=True)
                database.executemany("INSERT INTO responses VALUES (?, ?)", rows)

        def fetch() -> np.ndarray:
            rows = database.execute("SELECT class, answers FROM responses ORDER BY class")
            return np.frombuffer(b"".join(answers for _, answers in rows), CODE_DTYPE)

        storing, (fetched, fetching) = measure_seconds(store), time_call(fetch)
    assert np.array_equal(fetched, responses.codes.ravel())
    return storing, fetching
