from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import User
from core.campus.permissions import AuthenticatedRequest
from core.training import charts
from core.training.forms import RecipeForm
from core.training.models import TrainedModel, TrainingRun, get_subject_url
from core.training.permissions import get_sources_for_user, get_subject_label
from core.training.services import runs, versions
from core.training.sources import TRAINING_SOURCES, TrainingSource
from core.training.tables import MethodComparisonTable, ModelVersionTable, TrainingSubjectTable
from core.ui.downloads import build_xlsx_response
from core.ui.messages import report_outcome
from core.ui.tables import render_tables


def list_subjects(request: AuthenticatedRequest) -> HttpResponseBase:
    if not (sources := get_sources_for_user(request.user)):
        raise PermissionDenied
    search_terms = request.GET.get("q", "").casefold().split()
    rows = [
        row
        for source in sources.values()
        for row in _build_subject_rows(source, request.user, search_terms)
    ]
    context = {
        "title": _("Models"),
        "lead": _("Choose the data to train on. Every model is judged on rows it has not seen."),
        "table": TrainingSubjectTable(rows, title=_("Models")),
    }
    return render_tables(request, "ui/list.html", context)


def show_subject(request: AuthenticatedRequest, source: str, subject: str) -> HttpResponseBase:
    label = _get_label_or_404(request.user, source, subject)
    form = RecipeForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        is_comparison = "compare" in request.POST
        with report_outcome(request):
            runs.start_run(
                source, subject, request.user, form.get_recipe(), is_comparison=is_comparison
            )
        return redirect(get_subject_url(source, subject))
    subject_runs = TrainingRun.objects.filter(source=source, subject=subject)
    run = subject_runs.select_related("job").first()
    context: dict[str, Any] = {
        "title": f"{TRAINING_SOURCES[source].title} · {label}",
        "lead": TRAINING_SOURCES[source].description,
        "back": (_("Models"), reverse("training:subjects")),
        "output_url": TRAINING_SOURCES[source].get_output_url(subject),
        "form": form,
        "run": run,
    }
    if run and run.job and run.job.is_pending:
        curves = run.job.progress_data.get("curves", [])
        context["progress_chart"] = charts.build_error_curve_chart(curves)
        return render_tables(request, "training/subject.html", context)
    context |= _build_model_context(source, subject, request.GET.get("version", ""))
    if run and run.activation_obstacle and not run.models.filter(active=True).exists():
        context["activation_obstacle"] = run.activation_obstacle
    comparison_run = subject_runs.filter(comparison__isnull=False).first()
    if comparison_run and comparison_run.comparison:
        context["comparison_run"] = comparison_run
        context["comparison_table"] = MethodComparisonTable(
            comparison_run.comparison["rows"], title=_("Comparison"), prefix="compared-"
        )
    if request.GET.get("download") == "confusion" and "confusion_rows" in context:
        return _export_confusion_matrix(context["confusion_rows"], context["model"])
    return render_tables(request, "training/subject.html", context)


@require_POST
def cancel_run(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun, pk=pk)
    _get_label_or_404(request.user, run.source, run.subject)
    runs.cancel_run(run, request.user)
    return redirect(get_subject_url(run.source, run.subject))


@require_POST
def activate_model(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    model = get_object_or_404(TrainedModel, pk=pk)
    _get_label_or_404(request.user, model.source, model.subject)
    versions.activate_model(model, request.user)
    return redirect(model)


def _get_label_or_404(user: User, source: str, subject: str) -> str:
    if (label := get_subject_label(user, source, subject)) is None:
        raise Http404
    return label


def _build_subject_rows(
    source: TrainingSource, user: User, search_terms: list[str]
) -> list[dict[str, Any]]:
    labels = {
        subject: label
        for subject, label in source.get_subjects(user).items()
        if all(term in label.casefold() for term in search_terms)
    }
    models = TrainedModel.objects.filter(source=source.name, subject__in=labels, active=True)
    active_models = {
        model.subject: model
        for model in models.only("subject", "version", "method", "recipe").order_by()
    }
    return [
        {
            "source": source.name,
            "source_title": str(source.title),
            "subject": subject,
            "label": label,
            "model": active_models.get(subject),
        }
        for subject, label in labels.items()
    ]


def _build_model_context(source_name: str, subject: str, version: str) -> dict[str, Any]:
    """Return the template context for the model with `version`, or else the active model."""
    source = TRAINING_SOURCES[source_name]
    models = TrainedModel.objects.filter(source=source_name, subject=subject)
    models = models.defer("serialized_model")
    selected = models.filter(version=version) if version.isdecimal() else models.filter(active=True)
    if (model := selected.first()) is None:
        return {}
    assessment = model.assessment
    run_models = models.filter(run=model.run_id) if model.run_id else [model]
    curves = [curve for run_model in run_models for curve in run_model.curves]
    context = {
        "model": model,
        "version_table": ModelVersionTable(models.defer("curves"), title=_("Versions")),
        "error_curve_chart": charts.build_error_curve_chart(curves),
        "importance_chart": charts.build_importance_chart(
            source.get_input_names(model), assessment["importance"]
        ),
    }
    if assessment["grades"]:
        grades = map(source.get_grade_label, assessment["grades"])
        return context | {"confusion_rows": list(zip(grades, assessment["confusion"], strict=True))}
    return context | {"prediction_chart": charts.build_prediction_chart(assessment)}


def _export_confusion_matrix(
    confusion_rows: list[tuple[str, list[int]]], model: TrainedModel
) -> HttpResponseBase:
    headers = [f"{_('Actual')} / {_('Predicted')}", *(grade for grade, _counts in confusion_rows)]
    rows = [[grade, *counts] for grade, counts in confusion_rows]
    title = _("Predicted against actual, on held-out rows")
    return build_xlsx_response(title, headers, rows, [(_("Version"), str(model))])
