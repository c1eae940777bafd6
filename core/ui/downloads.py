"""Responses that the browser saves as a file."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

from django.http import FileResponse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.spreadsheets import write_xlsx
from core.ui.times import format_local_time

type WorkbookMetadata = Sequence[tuple[str, str]]


def build_file_response(name: str, content: bytes) -> FileResponse:
    return FileResponse(BytesIO(content), as_attachment=True, filename=name.replace("/", "-"))


def build_xlsx_response(
    title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]], about: WorkbookMetadata = ()
) -> FileResponse:
    """Return a workbook of `rows`, with `about` and the time of download on a second sheet."""
    timestamp = (_("Downloaded"), format_local_time(timezone.now()))
    workbook = write_xlsx(
        headers, rows, title=title, about=[*about, timestamp], about_title=_("About")
    )
    return build_file_response(f"{title}.xlsx", workbook)
