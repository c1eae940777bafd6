"""The office's queue of comments that allege misconduct."""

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
from evaluation.models import AllegationRecord
from grading.queries.comments import (
    AWAITS_OUTCOME,
    compute_allegation_key,
    find_teachers_with_withheld_comments,
    fold_allegations,
    get_allegations,
)
from grading.services.comments import record_outcome
from grading.tables import AllegationTable
from grading.views.shortcuts import build_tab_context, get_round_or_404


@require_role(Role.OFFICE)
def list_allegations(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_404(pk)
    rows = fold_allegations(
        round_, AllegationTable.apply_search(request, get_allegations(round_, request.user))
    )
    rows = rows.alias(is_open=AWAITS_OUTCOME).order_by("-is_open", *rows.query.order_by)
    table = AllegationTable(rows, round_=round_, title=_("Allegations"))
    context = build_tab_context(round_, "comments", table.title, table=table)
    return render_tables(request, "grading/comments/allegations.html", context)


@require_role(Role.OFFICE)
def show_allegation(request: AuthenticatedRequest, pk: int, key: int) -> HttpResponse:
    round_ = get_round_or_404(pk)
    allegations = get_allegations(round_, request.user)
    ids_by_key = {compute_allegation_key(pk): pk for pk in allegations.values_list("pk", flat=True)}
    allegation = get_object_or_404(allegations, pk=ids_by_key.get(key, 0))
    list_url = reverse("grading:allegations", args=[pk])
    form = AllegationOutcomeForm(request.POST or None, initial={"seen_outcome": allegation.outcome})
    if form.is_valid():
        values = form.cleaned_data
        allegation.outcome = values["seen_outcome"]
        with report_outcome(request, _("The outcome is recorded.")):
            record_outcome(round_, allegation, values["outcome"], values["note"], request.user)
        return redirect(list_url)
    teacher = allegation.ratings.teacher
    records = AllegationRecord.objects.filter(round=round_, teacher=teacher, text=allegation.text)
    lead = str(round_)
    if teacher.pk not in find_teachers_with_withheld_comments(round_):
        lead += f" · {allegation.ratings.course_name or allegation.ratings.course}"
    context = {
        "title": _("Allegation about %(teacher)s") % {"teacher": teacher},
        "lead": lead,
        "back": (_("Allegations"), list_url),
        "allegation": allegation,
        "records": records.select_related("author"),
        "form": form,
        "submit": _("Record the outcome"),
    }
    return render(request, "allegations/form.html", context)
