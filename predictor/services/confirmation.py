"""Confirming a class that a teacher created, and the addresses in its gradebook."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Student, TeachingClass, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from core.outbox.models import Notification, NotificationStatus
from core.outbox.services.decisions import release_manager_hold
from predictor.models import AlertRecord, ConfirmedAddress, GradebookSnapshot, lock_course
from predictor.permissions import oversees_course
from predictor.queries.confirmation import get_unconfirmed_rows
from predictor.services import invalidation
from predictor.tasks import forecast_course

_REASON_CONFIRMED = TranslatableText(N_("The class was confirmed, so its mail is written again."))


@transaction.atomic
def confirm_reviewed_class(
    teaching_class: TeachingClass, user: User, snapshot_id: int | None
) -> None:
    """Confirm `teaching_class` if `snapshot_id`, which `user` reviewed, is still its latest."""
    lock_course(teaching_class.course_id)
    latest = GradebookSnapshot.objects.get_latest(teaching_class)
    if snapshot_id != (latest.pk if latest else None):
        raise ActionNotAllowedError(
            _("These marks have changed since you opened the page. Look again.")
        )
    confirm_class(teaching_class, user)
    expired = AlertRecord.objects.filter(
        teaching_class=teaching_class, notification__status=NotificationStatus.EXPIRED
    )
    if expired.exists():
        snapshots = GradebookSnapshot.objects.filter(teaching_class=teaching_class)
        invalidation.invalidate_forecasts(snapshots, _REASON_CONFIRMED)
        forecast_course.enqueue(course_id=teaching_class.course_id)


@transaction.atomic
def confirm_class(teaching_class: TeachingClass, user: User) -> None:
    """Confirm `teaching_class` and its current addresses. Holds for other reasons remain."""
    if not oversees_course(user, teaching_class.course):
        raise PermissionDenied
    addresses = [
        ConfirmedAddress(teaching_class=teaching_class, student_id=student_id, address=address)
        for student_id, address in get_unconfirmed_rows(teaching_class).values_list(
            "student", "email"
        )
    ]
    ConfirmedAddress.objects.bulk_create(addresses, ignore_conflicts=True)
    unconfirmed = TeachingClass.objects.filter(pk=teaching_class.pk, is_confirmed=False)
    if unconfirmed.update(is_confirmed=True) or addresses:
        action = N_("Confirmed %(class)s for mail to students. Addresses confirmed: %(count)s.")
        AuditEvent.record(user, action, count=len(addresses), **{"class": str(teaching_class)})
    release_manager_hold(Notification.objects.filter(teaching_class=teaching_class))


def merge_addresses(source: Student, target: Student) -> None:
    """Delete the confirmed addresses of the duplicate `source` that `target` has too."""
    duplicates = ConfirmedAddress.objects.filter(
        student=target, teaching_class=OuterRef("teaching_class"), address=OuterRef("address")
    )
    ConfirmedAddress.objects.filter(Exists(duplicates), student=source).delete()
