"""The pages on which the office finds, compares and merges duplicate staff and students."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Model, QuerySet
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.campus.models import Role, Student, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.ui.tables import render_tables
from roster import queries
from roster.forms.merging import MergePairForm, MergeValuesForm
from roster.services import merging
from roster.tables import DuplicateTable, describe_account


@dataclass(frozen=True)
class MergePageConfig:
    records: QuerySet[Any]
    number_field: str
    find_duplicates: Callable[[], Sequence[tuple[Any, Any]]]
    merge_records: Callable[..., None]
    list_title: StrOrPromise
    list_url_name: str


STAFF_PAGE = MergePageConfig(
    User.objects.unmerged(),
    "username",
    queries.find_duplicate_staff,
    merging.merge_staff,
    _("Staff"),
    "roster:people",
)
STUDENT_PAGE = MergePageConfig(
    Student.objects.all(),
    "number",
    queries.find_duplicate_students,
    merging.merge_students,
    _("Students"),
    "roster:students",
)


@require_role(Role.OFFICE)
def merge_duplicates(request: AuthenticatedRequest, page: MergePageConfig) -> HttpResponseBase:
    """List likely duplicates, or compare and merge the pair in `?source=` and `?target=`."""
    data = request.GET if "source" in request.GET else None
    pair_form = MergePairForm(data, page.records, page.number_field)
    if pair_form.is_valid():
        return _compare_and_merge(request, page, **pair_form.cleaned_data)
    rows = [
        {
            "source_number": getattr(source, page.number_field),
            "source_name": source.name,
            "target_number": getattr(target, page.number_field),
            "target_name": target.name,
        }
        for source, target in page.find_duplicates()
    ]
    context = {
        "title": _("Merge duplicates"),
        "lead": _("Use this where one person has been stored under two numbers."),
        "back": (page.list_title, reverse(page.list_url_name)),
        "form": pair_form,
        "table": DuplicateTable(rows, title=str(_("Likely duplicates"))),
    }
    return render_tables(request, "roster/duplicates.html", context)


def _compare_and_merge(
    request: AuthenticatedRequest, page: MergePageConfig, source: Model, target: Model
) -> HttpResponse:
    numbers = {
        "source": getattr(source, page.number_field),
        "target": getattr(target, page.number_field),
    }
    form = MergeValuesForm(request.POST if request.method == "POST" else None, source, target)
    error = ""
    try:
        if form.is_valid():
            page.merge_records(source, target, request.user, form.get_source_fields())
            messages.success(request, _("%(source)s is merged into %(target)s.") % numbers)
            return redirect(request.path)
        if isinstance(source, User) and isinstance(target, User):
            merging.check_staff_mergeable(source, target)
    except ActionNotAllowedError as not_allowed:
        error = str(not_allowed)
    context = {
        "title": _("Merge %(source)s into %(target)s") % numbers,
        "back": (_("Merge duplicates"), request.path),
        "numbers": numbers,
        "comparison": _compare_records(source, target),
        "form": form,
        "error": error,
    }
    return render(request, "roster/merge.html", context)


def _compare_records(source: Model, target: Model) -> list[tuple[object, object, object]]:
    """Return a label, the value of `source` and the value of `target` for each field."""
    rows: list[tuple[object, object, object]] = [
        (field.verbose_name, getattr(source, field.name), getattr(target, field.name))
        for field in type(source)._meta.fields
        if field.name in merging.MERGED_FIELDS[type(source)]
    ]
    if isinstance(source, User) and isinstance(target, User):
        rows.append((_("Roles"), source.role_labels, target.role_labels))
        rows.append((_("Account"), describe_account(source)[0], describe_account(target)[0]))
    return rows
