"""Helpers that the views of a round share."""

from typing import Any

from django.contrib import messages
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from core.campus.permissions import AuthenticatedRequest
from core.i18n import join_sentences
from core.outbox.services.staff import NotifyResult
from evaluation.models import Round
from grading.models import ResultVersion
from grading.queries.publication import compare_with_published
from grading.queries.sign_offs import get_sign_off_statuses
from grading.tables import DraftChangeTable


def get_round_or_404(pk: int) -> Round:
    return get_object_or_404(Round.objects.select_related("term"), pk=pk)


def get_round_or_year_or_404(pk: int) -> Round:
    return get_object_or_404(Round.including_years.select_related("term"), pk=pk)


def get_requested_version(request: AuthenticatedRequest, round_: Round) -> ResultVersion | None:
    """Return the version that `?version=` names, or else the latest."""
    number, versions = request.GET.get("version", ""), round_.result_versions
    requested = versions.filter(number=number).first() if number.isdecimal() else None
    return requested or versions.first()


def build_tab_context(round_: Round, tab: str, title: str, **context: Any) -> dict[str, Any]:
    return {"round": round_, "tab": tab, "title": title, **context}


def build_changes_context(request: AuthenticatedRequest, version: ResultVersion) -> dict[str, Any]:
    """Return the context of `grading/draft_changes.html`, which only a draft correction has."""
    if version.is_public or not version.is_correction:
        return {}
    changes = compare_with_published(version, request.user)
    has_moves = any(row["college"] != row["new_college"] for row in changes.teachers)
    table = DraftChangeTable(
        changes.teachers,
        title=_("Who changes"),
        prefix="changes-",
        exclude=[] if has_moves else ["college", "new_college"],
    )
    return {"changes": changes, "change_table": table}


def build_sign_off_context(request: AuthenticatedRequest, version: ResultVersion) -> dict[str, Any]:
    """Return the context of `grading/sign_offs.html`, or none if published without any."""
    statuses = get_sign_off_statuses(version, request.user)
    signed_count = sum(status.is_signed for status in statuses)
    if version.is_public and not signed_count:
        return {}
    return {"sign_offs": statuses, "signed_count": signed_count}


def report_success(request: AuthenticatedRequest, text: str, notified: NotifyResult) -> None:
    """Show `text` as a success message, followed by who was and was not emailed."""
    messages.success(request, join_sentences(filter(None, [text, notified.describe()])))
