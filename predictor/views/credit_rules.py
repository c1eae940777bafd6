"""The page on which the office sets the rule for credit warnings."""

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.downloads import build_file_response
from predictor.calculation.credit_rules import PRESETS, format_credit_rule
from predictor.forms.credit_warnings import PRESET_LABELS, CreditRuleFileForm, CreditRuleForm
from predictor.models import CreditSettings
from predictor.services import credit_warnings


@require_role(Role.OFFICE)
def edit_credit_rule(request: AuthenticatedRequest) -> HttpResponse:
    """Show the stored rule. A preset or a file only fills in the form, which is then saved."""
    stored_rule = CreditSettings.load().rule
    rule = PRESETS.get(request.GET.get("preset", ""), stored_rule)
    is_import = "import" in request.POST
    file_form = (
        CreditRuleFileForm(request.POST, request.FILES) if is_import else CreditRuleFileForm()
    )
    if file_form.is_valid():
        rule = file_form.cleaned_data["file"]
    form = CreditRuleForm(None if is_import else request.POST or None, rule)
    if form.is_valid():
        credit_warnings.save_rule(form.cleaned_data["rule"], request.user)
        messages.success(request, _("The rule for credit warnings is saved."))
        return redirect("predictor:credit-warnings")
    context = {
        "title": _("Rule for credit warnings"),
        "lead": _(
            "Levels go from the most severe. A student gets the first level of which any condition "
            "is met."
        ),
        "back": (_("Credit warnings"), reverse("predictor:credit-warnings")),
        "form": form,
        "file_form": file_form,
        "presets": PRESET_LABELS.items(),
        "is_unsaved": rule != stored_rule,
    }
    return render(request, "predictor/credits/rule.html", context)


@require_role(Role.OFFICE)
def download_credit_rule(request: AuthenticatedRequest) -> FileResponse:
    text = format_credit_rule(CreditSettings.load().rule)
    return build_file_response("credit-rule.toml", text.encode())
