"""Building a student's message from their own marks and nobody else's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import Student, TeachingClass, User
from core.i18n import join_list
from core.outbox.config import get_site_url
from core.outbox.emails import build_opt_out_url
from core.outbox.models import MailSettings, Notification
from core.outbox.services.queueing import collapse_whitespace
from numerics.forecasting import Forecaster
from predictor.calculation.forecast import AlertThresholds
from predictor.calculation.history import get_headers
from predictor.calculation.marks import TRANSCRIPT_COLUMN, ClassMarks, convert_to_points
from predictor.emails import templates
from predictor.emails.kinds import CORRECTION
from predictor.models import (
    AlertKind,
    AlertRecord,
    AlertRecordState,
    AlertRules,
    GradebookRow,
    GradebookSnapshot,
    column_groups,
)
from predictor.models.alerts import get_topic
from predictor.parsers.gradebook import MarkColumn

MIN_GAIN = 1.0  # percentage points of the forecast; less is not worth a student's attention


@dataclass
class AlertContext:
    """A class's marks, rules and model, from which its alerts are decided and written."""

    snapshot: GradebookSnapshot
    rows: list[GradebookRow]
    due: ClassMarks
    rules: AlertRules
    target: MarkColumn | None = None
    inputs: ClassMarks | None = None
    forecaster: Forecaster | None = None

    @property
    def teaching_class(self) -> TeachingClass:
        return self.snapshot.teaching_class

    @property
    def thresholds(self) -> AlertThresholds:
        return self.rules.thresholds.for_target(self.target.header if self.target else "")

    def find_weakest_inputs(self, row_indexes: list[int]) -> dict[int, str]:
        """Return, by row index, the input in which a mean mark would raise the forecast most."""
        if not (row_indexes and self.inputs and self.forecaster):
            return {}
        gains = compute_useful_gains(self.inputs.select_rows(row_indexes), self.forecaster)
        names = column_groups.translate_input_names(self.inputs.keys, get_headers(self.inputs))
        return {
            index: collapse_whitespace(names[row_gains.argmax()])
            for index, row_gains in zip(row_indexes, gains, strict=True)
            if row_gains.any()
        }


class PlannedAlert(NamedTuple):
    row_index: int
    record: AlertRecord
    replaced: Sequence[AlertRecordState]
    """The wrong alerts that this one corrects."""
    is_reinstated: bool
    """Whether the student was last told to ignore an alert on this topic."""


def compute_useful_gains(inputs: ClassMarks, forecaster: Forecaster) -> np.ndarray:
    """Return the forecast gain from a mean mark in each input, or 0 where that is no advice.

    A model may associate lower marks with better exams, so marks above the mean get 0.
    """
    gains = forecaster.compute_gains(inputs.values, inputs.excused_gaps)
    is_above_mean = inputs.is_work & (inputs.values >= forecaster.ensemble.encoding.input_means)
    is_from_transcript = np.array(inputs.keys) == TRANSCRIPT_COLUMN.key
    return np.where((gains < MIN_GAIN) | is_above_mean | is_from_transcript, 0, gains)


def get_active_teachers(teaching_class: TeachingClass) -> list[User]:
    return [teacher for teacher in teaching_class.teachers.all() if teacher.is_active]


class ClassMailSender:
    """The signature and reply address of a class's mail. `uploader` is preferred for replies."""

    def __init__(self, teaching_class: TeachingClass, uploader: User | None) -> None:
        self.teaching_class, teachers = teaching_class, get_active_teachers(teaching_class)
        self.signature = collapse_whitespace(join_list(map(str, teachers), _))
        candidates = [*sorted(teachers, key=lambda teacher: teacher != uploader), uploader]
        self.reply_to = next((user.email for user in candidates if user and user.email), "")


class AlertEmailBuilder:
    """Builds unsaved notifications. Create and call it within `use_mail_language()`."""

    def __init__(self) -> None:
        self._site_url = get_site_url()
        self._templates = templates.get_templates(MailSettings.load().language)

    def build_alerts(
        self, context: AlertContext, alerts: Sequence[PlannedAlert]
    ) -> dict[int, Notification]:
        """Return the notification of each of `alerts`, by row index."""
        uploader = context.snapshot.uploaded_by
        sender = ClassMailSender(context.teaching_class, uploader)
        # The uploader can read the message, and must not learn a roster name from it.
        can_use_roster_name = uploader is None or uploader.is_office
        weakest_inputs = context.find_weakest_inputs([alert.row_index for alert in alerts])
        notifications = {}
        for alert in alerts:
            index, row = alert.row_index, context.rows[alert.row_index]
            values = _get_mark_placeholders(context.due, index)
            postscript = ""
            if row.alert != AlertKind.MISSING_WORK:
                postscript = _format_postscript(context.snapshot)
                values |= _get_forecast_placeholders(context, index)
                values["advice"] = _format_advice(weakest_inputs.get(index))
            values["student"] = row.student.name if can_use_roster_name else ""
            notification = notifications[index] = Notification(
                kind=row.alert,
                topic=get_topic(row.alert),
                listed_name=row.name,
                listed_address=row.email,
            )
            self._render_message(notification, sender, row.student, values, postscript)
            notification.text = _format_preface(alert) + notification.text
        return notifications

    def build_retraction(
        self, sender: ClassMailSender, student: Student, sent: Sequence[Notification]
    ) -> Notification:
        """Return the message that tells `student` to ignore the `sent` alerts."""
        last = sent[-1]
        retraction = Notification(
            kind=CORRECTION,
            topic=last.topic,
            listed_name=last.listed_name,
            listed_address=last.listed_address,
        )
        values = {
            "date": _format_dates(notification.sent_at for notification in sent),
            "student": student.name if student.name in last.subject + last.text else "",
        }
        self._render_message(retraction, sender, student, values)
        return retraction

    def _render_message(
        self,
        notification: Notification,
        sender: ClassMailSender,
        student: Student,
        values: dict[str, str],
        postscript: str = "",
    ) -> None:
        name = values["student"] or notification.listed_name or student.number
        common_values = {
            "student": collapse_whitespace(name),
            "course": collapse_whitespace(str(sender.teaching_class.course)),
            "teacher": sender.signature,
        }
        notification.student, notification.teaching_class = student, sender.teaching_class
        notification.reply_to = sender.reply_to
        notification.subject, text = templates.render_template(
            self._templates[notification.kind], values | common_values
        )
        opt_out_url = build_opt_out_url(self._site_url, notification)
        notification.text = text + postscript + templates.format_opt_out_footer(opt_out_url)


def format_mark(marks: ClassMarks, row_index: int, column_index: int) -> str:
    """Return a mark on its column's own scale, or the reason why there is none."""
    column, value = marks.columns[column_index], marks.values[row_index, column_index]
    if not np.isnan(value):
        if column.is_count:
            return f"{value:g}"
        return f"{format_points(value, column.full_marks)} / {column.full_marks:g}"
    if column.is_count:
        return "—"
    return _("excused") if marks.excused[row_index, column_index] else _("not done")


def format_points(percent: float, full_marks: float) -> str:
    return f"{convert_to_points(percent, full_marks):g}"


def format_mark_line(header: object, mark: str) -> str:
    return _("%(column)s: %(mark)s") % {"column": header, "mark": mark}


def format_mark_lines(due: ClassMarks, row_index: int) -> list[str]:
    return [
        format_mark_line(collapse_whitespace(column.header), format_mark(due, row_index, index))
        for index, column in enumerate(due.columns)
    ]


def format_bullet_list(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _get_mark_placeholders(due: ClassMarks, row_index: int) -> dict[str, str]:
    missing = compress(due.columns, due.not_done[row_index])
    return {
        "marks": format_bullet_list(format_mark_lines(due, row_index)),
        "missing": format_bullet_list(collapse_whitespace(column.header) for column in missing),
    }


def _get_forecast_placeholders(context: AlertContext, row_index: int) -> dict[str, str]:
    row, thresholds = context.rows[row_index], context.thresholds
    assert context.target, "context.target is set whenever a row has a forecast"
    name, full_marks = collapse_whitespace(context.target.header), context.target.full_marks
    if thresholds.is_weighted:
        name, full_marks = _("the course total"), 100
    exam_marks = np.array([row.predicted, row.low, row.high])
    totals = thresholds.compute_total(exam_marks, context.due.coursework[row_index])
    forecast, low, high = (format_points(total, full_marks) for total in totals)
    return {
        "target": name,
        "forecast": forecast,
        "low": low,
        "high": high,
        "full_marks": f"{full_marks:g}",
    }


def _format_advice(weakest_input: str | None) -> str:
    if not weakest_input:
        return _("Steady work, and revising early for the exam, would help most.")
    advice = _("Going by past terms, %(column)s is where improving would help most.")
    return advice % {"column": weakest_input}


def _format_postscript(snapshot: GradebookSnapshot) -> str:
    """Return the paragraph that says that a forecast came from other courses, or ""."""
    if not snapshot.pooled_model_id:
        return ""
    return "\n\n" + _(
        "This course has too few past results, so the estimate is based on other courses and is "
        "less certain."
    )


def _format_preface(alert: PlannedAlert) -> str:
    """Return the paragraph that relates `alert` to the student's earlier messages, or ""."""
    if alert.replaced:
        preface = _(
            "Correction: the message that we sent you about this course on %(date)s came from "
            "wrong marks. This one replaces it. We are sorry for the mistake."
        )
        dates = _format_dates(record.sent_at for record in alert.replaced)
        return preface % {"date": dates} + "\n\n"
    if alert.is_reinstated:
        preface = _(
            "We asked you to ignore an earlier message about this course. This one is based on "
            "your current marks."
        )
        return preface + "\n\n"
    return ""


def _format_dates(times: Iterable[datetime | None]) -> str:
    return join_list(sorted({f"{timezone.localtime(time):%Y-%m-%d}" for time in times}), _)
