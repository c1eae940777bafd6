"""Editing the templates of mail to students, with a live preview."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url
from core.outbox.emails import build_opt_out_url, render_html
from core.outbox.models import MailSettings, Notification
from predictor.emails import templates
from predictor.emails.alerts import format_bullet_list, format_mark_line
from predictor.emails.kinds import KIND_LABELS
from predictor.forms.email_templates import EmailTemplateForm
from predictor.models import AlertKind, EmailTemplate
from predictor.models.column_groups import COLUMN_GROUPS
from predictor.services import email_templates


@require_role(Role.OFFICE)
def redirect_to_default_template(request: AuthenticatedRequest) -> HttpResponse:
    return redirect("predictor:wording", AlertKind.WARNING.value, MailSettings.load().language)


@require_role(Role.OFFICE)
def edit_template(request: AuthenticatedRequest, kind: str, language: str) -> HttpResponse:
    if kind not in templates.PLACEHOLDERS_BY_KIND or language not in dict(settings.LANGUAGES):
        raise Http404
    template = templates.get_templates(language)[kind]
    form = EmailTemplateForm(request.POST or None, instance=template)
    is_valid = form.is_valid()  # also copies the submitted text into `template`, for the preview
    preview = _build_preview_context(template) | {"form": form}
    if "HX-Request" in request.headers:
        return render(request, "predictor/email_preview.html", preview)
    if is_valid or "reset" in request.POST:
        if "reset" in request.POST:
            email_templates.reset_template(kind, language, request.user)
        else:
            email_templates.save_template(kind, language, request.user, **form.cleaned_data)
        messages.success(request, _("Saved. Mail that is already written keeps its text."))
        return redirect(request.path)
    context = {
        "title": _("Mail wording"),
        "template": template,
        "kinds": {name: KIND_LABELS[name] for name in templates.PLACEHOLDERS_BY_KIND},
        "languages": settings.LANGUAGES,
        "is_in_use": language == MailSettings.load().language,
        "placeholders": [
            (f"{{{name}}}", templates.PLACEHOLDERS[name])
            for name in templates.PLACEHOLDERS_BY_KIND[kind]
        ],
    }
    return render(request, "predictor/email_template.html", context | preview)


def _build_preview_context(draft: EmailTemplate) -> dict[str, object]:
    site_url = get_site_url()
    forecast = 91 if draft.kind == AlertKind.ENCOURAGEMENT else 54
    with translation.override(draft.language):
        example = {
            "student": _("Example Student"),
            "course": _("Example Course"),
            "teacher": _("Example Teacher"),
            "marks": format_bullet_list(
                format_mark_line(name, f"{forecast} / 100") for name in COLUMN_GROUPS.values()
            ),
            "missing": format_bullet_list([_("Homework")]),
            "target": _("the course total"),
            "forecast": str(forecast),
            "low": str(forecast - 9),
            "high": str(forecast + 8),
            "full_marks": "100",
            "advice": _("Steady work, and revising early for the exam, would help most."),
            "date": f"{timezone.localdate():%Y-%m-%d}",
        }
        subject, text = templates.render_template(draft, example)
        text += templates.format_opt_out_footer(
            build_opt_out_url(site_url, Notification(token="example"))
        )
    return {"subject": subject, "body": render_html(text, site_url), "language": draft.language}
