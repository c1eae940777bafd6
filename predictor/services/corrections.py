"""Correcting alerts that were sent on wrong marks or wrong history."""

from collections.abc import Collection, Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction

from core.campus.models import AuditEvent, TeachingClass, User
from core.i18n import N_, TranslatableText
from core.outbox.services import queueing
from core.outbox.services.staff import use_mail_language
from predictor.emails.alerts import AlertEmailBuilder, ClassMailSender
from predictor.models import AlertRecord, GradebookSnapshot, lock_course
from predictor.permissions import can_edit_marks
from predictor.queries.corrections import CorrectionOffer, list_correction_offers
from predictor.services import escalation, invalidation
from predictor.tasks import forecast_course

_REASON_CORRECTIONS = TranslatableText(N_("The class's mail is written again, with corrections."))


@transaction.atomic
def send_corrections(
    teaching_class: TeachingClass, student_ids: Collection[int], user: User
) -> int:
    """Correct the outdated alerts of `student_ids`, and return the number of those students.

    A student who has no alert now gets a retraction. Any other gets their current alert, prefaced
    by the apology, in one message: a separate retraction could end up as their last message.
    """
    if not can_edit_marks(user, [teaching_class.pk]):
        raise PermissionDenied
    lock_course(teaching_class.course_id)
    offers = [
        offer for offer in list_correction_offers(teaching_class) if offer.student.pk in student_ids
    ]
    if not offers:
        return 0
    record_ids = [alert.record.pk for offer in offers for alert in offer.alerts]
    AlertRecord.objects.filter(pk__in=record_ids).update(correction_requested=True, correction=None)
    retracted = [offer for offer in offers if not offer.replacement_label]
    _queue_retractions(ClassMailSender(teaching_class, user), retracted)
    if len(retracted) < len(offers):
        # The forecasting job writes the replacements, so that every hold applies to them too.
        snapshots = GradebookSnapshot.objects.filter(teaching_class=teaching_class)
        invalidation.invalidate_forecasts(snapshots, _REASON_CORRECTIONS)
        forecast_course.enqueue(course_id=teaching_class.course_id)
    else:
        escalation.retract_cases([teaching_class.pk])
    action = N_("Requested corrections for students of %(class)s: %(count)s.")
    AuditEvent.record(user, action, count=len(offers), **{"class": str(teaching_class)})
    return len(offers)


def _queue_retractions(sender: ClassMailSender, offers: Sequence[CorrectionOffer]) -> None:
    """Queue one retraction for each of `offers`, and link the offer's records to it."""
    retractions = []
    with use_mail_language():
        builder = AlertEmailBuilder()
        for offer in offers:
            sent = [
                alert.record.notification for alert in offer.alerts if alert.record.notification
            ]
            retractions.append(builder.build_retraction(sender, offer.student, sent))
    records = []
    for offer, retraction in zip(offers, queueing.queue_notifications(retractions), strict=True):
        for alert in offer.alerts:
            alert.record.correction = retraction
            records.append(alert.record)
    AlertRecord.objects.bulk_update(records, ["correction"])
