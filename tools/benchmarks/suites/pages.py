"""The server time of every linked page, for every role."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import parse_qs, urljoin, urlsplit

import numpy as np
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve, reverse
from lxml import html

from core.campus.models import Role
from evaluation.models import Round
from tools.benchmarks.client import create_client
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import get_demo_user
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.timing import Timing, measure_seconds

_TARGET_SECONDS, _MAX_SECONDS = 0.05, 0.15
_SLOWEST_SHOWN = 30
_QUERY_TOLERANCE = 5  # a page with more kinds of rows runs a few more queries


class PageMeasurement(NamedTuple):
    seconds: float
    queries: int


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    demo_measurements = _crawl(context.demo)
    if not context.is_large:
        yield Timing(
            f"95% of {len(demo_measurements)} pages of the demo",
            _percentile(demo_measurements),
            target_seconds=_TARGET_SECONDS,
        )
        return
    measurements = _crawl(context.forecast_site.site)
    shared = [page for page in measurements if page in demo_measurements]
    grown = [
        page
        for page in shared
        if measurements[page].queries > demo_measurements[page].queries + _QUERY_TOLERANCE
    ]
    slowest = sorted(measurements, key=lambda page: -measurements[page].seconds)[:_SLOWEST_SHOWN]
    yield Timing(
        f"95% of {len(measurements)} pages, {context.university.teachers:,} teachers",
        _percentile(measurements),
        "the demo",
        _percentile(demo_measurements),
        target_seconds=_TARGET_SECONDS,
        other_targets={
            "no more queries": not grown,
            "none over 150 ms": measurements[slowest[0]].seconds <= _MAX_SECONDS,
        },
    )
    for page in dict.fromkeys([*slowest, *grown]):
        demo, (seconds, queries) = demo_measurements.get(page), measurements[page]
        if demo:
            note = f"queries: {queries}, against {demo.queries}"
            yield Timing(page, seconds, "the demo", demo.seconds, note=note)
        else:
            yield Timing(page, seconds, note=f"queries: {queries}")


def _percentile(measurements: dict[str, PageMeasurement]) -> float:
    return float(np.percentile([measurement.seconds for measurement in measurements.values()], 95))


@cache
def _crawl(site: BenchmarkInstallation) -> dict[str, PageMeasurement]:
    with site.use_database():
        return {
            f"{page}, as {role.value}": measurement
            for role in Role
            for page, measurement in _measure_pages(create_client(get_demo_user(role)))
        }


def _measure_pages(client: Client) -> Iterator[tuple[str, PageMeasurement]]:
    """Yield a measurement of the first URL found for each view and set of parameters."""
    urls, seen = ["/"], {_get_page_key("/")}
    # A round with no results must not stand for the page that lists them.
    empty_rounds = Round.objects.filter(result_versions=None)
    skipped_urls = {reverse("grading:results", args=[round_.pk]) for round_ in empty_rounds}
    for url in urls:  # the list grows
        with CaptureQueriesContext(connection) as queries:
            response = client.get(url, follow=True)
        assert response.status_code == 200, url
        if response["Content-Type"].startswith("text/html"):
            count = len(queries)
            yield (
                _get_page_key(url),
                PageMeasurement(measure_seconds(partial(client.get, url), 2), count),
            )
            for link in html.fromstring(response.content.decode()).xpath("//a/@href"):
                linked_url = urljoin(url, link)
                if linked_url in skipped_urls or not _is_page(linked_url):
                    continue
                if _get_page_key(linked_url) not in seen:
                    seen.add(_get_page_key(linked_url))
                    urls.append(linked_url)


def _is_page(url: str) -> bool:
    """Return whether `url` is a local page with at most one parameter."""
    return url.startswith("/") and "download=" not in url and "&" not in url


def _get_page_key(url: str) -> str:
    parts = urlsplit(url)
    match = resolve(parts.path)
    kinds = [value for name, value in match.kwargs.items() if name in {"kind", "source"}]
    return f"`{' '.join([match.view_name, *kinds, *sorted(parse_qs(parts.query))])}`"
