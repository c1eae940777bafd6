"""The sources that the office has named."""

from evaluation.calculation.sources import SOURCE_LABELS, sort_sources
from evaluation.models import SchemeAssignment
from evaluation.models.labels import get_source_label


def get_source_choices() -> dict[str, str]:
    """Return the label of each built-in source, and of each source that any round has."""
    named = SchemeAssignment.objects.order_by().values_list("source", flat=True).distinct()
    return {source: get_source_label(source) for source in sort_sources([*SOURCE_LABELS, *named])}
