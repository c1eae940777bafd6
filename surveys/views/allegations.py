"""The office's queue of allegations from mid-term feedback and from unscored responses."""

from django.db.models import Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.forms.allegations import AllegationOutcomeForm
from surveys.queries import get_allegation_class_name, get_feedback_allegations
from surveys.services.allegations import record_outcome
from surveys.tables import FeedbackAllegationTable


@require_role(Role.OFFICE)
def list_allegations(request: AuthenticatedRequest) -> HttpResponseBase:
    rows = (
        get_feedback_allegations(request.user)
        .select_related(
            "survey_class__survey__owner",
            "survey_class__survey__round__term",
            "survey_class__teaching_class__course",
        )
        .defer("survey_class__responses")
        .alias(is_open=Q(outcome=""))
        .order_by("-is_open", "-pk")
    )
    title = _("Allegations in feedback and unscored responses")
    context = {
        "title": title,
        "lead": _(
            "Only the office sees this list, and nobody sees an allegation about themselves. A "
            "word list chose these comments: it is no evidence."
        ),
        "back": (_("Online surveys"), reverse("surveys:list")),
        "table": FeedbackAllegationTable(rows, title=title),
    }
    return render_tables(request, "ui/list.html", context)


@require_role(Role.OFFICE)
def show_allegation(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    allegation = get_object_or_404(get_feedback_allegations(request.user), pk=pk)
    list_url = reverse("surveys:allegations")
    form = AllegationOutcomeForm(request.POST or None, initial={"seen_outcome": allegation.outcome})
    if form.is_valid():
        values = form.cleaned_data
        allegation.outcome = values["seen_outcome"]
        with report_outcome(request, _("The outcome is recorded.")):
            record_outcome(allegation, values["outcome"], values["note"], request.user)
        return redirect(list_url)
    survey = allegation.survey_class.survey
    context = {
        "title": _("Allegation about %(teacher)s") % {"teacher": allegation.teacher_names},
        "lead": " · ".join(filter(None, [str(survey), get_allegation_class_name(allegation)])),
        "back": (_("Allegations in feedback and unscored responses"), list_url),
        "allegation": allegation,
        "records": allegation.records.select_related("author"),
        "form": form,
        "submit": _("Record the outcome"),
    }
    return render(request, "allegations/form.html", context)
