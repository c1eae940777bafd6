"""Reading every teacher's result through the API, in one page and in pages of the default size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from django.test import Client

from core.accounts.api_tokens import create_token
from core.campus.models import Role, User
from core.jobs.registry import run_jobs_in_foreground
from tools.benchmarks import data_loading
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.timing import Timing, measure_seconds


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    teacher_count = context.university.teachers
    university = replace(context.university, classes=teacher_count, class_size=10)
    with context.create_installation().use_database():
        with run_jobs_in_foreground():
            data_loading.load_table("staff", university.build_staff_table())
            data_loading.load_table("ratings", university.build_ratings_table())
        clerk = User.objects.create(username="clerk")
        clerk.set_roles([Role.OFFICE])
        token = create_token(clerk, None, is_read_only=True)
        client = Client(headers={"host": "127.0.0.1", "authorization": f"Bearer {token}"})
        timings = [
            Timing(
                f"`/api/v1/results`, {teacher_count:,} results in pages of {page_size:,}",
                measure_seconds(partial(_fetch_results, client, teacher_count, page_size), 2),
                target_seconds=1,
            )
            for page_size in (teacher_count, 100)
        ]
    yield from timings


def _fetch_results(client: Client, teacher_count: int, page_size: int) -> None:
    teacher_ids = set()
    for offset in range(0, teacher_count, page_size):
        query = {"term": data_loading.TERM, "limit": str(page_size), "offset": str(offset)}
        items = client.get("/api/v1/results", query).json()["items"]
        teacher_ids |= {item["teacher_id"] for item in items if item["score"]}
    assert len(teacher_ids) == teacher_count
