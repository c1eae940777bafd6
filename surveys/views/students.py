"""The questionnaire page."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from core.accounts.students.sessions import StudentRequest, require_student
from core.exceptions import ActionNotAllowedError
from surveys import queries
from surveys.forms.questionnaire import MAX_COMMENT_LENGTH, TEXT_FIELD_PREFIX, QuestionnaireForm
from surveys.models import Participation
from surveys.services import submission

_PARTICIPATIONS = Participation.objects.select_related(
    "survey_class__survey", "survey_class__questionnaire", "survey_class__teaching_class__course"
).defer("survey_class__responses")


@require_student
@sensitive_post_parameters()
def fill_questionnaire(request: StudentRequest, pk: int) -> HttpResponse:
    rows = _PARTICIPATIONS.filter(survey_class=pk, student=request.student.pk)
    participation = next(iter(rows), None)
    if participation is None:
        return _render_refusal(request, submission.build_not_enrolled_error(), HTTPStatus.NOT_FOUND)
    try:
        return _handle_form(request, participation)
    except submission.AlreadySubmittedError as error:
        messages.info(request, str(error))  # usually a second tap on the button
        return _redirect_to_next(request)
    except ActionNotAllowedError as error:
        return _render_refusal(request, error, HTTPStatus.OK)


def _handle_form(request: StudentRequest, participation: Participation) -> HttpResponse:
    survey_class = participation.survey_class
    survey, questionnaire = survey_class.survey, survey_class.questionnaire
    submission.check_can_submit(survey, survey_class, participation.is_done)
    teachers = list(survey_class.teaching_class.teachers.all()) if questionnaire else []
    if questionnaire and not teachers:  # an empty response would use up the student's only one
        raise ActionNotAllowedError(
            _("This class has no teacher on record at present. Tell the academic affairs office.")
        )
    form = QuestionnaireForm(
        request.POST if request.method == "POST" else None,
        survey,
        questionnaire.tree if questionnaire else None,
        teachers,
    )
    if form.is_valid():
        response = form.build_response(request.student)
        submission.submit_response(survey, survey_class.pk, request.student, response)
        text = _("Thank you. Your answers for %(class)s are submitted.")
        messages.success(request, text % {"class": survey_class})
        return _redirect_to_next(request)
    own_rows = queries.get_student_participations(request.student)
    progress = list(own_rows.values_list("survey_class", "is_done"))
    context = {
        "form": form,
        "survey": survey,
        "survey_class": survey_class,
        "due_count": len(progress),
        "done_ids": [class_id for class_id, is_done in progress if is_done],
        "class_size": survey_class.participations.count(),
        "min_responses": queries.get_min_responses(survey),
        "max_comment_length": MAX_COMMENT_LENGTH,
    }
    return render(request, "surveys/questionnaire.html", context)


def _redirect_to_next(request: StudentRequest) -> HttpResponse:
    if class_id := submission.find_next_class_id(request.student):
        return redirect("surveys:questionnaire", class_id)
    return redirect("accounts:student-home")


def _render_refusal(
    request: StudentRequest, error: ActionNotAllowedError, status: HTTPStatus
) -> HttpResponse:
    typed_texts = [
        text for name, text in request.POST.items() if name.startswith(TEXT_FIELD_PREFIX) and text
    ]
    context = {"reason": str(error), "typed_texts": typed_texts}
    return render(request, "surveys/refusal.html", context, status=status)
