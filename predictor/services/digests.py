"""Reporting new cases to their counsellors, in at most one digest a day."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from core.campus.models import Role, User
from core.campus.queries import get_active_users
from core.i18n import N_, TranslatableText
from core.outbox.models import (
    DISPATCHED_STATUSES,
    RELEASED_STATUSES,
    UNSENT_STATUSES,
    Notification,
    NotificationStatus,
)
from core.outbox.services import queueing
from predictor.emails.digests import build_digest
from predictor.emails.kinds import DIGEST
from predictor.models import AlertKind, AlertRecord, CaseReferral, GradebookSnapshot

_REASON_CASES_CHANGED = TranslatableText(N_("The counsellor's cases have changed."))


def rebuild_digests(counsellor_ids: Iterable[int | None]) -> None:
    """Replace each counsellor's unsent digest by one that lists all their unreported cases."""
    counsellors = User.objects.filter(pk__in=list(filter(None, counsellor_ids))).order_by("pk")
    for counsellor in counsellors.select_for_update(no_key=True):
        previous = Notification.objects.filter(kind=DIGEST, addressee=counsellor)
        queueing.withdraw_notifications(previous, _REASON_CASES_CHANGED)
        # Not queued for tomorrow, since `outbox --send-now` would send it today.
        if _get_digests_sent_today().filter(addressee=counsellor).exists():
            continue
        unreported = _get_unreported_referrals().filter(case__student__counsellor=counsellor)
        referrals = list(unreported.select_related("case__student", "teaching_class__course"))
        if referrals and counsellor.is_active and counsellor.has_role(Role.COUNSELLOR):
            digest = build_digest(counsellor, referrals)
            digest.due = max(timezone.now(), *(referral.report_after for referral in referrals))
            queueing.queue_notifications([digest])
            referral_ids = [referral.pk for referral in referrals]
            CaseReferral.objects.filter(pk__in=referral_ids).update(digest=digest)


def queue_pending_digests() -> None:
    """Queue digests for cases that are new, have a new counsellor, or whose digest lapsed."""
    unreported = _get_unreported_referrals().order_by()
    reassigned = unreported.filter(digest__status__in=UNSENT_STATUSES)
    recipients = (
        get_active_users(Role.COUNSELLOR)
        .filter(pk__in=unreported.values("case__student__counsellor"))
        .exclude(pk__in=_get_digests_sent_today().values("addressee"))
    )
    counsellor_ids = [
        *reassigned.values_list("digest__addressee", flat=True),
        *recipients.values_list("pk", flat=True),
    ]
    for counsellor_id in dict.fromkeys(counsellor_ids):
        with transaction.atomic():
            rebuild_digests([counsellor_id])


def _get_unreported_referrals() -> QuerySet[CaseReferral]:
    # A digest quotes the course's name, which in an unconfirmed class can be any teacher's text.
    return CaseReferral.objects.filter(
        Q(digest=None)
        | Q(digest__status__in=[NotificationStatus.WITHDRAWN, NotificationStatus.EXPIRED])
        | ~Q(digest__addressee=F("case__student__counsellor")),
        ~Exists(_get_unapproved_pooled_warnings().filter(pk=OuterRef("alert_record"))),
        case__closed=None,
        is_retracted=False,
        teaching_class__is_confirmed=True,
    )


def _get_unapproved_pooled_warnings() -> QuerySet[AlertRecord]:
    """Return the warnings from other courses' models that no approval or release has followed."""
    approved = AlertRecord.objects.filter(
        teaching_class=OuterRef("teaching_class"),
        student=OuterRef("student"),
        pk__gte=OuterRef("pk"),
        notification__status__in=RELEASED_STATUSES,
    )
    released = GradebookSnapshot.objects.filter(
        teaching_class=OuterRef("teaching_class"),
        pk__gte=OuterRef("snapshot"),
        release_after__isnull=False,
    )
    return AlertRecord.objects.filter(
        ~Exists(approved),
        ~Exists(released),
        alert=AlertKind.WARNING,
        snapshot__pooled_model__isnull=False,
    )


def _get_digests_sent_today() -> QuerySet[Notification]:
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    return Notification.objects.filter(
        kind=DIGEST, status__in=DISPATCHED_STATUSES, sent_at__gte=midnight
    )
