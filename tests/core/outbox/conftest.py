import pytest

from core.campus.models import Course, Student, TeachingClass, Term
from core.i18n import TranslatableText
from core.outbox.models import Notification
from core.outbox.services import queueing
from tests.support.mail import clock, smtp

__all__ = ["clock", "smtp"]


@pytest.fixture
def teaching_class(users):
    course = Course.objects.create(code="M1", college=users.science)
    term = Term.objects.get_or_create_by_code("2026-2027-1")
    teaching_class = TeachingClass.objects.create(term=term, course=course)
    teaching_class.teachers.add(users.teacher)
    return teaching_class


@pytest.fixture
def queue_warning(users, teaching_class):
    """Return a function that queues a warning to a student. `holds` lists the holds' options."""

    def queue(number="s1", holds=(), **fields):
        student, _ = Student.objects.get_or_create(number=number, counsellor=users.counsellor)
        defaults = {
            "listed_address": f"{number}@example.edu",
            "subject": "Your marks",
            "topic": "warning",
        }
        notification = Notification(
            student=student, teaching_class=teaching_class, **defaults | fields
        )
        for index, options in enumerate(holds):
            queueing.hold_notification(notification, TranslatableText(f"Hold {index}."), **options)
        return queueing.queue_notifications([notification])[0]

    return queue
