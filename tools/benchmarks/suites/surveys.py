"""A student's visit to a survey, and the rate of submissions on each database."""

import csv
import gzip
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from statistics import median
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from lxml import html

from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.timing import Timing
from tools.fault_injection.servers import PostgresServer

CLASS_SIZE, CLASSES_PER_STUDENT = 60, 8
_VISIT_COUNT, _SUBMISSION_COUNT, _THREAD_COUNT = 20, 300, 4


class PreparedSubmission(NamedTuple):
    session: requests.Session
    url: str
    data: dict[str, str]


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    site, student_count = context.create_installation(), 400 * context.size
    link_paths = _open_survey(site, student_count)
    yield _measure_visits(site, link_paths[-_VISIT_COUNT:], student_count)
    yield _measure_submissions(context, site, link_paths, "SQLite")
    if context.is_large:
        with PostgresServer() as postgres:
            site = context.create_installation(DATABASE_URL=postgres.url)
            yield _measure_submissions(
                context, site, _open_survey(site, student_count), "PostgreSQL"
            )


def _open_survey(site: BenchmarkInstallation, student_count: int) -> list[str]:
    """Load a roster, open its survey, and return the path of each student's link."""
    courses = [f"K{index}" for index in range(CLASSES_PER_STUDENT)]
    groups = range(1 + (student_count - 1) // CLASS_SIZE)
    tables = {
        "classes": [("课程代码", "教学班", "教师工号")]
        + [
            (course, f"{group}班", f"T{course}{group:04}") for course in courses for group in groups
        ],
        "enrolments": [("学号", "课程代码", "教学班")]
        + [
            (f"S{index:06}", course, f"{index // CLASS_SIZE}班")
            for index in range(student_count)
            for course in courses
        ],
    }
    for kind, rows in tables.items():
        path = site.directory / f"{kind}.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        site.run_command("load", kind, path, "--term", TERM)
    closes = timezone.localdate() + timedelta(days=7)
    site.run_command("survey", "open", "--term", TERM, "--closes", closes)
    rows_with_links = site.run_command("survey", "links", "--term", TERM).rows
    return [urlsplit(row["url"]).path for row in rows_with_links]


def _measure_visits(site: BenchmarkInstallation, link_paths: list[str], size: int) -> Timing:
    """Measure the median CPU time and the queries of the list, the form and a submission."""
    cpu_seconds, query_counts = [], []
    with site.use_database():
        client = Client(headers={"host": "127.0.0.1"})
        for link_path in link_paths:
            client.post(link_path)
            path = _find_form_path(client.get("/my/").text)
            data = _fill_form(client.get(path).text)
            with CaptureQueriesContext(connection) as queries:
                start = time.thread_time()
                responses = client.get("/my/"), client.get(path), client.post(path, data)
                cpu_seconds.append(time.thread_time() - start)
            assert [response.status_code for response in responses] == [200, 200, 302]
            query_counts.append(len(queries))
    return Timing(
        f"CPU for a student's list, form and submission, {size:,} students",
        median(cpu_seconds),
        target_seconds=0.035,
        other_targets={"24 queries": max(query_counts) <= 24},
        note=f"{max(query_counts)} queries, {len(data) - 2} indicators",
    )


def _measure_submissions(
    context: BenchmarkContext, site: BenchmarkInstallation, link_paths: list[str], database: str
) -> Timing:
    """Time classmates who submit four at a time, and check that every response is counted."""
    with site.run_server() as url, ThreadPoolExecutor(_THREAD_COUNT) as threads:
        visit_bodies = _fetch_first_visit(url + link_paths[0])
        prepared = [_prepare_submission(url + path) for path in link_paths[:_SUBMISSION_COUNT]]
        start = time.perf_counter()
        statuses = list(threads.map(_post_submission, prepared))
        seconds = time.perf_counter() - start
    rows = site.run_command("export", "participation", "--term", TERM).rows[:_SUBMISSION_COUNT]
    is_lossless = set(statuses) == {302} and {row["done"] for row in rows} == {"1"}
    compressed_kb = sum(len(gzip.compress(body)) for body in visit_bodies) / 1000
    return Timing(
        f"{len(prepared)} submissions, {len(link_paths):,} students, {database}",
        seconds,
        target_seconds=context.get_target(len(prepared) / 100),
        other_targets={"no error or loss": is_lossless, "80 kB": compressed_kb <= 80},
        note=(
            f"{len(prepared) / seconds:.0f} a second; a first visit is {compressed_kb:.0f} kB "
            f"with gzip and {sum(map(len, visit_bodies)) / 1000:.0f} kB without"
        ),
    )


def _sign_in(link: str) -> tuple[requests.Session, list[requests.Response]]:
    """Return a signed-in session, and the link's page, the list and the first form."""
    session = requests.Session()
    session.trust_env = False  # a proxy must not receive requests to loopback
    session.headers["Connection"] = "close"  # the server limits its open connections
    confirmation = session.get(link)
    home = session.post(link, _fill_form(confirmation.text))
    return session, [confirmation, home, session.get(urljoin(link, _find_form_path(home.text)))]


def _fetch_first_visit(link: str) -> list[bytes]:
    session, pages = _sign_in(link)
    assets = html.fromstring(pages[-1].text).xpath("//link/@href | //@src")
    return [page.content for page in pages + [session.get(urljoin(link, path)) for path in assets]]


def _prepare_submission(link: str) -> PreparedSubmission:
    session, (*_pages, form) = _sign_in(link)
    return PreparedSubmission(session, form.url, _fill_form(form.text))


def _post_submission(prepared: PreparedSubmission) -> int:
    return prepared.session.post(prepared.url, prepared.data, allow_redirects=False).status_code


def _find_form_path(source: str) -> str:
    return str(html.fromstring(source).xpath("//a[starts-with(@href, '/my/surveys/')]/@href")[0])


def _fill_form(source: str) -> dict[str, str]:
    [form] = html.fromstring(source).xpath("//main//form")
    return (
        dict(form.form_values())
        | dict.fromkeys(form.xpath(".//input[@type='radio']/@name"), "4")
        | dict.fromkeys(form.xpath(".//textarea/@name"), "讲解清楚，希望多一些例题。")
    )
