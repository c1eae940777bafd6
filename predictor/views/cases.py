"""The list of cases, and one case. The office and colleges see its talks, but never its notes."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.i18n import join_list
from core.outbox.services.staff import use_mail_language
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor.calculation.forecast import LOW_ALERTS
from predictor.filters import CaseCompletionFilterSet, CaseFilterSet
from predictor.forms.cases import CaseNoteForm, ParentConsentForm, ParentLetterForm, TalkRecordForm
from predictor.models import AlertRecord, Case, CaseNote, ParentContactConsent
from predictor.permissions import STUDENT_CARE_ROLES, is_counsellor_of
from predictor.queries import cases as case_queries
from predictor.queries.student_file import list_current_courses
from predictor.services import cases
from predictor.tables import CaseCompletionTable, CaseTable, render_case_badge


@require_role(*STUDENT_CARE_ROLES)
def list_cases(request: AuthenticatedRequest) -> HttpResponseBase:
    found = case_queries.list_cases(request.user)
    if request.GET.get("q"):  # in a subquery, or a case would be listed once for each referral
        found = found.filter(pk__in=CaseTable.apply_search(request, Case.objects.all()))
    filterset = CaseFilterSet(
        request.GET.dict() | {"show": request.GET.get("show") or "open"}, found, user=request.user
    )
    hidden_columns = [] if filterset.get_value("show") == "closed" else ["closed"]
    table = CaseTable(filterset.qs, title=_("Cases"), filterset=filterset, exclude=hidden_columns)
    context = {
        "title": _("Cases"),
        "lead": _(
            "Students who were warned again in a course a week or more later, and those for whom "
            "a counsellor opened a case."
        ),
        "table": table,
    }
    return render_tables(request, "predictor/cases.html", context)


@require_role(*STUDENT_CARE_ROLES)
def show_completion_rates(request: AuthenticatedRequest) -> HttpResponseBase:
    visible = Case.objects.visible_to(request.user)
    filterset = CaseCompletionFilterSet(request.GET, visible, user=request.user)
    title, records = _("Completion by counsellor"), case_queries.list_completion_rates(filterset.qs)
    context = {
        "title": title,
        "lead": _(
            "The completion rate is the share of cases that were closed as handled. Cases that "
            "ended because the marks changed are not counted."
        ),
        "back": (_("Cases"), reverse("predictor:cases")),
        "table": CaseCompletionTable(records, title=title, filterset=filterset),
    }
    return render_tables(request, "ui/list.html", context)


@require_role(*STUDENT_CARE_ROLES)
def show_case(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    get_case = _get_own_case_or_404 if request.method == "POST" else _get_case_or_404
    case, form = get_case(request, pk), CaseNoteForm(request.POST or None)
    if form.is_valid():
        with report_outcome(request):
            cases.add_note(case, request.user, CaseNote.NoteKind.OTHER, form.cleaned_data["text"])
            return redirect(case)
    student = case.student
    class_ids = {referral.teaching_class_id for referral in case.referrals.all()}
    alerts = AlertRecord.objects.filter(
        student=student, teaching_class__in=class_ids, alert__in=LOW_ALERTS
    ).exclude(snapshot=None)
    courses = list_current_courses(student)
    notes = case.notes.filter(author=request.user)
    consents = ParentContactConsent.objects.filter(student=student)
    lead_parts = student.cohort, case_queries.describe_case_reason(case)
    context = {
        "title": f"{student.name} {student.number}".strip(),
        "lead": " · ".join(filter(None, lead_parts)),
        "back": (_("Cases"), reverse("predictor:cases")),
        "case": case,
        "status_badge": render_case_badge(case.status),
        "is_counsellor": is_counsellor_of(request.user, student),
        "recovered_classes": [
            teaching_class
            for teaching_class, row in courses
            if teaching_class.pk in class_ids
            and row
            and not (row.snapshot.pending or row.alert in LOW_ALERTS)
        ],
        "alerts": alerts.select_related("notification", "teaching_class__course"),
        "courses": courses,
        "talks": case.talks.select_related("author"),
        "notes": notes.filter(notification=None),
        "letters": notes.exclude(notification=None).select_related("notification"),
        "form": form,
        "consent": consents.select_related("recorded_by").first(),
        "consent_form": ParentConsentForm(),
    }
    return render(request, "predictor/case.html", context)


@require_role(Role.COUNSELLOR)
def record_talk(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    case, form = _get_own_case_or_404(request, pk), TalkRecordForm(request.POST or None)
    if form.is_valid():
        with report_outcome(request, _("The talk record is saved.")):
            cases.record_talk(case, request.user, form.cleaned_data)
            return redirect(case)
    return _render_talk_form(request, case, form, _("Record a talk"))


@require_role(Role.COUNSELLOR)
def edit_talk(request: AuthenticatedRequest, pk: int, talk_id: int) -> HttpResponse:
    case = _get_own_case_or_404(request, pk)
    talk = get_object_or_404(case.talks, pk=talk_id, author=request.user)
    if "delete" in request.POST:
        cases.delete_talk(talk, request.user)
        return redirect(case)
    form = TalkRecordForm(request.POST or None, instance=talk)
    if form.is_valid():
        if form.has_changed():
            cases.correct_talk(talk, request.user, form.cleaned_data)
        return redirect(case)
    return _render_talk_form(request, case, form, _("Correct the talk record"))


@require_POST
@require_role(Role.COUNSELLOR)
def close_case(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The case is closed.")):
        cases.close_case(_get_own_case_or_404(request, pk), request.user)
    return redirect("predictor:cases")


@require_POST
@require_role(Role.COUNSELLOR)
def update_consent(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    case, form = _get_own_case_or_404(request, pk), ParentConsentForm(request.POST)
    with report_outcome(request):
        if "withdraw" in request.POST:
            cases.withdraw_consent(case.student, request.user)
        elif form.is_valid():
            cases.record_consent(case.student, form.cleaned_data["given"], request.user)
        else:
            raise ActionNotAllowedError(form.errors["given"][0])
    return redirect(case)


@require_role(Role.COUNSELLOR)
def compose_parent_letter(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    case = _get_own_case_or_404(request, pk)
    referrals = case.referrals.filter(is_retracted=False)
    courses = dict.fromkeys(str(referral.teaching_class.course) for referral in referrals)
    with use_mail_language():
        course = join_list(courses, _) or _("this term's courses")
        values = {"student": case.student, "course": course, "me": request.user}
        subject = _("About %(student)s's progress in %(course)s") % values
        text = _(
            "Dear parent,\n\nI am %(student)s's counsellor, and I am writing with their agreement. "
            "Their marks so far in %(course)s give some cause for concern, and there is still time "
            "to change that. Please reply so that we can talk about how to help.\n\n%(me)s"
        )
    form = ParentLetterForm(
        request.POST or None, initial={"subject": subject, "text": text % values}
    )
    if form.is_valid():
        with report_outcome(request, _("The letter is in the outbox.")):
            cases.send_parent_letter(case, request.user, **form.cleaned_data)
            return redirect(case)
    context = {
        "title": _("Write to a parent"),
        "lead": case.student.parent_email,
        "back": (str(case.student), case.get_absolute_url()),
        "form": form,
        "submit": _("Send"),
    }
    return render(request, "ui/form.html", context)


def _render_talk_form(
    request: AuthenticatedRequest, case: Case, form: TalkRecordForm, title: str
) -> HttpResponse:
    context = {
        "title": title,
        "lead": _(
            "The office and the student's college can read a talk record. Put anything "
            "confidential in your private notes."
        ),
        "back": (str(case.student), case.get_absolute_url()),
        "form": form,
    }
    return render(request, "ui/form.html", context)


def _get_case_or_404(request: AuthenticatedRequest, pk: int, **lookups: object) -> Case:
    return get_object_or_404(case_queries.list_cases(request.user), pk=pk, **lookups)


def _get_own_case_or_404(request: AuthenticatedRequest, pk: int) -> Case:
    return _get_case_or_404(request, pk, student__counsellor=request.user)
