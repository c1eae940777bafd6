"""Start-of-term forecasts as an input of the gradebook models."""

import hashlib
from collections.abc import Collection

from predictor.models import GradebookRow, GradebookSnapshot, TermForecast, TranscriptBatch
from predictor.models.gradebooks import GradebookSnapshotQuerySet


def load_term_forecasts(snapshots: Collection[GradebookSnapshot]) -> dict[tuple[int, int], float]:
    """Return the stored forecasts of the students of `snapshots`, by class id and student id."""
    forecasts = TermForecast.objects.filter(
        term__in={snapshot.teaching_class.term_id for snapshot in snapshots},
        student__in=GradebookRow.objects.filter(snapshot__in=snapshots).values("student"),
    )
    return {
        (class_id, student_id): predicted
        for student_id, courses in forecasts.values_list("student", "courses")
        for class_id, _credits, predicted, *_ in courses
        if predicted is not None
    }


def compute_transcript_digest(term_code: str) -> str:
    """Return a hash of the transcripts that list `term_code` or earlier terms, or "" for none."""
    batches = TranscriptBatch.objects.order_by("pk").values_list("pk", "terms")
    batch_ids = [pk for pk, terms in batches if any(term <= term_code for term in terms)]
    return hashlib.sha256(str(batch_ids).encode()).hexdigest() if batch_ids else ""


def find_outdated_history() -> dict[str, tuple[str, GradebookSnapshotQuerySet]]:
    """Return, by term code, the current digest and the finished snapshots that have another."""
    finished = GradebookSnapshot.objects.latest_per_class().filter(finished=True).order_by()
    outdated = {}
    stored = finished.values_list("teaching_class__term__code", "transcript_digest").distinct()
    for term_code, stored_digest in sorted(stored):
        if (digest := compute_transcript_digest(term_code)) != stored_digest:
            in_term = finished.filter(teaching_class__term__code=term_code)
            outdated[term_code] = digest, in_term.exclude(transcript_digest=digest)
    return outdated
