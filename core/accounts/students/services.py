"""Finding a student by a typed number, and mailing them a sign-in link."""

from datetime import timedelta
from urllib.parse import urlencode

from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from core.accounts.emails import build_student_link_email
from core.accounts.models import StudentToken
from core.accounts.students import tokens
from core.campus.locks import acquire_advisory_lock
from core.campus.models import Student
from core.identifiers import match_identifier, normalize_identifier
from core.outbox.models import Notification
from core.outbox.services.queueing import filter_addressable_students, store_notifications
from core.outbox.services.staff import use_mail_language

LINK_KIND = "student-link"
LINK_LIFETIME = timedelta(days=1)
MAX_LINKS_PER_DAY = 3
MAX_HOURLY_REQUESTS_PER_ADDRESS = 1000  # a whole campus may share one address


def find_student(typed_number: str) -> Student | None:
    similar = Student.objects.filter(number__icontains=normalize_identifier(typed_number))
    number = match_identifier(typed_number, similar.values_list("number", flat=True))
    return Student.objects.filter(number=number).first() if number else None


def request_link(typed_number: str, client_address: str, next_path: str = "") -> None:
    """Mail a link to the student with this number, unless a throttle applies."""
    counter_key = f"student-link-requests:{client_address}:{timezone.now():%Y%m%d%H}"
    cache.add(counter_key, 0, timeout=3600)
    if cache.incr(counter_key) > MAX_HOURLY_REQUESTS_PER_ADDRESS:
        return
    if (student := find_student(typed_number)) and filter_addressable_students(
        [student], LINK_KIND
    ):
        _mail_link(student, next_path)


@transaction.atomic
def _mail_link(student: Student, next_path: str) -> None:
    acquire_advisory_lock(f"student-link.{student.pk}")
    now = timezone.now()
    recent_links = StudentToken.objects.filter(student=student, purpose=LINK_KIND, expires__gt=now)
    if recent_links.count() >= MAX_LINKS_PER_DAY:
        return
    url = tokens.issue_links([student.pk], now + LINK_LIFETIME, LINK_KIND)[student.pk]
    if next_path:  # the mail program may open the link in a browser that lacks the cookie
        url += f"?{urlencode({'next': next_path})}"
    with use_mail_language():
        subject, text = build_student_link_email(student, url, LINK_LIFETIME)
    notification = Notification(
        kind=LINK_KIND,
        student=student,
        subject=subject,
        text=text,
        is_secret=True,
        ignores_sending_hours=True,
        expires=now + LINK_LIFETIME,
    )
    store_notifications([notification])
