"""Passing the allegations that no round gets to the office, and recording their outcomes."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.locks import acquire_advisory_lock
from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import AllegationOutcome
from evaluation.queries.word_lists import select_flagged_texts
from surveys.models import FeedbackAllegation, SurveyClass, SurveyState
from surveys.queries import get_feedback_allegations, get_feedback_texts, get_unscored_texts


def queue_allegations(comments_by_class: Mapping[int, Sequence[str]]) -> None:
    """Store the new allegations among comments that no round gets, given by `SurveyClass` id."""
    pairs = {(pk, text) for pk, comments in comments_by_class.items() for text in comments}
    if not pairs:
        return
    flagged = select_flagged_texts([text for _pk, text in pairs], CommentFlag.ALLEGATION)
    with transaction.atomic():
        acquire_advisory_lock("feedback-allegations")
        stored = set(FeedbackAllegation.objects.values_list("survey_class", "text"))
        FeedbackAllegation.objects.bulk_create(
            FeedbackAllegation(survey_class_id=pk, text=text)
            for pk, text in sorted(pairs - stored)
            if text in flagged
        )


def rescreen_feedback() -> None:
    """Queue the allegations that the current word lists find in comments that no round gets."""
    closed = SurveyClass.objects.filter(survey__round=None, survey__state=SurveyState.CLOSED)
    queue_allegations({row.pk: get_feedback_texts(row) for row in closed.iterator()})
    unscored = SurveyClass.objects.filter(responses__has_key="unscored")
    queue_allegations({row.pk: get_unscored_texts(row) for row in unscored.iterator()})


@transaction.atomic
def record_outcome(
    allegation: FeedbackAllegation, outcome: AllegationOutcome, note: str, user: User
) -> None:
    """Record `outcome`. Refuse if `allegation.outcome`, which `user` saw, is not the stored one."""
    if not get_feedback_allegations(user).filter(pk=allegation.pk).exists():
        raise PermissionDenied
    unchanged = FeedbackAllegation.objects.filter(pk=allegation.pk, outcome=allegation.outcome)
    if not unchanged.update(outcome=outcome):
        raise ActionNotAllowedError(
            _("Someone has recorded an outcome since you opened this page.")
        )
    allegation.records.create(outcome=outcome, note=note, author=user)
    if round_ := allegation.survey_class.survey.round:
        text = N_("Recorded the outcome of an allegation in %(round)s.")
        action = TranslatableText(text, {"round": round_.describe_title()})
    else:
        action = TranslatableText(N_("Recorded the outcome of an allegation in mid-term feedback."))
    event = AuditEvent.build_event(user, action)
    event.hidden_from = next(iter(allegation.list_accused_teachers()), None)
    event.save()
