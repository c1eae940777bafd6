"""What the office must know before it publishes a draft."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from core.campus.models import User
from core.i18n import join_list
from core.uploads.models import Upload
from evaluation.models import Observation, Round
from evaluation.models.labels import get_source_label
from evaluation.services.rounds import has_pending_ratings, has_ratings
from grading.calculation.grades import NO_GRADE
from grading.calculation.teacher_results import ReviewFlag
from grading.models import DecisionStatus, Result, ResultVersion, VersionStage
from grading.models.rules import DECISION_KEYS
from grading.queries.comments import count_dropped_comments
from grading.queries.limits import find_exceeded_limits
from grading.queries.rule_settings import compare_rules
from grading.queries.sign_offs import get_sign_off_statuses
from grading.queries.years import compare_year_inputs, find_year_warnings
from numerics.grades import round_half_up

type ComparedRow = dict[str, Any]
"""Some fields of a `Result`. It is empty for a teacher who has no result in the version."""

_DECISION_FIELDS = tuple(f"breakdown__{key}" for key in DECISION_KEYS.values())
_LISTED_FIELDS = ("score", "grade", "college__name", *_DECISION_FIELDS)
_RANK_FIELDS = ("rank", "college_rank")


@dataclass(frozen=True)
class DraftChanges:
    """How a draft correction differs from the published version."""

    causes: list[str]
    teachers: list[dict[str, Any]]
    """A row for each teacher whose score, grade, college or decision changes."""
    reranked_count: int
    """The number of other teachers whose rank changes."""


def find_blockers(draft: ResultVersion) -> Iterator[str]:
    """Yield each reason why `draft` cannot be published."""
    if draft.is_stale:
        yield _("The results are being computed again. Wait for them and check them.")
    if not draft.is_correction and any(map(has_pending_ratings, draft.round.assignments.all())):
        yield _("This round's online survey is not closed, so its responses are not counted yet.")
    counts = draft.results.aggregate(
        tied=Count("pk", filter=Q(flags__contains=ReviewFlag.TIE)),
        unscored=Count("pk", filter=Q(flags__contains=ReviewFlag.UNSCORED)),
        obsolete=Count("pk", filter=~Q(grade__in=[*draft.rule.grades, *NO_GRADE])),
    )
    texts = {
        "tied": _(
            "Teachers tied across the line between two grades: %(count)s. "
            "Open each one's report and decide their grade."
        ),
        "unscored": _(
            "Teachers whom the method of record cannot score: %(count)s. Choose another method, "
            "or a network trained on the present scheme, or decide their grade."
        ),
        "obsolete": _(
            "Overrides to a grade that the rule no longer has: %(count)s. "
            "Withdraw them, or decide those grades again."
        ),
    }
    yield from (text % {"count": counts[name]} for name, text in texts.items() if counts[name])
    if not draft.is_correction and (count := _count_lowered_without_college(draft)):
        text = (
            _(
                "Teachers with no college in their last round, who share one limit and got a "
                "lower grade by it: %(count)s. Decide their grade, or change the rule to rank "
                "within the university."
            )
            if draft.round.is_yearly
            else _(
                "Teachers with no college, who share one limit and got a lower grade by it: "
                "%(count)s. Set their college under Staff, decide their grade, or change the "
                "rule to rank within the university."
            )
        )
        yield text % {"count": count}


def _count_lowered_without_college(draft: ResultVersion) -> int:
    """Count the teachers with no college and no decision whose grade a share limit lowered.

    Under limits by college they form a group of their own, often of one, whose limits are 0.
    """
    scale, scored = draft.rule.scale, draft.results.filter(score__isnull=False)
    is_limited_by_college = scale.has_limits and draft.rule.group == "college"
    if not (is_limited_by_college and scored.exclude(college=None).exists()):
        return 0
    decided = draft.round.decisions.filter_in_force().values("teacher")
    rows = scored.filter(college=None).exclude(teacher__in=decided)
    count = 0
    for score, grade, breakdown in rows.values_list("score", "grade", "breakdown"):
        unlimited = scale.names[(round_half_up(score or 0) < scale.min_scores).sum()]
        # No limit lowered a grade that a network gave, or that equals a term's ceiling.
        count += not breakdown.get("grade_is_given") and grade not in {
            unlimited,
            breakdown.get("term_ceiling"),
        }
    return count


def find_warnings(round_: Round, user: User) -> Iterator[str]:
    """Yield what publishing now would leave out, and the limits that overrides exceed."""
    yield from (limit.describe() for limit in find_exceeded_limits(round_, user))
    if count := round_.decisions.filter(status=DecisionStatus.PROPOSED).count():
        text = _("Proposed exemptions that are not settled, and so do not apply: %(count)s.")
        yield text % {"count": count}
    if round_.is_yearly:
        yield from find_year_warnings(round_)
    draft = round_.result_versions.filter(published=None).first()
    if draft:
        yield from _find_missing_sources(draft)
    if draft and (draft.stage == VersionStage.REVIEW or round_.sign_offs.exists()):
        statuses = get_sign_off_statuses(draft)
        if unsigned := [status.college.name for status in statuses if not status.is_signed]:
            text = _("Colleges that have not signed off these results: %(colleges)s.")
            yield text % {"colleges": join_list(unsigned, _)}
    unanswered = Observation.objects.filter(assignment__round=round_, answered=None)
    if not round_.has_been_published and (count := unanswered.count()):
        text = _("Observations not filled in yet, which publishing closes: %(count)s.")
        yield text % {"count": count}


def _find_missing_sources(draft: ResultVersion) -> Iterator[str]:
    flagged = draft.results.exclude(score=None).filter(flags__contains=ReviewFlag.SOURCE_MISSING)
    if not (count := flagged.count()):
        return
    if not draft.round.is_yearly:
        rated = {item.source for item in draft.round.assignments.all() if has_ratings(item)}
        if unrated := [source for source in draft.rule.sources if source not in rated]:
            text = _("The rule gives weight to sources that have no scores yet: %(sources)s.")
            yield text % {"sources": join_list(map(get_source_label, unrated), _)}
    text = _("Teachers who lack a source, whose weight goes to their other sources: %(count)s.")
    yield text % {"count": count}


def find_affected_teachers(draft: ResultVersion, users: QuerySet[User]) -> list[User]:
    """Return the active `users` whose score or grade is new or changed in `draft`."""
    results = Result.including_years.filter(version__round=draft.round_id)
    old, new = (
        set(results.filter(version__number=number).values_list("teacher", "score", "grade"))
        for number in (draft.number - 1, draft.number)
    )
    teacher_ids = {teacher_id for teacher_id, _score, _grade in old ^ new}
    return [user for user in users.filter(is_active=True) if user.pk in teacher_ids]


def compare_with_published(draft: ResultVersion, user: User) -> DraftChanges:
    """Compare a draft correction with the version before it, for the teachers `user` manages."""
    published = draft.round.result_versions.get(number=draft.number - 1)
    managed = Result.including_years.filter_managed_by(user).filter(version__in=[published, draft])
    teacher_ids = managed.exclude(teacher=user).values("teacher")
    old_rows, new_rows = (
        {
            row["teacher__username"]: row
            for row in version.results.filter(teacher__in=teacher_ids).values(
                "teacher__username", "teacher__name", "teacher__merged_into",
                "responses", "response_rate", *_LISTED_FIELDS, *_RANK_FIELDS,
            )
        }
        for version in (published, draft)
    )  # fmt: skip
    pairs = [
        (old_rows.get(number, {}), new_rows.get(number, {}))
        for number in sorted(old_rows | new_rows)
    ]
    causes = [*_compare_inputs(published, draft), *_compare_teachers(pairs)]
    if not causes and draft.round.is_yearly:
        causes = [_("An earlier year's results changed, or duplicate accounts were merged.")]
    return DraftChanges(
        causes or [_("Other data of this round changed, such as observations or a course's name.")],
        [_build_change_row(*pair) for pair in pairs if _differs(*pair, *_LISTED_FIELDS)],
        sum(
            _differs(*pair, *_RANK_FIELDS) and not _differs(*pair, *_LISTED_FIELDS)
            for pair in pairs
        ),
    )


def _compare_inputs(published: ResultVersion, draft: ResultVersion) -> Iterator[str]:
    if draft.round.is_yearly:
        yield from compare_year_inputs(published, draft)
    old_uploads, new_uploads = set(published.uploads), set(draft.uploads)
    for text, upload_ids in (
        (_("Ratings were uploaded: %(files)s."), new_uploads - old_uploads),
        (_("Uploads were undone: %(files)s."), old_uploads - new_uploads),
    ):
        if upload_ids:
            uploads = Upload.objects.filter(pk__in=upload_ids).order_by("pk")
            yield text % {"files": join_list(uploads.values_list("file_name", flat=True), _)}
    for change in compare_rules(published.rule, draft.rule):
        yield _("The rule changed. %(change)s") % {"change": change.render(_)}
    if set(published.schemes.values_list("pk")) != set(draft.schemes.values_list("pk")):
        yield _("A scheme or its weights changed.")
    if count_dropped_comments(published, draft.commented_ratings.values_list("pk", flat=True)):
        yield _("Some comments of the published version are not in this draft.")


def _compare_teachers(pairs: list[tuple[ComparedRow, ComparedRow]]) -> Iterator[str]:
    in_both = [(old, new) for old, new in pairs if old and new]
    counts = {
        _("Teachers whose exemption or override changed: %(count)s."): sum(
            _differs(*pair, *_DECISION_FIELDS) for pair in in_both
        ),
        _("Teachers whose college changed: %(count)s."): sum(
            _differs(*pair, "college__name") for pair in in_both
        ),
        _("Teachers whose classes' enrolment changed: %(count)s."): sum(
            _differs(*pair, "response_rate") and not _differs(*pair, "responses")
            for pair in in_both
        ),
        _("Duplicate accounts that were merged: %(count)s."): sum(
            bool(old.get("teacher__merged_into")) for old, _new in pairs
        ),
    }
    yield from (text % {"count": count} for text, count in counts.items() if count)


def _differs(old: ComparedRow, new: ComparedRow, *field_names: str) -> bool:
    return any(old.get(name) != new.get(name) for name in field_names)


def _build_change_row(old: ComparedRow, new: ComparedRow) -> dict[str, Any]:
    return {
        "teacher": (new or old)["teacher__username"],
        "name": (new or old)["teacher__name"],
        "college": old.get("college__name"),
        "score": old.get("score"),
        "grade": old.get("grade"),
        "new_college": new.get("college__name"),
        "new_score": new.get("score"),
        "new_grade": new.get("grade"),
    }
