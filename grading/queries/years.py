"""Years, their settings in words, and what their results depend on."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.utils.translation import gettext as _

from core.campus.models import User
from core.i18n import N_, TranslatableText, join_list
from evaluation.calculation.tree import compute_fingerprint
from evaluation.models import Round
from grading.calculation.year_settings import YearSettings
from grading.models import Appeal, Result, ResultVersion
from grading.queries.year_input import get_term_versions

AVERAGING_LABELS = {
    "term": N_("Average the terms' scores"),
    "source": N_("Average each source over the terms, then weight the sources"),
}
SETTING_LABELS = {
    "averaging": N_("Yearly score"),
    "lowered_grade_is_ceiling": N_("A grade lowered in a term is the best possible for the year"),
    "streak_years": N_("Consecutive years of the top grade that free a teacher from its quota"),
    "excluded_round_ids": N_("Rounds that do not count"),
}


@dataclass(frozen=True)
class YearSummary:
    version: ResultVersion
    """The latest version of the latest year."""
    needs_correction: bool
    grade_counts: dict[str, int]
    """The number of teachers with each grade of the rule, best first."""


def get_years() -> QuerySet[Round]:
    """Return the yearly assessments, latest first."""
    return Round.including_years.filter(is_yearly=True).select_related("term")


def is_year(round_id: int) -> bool:
    return get_years().filter(pk=round_id).exists()


def get_counted_versions(version: ResultVersion) -> QuerySet[ResultVersion]:
    """Return the term versions that the yearly `version` was computed from, oldest first."""
    versions = ResultVersion.objects.filter(pk__in=version.year_inputs["version_ids"])
    ordered = versions.select_related("round__term").order_by("round__term__code", "round_id")
    return ordered.defer("trees", "group_statistics")


def get_year_summary(user: User) -> YearSummary | None:
    """Summarize the latest year for the teachers whom `user` manages. None if there is no year."""
    versions = ResultVersion.including_years.filter(round__is_yearly=True)
    version = (
        versions.select_related("round__term").order_by("-round__term__code", "-number").first()
    )
    if version is None:
        return None
    results = version.results.filter_managed_by(user)
    counts = dict(results.values_list("grade").annotate(Count("pk")))
    return YearSummary(
        version,
        version.is_correction and not version.is_public,
        {grade: counts.get(grade, 0) for grade in version.rule.grades},
    )


def annotate_yearly_results(user: User, versions: Sequence[ResultVersion]) -> QuerySet[User]:
    """Return the teachers in the published `versions` whom `user` manages.

    Each has the annotations `score_<id>` and `grade_<id>` for the id of each version.
    """
    results = Result.including_years.filter_managed_by(user).filter(teacher=OuterRef("pk"))
    annotations: dict[str, Any] = {
        f"{name}_{version.pk}": Subquery(results.filter(version=version).values(name))
        for version in versions
        for name in ("score", "grade")
    }
    return User.objects.filter(Exists(results.filter(version__in=versions))).annotate(**annotations)


def describe_year_settings(settings: YearSettings) -> dict[str, TranslatableText]:
    """Return the value of each setting in words, by the msgid of its label."""
    none = TranslatableText(N_("None"))
    excluded = Round.objects.filter(pk__in=settings.excluded_round_ids).select_related("term")
    names = tuple(map(str, excluded))
    values = {
        "averaging": TranslatableText(AVERAGING_LABELS[settings.averaging]),
        "lowered_grade_is_ceiling": TranslatableText(
            N_("Yes") if settings.lowered_grade_is_ceiling else N_("No")
        ),
        "streak_years": TranslatableText(str(settings.streak_years))
        if settings.streak_years
        else none,
        "excluded_round_ids": TranslatableText("%(names)s", {"names": names}) if names else none,
    }
    return {SETTING_LABELS[name]: value for name, value in values.items()}


def compute_year_rule_fingerprint(year: Round) -> str:
    return compute_fingerprint([asdict(year.round_rule.rule), asdict(year.year_rule.settings)])


def compare_year_settings(old: YearSettings, new: YearSettings) -> Iterator[TranslatableText]:
    old_values = describe_year_settings(old)
    for label, value in describe_year_settings(new).items():
        if value != old_values[label]:
            params = {"setting": TranslatableText(label), "old": old_values[label], "new": value}
            yield TranslatableText(N_("%(setting)s: from %(old)s to %(new)s."), params)


def compare_year_inputs(published: ResultVersion, draft: ResultVersion) -> Iterator[str]:
    """Yield the causes of a year's draft correction that a term's correction cannot have."""
    new_ids = {*draft.year_inputs["version_ids"]} - {*published.year_inputs["version_ids"]}
    for version in ResultVersion.objects.filter(pk__in=new_ids).select_related("round__term"):
        if version.is_correction:
            yield _("The results of %(round)s were corrected.") % {"round": version.round}
        else:
            yield _("The results of %(round)s were added.") % {"round": version.round}
    for change in compare_year_settings(published.year_settings, draft.year_settings):
        yield _("The rule changed. %(change)s") % {"change": change.render(_)}


def find_year_warnings(year: Round) -> Iterator[str]:
    """Yield each way in which the terms of `year` are incomplete or may still change."""
    excluded_ids = year.year_rule.settings.excluded_round_ids
    counted = [version.round for version in get_term_versions(year).exclude(round__in=excluded_ids)]
    if len({round_.term_id for round_ in counted}) == 1:
        yield _("Only one term counts so far: %(term)s.") % {"term": counted[0].term}
    rounds = Round.objects.filter(term__code__startswith=year.academic_year).exclude(
        pk__in=excluded_ids
    )
    drafts = ResultVersion.objects.filter(published=None)
    appeals = Appeal.objects.filter(answered=None)
    with_drafts = rounds.filter(pk__in=drafts.values("round"))
    with_appeals = rounds.filter(pk__in=appeals.values("result__version__round"))
    for text, subset in (
        (_("Unpublished drafts do not count: %(rounds)s."), with_drafts),
        (_("Appeals are unanswered in: %(rounds)s."), with_appeals),
    ):
        if matching := subset.select_related("term"):
            yield text % {"rounds": join_list(map(str, matching), _)}
