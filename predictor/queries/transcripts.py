"""Reading stored transcripts, for the whole university or for some students."""

from collections import defaultdict
from functools import cache
from operator import itemgetter
from typing import Any

from django.db.models import Max, Q, QuerySet
from django.utils import timezone
lazy import pandas as pd

from core.campus import terms
from core.campus.models import Student
from core.outbox.enrollment_status import is_inactive_status
from predictor.models import (
    CreditWarning,
    CreditWarningStatus,
    DisciplinaryStatus,
    PlannedCredits,
    TermForecast,
    TranscriptBatch,
    TranscriptPart,
)
lazy from predictor.calculation.transcript_storage import EncodedBatch, decode_attempts
lazy from predictor.calculation.warning_lists import CreditPlans, StoredTranscript


def load_batches(parts: QuerySet[TranscriptPart]) -> list[EncodedBatch]:
    """Return the batches that hold `parts`, oldest first, each with only those parts."""
    parts_by_batch = defaultdict(list)
    for batch_id, student_id, data in parts.values_list("batch", "student", "attempts"):
        parts_by_batch[batch_id].append((student_id, bytes(data)))
    batches = TranscriptBatch.objects.filter(pk__in=parts_by_batch).order_by("pk")
    return [EncodedBatch(batch.terms, batch.courses, parts_by_batch[batch.pk]) for batch in batches]


def load_transcript(student: Student | None = None) -> StoredTranscript:
    """Return the current transcript of `student`, or of everyone."""
    scope = {"student": student} if student else {}
    attempts = decode_attempts(load_batches(TranscriptPart.objects.filter(**scope)))
    students = Student.objects.filter(**({"pk": student.pk} if student else {})).order_by()
    columns = ["student_id", "major", "entry_year", "status"]
    frame = pd.DataFrame(list(students.values_list("pk", *columns[1:])), columns=columns)
    frame = frame.set_index("student_id")
    planned, recorded_ids = load_student_facts(**scope)
    frame = frame.assign(
        entry_year=frame["entry_year"].astype(float),
        is_inactive=frame["status"].map(cache(is_inactive_status)).astype(bool),
        planned_credits=pd.Series(planned, dtype=float).reindex(frame.index),
        disciplinary_record=frame.index.isin(recorded_ids),
    )
    # A student may have been erased between the two queries.
    attempts = attempts[attempts["student_id"].isin(frame.index)]
    return StoredTranscript(attempts, frame, load_plans())


def load_student_facts(**scope: Student) -> tuple[dict[int, float], set[int]]:
    """Return the transcripts' planned credits by student, and who has a disciplinary record."""
    parts = TranscriptPart.objects.filter(**scope)
    planned: QuerySet[Any] = parts.filter(planned_credits__isnull=False).order_by("batch_id")
    records = [
        *parts.filter(has_disciplinary_record__isnull=False).values_list(
            "batch", "student", "has_disciplinary_record"
        ),
        *DisciplinaryStatus.objects.filter(**scope).values_list("upload", "student", "is_in_force"),
    ]
    # The latest upload applies. Within one, as after a merge, True sorts last.
    latest = dict(map(itemgetter(1, 2), sorted(records)))
    return (
        dict(planned.values_list("student", "planned_credits")),
        {pk for pk, is_in_force in latest.items() if is_in_force},
    )


def load_plans() -> CreditPlans:
    plans = defaultdict[tuple[str, int | None], dict[int, float]](dict)
    rows = PlannedCredits.objects.order_by("upload_id")
    for major, year, semester, value in rows.values_list(
        "major", "entry_year", "semester", "credits"
    ):
        plans[major, year][semester] = value
    return dict(plans)


def get_latest_term() -> str:
    """Return the latest term of any stored transcript, or "". A summer term is its spring term."""
    batches = TranscriptBatch.objects.values_list("terms", flat=True)
    return _to_regular_term(max((term for codes in batches for term in codes), default=""))


def select_last_terms() -> QuerySet[Any, Any]:
    """Return each student's id as `student`, and their latest term in any transcript as `term`."""
    return TranscriptPart.objects.values("student").annotate(term=Max("last_term"))


def select_expired_warnings(before: str) -> QuerySet[CreditWarning]:
    """Return the warnings of terms lower than `before`, except a retained student's in force."""
    retained_ids = TranscriptPart.objects.filter(last_term__gte=before).values("student")
    is_current = Q(status=CreditWarningStatus.CONFIRMED, student__in=retained_ids)
    return CreditWarning.objects.filter(term__lt=before).exclude(is_current)


def list_expired_transcript_terms(before: str) -> set[str]:
    """Return the terms lower than `before` whose erasure would delete transcript data."""
    forecasts = TermForecast.objects.filter(term__code__lt=before)
    codes = {
        *select_last_terms().filter(term__lt=before).values_list("term", flat=True),
        *select_expired_warnings(before).order_by().values_list("term", flat=True).distinct(),
        *forecasts.values_list("term__code", flat=True).distinct(),
    }
    unattached = DisciplinaryStatus.objects.exclude(
        student__in=TranscriptPart.objects.values("student")
    )
    for created in unattached.values_list("upload__created", flat=True).distinct():
        codes.add(terms.get_term_code(timezone.localdate(created)))
    return {_to_regular_term(code) for code in codes if code < before}


def _to_regular_term(code: str) -> str:
    return f"{code[:-1]}2" if code.endswith("-3") else code
