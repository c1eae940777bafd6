"""Random sequences of uploads, edits and decisions, checked against what students received."""

import re
from collections import defaultdict
from datetime import timedelta
from itertools import combinations
from random import Random
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from core.outbox.models import Notification, OptOut
from core.outbox.services import decisions
from core.uploads.models import Upload
from predictor.models import AlertRules, GradebookRow
from predictor.queries.corrections import list_correction_offers
from predictor.services import confirmation, corrections, course_settings, snapshots
from tests.predictor.helpers import (
    CURRENT_TERM,
    HEADERS,
    PAST_TERM,
    build_harder_past_rows,
    get_address,
    upsert_student,
)
from tests.support.helpers import run_queued_jobs
from tests.support.mail import MORNING

STUDENTS = ("ann", "bob", "cat", *(f"s{number}" for number in range(9)))
STUDENT_WITHOUT_ADDRESS = "cat"
AVERAGE_MARKS = dict.fromkeys(("dan", "eve", "fay", "gus"), (82, 83, 84))
TOPICS = {"warning": "warning", "missing_work": "warning", "encouragement": "encouragement"}
LIVE_STATUSES = ("held", "waiting", "failed")
MARKS = [(40, 40, 40), (30, 50, 40), (50, 30, 40), (68, 68, 68), (96, 96, 96), (None, None, 50)]
SEEDS = st.integers(0, 1000)
# A wrong message takes several steps to arise, so most rules also run the steps that follow them.
FOLLOW_UPS = st.sampled_from(
    [("correct", "approve", "deliver"), ("approve", "deliver"), ("deliver",), ("correct",), ()]
)


class SimulatedClass(NamedTuple):
    upload: Upload
    marks: dict[str, tuple[int | None, ...]]


class AlertStateMachine(RuleBasedStateMachine):
    """Keeps its own record of marks, history, rules and approvals, as the expected state."""

    def __init__(self, teacher, smtp, office):
        super().__init__()
        self.teacher, self.smtp, self.office = teacher, smtp, office
        self.transaction = transaction.atomic()
        self.transaction.__enter__()
        smtp.received.clear()
        teacher.clock.move_to(MORNING.timestamp())
        self.states, self.teaching_class = [], None
        self.wrong_history = None
        self.needs_teacher_ids, self.approved_ids = set(), set()
        self.wrong_history_ids = set()
        self.last_notification_id = self.upload_count = 0
        self.is_confirmed = False
        self.inboxes, self.read_count = defaultdict(list), 0

    def teardown(self):
        transaction.set_rollback(True)
        self.transaction.__exit__(None, None, None)

    @initialize(seed=SEEDS, is_confirmed=st.sampled_from([True] * 5 + [False]))
    def upload_first_gradebook(self, seed, is_confirmed):
        self.upload_gradebook(seed, 2, ())
        self.teaching_class = self.teacher.snapshot.teaching_class
        if is_confirmed:
            self.confirm_class()
        self.run_follow_ups(("approve", "deliver"))

    @rule(seed=SEEDS, due=st.sampled_from([2, 2, 3]), follow_ups=FOLLOW_UPS)
    def upload_gradebook(self, seed, due, follow_ups):
        self.upload_count += 1
        rng = Random(f"{seed} {self.upload_count}")
        marks = {number: rng.choice(MARKS) for number in STUDENTS} | AVERAGE_MARKS
        marks = {number: values[:due] for number, values in marks.items()}
        rows = [["Student ID", "Email", *HEADERS[:due]]]
        for number, values in marks.items():
            address = "" if number == STUDENT_WITHOUT_ADDRESS else get_address(number)
            rows.append([number, address, *values])
        self.states.append(SimulatedClass(self.teacher.store_gradebook(rows, CURRENT_TERM), marks))
        self.run_follow_ups(follow_ups)

    @precondition(lambda self: self.states)
    @rule(number=st.sampled_from(STUDENTS), values=st.sampled_from(MARKS), follow_ups=FOLLOW_UPS)
    def edit_marks(self, number, values, follow_ups):
        upload, marks = self.states[-1]
        values = values[: len(marks[number])]
        row = self.teacher.get_row(number)
        edited = row.snapshot.build_marks([row])
        edited.values[0] = [float("nan") if value is None else value for value in values]
        snapshots.correct_marks(row, edited, self.teacher.user)
        self.states[-1] = SimulatedClass(upload, marks | {number: values})
        self.run_follow_ups(follow_ups)

    @precondition(lambda self: self.states)
    @rule(follow_ups=FOLLOW_UPS)
    def undo_upload(self, follow_ups):
        self.teacher.client.force_login(self.teacher.user)
        self.teacher.undo_upload(self.states.pop().upload)
        self.run_follow_ups(follow_ups)

    @rule(follow_ups=FOLLOW_UPS)
    def change_history(self, follow_ups):
        if self.wrong_history:
            self.teacher.client.force_login(self.teacher.user)
            self.teacher.undo_upload(self.wrong_history)
            self.wrong_history = None
        else:
            self.wrong_history = self.teacher.store_gradebook(build_harder_past_rows(), PAST_TERM)
        self.run_follow_ups(follow_ups)

    @rule(
        mode=st.sampled_from(["automatic", "approve"]),
        warn_below=st.sampled_from([35, 60, 70]),
        follow_ups=FOLLOW_UPS,
    )
    def change_rules(self, mode, warn_below, follow_ups):
        values = {"mode": mode, "warn_below": warn_below}
        course_settings.set_alert_rules(self.teaching_class.course, values, self.teacher.user)
        self.run_follow_ups(follow_ups)

    @rule(days=st.sampled_from([8, 1]))
    def advance_clock(self, days):
        if timezone.now() < MORNING + timedelta(days=60):  # stays within the term
            self.teacher.advance_time(days=days)

    @rule()
    def deliver_mail(self):
        self.teacher.advance_time(minutes=31)

    @rule(includes_unselected=st.booleans())
    def send_corrections(self, includes_unselected):
        offers = list_correction_offers(self.teaching_class)
        student_ids = [
            offer.student.pk for offer in offers if offer.is_known_wrong or includes_unselected
        ]
        corrections.send_corrections(self.teaching_class, student_ids, self.teacher.user)
        self.run_jobs()

    @rule(number=st.sampled_from(STUDENTS[1:]), topic=st.sampled_from(["warning", "encouragement"]))
    def record_opt_out(self, number, topic):
        decisions.record_opt_out(upsert_student(number), topic, None)

    def approve_mail(self):
        held = Notification.objects.filter(status="held")
        self.approved_ids |= set(held.values_list("pk", flat=True))
        decisions.approve_notifications(held, self.teacher.user)

    @rule()
    def add_address_and_resend(self):
        upsert_student(STUDENT_WITHOUT_ADDRESS, email=get_address(STUDENT_WITHOUT_ADDRESS))
        decisions.resend_failed_notifications(Notification.objects.all(), self.teacher.user)
        self.deliver_mail()

    @precondition(lambda self: self.states and not self.is_confirmed)
    @rule()
    def confirm_class(self):
        confirmation.confirm_class(self.teaching_class, self.office)
        self.is_confirmed = True

    def run_follow_ups(self, names):
        actions = {
            "correct": lambda: self.send_corrections(includes_unselected=True),
            "approve": self.approve_mail,
            "deliver": self.deliver_mail,
        }
        self.run_jobs()
        for name in names:
            if name == "correct":
                self.every_wrong_message_can_be_corrected()
            actions[name]()

    def run_jobs(self):
        """Run the queued jobs, and note the conditions under which they wrote each alert."""
        run_queued_jobs()
        new = Notification.objects.filter(pk__gt=self.last_notification_id, kind__in=TOPICS)
        if not (new_ids := set(new.values_list("pk", flat=True))):
            return
        self.last_notification_id = max(new_ids)
        topics = list(self.get_current_topics().values())
        is_over_half = any(2 * topics.count(topic) > len(topics) for topic in TOPICS.values())
        mode = AlertRules.get_effective(self.teacher.snapshot.teaching_class.course_id).mode
        if is_over_half or mode == "approve":
            self.needs_teacher_ids |= new_ids
        if self.wrong_history:
            self.wrong_history_ids |= new_ids

    def get_current_topics(self):
        rows = GradebookRow.objects.in_latest_snapshots().filter(snapshot__finished=False)
        alerts = rows.values_list("student__number", "alert")
        return {number: TOPICS.get(alert) for number, alert in alerts}

    def get_live_mail(self):
        """Return each student's sent and still sendable notifications, oldest first."""
        live = Notification.objects.filter(
            teaching_class=self.teaching_class, status__in=("sent", *LIVE_STATUSES)
        )
        by_student = {number: [] for number in (*STUDENTS, *AVERAGE_MARKS)}
        for notification in live.select_related("student").order_by("pk"):
            by_student[notification.student.number].append(notification)
        return by_student

    @invariant()
    def nobody_gets_the_same_message_twice(self):
        """A text may recur only after the student was told that its first copy was wrong."""
        for message in self.smtp.received[self.read_count :]:
            text = message.get_body(["plain"]).get_content()
            self.inboxes[message["To"]].append(re.sub(r"http\S+", "", text))
        self.read_count = len(self.smtp.received)
        for number in STUDENTS:
            texts = self.inboxes[get_address(number)]
            for first, second in combinations(range(len(texts)), 2):
                if texts[first] == texts[second]:
                    between = texts[first + 1 : second]
                    is_retraction = "Please ignore it" in texts[first]
                    assert between if is_retraction else any(map(is_correction, between))

    @invariant()
    def no_last_message_retracts_a_current_alert(self):
        """If one does, the alert that reinstates it must be in the outbox or have expired."""
        topics = self.get_current_topics()
        opt_outs = set(OptOut.objects.values_list("student__number", "topic"))
        for number, mail in self.get_live_mail().items():
            if not mail or mail[-1].kind != "correction" or mail[-1].topic != topics.get(number):
                continue
            assert mail[-1].status == "sent"
            later = Notification.objects.filter(student__number=number, pk__gt=mail[-1].pk)
            assert (number, mail[-1].topic) in opt_outs or later.filter(status="expired").exists()

    @invariant()
    def every_wrong_message_can_be_corrected(self):
        offered = {offer.student.number for offer in list_correction_offers(self.teaching_class)}
        opt_outs = set(OptOut.objects.values_list("student__number", "topic"))
        topics, oldest = self.get_current_topics(), timezone.now() - timedelta(days=14)
        for number, mail in self.get_live_mail().items():
            for index, sent in enumerate(mail):
                if sent.status != "sent" or sent.kind == "correction" or sent.sent_at <= oldest:
                    continue
                is_history_undone = sent.pk in self.wrong_history_ids and not self.wrong_history
                is_wrong = self.quotes_wrong_marks(number, sent.text) or (
                    is_history_undone
                    and sent.kind != "missing_work"
                    and topics.get(number) != sent.topic
                )
                is_corrected = any(is_correction(later.text) for later in mail[index + 1 :])
                if is_wrong and not is_corrected and (number, sent.topic) not in opt_outs:
                    assert number in offered

    def quotes_wrong_marks(self, number, text):
        if not self.states:
            return True
        current = dict(zip(HEADERS, self.states[-1].marks[number], strict=False))
        quoted = re.findall(r"- (\w+): (\d+|not done)", text)
        return any(
            header not in current or str(current[header] or "not done") != mark
            for header, mark in quoted
        )

    @invariant()
    def no_hold_is_bypassed(self):
        sent = Notification.objects.filter(status="sent", kind__in=TOPICS)
        sent_ids = set(sent.values_list("pk", flat=True))
        assert self.is_confirmed or not sent_ids
        assert sent_ids & self.needs_teacher_ids <= self.approved_ids


def is_correction(text):
    return "came from wrong marks" in text


def test_students_mail_stays_consistent_under_any_sequence_of_actions(teacher, smtp, users):
    teacher.auto_confirm = False
    run_state_machine_as_test(
        lambda: AlertStateMachine(teacher, smtp, users.office),
        settings=settings(
            max_examples=6, stateful_step_count=25, suppress_health_check=list(HealthCheck)
        ),
    )
