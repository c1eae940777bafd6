"""Approving a class's forecasts for its students' own pages."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, TeachingClass, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from predictor.models import AlertRules, GradebookSnapshot, lock_course
from predictor.permissions import can_edit_marks
from predictor.queries.alert_history import are_alerts_enabled


def is_awaiting_release(snapshot: GradebookSnapshot, rules: AlertRules) -> bool:
    """Return whether only a person's approval keeps students from the forecasts of `snapshot`."""
    return (
        snapshot.has_forecast
        and not (snapshot.pending or snapshot.release_after)
        and snapshot.teaching_class.is_confirmed
        and are_alerts_enabled(snapshot, rules)
    )


@transaction.atomic
def release_forecasts(teaching_class: TeachingClass, version: str, user: User) -> None:
    """Release the class's forecasts if they still have the `version` that `user` reviewed."""
    if not can_edit_marks(user, [teaching_class.pk]):
        raise PermissionDenied
    lock_course(teaching_class.course_id)
    snapshot = GradebookSnapshot.objects.get_latest(teaching_class)
    if snapshot is None or snapshot.version != version:
        raise ActionNotAllowedError(
            _("These marks have changed since you opened the page. Look again.")
        )
    if not is_awaiting_release(snapshot, AlertRules.get_effective(teaching_class.course_id)):
        raise ActionNotAllowedError(_("This class has no forecasts that you can release."))
    snapshot.release_after = timezone.now()
    snapshot.save(update_fields=["release_after"])
    action = N_("Released the forecasts of %(class)s to its students.")
    AuditEvent.record(user, action, **{"class": str(teaching_class)})
