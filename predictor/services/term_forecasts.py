"""Forecasting a term's enrolments from the stored transcripts, and storing the forecasts."""

import json
from collections.abc import Callable
from itertools import batched
from typing import Any

from django.db import transaction
lazy import pandas as pd

from core.campus.bulk import insert_rows
from core.campus.locks import yield_write_lock
from core.campus.models import Enrolment, Term
from predictor.models import CreditSettings, TermForecast, lock_transcripts
from predictor.queries.transcripts import load_transcript
lazy from predictor.calculation.student_forecasts import forecast_students

_STUDENTS_PER_TRANSACTION = 10_000
_ENROLMENT_COLUMNS = {
    "student_id": "student",
    "class_id": "teaching_class",
    "code": "teaching_class__course__code",
    "name": "teaching_class__course__name",
}


def compute_term_forecasts(term: Term) -> list[dict[str, Any]]:
    """Return each student's `TermForecast` as column values. Raise InputError for a bad rule."""
    rows = Enrolment.objects.filter(teaching_class__term=term).values_list(
        *_ENROLMENT_COLUMNS.values()
    )
    enrolments = pd.DataFrame(list(rows), columns=list(_ENROLMENT_COLUMNS))
    forecasts = forecast_students(
        load_transcript(), enrolments, term.code, CreditSettings.load().rule
    )
    return [
        row
        | {name: json.dumps(row[name]) for name in ("level_probabilities", "courses")}
        | {"term_id": term.pk}
        for row in forecasts
    ]


def store_term_forecasts(
    term: Term, rows: list[dict[str, Any]], is_superseded: Callable[[], bool]
) -> None:
    """Replace the term's forecasts in short transactions, and stop if `is_superseded()`."""
    stored = TermForecast.objects.filter(term=term)
    obsolete_ids = set(stored.values_list("student", flat=True)) - {
        row["student_id"] for row in rows
    }
    for ids in batched(obsolete_ids, _STUDENTS_PER_TRANSACTION, strict=False):
        with transaction.atomic():
            if is_superseded():
                return
            stored.filter(student__in=ids).delete()
    for index, batch in enumerate(batched(rows, _STUDENTS_PER_TRANSACTION, strict=False)):
        if index:
            yield_write_lock()
        with transaction.atomic():
            lock_transcripts()
            if is_superseded():
                return
            keys = ["term_id", "student_id"]
            insert_rows(TermForecast, batch, unique_fields=keys, update_fields=list(batch[0]))
