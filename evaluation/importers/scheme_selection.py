"""Choosing the scheme by which a ratings file is parsed, and its assignment in the round."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from core.campus.models import Course
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.importers import ImportResult
from evaluation.models import RatingSource, Round, Scheme, SchemeAssignment, SchemeVersion
from evaluation.parsers.ratings import RatedClass
from evaluation.services import rounds, schemes


def get_source(options: Mapping[str, Any]) -> str:
    return str(options.get("source", RatingSource.STUDENT))


def get_assigned_versions(options: Mapping[str, Any]) -> list[SchemeVersion]:
    """Return the versions that the upload's source has in its round, or would have in a new one."""
    source = get_source(options)
    if round_ := rounds.find_round(options["term"], options.get("round", "")):
        assignments = round_.assignments.filter(source=source).order_by("course_type")
        return [assignment.version for assignment in assignments]
    inherited = rounds.get_inherited_schemes(rounds.get_previous_round(options["term"]))
    return [
        scheme.latest
        for inherited_source, _course_type, scheme in sorted(inherited, key=itemgetter(1))
        if inherited_source == source
    ]


def get_candidate_versions(options: Mapping[str, Any]) -> list[SchemeVersion]:
    """Return the scheme versions to try on a file with these upload options, in order."""
    versions = get_assigned_versions(options)
    if scheme_id := options.get("scheme"):
        matching = [version for version in versions if str(version.scheme_id) == str(scheme_id)]
        return matching[:1] or [Scheme.objects.get(pk=scheme_id).latest]
    default = schemes.get_builtin_scheme()
    if all(version.scheme_id != default.pk for version in versions):
        versions.append(default.latest)
    return versions


def find_assignment(round_: Round, source: str, version: SchemeVersion) -> SchemeAssignment | None:
    """Return the assignment that has the scheme of `version`, or else the general one."""
    assignments = round_.assignments.filter(source=source).order_by("course_type")
    return (
        assignments.filter(version__scheme=version.scheme_id).first()
        or assignments.filter(course_type="").first()
    )


def resolve_assignment(
    round_: Round, source: str, version: SchemeVersion, result: ImportResult, *, may_change: bool
) -> SchemeAssignment:
    """Return the assignment of `version`, creating or switching one if `may_change` is set."""
    assignment = find_assignment(round_, source, version)
    if assignment and assignment.version == version:
        return assignment
    if not may_change or (assignment and not rounds.can_switch_version(assignment, version)):
        text = N_("%(round)s is not rated by the scheme “%(scheme)s”.")
        remedy = N_("Use the round's scheme, or have the office add this one for a type of course.")
        params = {"round": str(round_.term), "scheme": version.tree.describe_name()}
        raise InputError([Problem(TranslatableText(text, params), TranslatableText(remedy))])
    previous_scheme_id = assignment.version.scheme_id if assignment else None
    result.record_change("assignment", assignment and assignment.version_id)
    assignment = assignment or SchemeAssignment(round=round_, source=source)
    assignment.version = version
    assignment.save()
    result.undo_data |= {"assignment": assignment.pk, "scheme": previous_scheme_id}
    text = N_("The round will use the scheme “%(scheme)s”.")
    result.changes.append(TranslatableText(text, {"scheme": version.tree.describe_name()}))
    return assignment


def check_course_types(assignment: SchemeAssignment, rows: Sequence[RatedClass]) -> None:
    """Raise `InputError` for each course whose type the round rates by another scheme version."""
    assignments = assignment.round.assignments.filter(source=assignment.source)
    version_ids = dict(assignments.values_list("course_type", "version"))
    types = dict(Course.objects.exclude(kind="").values_list("code", "kind"))
    message = TranslatableText(N_("The round rates this type of course by another scheme."))
    remedy = TranslatableText(
        N_("Upload these classes in a file of their own, or correct the course's type.")
    )
    problems = [
        Problem(message, remedy, row.sheet, row.cell, f"{row.course} {course_type}")
        for row in rows
        if (course_type := row.course_type or types.get(row.course))
        and version_ids.get(course_type, version_ids.get("")) != assignment.version_id
    ]
    if problems:
        raise InputError(problems)
