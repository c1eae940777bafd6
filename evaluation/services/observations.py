"""Requesting, saving and withdrawing observations, and entering supervisors' overall grades."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.outbox.services.staff import NotifyResult
from evaluation import emails, permissions
from evaluation.models import Observation, RatingSource, Round, SchemeAssignment, SupervisorGrade
from evaluation.queries.observations import filter_withdrawable
from evaluation.services import rounds

MAX_REQUESTS = 5000  # a larger request means that every rater and teacher was selected by mistake


@transaction.atomic
def request_observations(
    assignment: SchemeAssignment, raters: Sequence[User], teachers: Sequence[User], user: User
) -> tuple[int, NotifyResult]:
    """Request an observation per rater and other teacher.

    Return the number of new requests, and who was mailed about them.
    """
    permissions.check_office(user)
    if len(raters) * len(teachers) > MAX_REQUESTS:
        text = _("That would be over %(most)s observations. Ask fewer people at a time.")
        raise ActionNotAllowedError(text % {"most": MAX_REQUESTS})
    lock_open_assignment(assignment)
    existing_pairs = set(assignment.observations.values_list("rater", "teacher"))
    created = Observation.objects.bulk_create(
        Observation(term=assignment.round.term, assignment=assignment, rater=rater, teacher=teacher)
        for rater in raters
        for teacher in teachers
        if rater != teacher and (rater.pk, teacher.pk) not in existing_pairs
    )
    if created:
        action = N_("Asked for observations in %(round)s: %(count)s.")
        AuditEvent.record(user, action, round=assignment.round.describe_title(), count=len(created))
        rounds.mark_round_changed(assignment.round)
    recipients = {observation.rater for observation in created}
    return len(created), emails.send_observation_requests(assignment.round, recipients)


@transaction.atomic
def save_observation(
    assignment: SchemeAssignment,
    teacher: User,
    rater: User,
    points: Mapping[str, float],
    grade: str = "",
) -> None:
    """Replace the rater's response with `points`, which maps leaf keys to values in 0..100."""
    permissions.check_can_rate(rater, assignment.source)
    lock_open_assignment(assignment)
    if assignment.source == RatingSource.SELF and rater == teacher:
        assignment.observations.get_or_create(teacher=teacher, rater=rater)
    if not (observation := assignment.observations.filter(teacher=teacher, rater=rater).first()):
        raise ActionNotAllowedError(_("The office has withdrawn this request."))
    observation.points, observation.answered = dict(points), timezone.now()
    observation.save()
    replace_overall_grade(observation, grade)
    action = N_("Filled in a form on %(teacher)s in %(round)s.")
    AuditEvent.record_hidden_from(teacher, rater, action, round=assignment.round.describe_title())
    rounds.mark_round_changed(assignment.round)


def replace_overall_grade(observation: Observation, grade: str) -> None:
    """Store `grade` as the observation's supervisor's grade, or remove that if `grade` is blank."""
    round_ = observation.assignment.round if observation.assignment else None
    observation.grades.exclude(grade=grade, round=round_).delete()
    if grade and round_:
        observation.grades.get_or_create(round=round_, teacher=observation.teacher, grade=grade)


@transaction.atomic
def withdraw_observation(round_: Round, observation: Observation, user: User) -> None:
    permissions.check_can_change_result(user, observation.teacher)
    rounds.lock_round(round_)
    if Observation.objects.filter(pk=observation.pk).delete()[0]:
        action = N_("Withdrew the observation of %(teacher)s by %(rater)s in %(round)s.")
        rater, title = str(observation.rater), round_.describe_title()
        AuditEvent.record_hidden_from(observation.teacher, user, action, rater=rater, round=title)
        rounds.mark_round_changed(round_)


@transaction.atomic
def withdraw_unanswered(round_: Round, observations: QuerySet[Observation], user: User) -> int:
    """Delete those of `observations` that `user` may withdraw in bulk, and return their number."""
    permissions.check_office(user)
    rounds.lock_round(round_)
    count, _counts_by_model = filter_withdrawable(observations, user).delete()
    if count:
        action = N_("Withdrew unanswered requests for observations in %(round)s: %(count)s.")
        AuditEvent.record(user, action, round=round_.describe_title(), count=count)
        rounds.mark_round_changed(round_)
    return count


@transaction.atomic
def enter_grades(round_: Round, teachers: Sequence[User], grade: str, user: User) -> None:
    """Give `grade` to each teacher, replacing any grade that was entered by hand."""
    rounds.mark_round_changed(round_)
    manual_grades = round_.supervisor_grades.filter(upload=None, observation=None)
    manual_grades.filter(teacher__in=teachers).delete()
    for teacher in teachers:
        permissions.check_can_change_result(user, teacher)
        round_.supervisor_grades.create(teacher=teacher, grade=grade)
        action = N_("Entered a supervisor's grade for %(teacher)s in %(round)s.")
        AuditEvent.record(user, action, teacher=str(teacher), round=round_.describe_title())


@transaction.atomic
def remove_grade(grade: SupervisorGrade, user: User) -> None:
    permissions.check_can_change_result(user, grade.teacher)
    rounds.mark_round_changed(grade.round)
    if SupervisorGrade.objects.filter(pk=grade.pk).delete()[0]:
        action = N_("Removed a supervisor's grade of %(teacher)s in %(round)s.")
        AuditEvent.record(
            user, action, teacher=str(grade.teacher), round=grade.round.describe_title()
        )


def lock_open_assignment(assignment: SchemeAssignment) -> None:
    """Lock the round, and raise if it is published or `assignment` has changed version."""
    rounds.lock_round(assignment.round)
    if assignment.round.has_been_published:
        raise ActionNotAllowedError(_("This round is published, so it takes no more observations."))
    unchanged = SchemeAssignment.objects.filter(pk=assignment.pk, version=assignment.version_id)
    if not unchanged.exists():
        raise ActionNotAllowedError(_("The round's scheme has just changed. Open the page again."))
