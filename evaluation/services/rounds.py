"""Opening and locking rounds, and signalling changes to them."""

from django.db import transaction

from core.campus.models import Term
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from evaluation import signals
from evaluation.calculation import builtin_schemes
from evaluation.models import RatingSource, Round, Scheme, SchemeAssignment, SchemeVersion


def find_round(term: str, name: str = "") -> Round | None:
    """Return the round `name` of `term`. Raise `InputError` if a blank `name` is ambiguous."""
    rounds = list(Round.objects.filter(term__code=term).select_related("term"))
    if len(rounds) == 1 and not name:
        return rounds[0]
    match = next((round_ for round_ in rounds if round_.name == name), None)
    if rounds and not name and not match:
        names = tuple(round_.name for round_ in rounds)
        text = N_("This term has several rounds: %(names)s. Say which one is meant.")
        raise InputError([Problem(TranslatableText(text, {"names": names}))])
    return match


@transaction.atomic
def open_round(term: str, name: str = "") -> Round:
    """Get or create a round. A new one gets the latest versions of the previous round's schemes."""
    previous = get_previous_round(term)
    round_, is_new = Round.objects.get_or_create(
        term=Term.objects.get_or_create_by_code(term), name=name
    )
    if is_new:
        for source, course_type, scheme in get_inherited_schemes(previous):
            round_.assignments.create(source=source, course_type=course_type, version=scheme.latest)
        signals.round_opened.send(Round, round_=round_, last=previous)
    return round_


def get_previous_round(term: str) -> Round | None:
    return Round.objects.filter(term__code__lte=term).first()


def get_inherited_schemes(previous: Round | None) -> list[tuple[str, str, Scheme]]:
    """Return (source, course type, scheme) for each assignment that a new round starts with."""
    if previous is None:
        return [(RatingSource.STUDENT, "", _choose_initial_scheme())]
    return [
        (assignment.source, assignment.course_type, assignment.version.scheme)
        for assignment in previous.assignments.all()
    ]


def _choose_initial_scheme() -> Scheme:
    """Return the office's first scheme with no other source or course type, or else the default.

    A default scheme that the office has edited takes precedence.
    """
    default = Scheme.objects.get(builtin=builtin_schemes.DEFAULT_SCHEME)
    if default.latest.stored_tree != builtin_schemes.SCHEMES[default.builtin].to_json():
        return default
    other_uses = SchemeAssignment.objects.exclude(source=RatingSource.STUDENT, course_type="")
    own = Scheme.objects.filter(builtin="").exclude(pk__in=other_uses.values("version__scheme"))
    return own.first() or default


def lock_round(round_: Round) -> None:
    """Refresh `round_` and lock its row until the transaction ends."""
    round_.refresh_from_db(from_queryset=Round.including_years.select_for_update())


def mark_round_changed(round_: Round) -> None:
    round_.increment_revision()
    signals.round_changed.send(Round, round_=round_)


def has_ratings(assignment: SchemeAssignment) -> bool:
    answered = assignment.observations.filter(points__isnull=False)
    batches = assignment.batches.exclude_undone()
    return batches.exists() or answered.exists() or has_pending_ratings(assignment)


def has_pending_ratings(assignment: SchemeAssignment) -> bool:
    responses = signals.pending_ratings_requested.send(SchemeAssignment, assignment=assignment)
    return any(response for _receiver, response in responses)


def can_switch_version(assignment: SchemeAssignment, version: SchemeVersion) -> bool:
    """Return True if `assignment` has no ratings, or `version` has the same scheme and leaves."""
    same_scheme = version.scheme_id == assignment.version.scheme_id
    return not has_ratings(assignment) or (
        same_scheme and _get_full_marks(version) == _get_full_marks(assignment.version)
    )


def switch_version(assignment: SchemeAssignment, version: SchemeVersion) -> None:
    assignment.version = version
    assignment.save()
    mark_round_changed(assignment.round)


def _get_full_marks(version: SchemeVersion) -> dict[str, float | None]:
    return {leaf.key: leaf.full_marks for leaf in version.tree.leaves}
