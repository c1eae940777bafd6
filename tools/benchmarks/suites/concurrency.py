"""Concurrent report requests while a model trains, and one report in a browser."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from django.urls import reverse
from playwright.sync_api import sync_playwright

from core.campus.models import User
from core.jobs.models import Job, JobStatus
from core.training.services import runs
from evaluation.models import RatingSource, SchemeAssignment
from grading.queries.scoring_input import WEIGHTED_SCORES
from numerics.learning import Recipe
from tools.benchmarks.client import create_session_cookie
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM
from tools.benchmarks.timing import Timing, measure_seconds, time_call

_REQUESTS_PER_TEACHER = 4
_TRANSFERRED_BYTES_SCRIPT = (
    "performance.getEntries().reduce((total, entry) => total + (entry.transferSize ?? 0), 0)"
)
_LONG_TRAINING = Recipe("pso-bp", hidden=12, particles=200, iterations=5000, goal=0)

type Cookie = tuple[str, str]


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    site, count = context.forecast_site.site.copy(), 50 if context.is_large else 5
    with site.run_server() as root, site.use_database():
        url = root + reverse("grading:own")
        teachers = User.objects.filter(username__startswith="B")[:count]
        cookies = [create_session_cookie(teacher) for teacher in teachers]
        training = _start_training()
        with ThreadPoolExecutor(count) as executor:  # each process compiles its templates once
            list(executor.map(partial(_time_report, url), [cookies[0]] * count))
        with ThreadPoolExecutor(count) as executor:
            times = list(executor.map(partial(_time_report, url), cookies * _REQUESTS_PER_TEACHER))
        assert Job.objects.filter_pending().filter(pk=training.pk).exists()
        Job.objects.cancel_pending()
        label = f"95% of reports, {count} teachers at once, while a model trains"
        yield Timing(label, float(np.percentile(times, 95)), target_seconds=0.4, note="no errors")
        if context.is_large:
            chromium = shutil.which("chromium") or shutil.which("chromium-headless-shell")
            assert chromium, "neither chromium nor chromium-headless-shell is on PATH"
            yield from _time_visits(chromium, url, cookies[0])


def _start_training() -> Job:
    assignment = SchemeAssignment.objects.get(
        round__term__code=TERM, round__name="", source=RatingSource.STUDENT
    )
    job = runs.start_run(WEIGHTED_SCORES, str(assignment.pk), None, _LONG_TRAINING).job
    assert job
    while not job.progress_data:
        assert job.status in {JobStatus.QUEUED, JobStatus.RUNNING}, job.error
        time.sleep(0.1)
        job.refresh_from_db()
    return job


def _time_report(url: str, cookie: Cookie) -> float:
    parts = urlsplit(url)

    def fetch() -> tuple[int, bytes]:
        connection = HTTPConnection(parts.netloc)
        connection.request("GET", parts.path, headers={"Cookie": "=".join(cookie)})
        with connection.getresponse() as response:
            return response.status, response.read()

    (status, page), seconds = time_call(fetch)
    assert (status, b'class="chart' in page) == (200, True)
    return seconds


def _time_visits(chromium: str, url: str, cookie: Cookie) -> Iterator[Timing]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.context.add_cookies([{"name": cookie[0], "value": cookie[1], "url": url}])
        for visit in ("first visit", "next visit"):
            seconds = measure_seconds(partial(page.goto, url))
            assert page.locator(".chart svg").first.is_visible()
            kilobytes = page.evaluate(_TRANSFERRED_BYTES_SCRIPT) / 1000
            yield Timing(
                f"A whole report in Chromium, {visit}",
                seconds,
                target_seconds=0.5,
                other_targets={"250 kB": kilobytes <= 250},
                note=f"{kilobytes:.0f} kB",
            )
