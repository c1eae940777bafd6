"""Reminding the teachers of classes that have no gradebook."""

from collections import defaultdict
from itertools import batched

from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.locks import yield_write_lock
from core.campus.models import MANAGER_ROLES, AuditEvent, TeachingClass, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.outbox.config import has_enabled_channel
from core.outbox.models import Notification
from core.outbox.services.staff import NotifyResult, notify_with_link, use_mail_language
from predictor.emails.kinds import UPLOAD_REMINDER
from predictor.models import UploadReminder
from predictor.queries.missing_gradebooks import list_overseen_classes_without_marks

_TEACHERS_PER_TRANSACTION = 200


def remind_teachers(selected: QuerySet[TeachingClass], user: User) -> NotifyResult:
    """Remind the teachers of the `selected` classes that lack marks and had no reminder today.

    Each gets one message, and a notice on their home page until they upload.
    """
    check_role(user, *MANAGER_ROLES)
    due = list_overseen_classes_without_marks(user).filter(
        Q(reminded=None) | Q(reminded__date__lt=timezone.localdate()), pk__in=selected.values("pk")
    )
    class_ids = defaultdict(list)
    pairs = due.filter(teachers__is_active=True).order_by().values_list("teachers", "pk")
    for teacher_id, class_id in pairs:
        class_ids[teacher_id].append(class_id)
    if not class_ids:
        raise ActionNotAllowedError(_("Every teacher here has uploaded or was reminded today."))
    result = NotifyResult([], [])
    for teacher_ids in batched(sorted(class_ids), _TEACHERS_PER_TRANSACTION, strict=False):
        batch = _remind_batch({pk: class_ids[pk] for pk in teacher_ids})
        result = NotifyResult(result.mailed + batch.mailed, result.not_mailed + batch.not_mailed)
        yield_write_lock()
    action = N_("Reminded teachers to upload gradebooks: %(count)s.")
    AuditEvent.record(user, action, count=len(class_ids))
    return result


@transaction.atomic
def _remind_batch(class_ids_by_teacher: dict[int, list[int]]) -> NotifyResult:
    """Record the reminders, and mail the teachers who have had no such mail today."""
    users = User.objects.filter(pk__in=class_ids_by_teacher).order_by("pk")
    teachers = list(users.select_for_update(no_key=True))
    class_ids = sorted({pk for ids in class_ids_by_teacher.values() for pk in ids})
    UploadReminder.objects.bulk_create(
        [UploadReminder(teaching_class_id=pk) for pk in class_ids],
        update_conflicts=True,
        unique_fields=["teaching_class"],
        update_fields=["sent"],
    )
    if not has_enabled_channel():
        return NotifyResult([], teachers)
    today = Notification.objects.filter(
        kind=UPLOAD_REMINDER, addressee__in=teachers, created__date=timezone.localdate()
    )
    mailed_ids = set(today.values_list("addressee", flat=True))
    with use_mail_language():
        return notify_with_link(
            UPLOAD_REMINDER,
            [teacher for teacher in teachers if teacher.pk not in mailed_ids],
            _("Please upload this term's marks"),
            _(
                "One or more of your classes has no marks in Xuejian yet. Please upload the "
                "coursework marks that you have, so that students who are falling behind can be "
                "helped in time."
            ),
            reverse("predictor:classes"),
        )
