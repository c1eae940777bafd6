"""The office's choice of a round's scheme for each source and type of course."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation import permissions
from evaluation.models import RatingSource, Round, SchemeAssignment, SchemeVersion
from evaluation.services import rounds, schemes


@transaction.atomic
def assign_scheme(
    round_: Round, source: str, version: SchemeVersion, user: User, course_type: str = ""
) -> SchemeAssignment:
    permissions.check_office(user)
    if course_type and source != RatingSource.STUDENT:
        raise ActionNotAllowedError(_("Only students rate by type of course."))
    schemes.lock_scheme(version.scheme)  # an unused version could be edited in place meanwhile
    version = SchemeVersion.objects.get(pk=version.pk)
    rounds.lock_round(round_)
    assignment = round_.assignments.filter(source=source, course_type=course_type).first()
    if assignment and assignment.version == version:
        return assignment
    if assignment and not rounds.can_switch_version(assignment, version):
        raise ActionNotAllowedError(
            _(
                "This round holds ratings by “%(scheme)s”, and they do not fit the indicators of "
                "“%(other)s”. Undo those uploads and withdraw those observations first."
            )
            % {"scheme": assignment.version, "other": version}
        )
    assignment = assignment or SchemeAssignment(
        round=round_, source=source, course_type=course_type
    )
    rounds.switch_version(assignment, version)
    action = N_("Set the scheme “%(scheme)s” for %(round)s.")
    AuditEvent.record(user, action, scheme=version.describe_name(), round=round_.describe_title())
    return assignment


def add_sources(round_: Round, sources: Iterable[str]) -> None:
    """Assign the scheme of a bare total to each of `sources` that has no scheme in `round_`."""
    assigned = set(round_.assignments.values_list("source", flat=True))
    for source in sources:
        if source not in assigned:
            round_.assignments.create(source=source, version=schemes.get_total_scheme().latest)


def get_removal_blocker(assignment: SchemeAssignment) -> str:
    """Return the reason why `assignment` cannot be removed, or "" if it can."""
    if rounds.has_ratings(assignment):
        return _("It holds ratings, so it cannot be removed or swapped for other indicators.")
    if assignment.source == RatingSource.STUDENT and not assignment.course_type:
        return _("A round always has a general scheme for students.")
    return ""


@transaction.atomic
def remove_assignment(assignment: SchemeAssignment, user: User) -> None:
    """Delete `assignment` and its unanswered observation requests."""
    permissions.check_office(user)
    rounds.lock_round(assignment.round)
    if reason := get_removal_blocker(assignment):
        raise ActionNotAllowedError(reason)
    assignment.observations.all().delete()
    if SchemeAssignment.objects.filter(pk=assignment.pk).delete()[0]:
        action = N_("Removed the scheme “%(scheme)s” from %(round)s.")
        AuditEvent.record(
            user,
            action,
            scheme=assignment.version.describe_name(),
            round=assignment.round.describe_title(),
        )
        rounds.mark_round_changed(assignment.round)


def find_upgrade(assignment: SchemeAssignment) -> SchemeVersion | None:
    """Return the newest later version of the scheme that fits the assignment's ratings."""
    newer = assignment.version.scheme.versions.filter(
        number__gt=assignment.version.number
    ).order_by("-number")
    return next(
        (version for version in newer if rounds.can_switch_version(assignment, version)), None
    )
