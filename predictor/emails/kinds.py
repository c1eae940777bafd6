"""The values of `Notification.kind` that this app uses, and their labels."""

from django.utils.translation import gettext_lazy as _

from predictor.models import AlertKind

APPROVAL, CORRECTION, DIGEST, PARENT = "approval", "correction", "digest", "parent"
UPLOAD_REMINDER = "upload_reminder"
CREDIT_WARNING = "credit-warning"
KIND_LABELS = {
    CREDIT_WARNING: _("Notice of a credit warning"),
    AlertKind.WARNING.value: AlertKind.WARNING.label,
    AlertKind.MISSING_WORK.value: AlertKind.MISSING_WORK.label,
    AlertKind.ENCOURAGEMENT.value: AlertKind.ENCOURAGEMENT.label,
    APPROVAL: _("Reminder to approve alerts"),
    CORRECTION: _("Correction"),
    DIGEST: _("Counsellor's digest"),
    UPLOAD_REMINDER: _("Reminder to upload marks"),
    PARENT: _("Letter to a parent"),
}
