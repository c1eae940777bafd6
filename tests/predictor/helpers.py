"""A made-up course in which the exam mark follows the coursework, and a teacher who uploads it."""

from datetime import timedelta

import numpy as np
from django.test import Client
from django.urls import reverse

from core.campus.models import Role, Student, TeachingClass, User
from core.outbox.models import Notification
from core.spreadsheets import load_book
from core.ui.templatetags import render_message
from core.uploads import pipeline
from core.uploads.models import Upload
from predictor.models import GradebookRow, GradebookSnapshot
from predictor.services import confirmation, digests, holds
from tests.support import helpers
from tests.support.mail import send_due_mail

CURRENT_TERM, PAST_TERM = "2026-2027-1", "2025-2026-1"
HEADERS = ["Quiz", "Midterm", "Essay"]
AVERAGE_STUDENTS = {f"m{number}": 72 + number for number in range(6)}


def build_past_rows(count=40, seed=0, headers=HEADERS, full_marks=100):
    rng = np.random.default_rng(seed)
    levels = np.linspace(25, 98, count)
    marks = (levels[:, None] + rng.normal(0, 2, (count, len(headers) + 1))).clip(1, 100)
    marks[:, -1] *= full_marks / 100
    rows = [[f"p{seed}-{row}", *values] for row, values in enumerate(marks.round().tolist())]
    return [
        ["Student ID", *headers, "Exam" if full_marks == 100 else f"Exam (out of {full_marks})"],
        *rows,
    ]


def build_class_rows(levels, due=2, headers=HEADERS):
    """Return a gradebook of `levels` (one mark throughout, or a list) and six average students."""
    rows = [["Student ID", "Name", "Email", *headers]]
    for number, level in (levels | AVERAGE_STUDENTS).items():
        marks = level if isinstance(level, list) else [level] * due
        blanks = [""] * (len(headers) - len(marks))
        rows.append([number, number.title(), get_address(number), *marks, *blanks])
    return rows


def get_address(number):
    return f"{number}@example.edu"


class TeacherSession:
    """A signed-in teacher. While `auto_confirm` is set, the office confirms each upload's class."""

    def __init__(self, user, clock):
        self.auto_confirm = True
        self.user, self.clock, self.client = user, clock, Client()
        self.client.force_login(user)

    def store_gradebook(self, rows, term=CURRENT_TERM, course="M1", **target):
        """Store a gradebook as confirming its preview does, without running the queued jobs."""
        options = {"term": term, "course": course} | target
        upload = Upload.objects.create(kind="gradebook", owner=self.user, options=options)
        pipeline.commit_import(
            upload, pipeline.parse_upload(upload, load_book(helpers.to_csv(rows)))
        )
        if self.auto_confirm and term == CURRENT_TERM:
            office = User.objects.with_role(Role.OFFICE).first()
            for teaching_class in TeachingClass.objects.filter(snapshots__upload=upload):
                confirmation.confirm_class(teaching_class, office)
        return upload

    def upload_gradebook(self, rows, **options):
        upload = self.store_gradebook(rows, **options)
        helpers.run_queued_jobs()
        return upload

    def upload_marks(self, due=2, **levels):
        return self.upload_gradebook(build_class_rows(levels, due))

    def undo_upload(self, upload):
        self.client.post(reverse("uploads:undo", args=[upload.pk]))
        helpers.run_queued_jobs()

    def advance_time(self, **duration):
        """Advance the clock, by 30 minutes by default, and run what the workers would."""
        self.clock.shift(timedelta(**duration or {"minutes": 30}))
        holds.release_confirmed_holds()
        digests.queue_pending_digests()
        send_due_mail()
        self.client.force_login(self.user)  # a sign-in lasts only a day

    def edit_marks(self, number, **fields):
        helpers.submit_form(
            self.client, self.get_row(number).get_absolute_url() + "marks/", **fields
        )
        helpers.run_queued_jobs()

    def get_correction_offers(self):
        """Return, by student number, whether the class page preselects their correction."""
        offers = self.client.get(self.class_url).context["correction_offers"]
        return {offer.student.number: offer.is_known_wrong for offer in offers}

    def send_corrections(self, *numbers):
        """Send corrections to the students `numbers`, or by default to the preselected ones."""
        student_ids = [Student.objects.get(number=number).pk for number in numbers]
        fields = {"student": student_ids} if numbers else {}
        helpers.submit_form(self.client, self.class_url, "correct", **fields)
        helpers.run_queued_jobs()

    def set_rules(self, **rules):
        url = reverse("predictor:course-rules", args=[self.snapshot.teaching_class.course_id])
        page = helpers.submit_form(self.client, url, **rules)
        helpers.run_queued_jobs()
        return page

    @property
    def snapshot(self):
        return (
            GradebookSnapshot.objects.latest_per_class()
            .filter(teaching_class__term__code=CURRENT_TERM)
            .first()
        )

    @property
    def class_url(self):
        if snapshot := self.snapshot:
            return reverse("predictor:class", args=[snapshot.teaching_class_id])
        return reverse("predictor:class", args=[self.user.classes.get(term__code=CURRENT_TERM).pk])

    def get_class_page(self):
        return helpers.get_text(self.client.get(self.class_url))

    def get_row(self, number):
        return GradebookRow.objects.get(snapshot=self.snapshot, student__number=number)


def list_student_emails():
    """Return (student number, kind, status) of all mail to students, oldest first."""
    notifications = Notification.objects.exclude(teaching_class=None).order_by("pk")
    return list(notifications.values_list("student__number", "kind", "status"))


def get_hold_reasons():
    notifications = Notification.objects.filter(status="held")
    return {held.student.number: render_message(held.reason) for held in notifications}


def list_received_texts(smtp, address):
    return [
        message.get_body(["plain"]).get_content().replace("\r\n", "\n")
        for message in smtp.received
        if message["To"] == address
    ]


def build_harder_past_rows(drop=20):
    """Return past rows in which every exam mark is `drop` lower, but not below 0."""
    header, *rows = build_past_rows(seed=1)
    return [header, *([*row[:-1], max(0, row[-1] - drop)] for row in rows)]


def upsert_student(number, **fields):
    return Student.objects.update_or_create(
        number=number, defaults={"is_confirmed": True} | fields
    )[0]
