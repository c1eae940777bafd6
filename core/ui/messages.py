"""Reporting the outcome of an action through Django's messages."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest

from core.exceptions import ActionNotAllowedError


@contextmanager
def report_outcome(request: HttpRequest, success: str = "") -> Iterator[None]:
    """Show `success` on the next page, or the text of an `ActionNotAllowedError` from the block."""
    try:
        yield
    except ActionNotAllowedError as error:
        messages.error(request, str(error))
    else:
        if success:
            messages.success(request, success)
