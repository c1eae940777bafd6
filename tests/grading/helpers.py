"""Actions and page reads that the grading tests share."""

from datetime import timedelta
from itertools import starmap, zip_longest

import time_machine
from django.urls import reverse
from django.utils import timezone

from core.campus.models import AuditEvent, User
from core.campus.signals import roster_changed
from evaluation.parsers.grades import GRADES
from grading.calculation.grade_scale import MAX_GRADES, GradeBand, GradeScale
from grading.models.labels import get_grade_label
from tests.support.helpers import get_text, run_queued_jobs, submit_form

OWN_REPORT_URL = reverse("grading:own")


def build_url(name, round_, *args):
    return reverse(f"grading:{name}", args=[round_.pk, *args])


def get_report_text(client, round_, number):
    teacher = User.objects.get(username=number)
    return get_text(client.get(build_url("report", round_, teacher.pk)))


def get_table_rows(table, *columns):
    """Return the values of `columns` in each row of a django-tables2 table, as exported."""
    return [tuple(row.get_cell_value(column) for column in columns) for row in table.rows]


def get_audit_log():
    return [str(event) for event in AuditEvent.objects.order_by("pk")]


def get_stages(round_):
    return list(round_.result_versions.order_by("number").values_list("stage", flat=True))


def travel_days(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


def build_scale(*thresholds, cap=None):
    """Return three or five built-in grades. A `cap` is rounded half up, and is at least one."""
    names = GRADES if len(thresholds) == 4 else ("excellent", "good", "ordinary")
    bands = starmap(GradeBand, zip_longest(names, thresholds, [cap]))
    return GradeScale(tuple(bands), "half-up", allows_one_top_grade=cap is not None)


def build_table_fields(prefix, columns, rows, row_count=0):
    """Return the rule form's fields for `rows`, with blank cells up to `row_count` rows."""
    return {
        f"{prefix}-{index}-{column}": value
        for index, row in enumerate([*rows, *[()] * (row_count - len(rows))])
        for column, value in zip_longest(columns.split(), row, fillvalue="")
    }


def build_grade_fields(*rows):
    return build_table_fields("grades", "name min_score max_share", rows, MAX_GRADES)


def build_threshold_fields(*thresholds):
    names = map(get_grade_label, build_scale(*thresholds).names)
    return build_grade_fields(*zip_longest(names, thresholds, fillvalue=""))


def build_source_fields(*rows):
    return build_table_fields("sources", "name weight trim if_missing", rows)


def preview_rule(client, round_, **fields):
    response = submit_form(client, build_url("rule", round_), "try", **fields)
    run_queued_jobs()
    return response


def adopt_rule(client, round_, **fields):
    preview_rule(client, round_, **fields)
    submit_form(client, build_url("rule", round_), "adopt")
    run_queued_jobs()


def decide_grade(client, round_, number, grade):
    url = build_url("decide", round_, User.objects.get(username=number).pk)
    response = client.post(url, {"grade": grade, "reason": "By the committee"}, follow=True)
    run_queued_jobs()
    return response


def move_teacher(teacher, college):
    User.objects.filter(pk=teacher.pk).update(college=college)
    roster_changed.send(None)
    run_queued_jobs()


def undo_upload(client, upload):
    response = client.post(reverse("uploads:undo", args=[upload.pk]), follow=True)
    run_queued_jobs()
    return response
