"""The signal by which other apps add sections to the student's home page."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.dispatch import Signal


class StudentSection(NamedTuple):
    position: int
    """Sections are sorted by this, lowest first."""
    template_name: str
    context: Mapping[str, Any]
    """The template reads it as `section.context`."""


student_home_requested = Signal()
"""`student` is opening /my/. A receiver returns a `StudentSection`, or None to add nothing."""
