"""Issuing certificates of published results."""

import re
import secrets
import unicodedata
from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Institution, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, join_list
from grading import permissions
from grading.calculation.certificate_layout import MAX_COMPACT_LINES, estimate_line_count
from grading.models import Certificate
from grading.queries.certificates import build_certificate_contents

SERIAL_DIGITS = 8


def issue_certificates(
    teachers: Sequence[User], years: Collection[str], language: str, user: User
) -> list[Certificate]:
    """Return a certificate for each of `teachers`, or raise and issue none.

    One that was issued today with the same content is returned again, under its serial number.
    """
    permissions.check_office(user)
    if not Institution.load().name:
        raise ActionNotAllowedError(_("Enter the university's name first. A certificate needs it."))
    with translation.override(language):
        contents = build_certificate_contents(teachers, years)
    line_counts = [estimate_line_count(content["rows"]) for content in contents]
    names = [f"{teacher} ({teacher.username})" for teacher in teachers]
    if missing := [name for name, count in zip(names, line_counts, strict=True) if not count]:
        text = _("No result is published in these years for: %(teachers)s.")
        raise ActionNotAllowedError(text % {"teachers": join_list(missing, _)})
    if too_long := [
        name for name, count in zip(names, line_counts, strict=True) if count > MAX_COMPACT_LINES
    ]:
        text = _("The results do not fit on one page for: %(teachers)s. Choose fewer years.")
        raise ActionNotAllowedError(text % {"teachers": join_list(too_long, _)})
    with transaction.atomic():
        issued_today = list(
            Certificate.objects.filter(
                teacher__in=teachers, language=language, issued__date=timezone.localdate()
            )
        )
        return [
            next((earlier for earlier in issued_today if earlier.content == content), None)
            or _save_certificate(
                Certificate(teacher=teacher, language=language, content=content, issuer=user)
            )
            for teacher, content in zip(teachers, contents, strict=True)
        ]


def parse_serial(text: str) -> str:
    """Return the digits of `text` as a serial number, ignoring its label, spacing and width."""
    digits = re.sub("[^0-9]", "", unicodedata.normalize("NFKC", text))
    return f"{digits[:-SERIAL_DIGITS]}-{digits[-SERIAL_DIGITS:]}"


def _save_certificate(certificate: Certificate) -> Certificate:
    certificate.serial = _generate_serial()
    certificate.save()
    action = N_("Issued the certificate %(serial)s to %(teacher)s.")
    AuditEvent.record(
        certificate.issuer, action, serial=certificate.serial, teacher=str(certificate.teacher)
    )
    return certificate


def _generate_serial() -> str:
    # Random, since a counter would repeat printed numbers after an older backup is restored.
    while True:
        number = secrets.randbelow(10**SERIAL_DIGITS)
        serial = f"{timezone.localdate().year}-{number:0{SERIAL_DIGITS}}"
        if not Certificate.objects.filter(serial=serial).exists():
            return serial
