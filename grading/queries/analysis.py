"""Comparing the groups of a round. The pages, the downloads and the quality report read these."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from django.db import models
from django.db.models import Count, QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from numpy.typing import NDArray

from core.campus.models import College, Course, TeachingClass, User
from evaluation.calculation.sources import STUDENT
from evaluation.models.labels import get_node_name, get_source_label
from grading.calculation.group_figures import (
    GroupFigures,
    ScoredRows,
    count_by_band,
    summarize_groups,
)
from grading.models import ReportSettings, Result, ResultVersion
from grading.queries.college_disclosure import (
    get_disclosed_colleges,
    redact_college_groups,
    redact_small_groups,
)
from grading.queries.comparison import MIN_OTHER_TEACHERS
from grading.queries.overview import list_earlier_versions
from grading.queries.version_figures import ClassKey, VersionFigures, load_version_figures
from numerics.arrays import Floats, Ints

CLASS_SIZE_LIMITS = (30, 60, 100)


class Dimension(models.TextChoices):
    COLLEGE = "college", _("College")
    COURSE = "course", _("Course")
    COURSE_TYPE = "course-type", _("Course type")
    TITLE = "title", _("Job title")
    CLASS_SIZE = "class-size", _("Class size")


CLASS_DIMENSIONS = (Dimension.COURSE, Dimension.COURSE_TYPE, Dimension.CLASS_SIZE)
"""These group classes and average the students' scores. The others average teachers' scores."""


@dataclass(frozen=True)
class ComparisonRow:
    key: Hashable
    """Identifies the group across terms."""
    name: str
    figures: GroupFigures | None
    """None if the group is withheld."""
    weakest_indicator: str = ""
    change: float | None = None


class IndicatorMean(NamedTuple):
    name: str
    mean: float


class SourceCoverage(NamedTuple):
    name: str
    class_count: int
    rated_count: int
    band_counts: list[int]
    """Empty if they are withheld."""

    @property
    def rated_share(self) -> float | None:
        return self.rated_count / self.class_count if self.class_count else None

    @property
    def band_shares(self) -> list[float | None]:
        return [
            count / self.rated_count if self.rated_count else None for count in self.band_counts
        ]


@dataclass(frozen=True)
class RoundAnalysis:
    """The results in `version` that `user` manages, optionally of one college.

    A `user` of None stands for the command line, which sees every result.
    """

    version: ResultVersion
    user: User | None
    college: College | None = None
    withholds_small_groups: bool = False
    """Whether the figures are for readers who may see no teacher's own."""

    @property
    def results(self) -> QuerySet[Result]:
        results = self.version.results.all()
        if self.user:
            results = results.filter_managed_by(self.user)
        return results.filter(college=self.college) if self.college else results

    @cached_property
    def previous(self) -> RoundAnalysis | None:
        version = list_earlier_versions(self.version).first()
        return replace(self, version=version) if version else None

    @cached_property
    def total(self) -> GroupFigures | None:
        """The figures of all teachers in scope, or None if there are none or they are withheld."""
        rows = self._teacher_rows
        if self._is_too_small(rows.teacher_id, rows.score):
            return None
        total = self._summarize(rows, np.zeros_like(rows.grade)).get(0)
        if not (total and self._is_college_report):
            return total
        disclosed = self._get_disclosed_college(self._figures.teachers)
        if disclosed is None:
            return None
        return total if disclosed.grade_counts else replace(total, grade_counts=[])

    @property
    def total_change(self) -> float | None:
        return _compute_change(self.total, self.previous.total if self.previous else None)

    @property
    def has_changed_rule(self) -> bool:
        """Whether `previous` was scored by other settings. The grade scale changes no score."""
        if not self.previous:
            return False
        rule, earlier = self.version.rule, self.previous.version.rule
        return earlier != replace(
            rule, scale=earlier.scale, group=earlier.group, appeal_days=earlier.appeal_days
        )

    def compare_groups(self, dimension: Dimension) -> list[ComparisonRow]:
        """Return each group, with the change of its mean since the last published term."""
        earlier_rows = self.previous._list_groups(dimension) if self.previous else []
        earlier = {row.key: row.figures for row in earlier_rows}
        return [
            replace(row, change=_compute_change(row.figures, earlier.get(row.key)))
            for row in self._list_groups(dimension)
        ]

    def rank_indicators(self) -> list[IndicatorMean]:
        """Return each indicator's mean over the teachers in scope, lowest first."""
        means, rows = self.total.indicator_means if self.total else [], self._figures.teachers
        rated = [
            IndicatorMean(name, mean)
            for name, mean, column in zip(self._indicator_names, means, rows.means.T, strict=False)
            if mean is not None and not self._is_withheld(replace(rows, score=column))
        ]
        return sorted(rated, key=lambda indicator: indicator.mean)

    def compute_source_coverage(self) -> list[SourceCoverage]:
        """Return each source's rated classes by score band.

        Students score a class. Any other source scores a teacher, and so each of their classes.
        """
        figures, minimums = self._figures, ReportSettings.load().band_minimums
        classes = figures.classes.select_rows(self._is_in_scope(figures.classes))
        class_counts = self._count_classes(classes.teacher_id)
        repeats = [class_counts.get(pk, 0) for pk in figures.teachers.teacher_id.tolist()]
        scores = {STUDENT: (figures.classes, classes.score)} | {
            source: (replace(figures.teachers, score=values), np.repeat(values, repeats))
            for source, values in figures.source_scores.items()
            if source != STUDENT
        }
        class_count = sum(class_counts.values())
        return [
            SourceCoverage(
                get_source_label(source),
                class_count,
                sum(counts),
                [] if self._is_withheld(rows) else counts,
            )
            for source, (rows, values) in scores.items()
            if (counts := count_by_band(values, minimums))
        ]

    def get_course_type(self, key: ClassKey) -> str:
        return self._figures.stated_course_types.get(key) or self._roster_types.get(key[1], "")

    @cached_property
    def _roster_types(self) -> dict[str, str]:
        return dict(Course.objects.exclude(kind="").order_by().values_list("code", "kind"))

    @cached_property
    def _college_names(self) -> dict[int, str]:
        return dict(College.objects.values_list("pk", "name")) | {0: gettext("No college")}

    @cached_property
    def _figures(self) -> VersionFigures:
        return load_version_figures(self.version)

    @cached_property
    def _teacher_ids(self) -> Ints:
        return np.array(self.results.values_list("teacher_id", flat=True), dtype=np.intp)

    @cached_property
    def _teacher_rows(self) -> ScoredRows:
        return self._figures.teachers.select_rows(self._is_in_scope(self._figures.teachers))

    @cached_property
    def _indicator_names(self) -> list[str]:
        has_several_schemes = len(self.version.trees) > 1
        return [
            get_node_name(leaf) + (f" ({get_node_name(tree)})" if has_several_schemes else "")
            for tree, leaf in self._figures.indicators
        ]

    def _is_in_scope(self, rows: ScoredRows) -> NDArray[np.bool_]:
        return np.isin(rows.teacher_id, self._teacher_ids)

    @property
    def _is_college_report(self) -> bool:
        """Whether a reader could subtract these figures from those of the university's report."""
        return self.withholds_small_groups and self.college is not None

    def _get_disclosed_college(self, rows: ScoredRows) -> GroupFigures | None:
        """Return the figures of `college` that a table of `rows` by college would disclose."""
        # The keys break ties, so they must be those of the university's table.
        indexes = {pk: index for index, pk in enumerate(self._college_names)}
        keys = np.array([indexes[pk] for pk in rows.college_id.tolist()], np.intp)
        disclosed = redact_small_groups(self._summarize(rows, keys), shares_teachers=False)
        return disclosed.get(indexes[self.college.pk]) if self.college else None

    def _is_withheld(self, rows: ScoredRows) -> bool:
        """Return whether to withhold the scores of those university-wide `rows` in scope."""
        mask = self._is_in_scope(rows)
        if self._is_too_small(rows.teacher_id[mask], rows.score[mask]):
            return True
        if not self._is_college_report:
            return False
        scored_rows = rows.select_rows(~np.isnan(rows.score))
        return not (self.total and self._get_disclosed_college(scored_rows))

    def _is_too_small(self, teacher_ids: Ints, values: Floats) -> bool:
        """Return whether too few of `teacher_ids` have a value for their summary to be shown."""
        return (
            self.withholds_small_groups
            and len(np.unique(teacher_ids[~np.isnan(values)])) < MIN_OTHER_TEACHERS
        )

    def _summarize(self, rows: ScoredRows, keys: Ints) -> dict[int, GroupFigures]:
        return summarize_groups(rows, keys, len(self.version.rule.grades))

    def _count_classes(self, rated_teacher_ids: Ints) -> dict[int, int]:
        """Return each teacher's number of classes: rated or in the roster, whichever is higher."""
        unrated = User.objects.exclude(pk__in=self.version.results.values("teacher"))
        if self.user:
            unrated = unrated.filter(self.user.get_scope_filter("college"))
        if self.college:
            unrated = unrated.filter(college=self.college)
        taught = TeachingClass.teachers.through.objects.filter(
            teachingclass__term=self.version.round.term_id, teachingclass__is_confirmed=True
        )
        roster_counts = dict(taught.values_list("user").annotate(Count("pk")))
        rated_counts = Counter(rated_teacher_ids.tolist())
        return {pk: roster_counts.get(pk, 0) for pk in unrated.values_list("pk", flat=True)} | {
            pk: max(roster_counts.get(pk, 0), rated_counts[pk], 1)
            for pk in self._teacher_ids.tolist()
        }

    def _list_groups(self, dimension: Dimension) -> list[ComparisonRow]:
        rows = self._figures.classes if dimension in CLASS_DIMENSIONS else self._figures.teachers
        groups, indexes = self._assign_groups(dimension)
        mask = self._is_in_scope(rows)
        summaries = self._summarize(rows.select_rows(mask), indexes[mask])
        disclosed_summaries: Mapping[int, GroupFigures | None] = summaries
        if self._is_college_report:
            cells = self._summarize(rows, rows.college_id * len(groups) + indexes)
            # The scope's own groups lack the unpublished result of `user`.
            all_cells = [*cells.values(), *summaries.values()]
            disclosed_summaries = redact_college_groups(summaries, all_cells)
        elif self.withholds_small_groups:
            shares_teachers = dimension in CLASS_DIMENSIONS
            disclosed_summaries = redact_small_groups(summaries, shares_teachers=shares_teachers)
        comparison = [
            ComparisonRow(*groups[index], figures, self._find_weakest_indicator(figures))
            for index, figures in disclosed_summaries.items()
        ]
        if dimension == Dimension.COLLEGE and self.user and not self.user.is_office:
            disclosed = get_disclosed_colleges(self.version, self._figures, self.user)
            names = dict(groups) | {None: gettext("University")}
            comparison += [
                ComparisonRow(key, name, disclosed[key])
                for key, name in names.items()
                if key in disclosed and not self.college
            ]
        return comparison

    def _assign_groups(self, dimension: Dimension) -> tuple[list[tuple[Hashable, str]], Ints]:
        """Return the key and name of each group in display order, and each row's group index."""
        figures, unknown = self._figures, gettext("Not recorded")
        match dimension:
            case Dimension.COLLEGE:
                names = self._college_names
                indexes = {pk: index for index, pk in enumerate(names)}
                college_ids = figures.teachers.college_id.tolist()
                return list(names.items()), np.array([indexes[pk] for pk in college_ids], np.intp)
            case Dimension.TITLE:
                titles = dict(self.version.results.values_list("teacher_id", "teacher__title"))
                teacher_ids = figures.teachers.teacher_id.tolist()
                return _index_labels([titles.get(pk, "") for pk in teacher_ids], unknown)
            case Dimension.COURSE:
                return [
                    (code, name if name == code else f"{name} ({code})" if code else unknown)
                    for code, name in figures.course_names.items()
                ], figures.course_indexes
            case Dimension.COURSE_TYPE:
                return _index_labels(list(map(self.get_course_type, figures.class_keys)), unknown)
        sizes = np.searchsorted(CLASS_SIZE_LIMITS, figures.enrolments)
        labels = [*_list_class_size_labels(), unknown]
        return list(enumerate(labels)), np.where(
            np.isnan(figures.enrolments), len(labels) - 1, sizes
        )

    def _find_weakest_indicator(self, figures: GroupFigures | None) -> str:
        """Return the indicator with the lowest mean, or "" if all means are equal."""
        if figures is None:
            return ""
        means = {mean for mean in figures.indicator_means if mean is not None}
        if len(means) < 2:
            return ""
        return self._indicator_names[figures.indicator_means.index(min(means))]


def list_band_labels() -> list[str]:
    """Return the names of the score bands of `SourceCoverage.band_counts`."""
    minimums = [f"{minimum:g}" for minimum in ReportSettings.load().band_minimums]
    return [
        gettext("%(low)s and over") % {"low": minimums[0]},
        *(
            gettext("%(low)s to under %(high)s") % {"low": low, "high": high}
            for high, low in pairwise(minimums)
        ),
        gettext("Under %(high)s") % {"high": minimums[-1]},
    ]


def _list_class_size_labels() -> list[str]:
    return [
        *(
            gettext("%(low)s to %(high)s students") % {"low": low + 1, "high": high}
            for low, high in pairwise((0, *CLASS_SIZE_LIMITS))
        ),
        gettext("Over %(low)s students") % {"low": CLASS_SIZE_LIMITS[-1]},
    ]


def _index_labels(labels: list[str], blank_name: str) -> tuple[list[tuple[Hashable, str]], Ints]:
    distinct = sorted(set(labels), key=lambda label: (not label, label))
    indexes = {label: index for index, label in enumerate(distinct)}
    return (
        [(label, label or blank_name) for label in distinct],
        np.array([indexes[label] for label in labels], dtype=np.intp),
    )


def _compute_change(current: GroupFigures | None, earlier: GroupFigures | None) -> float | None:
    # A mean of each teacher's own change would disclose the scores of those who joined or left.
    if not current or not earlier or current.mean_score is None or earlier.mean_score is None:
        return None
    return round(current.mean_score - earlier.mean_score, 2)
