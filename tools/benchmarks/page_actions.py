"""Timing a form submission until the workers have finished all jobs that follow from it."""

from collections.abc import Callable, Iterator
from typing import Any

from django.test import Client
from django.urls import reverse

from core.uploads.models import Upload, UploadStatus
from tools.benchmarks import workers
from tools.benchmarks.client import get_form_values
from tools.benchmarks.timing import Timing, format_duration, measure_seconds

RESPONSE_TIME_LIMIT = 2  # seconds, after which a page must show progress


def time_post(
    client: Client, label: str, url: str, data: dict[str, Any], is_done: Callable[[], bool]
) -> Timing:
    response_seconds = measure_seconds(lambda: client.post(url, data))
    total_seconds = response_seconds + measure_seconds(workers.wait_until_idle)
    assert is_done(), label
    targets = {f"an answer in {RESPONSE_TIME_LIMIT} s": response_seconds <= RESPONSE_TIME_LIMIT}
    return Timing(
        label,
        total_seconds,
        other_targets=targets,
        note=f"answered in {format_duration(response_seconds)}",
    )


def time_form(
    client: Client, label: str, url: str, data: dict[str, Any], is_done: Callable[[], bool]
) -> Timing:
    """Time a POST of the page's current field values, overridden by `data`."""
    return time_post(client, label, url, get_form_values(client, url) | data, is_done)


def time_upload(
    client: Client, kind: str, description: str, data: dict[str, Any]
) -> Iterator[Timing]:
    upload_url = reverse("uploads:new", args=[kind])
    yield time_form(
        client,
        f"Preview {description}",
        upload_url,
        data,
        has_upload_status(UploadStatus.PREVIEWED),
    )
    preview = Upload.objects.latest("pk").get_absolute_url()
    yield time_form(
        client,
        f"Confirm {description}",
        preview,
        {"confirm": ""},
        has_upload_status(UploadStatus.STORED),
    )


def has_upload_status(status: UploadStatus) -> Callable[[], bool]:
    return lambda: Upload.objects.latest("pk").status == status
