"""Templates of mail to students: plain text with named placeholders, and no template code."""

import re
from collections.abc import Mapping

from django.utils import translation
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.i18n import N_
from predictor.emails.kinds import CORRECTION
from predictor.models import AlertKind, EmailTemplate

PLACEHOLDERS = {
    "student": _("The student's name"),
    "course": _("The course's name"),
    "teacher": _("The teachers' names"),
    "marks": _("The student's marks so far, one to a line"),
    "missing": _("The work that is not done, one piece to a line"),
    "target": _("What is forecast: the exam, or the course total"),
    "forecast": _("The forecast"),
    "low": _("The low end of its range"),
    "high": _("The high end of its range"),
    "full_marks": _("What the forecast is out of"),
    "advice": _("A sentence on what would help most"),
    "date": _("The day on which the wrong message was sent"),
}
_COMMON_PLACEHOLDERS = ("student", "course", "teacher")
_FORECAST_PLACEHOLDERS = (
    *_COMMON_PLACEHOLDERS,
    "marks",
    "target",
    "forecast",
    "low",
    "high",
    "full_marks",
    "advice",
)
PLACEHOLDERS_BY_KIND: dict[str, tuple[str, ...]] = {
    AlertKind.WARNING.value: _FORECAST_PLACEHOLDERS,
    AlertKind.MISSING_WORK.value: (*_COMMON_PLACEHOLDERS, "marks", "missing"),
    AlertKind.ENCOURAGEMENT.value: _FORECAST_PLACEHOLDERS,
    CORRECTION: (*_COMMON_PLACEHOLDERS, "date"),
}

_DEFAULT_TEMPLATES: dict[str, tuple[str, str]] = {
    AlertKind.WARNING.value: (
        N_("{course}: a note on your progress"),
        N_(
            "Dear {student},\n\n"
            "From your marks so far in {course}, we estimate your mark for {target} at about "
            "{forecast} out of {full_marks}, and probably between {low} and {high}. This is an "
            "estimate from past terms, not a result, and there is still time to change it.\n\n"
            "Your marks so far:\n{marks}\n\n{advice}\n\n"
            "Reply to this message if you would like help, or if a mark is wrong. If things stay "
            "as they are, your counsellor will be told, so that they can help too.\n\n{teacher}"
        ),
    ),
    AlertKind.MISSING_WORK.value: (
        N_("{course}: some of your work is missing"),
        N_(
            "Dear {student},\n\n"
            "In {course}, we have no mark from you for:\n{missing}\n\n"
            "Your marks so far:\n{marks}\n\n"
            "Catching up on this work would help most. Reply to this message if you would like "
            "help, or if you have handed it in. If things stay as they are, your counsellor will "
            "be told, so that they can help too.\n\n{teacher}"
        ),
    ),
    AlertKind.ENCOURAGEMENT.value: (
        N_("{course}: you are doing well"),
        N_(
            "Dear {student},\n\n"
            "From your marks so far in {course}, we estimate your mark for {target} at about "
            "{forecast} out of {full_marks}. This is an estimate from past terms, not a result, "
            "so keep it up!\n\nYour marks so far:\n{marks}\n\n{advice}\n\n{teacher}"
        ),
    ),
    CORRECTION: (
        N_("{course}: please ignore our earlier message"),
        N_(
            "Dear {student},\n\n"
            "The message that we sent you about {course} on {date} came from wrong marks. Please "
            "ignore it. We are sorry for the mistake.\n\n{teacher}"
        ),
    ),
}
# A Chinese keyboard types full-width braces.
_PLACEHOLDER_PATTERN = re.compile(r"[{｛]\s*([^{}｛｝]*?)\s*[}｝]")


def get_templates(language: str) -> dict[str, EmailTemplate]:
    """Return, by kind, the office's template in `language`, or else an unsaved default."""
    with translation.override(language):
        defaults = {
            kind: EmailTemplate(
                kind=kind, language=language, subject=gettext(subject), text=gettext(text)
            )
            for kind, (subject, text) in _DEFAULT_TEMPLATES.items()
        }
    stored = EmailTemplate.objects.filter(language=language)
    return defaults | {template.kind: template for template in stored}


def find_unknown_placeholders(text: str, kind: str) -> list[str]:
    """Return the placeholders in `text` that mail of `kind` cannot fill."""
    return [
        match[0]
        for match in _PLACEHOLDER_PATTERN.finditer(text)
        if match[1] not in PLACEHOLDERS_BY_KIND[kind]
    ]


def render_template(template: EmailTemplate, values: Mapping[str, str]) -> tuple[str, str]:
    """Return the subject and the text. Braces inside `values` are not substituted again."""
    subject, text = (
        _PLACEHOLDER_PATTERN.sub(lambda match: values.get(match[1], match[0]), part).strip()
        for part in (template.subject, template.text)
    )
    return subject, text


def format_opt_out_footer(url: str) -> str:
    """Return the footer that follows every alert, whatever its template."""
    return "\n\n" + gettext("To get no more messages of this kind:") + f"\n{url}"
