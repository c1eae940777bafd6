"""Storing computed results as the draft of a round or a year."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from django.utils import timezone

from core.campus.bulk import analyze_on_commit, insert_tuples
from evaluation.models import RatingBatch, Round
from grading.calculation.rule import Rule
from grading.models import Result, ResultVersion
from grading.queries.comments import count_dropped_comments
from grading.services.sign_offs import void_changed_sign_offs

ADVISORY_FIELDS = ("network_score", "network_grade", "supervised_grade", "flags")

type ResultRow = dict[str, Any]
"""The field values of one `Result`."""


@dataclass(frozen=True)
class DraftContent:
    """Computed results, and the fields of `ResultVersion` that describe them."""

    round: Round
    """As it was read before the computation, with the `revision` of that moment."""
    rule: Rule
    rows: list[ResultRow]
    group_statistics: dict[str, Any]
    trees: dict[int, Any] = field(default_factory=dict)
    commented_ratings_ids: list[int] = field(default_factory=list)
    year_inputs: dict[str, Any] | None = None


def save_draft(content: DraftContent) -> None:
    """Store `content` as the round's draft, or delete the draft if nothing published would change.

    New comments alone need no correction, since they await release. Dropping one does.
    """
    round_, ratings_ids = content.round, content.commented_ratings_ids
    if Round.including_years.select_for_update().get(pk=round_.pk).revision != round_.revision:
        return  # the concurrent change has queued its own scoring job
    versions = round_.result_versions
    published = versions.filter_in_effect().first()
    if published and published.draft_discarded:
        if published.revision == round_.revision:
            return  # a repeated job must not restore the discarded draft
        versions.filter(pk=published.pk).update(draft_discarded=False)
    drafts = versions.filter(published=None)
    if (
        published
        and has_same_results(published, content)
        and not count_dropped_comments(published, ratings_ids)
    ):
        drafts.delete()
        versions.filter(pk=published.pk).update(revision=round_.revision)
        published.commented_ratings.set(ratings_ids)
        update_advisory_fields(published, content.rows)
    elif content.rows or published:
        number = published.number + 1 if published else 1
        _write_draft(drafts.first() or ResultVersion(round=round_, number=number), content)
    else:
        drafts.delete()
    void_changed_sign_offs(round_)


def has_same_results(version: ResultVersion, content: DraftContent) -> bool:
    if version.rule != content.rule or version.results.count() != len(content.rows):
        return False
    if _get_year_settings(version.year_inputs) != _get_year_settings(content.year_inputs):
        return False
    by_teacher = {row["teacher_id"]: _omit_advisory_fields(row) for row in content.rows}
    field_names = next(iter(by_teacher.values()), ())
    stored_rows = version.results.values(*field_names).iterator()
    return all(stored == by_teacher.get(stored["teacher_id"]) for stored in stored_rows)


def update_advisory_fields(version: ResultVersion, rows: list[ResultRow]) -> None:
    by_teacher = {row["teacher_id"]: row for row in rows}
    for stored in version.results.values("pk", "teacher_id", *ADVISORY_FIELDS):
        if row := by_teacher.get(stored["teacher_id"]):
            values = {name: row[name] for name in ADVISORY_FIELDS if name in row}
            if any(stored[name] != value for name, value in values.items()):
                version.results.filter(pk=stored["pk"]).update(**values)


def _write_draft(draft: ResultVersion, content: DraftContent) -> None:
    round_ = content.round
    batches = RatingBatch.objects.exclude_undone().filter(assignment__round=round_).order_by("pk")
    draft.revision, draft.computed = round_.revision, timezone.now()
    draft.digest = _compute_digest(content)
    draft.stored_rule, draft.year_inputs = asdict(content.rule), content.year_inputs
    draft.trees, draft.group_statistics = content.trees, content.group_statistics
    draft.uploads = list(batches.values_list("upload", flat=True))
    draft.save()
    draft.schemes.set(round_.assignments.values_list("version", flat=True))
    draft.commented_ratings.clear()
    link_model = ResultVersion.commented_ratings.through
    insert_tuples(
        link_model,
        ["resultversion_id", "classratings_id"],
        [(draft.pk, ratings_id) for ratings_id in content.commented_ratings_ids],
    )
    draft.results.only("pk", "version").delete()
    Result.including_years.bulk_create(Result(version=draft, **row) for row in content.rows)
    row_count = len(content.rows) + len(content.commented_ratings_ids)
    analyze_on_commit(row_count, ResultVersion, Result, link_model)


def _get_year_settings(year_inputs: dict[str, Any] | None) -> Any:
    return year_inputs and year_inputs["settings"]


def _omit_advisory_fields(row: ResultRow) -> ResultRow:
    return {name: value for name, value in row.items() if name not in ADVISORY_FIELDS}


def _compute_digest(content: DraftContent) -> str:
    rows = [_omit_advisory_fields(row) for row in content.rows]
    values = [asdict(content.rule), _get_year_settings(content.year_inputs), rows]
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
