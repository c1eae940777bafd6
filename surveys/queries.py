"""Reading questionnaires, participation counts, and the unscored answers of closed surveys."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from django.db.models import Count, Exists, F, FloatField, OuterRef, Q, QuerySet
from django.db.models.functions import Cast, NullIf

from core.campus.models import Student, User
from evaluation.calculation.comments.screening import HOLDING_FLAGS
from evaluation.models import AllegationOutcome, Round
from evaluation.queries.word_lists import select_flagged_texts
from numerics.scoring import MIN_RESPONSES
from surveys.calculation import ResponsePool, list_scale_values
from surveys.models import FeedbackAllegation, Participation, Survey, SurveyClass, SurveyState


def get_student_participations(student: Student) -> QuerySet[Participation]:
    """Return the student's questionnaires in the surveys that accept responses, in page order."""
    accepting = Survey.objects.filter_accepting()
    return Participation.objects.filter(
        student=student, survey_class__survey__in=accepting.values("pk")
    ).order_by("survey_class__survey__closes", "survey_class_id")


def get_min_responses(survey: Survey) -> int:
    """Return the number of responses below which a class is not reported."""
    if survey.round_id is None:
        return MIN_RESPONSES
    # By its relation, because `grading` is in the same layer and cannot be imported.
    rounds = Round.objects.filter(pk=survey.round_id)
    return int(rounds.values_list("round_rule__stored_rule", flat=True).get()["min_responses"])


def get_participations(survey: Survey, user: User | None = None) -> QuerySet[Participation]:
    """Return the survey's participations, narrowed to the students whom `user` may see."""
    if user is None or user.is_office:
        return Participation.objects.filter(survey_class__survey=survey)
    return get_participations_by_student(survey).filter(
        student__in=Student.objects.visible_to(user)
    )


def get_participations_by_student(survey: Survey) -> QuerySet[Participation]:
    """Return the survey's participations, for a caller that filters them by student."""
    # The "+ 0" hides the survey's index, by which SQLite would probe every class for each student.
    participations = Participation.objects.alias(survey_id=F("survey_class__survey") + 0)
    return participations.filter(survey_id=survey.pk)


def count_participations(participations: QuerySet[Participation], **groups: str) -> QuerySet[Any]:
    """Return `due`, `done` and `rate` for each group. `groups` maps result names to lookups."""
    grouped = participations.values(**{name: F(lookup) for name, lookup in groups.items()})
    return (
        grouped.annotate(due=Count("pk"), done=Count("pk", filter=Q(is_done=True)))
        .annotate(rate=100 * Cast("done", FloatField()) / NullIf("due", 0))
        .order_by(*groups.values())
    )


def count_totals(participations: QuerySet[Participation]) -> dict[str, Any]:
    totals = participations.aggregate(due=Count("pk"), done=Count("pk", filter=Q(is_done=True)))
    return totals | {"rate": totals["done"] / totals["due"] if totals["due"] else None}


def get_unfinished_students(survey: Survey) -> QuerySet[Student]:
    pending = get_participations(survey).filter(student=OuterRef("pk"), is_done=False)
    return Student.objects.filter(Exists(pending))


def iter_course_answers(survey: Survey, classes: QuerySet[SurveyClass]) -> Iterator[dict[str, Any]]:
    """Yield each class's counts and mean for each course question that has enough answers."""
    if survey.state != SurveyState.CLOSED:
        return
    min_responses = get_min_responses(survey)
    for survey_class in classes.select_related("teaching_class__course").order_by("pk"):
        answers = survey_class.responses.get("course_answers", {})
        for index, question in enumerate(survey.course_questions):
            if len(values := answers.get(str(index), [])) >= min_responses:
                counts = Counter(values)
                yield {
                    "teaching_class": str(survey_class),
                    "question": question,
                    "answer_count": len(values),
                    "mean": fmean(map(int, values)),
                    "counts": " / ".join(str(counts[value]) for value in list_scale_values()),
                }


def list_unscored_classes(survey: Survey) -> list[str]:
    """Return the names of the classes whose uploaded ratings outnumbered the online responses."""
    if survey.state != SurveyState.CLOSED:
        return []
    classes = survey.classes.filter(responses__has_key="unscored").order_by("pk")
    return list(map(str, classes.select_related("teaching_class__course").defer("responses")))


def get_feedback_comments(survey: Survey) -> list[str]:
    """Return a feedback survey's comments once it is closed, if enough students answered.

    Flagged comments are left out, unless the office has recorded them as no allegation.
    """
    done_count = count_totals(get_participations(survey))["done"]
    if survey.state != SurveyState.CLOSED or done_count < get_min_responses(survey):
        return []
    survey_class = survey.classes.get()
    texts = get_feedback_texts(survey_class)
    outcomes = dict(survey_class.allegations.values_list("text", "outcome"))
    held = select_flagged_texts(texts, HOLDING_FLAGS) | outcomes.keys()
    return [
        text
        for text in texts
        if text not in held or outcomes.get(text) == AllegationOutcome.DISMISSED
    ]


def get_feedback_texts(survey_class: SurveyClass) -> list[str]:
    """Return every comment in the class of a feedback survey, flagged or not."""
    return ResponsePool(**survey_class.responses).comments.get("", [])


def get_unscored_texts(survey_class: SurveyClass) -> list[str]:
    """Return the comments of the online responses that uploaded ratings outnumbered."""
    unscored = survey_class.responses.get("unscored", [])
    return [text for rated in unscored for text in rated["comments"]]


def get_allegation_class_name(allegation: FeedbackAllegation) -> str:
    """Return the name of the allegation's class, or "" if it could identify the writer.

    It could in feedback with few responses. In a round's survey it always could, because the
    office sees who answered, and omitting only small classes would identify them.
    """
    survey = allegation.survey_class.survey
    if survey.round_id or count_totals(get_participations(survey))["done"] < MIN_RESPONSES:
        return ""
    return str(allegation.survey_class)


def get_feedback_allegations(user: User) -> QuerySet[FeedbackAllegation]:
    """Return the allegations that `user` may read: for the office, those about other teachers."""
    if not user.is_office:
        return FeedbackAllegation.objects.none()
    # `user` may have left the class since its students wrote about them.
    unscored = FeedbackAllegation.objects.filter(survey_class__survey__owner=None)
    own_ids = [
        allegation.pk
        for allegation in unscored.select_related("survey_class__survey")
        if user in allegation.list_accused_teachers()
    ]
    others = FeedbackAllegation.objects.exclude(survey_class__survey__owner=user)
    return others.exclude(survey_class__teaching_class__teachers=user).exclude(pk__in=own_ids)
