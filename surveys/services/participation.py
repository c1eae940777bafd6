"""Keeping a survey's classes and participations in step with the enrolments."""

from collections.abc import Collection
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value

from core.campus.bulk import MAX_QUERY_PARAMETERS, insert_selected_rows
from core.campus.models import Enrolment, Student, TeachingClass
from core.outbox.enrollment_status import is_inactive_status
from evaluation.models import RatingSource, Round
from surveys.models import Participation, Survey, SurveyClass, SurveyState


def filter_surveyable_classes(round_: Round) -> QuerySet[TeachingClass]:
    """Return the term's classes that have students, a teacher and a scheme for their type."""
    teachers = TeachingClass.teachers.through.objects.filter(teachingclass=OuterRef("pk"))
    classes = filter_enrolled_classes(round_).filter(Exists(teachers))
    assignments = round_.assignments.filter(source=RatingSource.STUDENT)
    course_types = set(assignments.values_list("course_type", flat=True))
    return classes if "" in course_types else classes.filter(course__kind__in=course_types)


def filter_enrolled_classes(round_: Round) -> QuerySet[TeachingClass]:
    enrolments = Enrolment.objects.filter(teaching_class=OuterRef("pk"))
    return TeachingClass.objects.filter(Exists(enrolments), term=round_.term_id)


@transaction.atomic
def update_open_surveys(changed_class_ids: Collection[int] = ()) -> None:
    for survey in Survey.objects.filter(state=SurveyState.OPEN).select_for_update(no_key=True):
        update_participations(survey, {*changed_class_ids, *add_missing_classes(survey)})


def add_missing_classes(survey: Survey) -> list[int]:
    """Add the surveyable classes that a round's survey lacks. Return their teaching class ids."""
    if (round_ := survey.round) is None:
        return []
    classes = filter_surveyable_classes(round_).exclude(
        pk__in=survey.classes.values("teaching_class")
    )
    course_types = dict(classes.values_list("pk", "course__kind"))
    questionnaires = {
        assignment.course_type: survey.questionnaires.get_or_create(
            assignment=assignment, defaults={"stored_tree": assignment.version.stored_tree}
        )[0]
        for assignment in round_.assignments.filter(source=RatingSource.STUDENT)
        if course_types
    }
    SurveyClass.objects.bulk_create(
        SurveyClass(
            survey=survey,
            teaching_class_id=pk,
            questionnaire=questionnaires.get(course_type) or questionnaires[""],
        )
        for pk, course_type in course_types.items()
    )
    return list(course_types)


def update_participations(survey: Survey, class_ids: Collection[int]) -> None:
    """Add the active students of these teaching classes, and remove those who have dropped.

    A student who has answered keeps their row, so that enrolling again gives no second response.
    """
    inactive_statuses = _list_inactive_statuses()
    for batch in batched(sorted(class_ids), MAX_QUERY_PARAMETERS, strict=False):
        classes = survey.classes.filter(teaching_class__in=batch).order_by("pk")
        pks = list(classes.select_for_update(no_key=True).values_list("pk", flat=True))
        stored = Participation.objects.filter(survey_class__in=pks)
        same_enrolment = Enrolment.objects.filter(
            teaching_class=OuterRef("survey_class__teaching_class"), student=OuterRef("student")
        )
        is_dropped = ~Exists(same_enrolment) | Q(student__status__in=inactive_statuses)
        stored.filter(is_dropped, is_done=False).delete()
        missing = _select_missing(SurveyClass.objects.filter(pk__in=pks), inactive_statuses)
        insert_selected_rows(
            Participation,
            ["survey_class_id", "student_id", "is_done"],
            missing.order_by("pk", "student_id").values_list("pk", "student_id", Value(False)),
        )


@transaction.atomic
def apply_student_statuses() -> None:
    """Update the open surveys' classes in which a student has left or resumed their studies."""
    for survey in Survey.objects.filter(state=SurveyState.OPEN).select_for_update(no_key=True):
        inactive_statuses = _list_inactive_statuses()
        missing = _select_missing(survey.classes.all(), inactive_statuses)
        surplus = survey.classes.filter(participations__student__status__in=inactive_statuses)
        class_ids = {
            pk
            for classes in (missing, surplus)
            for pk in classes.values_list("teaching_class", flat=True)
        }
        update_participations(survey, class_ids)


def _list_inactive_statuses() -> list[str]:
    statuses = Student.objects.order_by().values_list("status", flat=True).distinct()
    return list(filter(is_inactive_status, statuses))


def _select_missing(classes: QuerySet[SurveyClass], inactive_statuses: list[str]) -> QuerySet[Any]:
    """Return a row of `classes`, with `student_id`, for each participation that it lacks."""
    stored = Participation.objects.filter(
        survey_class=OuterRef("pk"), student=OuterRef("student_id")
    )
    inactive_students = Student.objects.filter(status__in=inactive_statuses).values("pk")
    return (
        classes.annotate(student_id=F("teaching_class__enrolments__student"))
        .filter(~Exists(stored), student_id__isnull=False)
        .filter(~Q(student_id__in=inactive_students))
    )


def merge_participations(source: Student, target: Student) -> None:
    """Leave one row per class for the two students, which is done if either was."""
    rows = Participation.objects.filter(student__in=[source, target])
    classes = SurveyClass.objects.filter(pk__in=rows.values("survey_class")).order_by("pk")
    list(classes.select_for_update(no_key=True).values_list("pk"))
    source_rows, target_rows = rows.filter(student=source), rows.filter(student=target)
    done_classes = source_rows.filter(is_done=True).values("survey_class")
    target_rows.filter(survey_class__in=done_classes).update(is_done=True)
    source_rows.filter(survey_class__in=target_rows.values("survey_class")).delete()
