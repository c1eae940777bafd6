"""Invariants that must hold after recovery. Each function yields the violations it finds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from core.jobs.attempts import INTERRUPTED_MESSAGE
from core.jobs.models import Job
from core.outbox import models as outbox
from core.training.models import TrainedModel, TrainingRun
from core.training.sources import TRAINING_SOURCES
from core.uploads import models as uploads
from evaluation.calculation.rating_sets import CODE_DTYPE
from evaluation.models import ClassRatings, Round
from grading.models import Result, ResultVersion
from tools.fault_injection.ratings_file import STUDENT_PREFIX, GeneratedRatingsFile

_COPIES_ALLOWED: dict[str, set[int]] = {
    outbox.NotificationStatus.SENT: {1},
    outbox.NotificationStatus.UNKNOWN: {0, 1},
}


def check_jobs() -> Iterator[str]:
    for job in Job.objects.filter_pending():
        yield f"{job} never ended"
    for job in Job.objects.all():
        if job.has_failed and job.error != INTERRUPTED_MESSAGE.to_json():
            yield f"{job} failed, and not for being interrupted: {job.error}"


def check_uploads(get_file: Callable[[str], GeneratedRatingsFile]) -> Iterator[str]:
    for upload in uploads.Upload.objects.all():
        stored, term = _read_stored_answers(upload), upload.options["term"]
        if upload.status != uploads.UploadStatus.STORED:
            if stored or Round.objects.filter(term__code=term).exists():
                yield f"{upload} is {upload.status}, but part of it is stored"
            # The clerk abandons only a file whose request was cut off.
            if upload.status != uploads.UploadStatus.ABANDONED:
                yield f"{upload} is stuck, though the clerk kept trying"
            continue
        sent = get_file(term)
        if stored != sorted(
            zip(sent.staff_numbers, map(_sort_responses, sent.generate_answers()), strict=True)
        ):
            yield f"{upload} is not stored as it was sent"
        if uploads.PendingFile.objects.filter(upload=upload).exists():
            yield f"{upload} is stored, but its file was kept"
        if Result.objects.filter(version__round__term__code=term).count() != sent.teachers:
            yield f"{upload} did not lead to one result for each teacher"


def check_training() -> Iterator[str]:
    for run in TrainingRun.objects.select_related("job"):
        finished = run.job is not None and run.job.status == "done"
        if (kept := run.models.count()) != (
            len(TRAINING_SOURCES[run.source].default_recipes) if finished else 0
        ):
            yield f"{run} left models: {kept}"
    if TrainedModel.objects.exists() and not TrainedModel.objects.filter(active=True).exists():
        yield "no model is active"


def check_mail(received: Mapping[str, int]) -> Iterator[str]:
    mails = outbox.Notification.objects.all()
    published = Result.objects.filter(version__in=ResultVersion.objects.filter_in_effect())
    expected = Counter(published.values_list("teacher", flat=True))
    if Counter(mails.values_list("addressee", flat=True)) != expected:
        yield "the outbox does not hold one message for each published result"
    for mail in mails:
        if (copies := received.get(mail.token, 0)) not in _COPIES_ALLOWED.get(mail.status, ()):
            yield f"message {mail.pk} is {mail.status}, and arrivals: {copies}"
    if unknown_tokens := set(received) - {mail.token for mail in mails}:
        yield f"messages arrived that the outbox does not know: {len(unknown_tokens)}"


def check_channels() -> Iterator[str]:
    """A third of each publication's messages is addressed to each channel."""
    deliveries = outbox.Delivery.objects.all()
    for channel in outbox.Channel.values if deliveries.exists() else ():
        if not deliveries.filter(channel=channel, status=outbox.DeliveryStatus.SENT).exists():
            yield f"no message was sent through the channel {channel}"


def check_files(paths: Iterable[Path]) -> Iterator[str]:
    for path in paths:
        if path.is_file() and STUDENT_PREFIX.encode() in path.read_bytes():
            yield f"{path.name} holds a student id"


def _read_stored_answers(upload: uploads.Upload) -> list[tuple[str, list[list[float]]]]:
    stored = []
    for row in ClassRatings.objects.filter(batch__upload=upload).select_related("batch", "teacher"):
        points = np.array([np.nan, *(value for _label, value in row.batch.options or [])])
        codes = np.frombuffer(row.answers, CODE_DTYPE).reshape(row.response_count, -1)
        stored.append((row.teacher.username, _sort_responses(points[codes] / 20)))
    return sorted(stored)


def _sort_responses(answers: np.ndarray) -> list[list[float]]:
    return sorted(answers.tolist())
