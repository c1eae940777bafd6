"""The classes that have no gradebook, and the reminder to their teachers."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, TeachingClass
from core.campus.permissions import AuthenticatedRequest, require_role
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor.filters import MissingGradebookFilterSet
from predictor.queries.missing_gradebooks import list_overseen_classes_without_marks
from predictor.services.upload_reminders import remind_teachers
from predictor.tables import MissingGradebookTable


@require_role(*MANAGER_ROLES)
def list_missing_gradebooks(request: AuthenticatedRequest) -> HttpResponseBase:
    classes = list_overseen_classes_without_marks(request.user)
    if request.GET.get("q"):  # in a subquery, or a class would be listed once for each teacher
        found = MissingGradebookTable.apply_search(request, TeachingClass.objects.all())
        classes = classes.filter(pk__in=found)
    filterset = MissingGradebookFilterSet(request.GET, classes, user=request.user)
    if request.method == "POST":
        with report_outcome(request):
            result = remind_teachers(filterset.qs, request.user)
            notice = _("The reminder is on the teachers' home pages.")
            messages.success(request, join_sentences(filter(None, [notice, result.describe()])))
        return redirect(request.get_full_path())
    title = _("Classes with no marks")
    rows = filterset.qs.order_by("course", "pk").prefetch_related(
        "course", Prefetch("teachers", to_attr="teacher_list")
    )
    context = {
        "title": title,
        "lead": _("The reminder goes to the teachers of every class listed, at most once a day."),
        "back": (_("Course settings"), reverse("predictor:courses")),
        "table": MissingGradebookTable(rows, title=title, filterset=filterset),
    }
    return render_tables(request, "predictor/missing_gradebooks.html", context)
