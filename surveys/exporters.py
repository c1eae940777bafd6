"""The table of `xuejian export participation`, and QR codes."""

from typing import Any

from django.utils.safestring import SafeString, mark_safe
lazy import segno

from surveys import queries
from surveys.models import Survey

PARTICIPATION_HEADERS = ("student_id", "due", "done")


def build_participation_rows(survey: Survey) -> list[tuple[Any, ...]]:
    counts = queries.count_participations(
        queries.get_participations(survey), number="student__number"
    )
    return [(row["number"], row["due"], row["done"]) for row in counts]


def render_qr_code(url: str) -> SafeString:
    """Return an inline SVG that scales to its container."""
    return mark_safe(segno.make_qr(url, error="m").svg_inline(omitsize=True, light="#fff"))
