"""How a round's grades depend on its indicator weights."""

from typing import Any

from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import render_tables
from grading import tasks
from grading.calculation.sensitivity import REFERENCE_STEPS, STEPS_PER_UNIT, GradeChanges
from grading.queries.sensitivity import SensitivityInput, annotate_teachers
from grading.tables import WeightGradeChangeTable
from grading.views.analysis import build_analysis_context

_REFERENCE_POINTS = 100 * REFERENCE_STEPS // STEPS_PER_UNIT


@require_role(Role.OFFICE)
def show_sensitivity(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    context = build_analysis_context(request, pk, "weights")
    if analysis := context["analysis"]:
        inputs = SensitivityInput.build_for_user(analysis.version, request.user)
        arguments = {"round_id": pk, "excluded_teacher_id": inputs.excluded_teacher_id}
        findings = inputs.get_findings()
        if request.method == "POST":
            if inputs.is_reproducible and findings is None:
                tasks.analyze_sensitivity.enqueue(**arguments)
            return redirect(request.get_full_path())
        if findings is None:
            job = tasks.analyze_sensitivity.get_jobs(**arguments).first()
            context |= {"job": job, "can_compute": inputs.is_reproducible}
        else:
            context |= _build_findings_context(inputs, findings, request.GET.get("scenario", ""))
    return render_tables(request, "grading/analysis/sensitivity.html", context)


def _build_findings_context(
    inputs: SensitivityInput, findings: dict[str, Any], scenario_key: str
) -> dict[str, Any]:
    scenarios: dict[str, tuple[str, GradeChanges]] = {}

    def add_scenario(title: str, changes: GradeChanges) -> dict[str, Any]:
        key = str(len(scenarios))
        scenarios[key] = title, changes
        return {"key": key, "count": len(changes)}

    experts = [
        (item["name"], add_scenario(_("With the weights of %(name)s") % item, item["changes"]))
        for item in findings["experts"]
    ]
    shifts = []
    for item in findings["shifts"]:
        name, direction = inputs.get_group_name(item), item["direction"]
        weight = inputs.trees[item["assignment"]].nodes[item["key"]].weight
        reference, smallest = (
            add_scenario(
                _("With the weight of “%(group)s” at %(weight)s")
                % {"group": name, "weight": f"{min(max(weight + direction * shift, 0), 1):.1%}"},
                changes,
            )
            for shift, changes in (
                (_REFERENCE_POINTS / 100, item["reference_changes"]),
                (item["shift"] or 0, item["changes"]),
            )
        )
        shifts.append(
            {"name": name, "weight": weight, "is_raised": direction > 0}
            | {"points": item["shift"] and 100 * item["shift"]}
            | {"smallest": smallest, "reference": reference}
        )
    context = {
        "has_findings": True,
        "experts": experts,
        "shifts": shifts,
        "reference_points": _REFERENCE_POINTS,
    }
    if scenario_key in scenarios:
        title, changes = scenarios[scenario_key]
        rows = annotate_teachers(inputs.version, changes)
        context["table"] = WeightGradeChangeTable(rows, title=title)
    return context
