"""Issuing and checking students' links, short codes and session tokens.

A link or code works repeatedly until it expires, so a mail scanner cannot use it up.
"""

import secrets
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import datetime

from django.urls import reverse
from django.utils import timezone

from core.accounts.models import StudentToken, StudentTokenKind, hash_token
from core.campus.models import Student
from core.outbox.config import get_site_url

# 12 of these 31 characters give 59 bits, which cannot be guessed online. 0, 1, I, L and O are
# omitted because they are misread.
_CODE_ALPHABET, _CODE_LENGTH = "23456789ABCDEFGHJKMNPQRSTUVWXYZ", 12
_TOKEN_BYTES = 20  # as hex, which the log formatter redacts


def issue_links(student_ids: Iterable[int], expires: datetime, purpose: str) -> dict[int, str]:
    """Create a sign-in link for each student, and return the absolute URLs by student id."""
    tokens = {pk: secrets.token_hex(_TOKEN_BYTES) for pk in student_ids}
    _store_tokens(tokens, StudentTokenKind.LINK, expires, purpose)
    site_url = get_site_url()
    return {
        pk: site_url + reverse("accounts:student-link", args=[token])
        for pk, token in tokens.items()
    }


def issue_codes(student_ids: Iterable[int], expires: datetime, purpose: str) -> dict[int, str]:
    """Create a code such as 7KQ2-M9XD-4TPA for each student, and return them by student id."""
    codes = {
        pk: "".join(secrets.choice(_CODE_ALPHABET) for _ in range(_CODE_LENGTH))
        for pk in student_ids
    }
    _store_tokens(codes, StudentTokenKind.CODE, expires, purpose)
    return {pk: f"{code[:4]}-{code[4:8]}-{code[8:]}" for pk, code in codes.items()}


def issue_session_token(student: Student, expires: datetime) -> str:
    token = secrets.token_hex(_TOKEN_BYTES)
    _store_tokens({student.pk: token}, StudentTokenKind.SESSION, expires, "")
    return token


def find_token_student(kind: StudentTokenKind, token: str) -> Student | None:
    """Return the student whom an unexpired `token` of this `kind` identifies."""
    tokens = StudentToken.objects.filter(
        kind=kind, digest=hash_token(token), expires__gt=timezone.now()
    )
    return next((stored.student for stored in tokens.select_related("student")), None)


def find_code_student(typed_code: str) -> Student | None:
    """Return the student with this code, ignoring case, character width and separators."""
    characters = unicodedata.normalize("NFKC", typed_code).upper()
    return find_token_student(StudentTokenKind.CODE, "".join(filter(str.isalnum, characters)))


def revoke_token(token: str) -> None:
    StudentToken.objects.filter(digest=hash_token(token)).delete()


def _store_tokens(
    tokens: Mapping[int, str], kind: StudentTokenKind, expires: datetime, purpose: str
) -> None:
    StudentToken.objects.bulk_create(
        (
            StudentToken(
                student_id=pk,
                kind=kind,
                digest=hash_token(token),
                expires=expires,
                purpose=purpose,
            )
            for pk, token in tokens.items()
        ),
        batch_size=1000,
    )
