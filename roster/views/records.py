"""The page that adds, changes or deletes one record of any type."""

from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.db.models import Model
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.campus.models import Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.campus.services import lock_roster
from core.exceptions import InputError
from core.outbox.services.queueing import count_reachable_users
from core.ui.badges import render_badge
from roster.forms import records as forms
from roster.services.records import can_delete, delete_record, save_record
from roster.tables import describe_account


@dataclass(frozen=True)
class RecordEditor:
    form_class: type[forms.RecordForm]
    add_title: StrOrPromise
    list_title: StrOrPromise
    list_url_name: str


STAFF_EDITOR = RecordEditor(forms.StaffRecordForm, _("Add a person"), _("Staff"), "roster:people")
STUDENT_EDITOR = RecordEditor(
    forms.StudentRecordForm, _("Add a student"), _("Students"), "roster:students"
)
CLASS_EDITOR = RecordEditor(forms.ClassRecordForm, _("Add a class"), _("Classes"), "roster:classes")
COURSE_EDITOR = RecordEditor(
    forms.CourseRecordForm, _("Add a course"), _("Courses"), "roster:courses"
)
COLLEGE_EDITOR = RecordEditor(
    forms.CollegeRecordForm, _("Add a college"), _("Colleges"), "roster:campus"
)
TERM_EDITOR = RecordEditor(forms.TermRecordForm, _("Add a term"), _("Terms"), "roster:campus")


@require_role(Role.OFFICE)
def edit_record(
    request: AuthenticatedRequest, editor: RecordEditor, pk: int | None = None
) -> HttpResponse:
    if request.method != "POST":
        return _render_editor(request, editor, editor.form_class(None, _get_record(editor, pk)), pk)
    is_deletion = pk is not None and "delete" in request.POST
    try:
        with lock_roster():
            record = _get_record(editor, pk, for_update=True)
            form = editor.form_class(request.POST, record)
            if is_deletion:
                delete_record(record, request.user)
            elif form.is_valid():  # validation copies the values into `record`
                save_record(
                    record,
                    form.changed_data,
                    request.user,
                    roles=form.cleaned_data.get("roles", ()),
                    teachers=form.cleaned_data.get("teachers", ()),
                )
            else:
                return _render_editor(request, editor, form, pk)
    except InputError as error:
        report_input_error(request, error)
        return redirect(request.path)
    messages.success(request, _("Deleted.") if is_deletion else _("Saved."))
    if editor is STAFF_EDITOR and form.is_new:  # the next step, inviting them, is on their page
        return redirect("roster:person", record.pk)
    return redirect(editor.list_url_name)


def report_input_error(request: AuthenticatedRequest, error: InputError) -> None:
    for problem in error.problems:
        messages.error(request, problem.explain(gettext))


def _get_record(editor: RecordEditor, pk: int | None, *, for_update: bool = False) -> Model:
    """Return the stored record, or a new one if `pk` is None."""
    model: type[Model] = editor.form_class._meta.model
    if pk is None:
        return model()
    records = User.objects.unmerged() if model is User else model._default_manager.all()
    # Saving writes the whole row, so without a lock it could revert a concurrent password change.
    return get_object_or_404(records.select_for_update() if for_update else records, pk=pk)


def _render_editor(
    request: AuthenticatedRequest, editor: RecordEditor, form: forms.RecordForm, pk: int | None
) -> HttpResponse:
    stored = _get_record(editor, pk)  # `form.instance` holds the submitted values
    context: dict[str, Any] = {
        "title": str(stored) if pk else editor.add_title,
        "back": (editor.list_title, reverse(editor.list_url_name)),
        "form": form,
        "can_delete": pk and can_delete(stored),
    }
    if pk and isinstance(stored, User):
        context |= {
            "person": stored,
            "account_badge": render_badge(*describe_account(stored)),
            "can_notify": count_reachable_users([stored], "invitation") == 1,
        }
    return render(request, "roster/record.html", context)
