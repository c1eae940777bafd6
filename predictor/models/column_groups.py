"""The built-in groups of columns. Unlike the headers of a file, their names are translated."""

from collections.abc import Iterable

from django.utils.translation import gettext_lazy as _

from predictor.calculation.marks import TRANSCRIPT_COLUMN

COLUMN_GROUPS = {
    "group:attendance": _("Attendance"),
    "group:performance": _("Class performance"),
    "group:homework": _("Homework"),
}
_INPUT_NAMES = COLUMN_GROUPS | {TRANSCRIPT_COLUMN.key: _("the start-of-term forecast")}


def translate_input_names(keys: Iterable[str], headers: Iterable[str]) -> list[str]:
    return [str(_INPUT_NAMES.get(key, header)) for key, header in zip(keys, headers, strict=True)]
