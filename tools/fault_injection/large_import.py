"""Repeated sign-ins while a million responses are uploaded, stored and scored."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from django.db.models import Sum

from core.jobs.models import Job
from evaluation.models import ClassRatings
from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.installation import DrillInstallation
from tools.fault_injection.ratings_file import GeneratedRatingsFile
from tools.fault_injection.servers import wait_until

_FILE = GeneratedRatingsFile(seed=0, teachers=4000, responses_per_teacher=250)
_STEP_TIMEOUT = 900  # seconds for one step


def run_large_import(site: DrillInstallation, client: HttpClient) -> bool:
    content = _FILE.to_csv()
    idle_times = [_time_sign_in(site) for _ in range(5)]
    stop_event, started = threading.Event(), time.monotonic()
    with ThreadPoolExecutor() as threads:
        future = threads.submit(_repeat_sign_in, site, stop_event)
        try:
            url = client.upload_ratings(content, "million.csv").url
            _wait_for_workers()
            client.submit_form(client.fetch_page(url), "confirm")
            _wait_for_workers()
        finally:
            stop_event.set()
    response_count = ClassRatings.objects.aggregate(total=Sum("response_count"))["total"]
    print(
        f"{site.setup}: {response_count} responses stored and scored "
        f"in {time.monotonic() - started:.0f} s"
    )
    for label, seconds in {"before": idle_times, "meanwhile": future.result()}.items():
        figures = f"median {statistics.median(seconds):.1f} s, slowest {max(seconds):.1f} s"
        print(f"Sign-ins {label}: {len(seconds)}, {figures}")
    had_no_retries = all(job.attempt == 1 and not job.has_failed for job in Job.objects.all())
    return had_no_retries and bool(response_count == _FILE.teachers * _FILE.responses_per_teacher)


def _wait_for_workers() -> None:
    wait_until(lambda: not Job.objects.filter_pending().exists(), _STEP_TIMEOUT)


def _repeat_sign_in(site: DrillInstallation, stop_event: threading.Event) -> list[float]:
    seconds = []
    while not stop_event.wait(0.2):
        seconds.append(_time_sign_in(site))
    return seconds


def _time_sign_in(site: DrillInstallation) -> float:
    """Return the seconds from requesting the sign-in form to receiving the home page."""
    started = time.monotonic()
    if (page := HttpClient(site.url).sign_in()).url != f"{site.url}/":
        raise RuntimeError(page.text)
    return time.monotonic() - started
