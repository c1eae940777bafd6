"""Loading a synthetic university into the current database through the importers."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from django.utils import timezone

from core import spreadsheets
from core.campus.models import Role, User
from core.campus.terms import get_term_code
from core.jobs.registry import run_jobs_in_foreground
from core.uploads import pipeline
from core.uploads.models import Upload, UploadStatus
from evaluation.models import Round
from grading.services import comments, publication
from tools.benchmarks.university import SyntheticUniversity

TERM, *EARLIER_TERMS = (get_term_code(timezone.localdate(), terms_ago) for terms_ago in range(5))


def load_university(university: SyntheticUniversity) -> None:
    """Load the roster, five terms of ratings (four of them published) and gradebooks."""
    with run_jobs_in_foreground():
        load_table("staff", university.build_staff_table())
        load_table("students", university.build_student_table())
        load_table("classes", university.build_class_table(), [*reversed(EARLIER_TERMS), TERM])
        load_table("ratings", university.build_ratings_table(), [*reversed(EARLIER_TERMS), TERM])
    office = get_demo_user(Role.OFFICE)
    for round_ in Round.objects.filter(term__code__in=EARLIER_TERMS):
        comments.release_comments(round_, office)
        publication.publish_draft(
            round_, office, round_.result_versions.latest("number").digest, "示例"
        )
    load_gradebooks(university)


def load_gradebooks(university: SyntheticUniversity) -> None:
    """Load two finished classes per course and a fifth of this term's, and queue forecasts."""
    classes = {EARLIER_TERMS[0]: 2 * university.courses, TERM: university.classes // 5}
    for term, count in classes.items():
        for course, gradebook in university.build_gradebooks(count, finished=term != TERM).groupby(
            "课程代码"
        ):
            load_table("gradebook", gradebook.drop(columns="课程代码"), [term], course=course)


def load_table(
    kind: str, table: pd.DataFrame, terms: Iterable[str] = (TERM,), **options: Any
) -> None:
    """Read a table once, and store it for each term."""
    contents = None
    for term in terms:
        upload = Upload(kind=kind, file_name=f"{kind}.csv", options=options | {"term": term})
        contents = contents or pipeline.parse_upload(upload, spreadsheets.load_book(to_csv(table)))
        pipeline.commit_import(upload, contents)
        assert upload.status == UploadStatus.STORED


def to_csv(table: pd.DataFrame) -> bytes:
    return table.to_csv(index=False).encode()


def get_demo_user(role: Role) -> User:
    return User.objects.get(username=role.value)
