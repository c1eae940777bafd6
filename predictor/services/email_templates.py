"""Changing the office's templates for mail to students."""

from django.db import transaction

from core.campus.models import AuditEvent, Role, User
from core.campus.permissions import check_role
from core.i18n import N_
from predictor.models import EmailTemplate

_ACTION = N_("Changed the wording of mail to students.")


@transaction.atomic
def save_template(kind: str, language: str, user: User, subject: str, text: str) -> None:
    check_role(user, Role.OFFICE)
    EmailTemplate.objects.update_or_create(
        kind=kind, language=language, defaults={"subject": subject, "text": text}
    )
    AuditEvent.record(user, _ACTION)


@transaction.atomic
def reset_template(kind: str, language: str, user: User) -> None:
    check_role(user, Role.OFFICE)
    if EmailTemplate.objects.filter(kind=kind, language=language).delete()[0]:
        AuditEvent.record(user, _ACTION)
