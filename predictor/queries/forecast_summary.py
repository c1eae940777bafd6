"""A summary of the forecasts and mail that some classes have now."""

from collections import Counter

from core.i18n import N_, TextParameter, TranslatableText
from core.outbox.models import Notification, NotificationStatus
from predictor.models import GradebookRow
from predictor.models.gradebooks import GradebookSnapshotQuerySet


def describe_forecasts(snapshots: GradebookSnapshotQuerySet) -> list[TranslatableText]:
    """Return how many students have a forecast, why a class has none, and the state of the mail."""
    if not snapshots:
        return []
    forecast_rows = GradebookRow.objects.filter(snapshot__in=snapshots, predicted__isnull=False)
    text = N_("Students with a forecast: %(count)s")
    messages = [TranslatableText(text, {"count": forecast_rows.count()})]
    for snapshot in snapshots.select_related("teaching_class__course").order_by("pk"):
        if snapshot.no_forecast_reason:
            reason = TranslatableText.from_json(snapshot.no_forecast_reason)
            parameters: dict[str, TextParameter] = {
                "class": str(snapshot.teaching_class),
                "reason": reason,
            }
            messages.append(
                TranslatableText(N_("%(class)s has no forecast. %(reason)s"), parameters)
            )
        elif snapshot.pooled_model_id:
            text = N_("%(class)s is forecast from other courses, so its ranges are wider.")
            messages.append(TranslatableText(text, {"class": str(snapshot.teaching_class)}))
    notifications = Notification.objects.filter(
        teaching_class__in=snapshots.values("teaching_class")
    )
    waiting_count = notifications.filter(status=NotificationStatus.WAITING).count()
    text = N_("Messages waiting in the outbox: %(count)s")
    messages.append(TranslatableText(text, {"count": waiting_count}))
    held = notifications.filter(status=NotificationStatus.HELD).values_list("reason", flat=True)
    text = N_("Messages held for approval: %(count)s. %(reason)s")
    return messages + [
        TranslatableText(text, {"count": count, "reason": reason})
        for reason, count in Counter(map(TranslatableText.from_json, filter(None, held))).items()
    ]
