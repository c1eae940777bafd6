from collections.abc import Collection

from django.dispatch import receiver

from core.accounts.signals import StudentSection, student_home_requested
from core.campus.models import Student
from core.campus.signals import (
    enrolments_changed,
    merged,
    merging,
    roster_changed,
    student_statuses_changed,
)
from evaluation.models import ClassRatings, SchemeAssignment
from evaluation.signals import (
    pending_ratings_requested,
    respondent_count_requested,
    word_lists_changed,
)
from surveys import queries, tasks
from surveys.models import Participation, SurveyState
from surveys.services import participation


@receiver([enrolments_changed, roster_changed])
def update_open_surveys(class_ids: Collection[int] = (), **kwargs: object) -> None:
    participation.update_open_surveys(class_ids)


@receiver([student_statuses_changed, merged], sender=Student)
def apply_student_statuses(**kwargs: object) -> None:
    participation.apply_student_statuses()


@receiver(merging, sender=Student)
def merge_participations(source: Student, target: Student, **kwargs: object) -> None:
    participation.merge_participations(source, target)


@receiver(pending_ratings_requested)
def has_pending_ratings(assignment: SchemeAssignment, **kwargs: object) -> bool:
    return assignment.questionnaires.exclude(survey__state=SurveyState.CLOSED).exists()


@receiver(respondent_count_requested)
def count_respondents(ratings: ClassRatings, **kwargs: object) -> int:
    return Participation.objects.filter(
        survey_class__survey__round=ratings.batch.assignment.round_id,
        survey_class__teaching_class__course__code=ratings.course,
        survey_class__teaching_class__name=ratings.class_name,
        is_done=True,
    ).count()


@receiver(word_lists_changed)
def queue_feedback_rescreening(**kwargs: object) -> None:
    tasks.rescreen_feedback.enqueue()


@receiver(student_home_requested)
def build_student_section(student: Student, **kwargs: object) -> StudentSection | None:
    participations = list(
        queries.get_student_participations(student)
        .select_related("survey_class__survey", "survey_class__teaching_class__course")
        .defer("survey_class__responses")
    )
    if not participations:
        return None
    done_ids = [row.survey_class_id for row in participations if row.is_done]
    context = {"participations": participations, "done_ids": done_ids}
    return StudentSection(10, "surveys/student_section.html", context)
