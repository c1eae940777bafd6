"""The list of classes, and a class's forecasts."""

from collections import Counter
from typing import Any

from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, TeachingClass
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.models import Notification, NotificationStatus
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor import charts
from predictor.filters import ClassStatusFilterSet
from predictor.permissions import TEACHING_ROLES, can_manage_course, get_guest_ids, oversees_course
from predictor.queries import lists
from predictor.queries.class_report import ClassReport, ForecastAccuracy
from predictor.queries.confirmation import needs_confirmation
from predictor.queries.corrections import list_correction_offers
from predictor.queries.terms import get_current_term_code
from predictor.services import release
from predictor.tables import (
    ClassStatusTable,
    ForecastOutlierTable,
    MarkTableColumn,
    StudentForecastTable,
)
from predictor.tasks import find_forecast_job, forecast_course


@require_role(*TEACHING_ROLES)
def list_classes(request: AuthenticatedRequest) -> HttpResponseBase:
    classes = TeachingClass.objects.visible_to(request.user)
    is_manager = request.user.has_role(*MANAGER_ROLES)
    defaults = {"term": get_current_term_code()} if is_manager else {}
    if request.GET.get("q"):  # in a subquery, or a class would be listed once for each teacher
        same_class = TeachingClass.objects.filter(pk=OuterRef("pk"))
        classes = classes.filter(Exists(ClassStatusTable.apply_search(request, same_class)))
    filterset = ClassStatusFilterSet(
        request.GET, lists.annotate_class_state(classes), user=request.user, defaults=defaults
    )
    table = ClassStatusTable(
        filterset.qs,
        title=_("Gradebooks"),
        filterset=filterset,
        exclude=[] if is_manager else ["teachers"],
    )
    context = {
        "title": _("Gradebooks"),
        "lead": _("Upload a past term's gradebook and this term's to get forecasts and alerts."),
        "table": table,
    }
    return render_tables(request, "predictor/classes.html", context)


@require_role(*TEACHING_ROLES)
def show_class(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    teaching_class = get_class_or_404(request, pk)
    status_counts = Counter(
        Notification.objects.filter(teaching_class=pk).values_list("status", flat=True)
    )
    offers = list_correction_offers(teaching_class)
    context: dict[str, Any] = {
        "title": str(teaching_class),
        "back": (_("Gradebooks"), reverse("predictor:classes")),
        "class": teaching_class,
        "can_manage": can_manage_course(request.user, teaching_class.course),
        "is_guest": get_guest_ids([pk]).get(pk) == request.user.pk,
        "needs_confirmation": needs_confirmation(teaching_class),
        "can_confirm": oversees_course(request.user, teaching_class.course),
        "correction_offers": offers,
        "has_wrong_alerts": any(offer.is_known_wrong for offer in offers),
        "mail": {status: status_counts[status] for status in NotificationStatus.values},
    }
    if snapshot := teaching_class.snapshots.filter(is_latest=True).first():
        context |= _build_marks_context(request, ClassReport(snapshot))
        # If the job ended after `snapshot` was read, the page would have no forecast and not poll.
        if snapshot.pending and not teaching_class.snapshots.filter(pk=snapshot.pk, pending=True):
            return redirect(request.get_full_path())
    return render_tables(request, "predictor/class.html", context)


@require_POST
@require_role(*TEACHING_ROLES)
def retry_forecast(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    forecast_course.enqueue(course_id=get_class_or_404(request, pk).course_id)
    return redirect("predictor:class", pk)


@require_POST
@require_role(*TEACHING_ROLES)
def release_forecasts(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    teaching_class, version = get_class_or_404(request, pk), request.POST.get("version", "")
    with report_outcome(request, _("The forecasts are released to the students.")):
        release.release_forecasts(teaching_class, version, request.user)
    return redirect("predictor:class", pk)


def get_class_or_404(request: AuthenticatedRequest, pk: int) -> TeachingClass:
    classes = TeachingClass.objects.visible_to(request.user).select_related("term", "course")
    return get_object_or_404(classes, pk=pk)


def _build_marks_context(request: AuthenticatedRequest, report: ClassReport) -> dict[str, Any]:
    snapshot = report.snapshot
    scale_note = _(
        "Forecasts are estimates, out of %(top)g. Four results in five should fall within their "
        "range."
    ) % {"top": snapshot.forecast_full_marks}
    context = {
        "snapshot": snapshot,
        "report": report,
        "scale_note": scale_note,
        "table": _build_student_table(request, report, scale_note),
    }
    if snapshot.pending:
        context["job"] = find_forecast_job(snapshot.teaching_class.course_id)
    elif snapshot.has_forecast:
        context["can_release"] = release.is_awaiting_release(snapshot, report.rules)
        context["distribution"] = charts.build_distribution_chart(report.totals, report.thresholds)
    elif snapshot.finished and (accuracy := ForecastAccuracy.from_snapshot(snapshot, report.rows)):
        predicted, results = accuracy.get_column("predicted"), accuracy.get_column("result")
        title = _("Far from their forecast")
        context |= {
            "accuracy": accuracy,
            "accuracy_chart": charts.build_accuracy_chart(predicted, results),
            "outliers": ForecastOutlierTable(accuracy.outliers, title=title, prefix="far-"),
        }
    return context


def _build_student_table(
    request: AuthenticatedRequest, report: ClassReport, scale_note: str
) -> StudentForecastTable:
    snapshot, records = report.snapshot, report.build_records()
    excluded = ["alert" if snapshot.finished else "result"]
    excluded += [name for name in ("mail", "case") if not any(record[name] for record in records)]
    if snapshot.has_forecast or not any(record["risk_rank"] for record in records):
        excluded += ["risk_rank"]
    if not snapshot.has_forecast:
        excluded += ["predicted", "range", "fail_probability"]
    if not (snapshot.has_forecast and report.thresholds.is_weighted):
        excluded += ["total"]
    if request.GET.get("q"):
        matches = set(StudentForecastTable.apply_search(request, snapshot.rows.only("snapshot")))
        records = [record for record in records if record["row"] in matches]
    return StudentForecastTable(
        records,
        title=str(snapshot.teaching_class),
        about=[(_("Forecast"), scale_note)],
        exclude=excluded,
        extra_columns=[
            (f"mark{index}", MarkTableColumn(column.header, index))
            for index, column in enumerate(report.due.columns)
        ],
    )
