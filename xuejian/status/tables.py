from typing import Any

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core.jobs.models import Heartbeat, Job
from core.ui.tables import ActionColumn, BaseTable, NumberColumn, TimeColumn
from core.ui.templatetags import render_message
from xuejian.status.labels import QUEUE_LABELS, RETRYABLE_TASK_LABELS, TASK_LABELS


class QueueTable(BaseTable):
    name = tables.Column(_("Queue"))
    worker_count = NumberColumn(_("Workers"))
    running_count = NumberColumn(_("Running"))
    waiting_count = NumberColumn(_("Waiting"))
    waiting_since = TimeColumn(_("Waiting since"))

    class Meta:
        orderable = False


class WorkerTable(BaseTable):
    worker = tables.Column(_("Machine and process"))
    queue = tables.Column(_("Queue"))
    at = TimeColumn(_("Last seen"))

    class Meta:
        empty_text = _("No worker is running.")

    def render_queue(self, record: Heartbeat) -> str:
        return str(QUEUE_LABELS[record.queue])


class FailedJobTable(BaseTable):
    id = tables.Column(pgettext_lazy("job", "Number"))
    task = tables.Column(_("Job"))
    finished = TimeColumn(_("When"))
    error = tables.Column(_("Reason"), orderable=False, attrs={"td": {"class": "prose"}})
    retry = ActionColumn(
        "status/retry.html", extra_context={"retryable_tasks": RETRYABLE_TASK_LABELS}
    )

    class Meta:
        empty_text = _("No job has failed lately.")

    def render_task(self, record: Job) -> str:
        return str(TASK_LABELS.get(record.task, record.task))

    def render_error(self, value: dict[str, Any]) -> str:
        return render_message(value)
