"""Loading everything that a round's calculation needs from the database."""

from collections.abc import Iterable

from django.db.models import F

from core.campus.models import Course, TeachingClass, User
from core.spreadsheets import cells
from core.training.models import TrainedModel
from evaluation.models import ClassRatings, RatingSource, Round, SchemeAssignment
from evaluation.queries.ratings import load_rating_sets
from grading.calculation.networks import Networks
from grading.calculation.round_scores import ScoringInput
from grading.calculation.rule import Rule
from grading.models import Result, ResultVersion, RoundRule, VersionStage
from numerics.learning import Model

# The names of the two training sources.
WEIGHTED_SCORES = "weighted-scores"  # trained for a scheme assignment, whose weights it learns
SUPERVISOR_GRADES = "supervisor-grades"  # trained for a scheme, over all its rounds


def load_scoring_input(round_: Round, rule: Rule) -> ScoringInput:
    classes = TeachingClass.objects.filter(term=round_.term_id, enrolment__gt=0)
    enrolments = classes.values_list("course__code", "name", "enrolment")
    assignments = list(
        round_.assignments.filter(source=RatingSource.STUDENT).select_related("version")
    )
    active = TrainedModel.objects.filter(active=True)
    of_record = TrainedModel.objects.filter(pk=rule.network or 0)
    decisions = round_.decisions.filter_in_force()
    return ScoringInput(
        rating_sets=load_rating_sets(round_),
        colleges=_get_teacher_colleges(round_),
        enrolments={(course, name): size or 0 for course, name, size in enrolments},
        decisions=dict(decisions.values_list("teacher__username", "grade")),
        network_of_record=_match_networks(assignments, of_record),
        score_networks=_match_networks(assignments, active.filter(source=WEIGHTED_SCORES)),
        grade_networks=_match_networks(assignments, active.filter(source=SUPERVISOR_GRADES)),
        course_types=_get_roster_types() if rule.course_types else {},
    )


def has_class(round_: Round, course: str, class_name: str) -> bool:
    """Return whether the round's ratings or term have the class, or any if its name is blank."""
    rated = ClassRatings.objects.filter(batch__assignment__round=round_, course=course)
    listed = TeachingClass.objects.filter(term=round_.term_id, course__code=course)
    if class_name:
        rated, listed = rated.filter(class_name=class_name), listed.filter(name=class_name)
    return listed.exists() or rated.exists()


def list_course_types(round_: Round) -> list[str]:
    """Return the types in the roster and in the round's ratings files."""
    rated = ClassRatings.objects.filter(batch__assignment__round=round_)
    types = {*rated.values_list("course_type", flat=True).distinct()}
    types.update(Course.objects.order_by().values_list("kind", flat=True).distinct())
    return sorted(set(map(cells.parse_label, types)) - {""})


def has_final_version(round_: Round) -> bool:
    return round_.result_versions.filter(stage=VersionStage.FINAL).exists()


def count_moved_teachers(version: ResultVersion) -> int:
    """Count the teachers whose college in the roster differs from the one in `version`."""
    results = version.results.filter(teacher__merged_into=None)
    unmoved = results.filter(college=F("teacher__college")) | results.filter(
        college=None, teacher__college=None
    )
    return results.count() - unmoved.count()


def get_training_subjects(assignment: SchemeAssignment) -> dict[str, str]:
    """Return the `TrainedModel.subject` of the networks for `assignment`, by training source."""
    return {
        WEIGHTED_SCORES: str(assignment.pk),
        SUPERVISOR_GRADES: str(assignment.version.scheme_id),
    }


def get_input_names(assignment: SchemeAssignment, source: str) -> tuple[str, ...]:
    """Return the input names that a network must have to apply to `assignment`.

    For weighted scores they include the weights, so a change of weights retires the network.
    """
    tree = assignment.version.tree
    if source == WEIGHTED_SCORES:
        return tuple(
            f"{indicator.path[-1]} ({indicator.weight * 100:.6g}%)" for indicator in tree.indicators
        )
    return tuple(leaf.name for leaf in tree.leaves)


def _get_roster_types() -> dict[str, str]:
    """Return each course's type by its code, and by its name if no namesake has another type.

    A ratings file with no course codes identifies its courses by name.
    """
    courses = list(Course.objects.order_by().values_list("code", "name", "kind"))
    by_name: dict[str, str] = {}
    for _code, name, kind in courses:
        by_name[name] = kind if name and by_name.get(name, kind) == kind else ""
    types = by_name | {code: kind for code, _name, kind in courses}
    return {course: cells.parse_label(kind) for course, kind in types.items() if kind}


def _get_teacher_colleges(round_: Round) -> dict[str, int | None]:
    """Return the college in which each teacher is ranked, by staff number."""
    colleges: dict[str, int | None] = dict(User.objects.values_list("username", "college"))
    if not _uses_current_colleges(round_):
        published = Result.objects.filter_in_effect().filter(version__round=round_)
        colleges.update(published.values_list("teacher__username", "college"))
    return colleges


def _uses_current_colleges(round_: Round) -> bool:
    """Return whether the roster overrides the colleges that `round_` was published with.

    By default a change of college corrects the latest term's rounds, and is a later transfer for
    the rounds of earlier terms.
    """
    if has_final_version(round_):
        return False
    choice = RoundRule.objects.get(round=round_).uses_current_colleges
    if choice is None:
        return not Round.objects.filter(term__code__gt=round_.term.code).exists()
    return choice


def _match_networks(
    assignments: list[SchemeAssignment], trained_models: Iterable[TrainedModel]
) -> Networks:
    networks = {}
    for trained in trained_models:
        for assignment in assignments:
            if get_training_subjects(assignment).get(trained.source) == trained.subject:
                model = Model.from_json(trained.serialized_model)
                if model.input_names == get_input_names(assignment, trained.source):
                    networks[assignment.pk] = model
    return networks
