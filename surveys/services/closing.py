"""Turning a survey's response pools into rating batches of its round."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Cast, Length
from django.utils.translation import gettext

from core.campus.locks import yield_write_lock
from core.campus.models import AuditEvent, TeachingClass, User
from core.campus.queries import get_current_user_pks
from core.i18n import N_
from core.outbox.services.staff import use_mail_language
from core.spreadsheets import ParseReport
from core.uploads import pipeline
from core.uploads.models import Upload
from core.uploads.storage import truncate_wal_on_commit
from evaluation.calculation.rating_sets import EncodedRatings
from evaluation.importers.rating_batches import ADD, REPLACE
from evaluation.models import ClassRatings, RatingSource, SchemeAssignment
from surveys.calculation import CollectedRatings, ResponsePool, encode_collected_ratings
from surveys.models import Participation, Questionnaire, Survey, SurveyClass, SurveyState
from surveys.queries import get_feedback_texts
from surveys.services import allegations, reminders

UPLOAD_KIND = "survey"
MAX_CHUNK_LENGTH = 2_000_000  # characters of JSON per transaction, or about 30,000 responses


@dataclass(frozen=True)
class SurveyBatch:
    assignment: SchemeAssignment
    teacher_ids: Sequence[int]
    ratings: EncodedRatings
    report: ParseReport = field(default_factory=ParseReport)


def begin_closing(survey: Survey, user: User | None) -> None:
    """Stop the locked, open `survey` from accepting responses. A feedback survey ends with this."""
    # This waits for the row lock of each submission in progress, so none is lost.
    survey.classes.update(is_closed=True)
    survey.state = SurveyState.CLOSING if survey.round else SurveyState.CLOSED
    survey.save(update_fields=["state"])
    if survey.round:
        reminders.withdraw_reminders(survey)
        AuditEvent.record(
            user, N_("Closed the survey of %(round)s."), round=survey.describe_title()
        )
    else:
        survey_class = survey.classes.get()
        allegations.queue_allegations({survey_class.pk: get_feedback_texts(survey_class)})


def store_responses(survey_id: int) -> None:
    """Store the ratings and comments of a survey that is closing, a chunk of classes at a time.

    A call after an interrupted one stores the remaining classes.
    """
    closing = Survey.objects.filter(pk=survey_id, state=SurveyState.CLOSING)
    chunks = _split_classes(survey_id)
    for class_ids in chunks:
        with transaction.atomic():
            if (survey := closing.select_for_update(no_key=True).first()) is None:
                return
            if class_ids is chunks[0]:
                _fill_missing_class_sizes(survey)
            _store_classes(survey, class_ids)
            if class_ids is chunks[-1]:
                closing.update(state=SurveyState.CLOSED)
                truncate_wal_on_commit()  # the log holds the successive versions of each pool
                return
        yield_write_lock()


def _split_classes(survey_id: int) -> list[list[int]]:
    """Return the ids of the classes with unstored responses, in at least one chunk."""
    classes = SurveyClass.objects.filter(survey=survey_id, responses__has_key="ratings")
    lengths = classes.order_by("pk").values_list("pk", Length(Cast("responses", TextField())))
    chunks: list[list[int]] = [[]]
    chunk_length = 0
    for pk, length in lengths:
        if chunk_length >= MAX_CHUNK_LENGTH:
            chunks.append([])
            chunk_length = 0
        chunks[-1].append(pk)
        chunk_length += length
    return chunks


def _store_classes(survey: Survey, class_ids: list[int]) -> None:
    """Move the classes' ratings and comments into batches. Their pools lose the key "ratings".

    Where responses cannot be added to uploaded ratings, the larger set counts. Outnumbered
    responses stay in the pool under "unscored", and their allegations go to the office.
    """
    classes = survey.classes.filter(pk__in=class_ids, responses__has_key="ratings")
    remainders = defaultdict[int, dict[str, Any]](dict)
    unscored_comments = defaultdict[int, list[str]](list)
    if survey.course_questions:  # their answers are not part of a batch
        for pk, answers in classes.values_list("pk", "responses__course_answers"):
            remainders[pk]["course_answers"] = answers
    for questionnaire in survey.questionnaires.exclude(assignment=None):
        assignment = questionnaire.assignment
        assert assignment, f"questionnaire {questionnaire.pk} has no assignment"
        uploaded_counts = _count_incompatible_responses(assignment)
        classes_by_mode = defaultdict(list)
        for (pk, _teacher_id), rated in _collect_ratings(
            classes.filter(questionnaire=questionnaire)
        ).items():
            uploaded_count = uploaded_counts.get((rated.teacher_id, rated.course, rated.class_name))
            if uploaded_count is None:
                classes_by_mode[ADD].append(rated)
            elif len(rated.responses) > uploaded_count:
                classes_by_mode[REPLACE].append(rated)
            else:
                remainders[pk].setdefault("unscored", []).append(asdict(rated))
                unscored_comments[pk] += rated.comments
        for mode, rated_classes in classes_by_mode.items():
            _store_batch(rated_classes, questionnaire, assignment, mode)
    allegations.queue_allegations(unscored_comments)
    classes.update(responses={})
    for pk, remainder in remainders.items():
        SurveyClass.objects.filter(pk=pk).update(responses=remainder)


def _store_batch(
    classes: list[CollectedRatings],
    questionnaire: Questionnaire,
    assignment: SchemeAssignment,
    mode: str,
) -> None:
    encoded = encode_collected_ratings(classes, questionnaire.tree, assignment.version.tree)
    batch = SurveyBatch(assignment, [rated.teacher_id for rated in classes], encoded)
    round_ = assignment.round
    options = {"term": round_.term.code, "round": round_.name, "mode": mode}
    with use_mail_language():  # the name is stored, and a worker has no reader's language
        name = gettext("Online survey")
    pipeline.commit_import(Upload(kind=UPLOAD_KIND, file_name=name, options=options), batch)


def _fill_missing_class_sizes(survey: Survey) -> None:
    """Give each class with no stated size its number of participants, for the response rate."""
    own_classes = survey.classes.filter(teaching_class=OuterRef("pk"))
    sizes = own_classes.annotate(size=Count("participations")).values("size")
    classes = TeachingClass.objects.filter(pk__in=survey.classes.values("teaching_class"))
    participations = Participation.objects.filter(
        survey_class__survey=survey, survey_class__teaching_class=OuterRef("pk")
    )
    classes.filter(Exists(participations), enrolment=None).update(enrolment=Subquery(sizes))


def _count_incompatible_responses(assignment: SchemeAssignment) -> dict[tuple[int, str, str], int]:
    """Count, by teacher and class, the stored responses that are means or of another scheme."""
    current = ClassRatings.objects.filter_current().filter(
        Q(batch__options__isnull=True) | ~Q(batch__assignment=assignment),
        batch__assignment__round=assignment.round_id,
        batch__assignment__source=RatingSource.STUDENT,
    )
    counts = current.values_list("teacher", "course", "class_name").annotate(Sum("response_count"))
    return {(teacher_id, course, name): count for teacher_id, course, name, count in counts}


def _collect_ratings(classes: QuerySet[SurveyClass]) -> dict[tuple[int, int], CollectedRatings]:
    """Return the responses by class id and teacher id, following any merge of duplicate staff."""
    current_ids = get_current_user_pks()
    collected: dict[tuple[int, int], CollectedRatings] = {}
    for survey_class in classes.select_related("teaching_class__course").order_by("pk"):
        teaching_class, pool = survey_class.teaching_class, ResponsePool(**survey_class.responses)
        course = teaching_class.course
        for key, responses in pool.ratings.items():
            if teacher_id := current_ids.get(int(key)):  # an undo may have deleted the person
                rated = collected.setdefault(
                    (survey_class.pk, teacher_id),
                    CollectedRatings(teacher_id, course.code, course.name, teaching_class.name),
                )
                rated.responses = _combine_responses(survey_class, rated.responses, responses)
                rated.comments += pool.comments.get(key, [])
    return collected


def _combine_responses(
    survey_class: SurveyClass, first: list[list[str]], second: list[list[str]]
) -> list[list[str]]:
    """Return the responses that count, of those about two merged records of one teacher.

    If they outnumber the students who answered, those rated both records, and the larger set
    counts. Otherwise different students rated them, such as before and after the merge.
    """
    combined = first + second
    if first and len(combined) > survey_class.participations.filter(is_done=True).count():
        return max(first, second, key=len)
    return combined
