"""Changing the university's name and logo."""

from hashlib import sha256

from django.db import transaction

from core.campus.models import AuditEvent, Institution, User
from core.i18n import N_
from roster.permissions import check_can_edit


@transaction.atomic
def save_institution(actor: User, name: str, logo: bytes | None) -> None:
    """Store `name`, and `logo` unless it is None. Empty bytes remove the logo."""
    check_can_edit(actor)
    values: dict[str, object] = {"name": name}
    if logo is not None:
        values |= {"logo": logo, "logo_digest": sha256(logo).hexdigest()[:16] if logo else ""}
    Institution.objects.update_or_create(pk=1, defaults=values)
    AuditEvent.record(actor, N_("Changed the university's name or logo."))
