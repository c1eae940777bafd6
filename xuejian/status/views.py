from django.db.models import Count
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.jobs.models import Heartbeat, Job
from core.outbox.config import has_enabled_channel
from core.outbox.messengers.registry import get_enabled_messengers
from core.outbox.models import MailSettings, Notification, NotificationStatus
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from xuejian import checks
from xuejian.status import queries, services
from xuejian.status.tables import FailedJobTable, QueueTable, WorkerTable

_DISPLAYED_MAIL_STATUSES = (
    NotificationStatus.HELD,
    NotificationStatus.WAITING,
    NotificationStatus.SENT,
    NotificationStatus.FAILED,
    NotificationStatus.UNKNOWN,
)


@require_role(Role.OFFICE)
def show_status(request: AuthenticatedRequest) -> HttpResponseBase:
    heartbeats = Heartbeat.objects.filter_alive().order_by("queue", "worker")
    counts = dict(Notification.objects.order_by().values_list("status").annotate(Count("pk")))
    mail_settings = MailSettings.load()
    context = {
        "title": _("System status"),
        "lead": _("Workers do the slow jobs, such as reading uploads, apart from the pages."),
        "worker_warnings": list(queries.get_worker_warnings()),
        "findings": checks.run_deployment_checks(checks.INSTALLATION_TAG, checks.SITE_TAG),
        "queues": QueueTable(queries.get_queue_statistics(), title=_("Queues"), prefix="queues-"),
        "workers": WorkerTable(heartbeats, title=_("Workers"), prefix="workers-"),
        "failed_jobs": FailedJobTable(queries.get_failed_jobs(), title=_("Failed jobs")),
        "mail_counts": [(status, counts.get(status, 0)) for status in _DISPLAYED_MAIL_STATUSES],
        "mail_error": mail_settings.last_error,
        "has_enabled_channel": has_enabled_channel(),
        "messengers": get_enabled_messengers(),
    }
    return render_tables(request, "status/status.html", context)


@require_POST
@require_role(Role.OFFICE)
def retry_job(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The job will run again.")):
        services.retry_job(get_object_or_404(Job, pk=pk), request.user)
    return redirect("status:status")
