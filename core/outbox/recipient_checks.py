"""Checks that a notification about a class is addressed to the right student."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models.functions import Lower

from core.campus.models import Student
from core.i18n import N_, TranslatableText
from core.outbox.models import Notification
from core.spreadsheets.normalization import normalize_name

_NAME_MISMATCH = N_(
    "The gradebook says %(listed)s, but the roster has another name for this student number, "
    "which begins with “%(initial)s”."
)


def find_recipient_mismatch(
    notification: Notification, address_owner_ids: set[int]
) -> TranslatableText | None:
    """Return why the recipient may be wrong, given the ids of the students with its address."""
    roster_name = notification.student.name if notification.student else ""
    listed_name = notification.listed_name
    if are_names_different(listed_name, roster_name):
        # One character distinguishes a typo from a wrong number without disclosing the roster.
        return TranslatableText(_NAME_MISMATCH, {"listed": listed_name, "initial": roster_name[0]})
    if address_owner_ids - {notification.student_id}:
        return TranslatableText(N_("Another student has the same address."))
    return None


def get_students_by_address(addresses: Collection[str]) -> defaultdict[str, set[int]]:
    """Map each of the lower-case `addresses` to the ids of the students who have it."""
    students = Student.objects.annotate(address=Lower("email")).filter(address__in=addresses)
    student_ids = defaultdict(set)
    for address, student_id in students.order_by().values_list("address", "pk"):
        student_ids[address].add(student_id)
    return student_ids


def are_names_different(first: str, second: str) -> bool:
    """Compare two names, ignoring spacing, case and the order of parts. A blank matches any."""
    if not (first and second):
        return False
    first_parts, second_parts = (
        sorted(map(normalize_name, name.replace(",", " ").split())) for name in (first, second)
    )
    return first_parts != second_parts and normalize_name(first) != normalize_name(second)
