"""A check on how a gradebook was read that does not depend on the file's layout."""

from collections.abc import Iterator, Mapping

import numpy as np

from core.i18n import N_, TranslatableText
from core.spreadsheets.book import FloatArray
from core.spreadsheets.marks import FullMarksSource
from predictor.calculation.marks import ClassMarks
from predictor.parsers.gradebook import MarkColumn

MIN_PLAUSIBLE_MEAN = 100 / 3  # percent
MAX_IMPLAUSIBLE_BEST = 50  # percent; marks out of 50 that were read as out of 100 stay within it

_SOURCE_LABELS = {
    FullMarksSource.HEADER: N_("stated in its header"),
    FullMarksSource.ROW: N_("stated in the row of full marks"),
    FullMarksSource.COLUMN: N_("stated in a column of full marks"),
    FullMarksSource.WEIGHT: N_("its weight, as the points are already weighted"),
    FullMarksSource.FRACTIONS: N_("its values were read as percentages"),
    FullMarksSource.CELLS: N_("its cells are percentages or words"),
    FullMarksSource.DEFAULT: N_("assumed, as the file states none"),
}


def find_implausible_inputs(marks: ClassMarks) -> TranslatableText | None:
    """Return a message that names the due columns too low to be trusted, or None if none is."""
    headers = tuple(
        column.header
        for column, values in _iterate_known_marks(marks.select_due_columns())
        if values.mean() < MIN_PLAUSIBLE_MEAN or values.max() <= MAX_IMPLAUSIBLE_BEST
    )
    text = N_(
        "The marks in %(columns)s are implausibly low: the class's mean is under a third of full "
        "marks, or nobody has over half. Check their full marks."
    )
    return TranslatableText(text, {"columns": headers}) if headers else None


def describe_scales(
    marks: ClassMarks, sources: Mapping[str, FullMarksSource]
) -> Iterator[TranslatableText]:
    """Yield each column's full marks, their source and the class's mean. `sources` is by key."""
    columns = list(_iterate_known_marks(marks))
    if marks.target and marks.has_result.any():
        columns.append((marks.target, marks.results[marks.has_result]))
    text = N_("“%(header)s”: out of %(top)s (%(source)s). Class mean: %(mean)s.")
    for column, values in columns:
        parameters = {
            "header": column.header,
            "top": f"{column.full_marks:g}",
            "mean": f"{values.mean():.0f}%",
        }
        source = TranslatableText(_SOURCE_LABELS[sources[column.key]])
        yield TranslatableText(text, {**parameters, "source": source})


def _iterate_known_marks(marks: ClassMarks) -> Iterator[tuple[MarkColumn, FloatArray]]:
    """Yield each column of work that has marks, with those of the students who are not exempt."""
    for column, values in zip(marks.columns, marks.values[~marks.exempt].T, strict=True):
        known = values[~np.isnan(values)]
        if len(known) and not column.is_count:
            yield column, known
