"""Marking forecasts as stale, and withdrawing the unsent mail that was based on them.

The caller holds the course's lock and then queues `forecast_course`, which writes again any mail
that is still correct.
"""

from collections.abc import Collection

from django.db.models import F, Q

from core.i18n import N_, TranslatableText
from core.outbox.models import Notification
from core.outbox.services import queueing
from predictor.emails.kinds import CORRECTION
from predictor.models import BackTest, GradebookSnapshot
from predictor.models.gradebooks import GradebookSnapshotQuerySet
from predictor.permissions import get_guest_ids

_REASON_HISTORY_CHANGED = TranslatableText(
    N_("The past marks that its forecast came from have changed.")
)


def withdraw_class_mail(class_ids: Collection[int], reason: TranslatableText) -> None:
    notifications = Notification.objects.filter(teaching_class__in=class_ids)
    queueing.withdraw_notifications(notifications.exclude(kind=CORRECTION), reason)


def invalidate_forecasts(snapshots: GradebookSnapshotQuerySet, reason: TranslatableText) -> None:
    affected = list(snapshots.in_progress().values_list("pk", "teaching_class", "pending"))
    GradebookSnapshot.objects.filter(pk__in=[pk for pk, *_ in affected]).update(
        pending=True, revision=F("revision") + 1
    )
    # The mail of a class that was already pending was withdrawn at that time.
    if class_ids := [class_id for _, class_id, was_pending in affected if not was_pending]:
        withdraw_class_mail(class_ids, reason)


def invalidate_history(course_id: int, class_ids: Collection[int] | None = None) -> None:
    """Invalidate the forecasts that learn from the finished gradebooks of `class_ids`.

    None stands for the course's whole history.
    """
    if not (guest_filter := get_guest_filter(class_ids or [])):
        BackTest.objects.filter(course=course_id).delete()
    affected = GradebookSnapshot.objects.for_course(course_id).filter(guest_filter)
    invalidate_forecasts(affected, _REASON_HISTORY_CHANGED)


def get_guest_filter(class_ids: Collection[int]) -> Q:
    """Return a filter for the guests' own classes if all `class_ids` are guests', else Q()."""
    guest_ids = get_guest_ids(class_ids)
    if class_ids and len(guest_ids) == len(class_ids):
        return Q(teaching_class__teachers__in=list(guest_ids.values()))
    return Q()
