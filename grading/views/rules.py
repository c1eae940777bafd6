"""A round's rule: edit it, preview the grade changes, and adopt it."""

from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from core.campus.models import Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import render_tables
from evaluation.models import Round
from evaluation.queries.sources import get_source_choices
from grading import tasks
from grading.calculation.presets import COURSE_TYPE_LABELS, PRESETS
from grading.calculation.rule import Rule
from grading.exporters.rule_file import format_rule
from grading.forms.rule import RuleEditor, RuleFileForm, RulePresetForm, add_spare_rows
from grading.queries.rule_settings import compare_rules
from grading.queries.scoring_input import list_course_types
from grading.services import rules
from grading.tables import GradeChangeTable
from grading.views.shortcuts import build_tab_context, get_round_or_404


@require_role(Role.OFFICE)
def edit_rule(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_404(pk)
    if "discard" in request.POST:
        rules.discard_proposal(round_, request.user)
        return redirect("grading:rule", pk)
    round_rule = round_.round_rule
    if "export" in request.GET:
        return _export_rule(round_)
    preset_form = RulePresetForm(request.POST if "use_preset" in request.POST else None)
    file_form = (
        RuleFileForm(request.POST, request.FILES) if "import" in request.POST else RuleFileForm()
    )
    if preset_form.is_valid():
        return _submit_rule(request, round_, PRESETS[preset_form.cleaned_data["preset"]].rule)
    if file_form.is_valid():
        return _submit_rule(request, round_, file_form.cleaned_data["file"])
    displayed_rule = Rule.from_json(round_rule.proposed_rule or round_rule.stored_rule)
    is_submitted = bool(request.POST.keys() & {"try", "adopt"})
    data = request.POST if is_submitted else None
    editor = RuleEditor(
        add_spare_rows(request.POST) if "more" in request.POST else data, round_, displayed_rule
    )
    if is_submitted and (rule := editor.clean_rule()):
        return _submit_rule(request, round_, rule)
    course_types = list_course_types(round_)
    context = build_tab_context(
        round_,
        "rule",
        _("Rule"),
        editor=editor,
        form=editor.settings,
        has_errors=is_submitted,
        preset_form=preset_form,
        file_form=file_form,
        source_names=get_source_choices().values(),
        course_types=course_types,
        type_translations=_translate_preset_types(displayed_rule),
        unmatched_types=[name for name in displayed_rule.course_types if name not in course_types],
    )
    if published := round_.result_versions.filter_in_effect().only("round", "stored_rule").first():
        context["unpublished_changes"] = _describe_changes(published.rule, round_rule.rule)
    if round_rule.proposed_rule:
        context["proposed_changes"] = _describe_changes(round_rule.rule, displayed_rule)
        context["job"] = tasks.try_rule.get_jobs(round_id=pk).first()
    if preview := round_rule.preview:
        names = dict(User.objects.values_list("username", "name"))
        rows = [
            row | {"name": names.get(row["teacher"])}
            for row in preview["changes"]
            if row["teacher"] != request.user.username
        ]
        context["preview"] = GradeChangeTable(rows, title=_("Who would change grade"))
        context["preview_revision"] = preview["revision"]
    return render_tables(request, "grading/rule.html", context)


def _export_rule(round_: Round) -> HttpResponse:
    disposition = content_disposition_header(True, f"{round_.term.code}-rule.toml")
    return HttpResponse(
        format_rule(round_.round_rule.rule, _),
        content_type="application/toml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


def _translate_preset_types(rule: Rule) -> list[str]:
    """Return "name: translation" for each preset course type of `rule` in another language."""
    labels = {name: _(label) for name, label in COURSE_TYPE_LABELS.items()}
    return [
        f"{name}: {labels[name]}" for name in rule.course_types if labels.get(name, name) != name
    ]


def _describe_changes(old_rule: Rule, new_rule: Rule) -> list[str]:
    return [change.render(_) for change in compare_rules(old_rule, new_rule)]


def _submit_rule(request: AuthenticatedRequest, round_: Round, rule: Rule) -> HttpResponse:
    """Adopt `rule` if that was asked for and its preview is current. Otherwise preview it."""
    if (seen_revision := request.POST.get("adopt", "")).isdecimal():
        try:
            rules.adopt_rule(round_, rule, request.user, int(seen_revision))
        except rules.StalePreviewError as error:
            messages.warning(request, str(error))
        else:
            messages.success(request, _("The rule is adopted."))
            return redirect("grading:results", round_.pk)
    rules.propose_rule(round_, rule, request.user)
    return redirect("grading:rule", round_.pk)
