"""For the office and college staff: the stage of the latest round, and its results."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from django.db.models import Count
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from core.campus.models import User
from core.i18n import join_sentences
from core.ui import charts
from core.ui.templatetags import format_percent
from evaluation.models import Round
from grading.models import ResultVersion, VersionStage
from grading.queries import overview
from grading.queries.trend import get_earlier_means
from numerics.grades import round_half_up
from surveys.models import Survey, SurveyState
from xuejian.dashboard.caching import DashboardCache
from xuejian.dashboard.response_rates import build_response_rate_tile
from xuejian.dashboard.widgets import (
    DashboardChart,
    DashboardLink,
    DashboardSection,
    DashboardTile,
    GradeShare,
    TermStep,
)

_STEP_INDEXES = {
    VersionStage.DRAFT.value: 1,
    VersionStage.REVIEW.value: 1,
    VersionStage.PUBLISHED.value: 2,
    VersionStage.FINAL.value: 3,
}


def build_round_sections(user: User, cache: DashboardCache) -> Iterator[DashboardSection]:
    """Yield the latest round, and the latest results too if they are another round's."""
    if (round_ := Round.objects.select_related("term").first()) is None:
        return
    surveys = Survey.objects.filter(state__in=[SurveyState.OPEN, SurveyState.CLOSING])
    survey = surveys.filter(round=round_).first()
    versions = ResultVersion.objects.select_related("round__term").defer(
        "trees", "group_statistics"
    )
    version = versions.order_by("-round__term__code", "-round_id", "-number").first()
    own_version = version if version and version.round_id == round_.pk else None
    results_url = reverse("grading:results", args=[round_.pk])
    steps = _build_steps(results_url, own_version, survey)
    survey_tiles = []
    if survey:
        build_tile = partial(build_response_rate_tile, survey, user, survey.get_absolute_url())
        survey_tiles.append(cache.get_or_build(f"survey-{survey.pk}", build_tile))
    if own_version:
        section = _get_results_section(own_version, user, cache)
        yield replace(section, steps=steps, tiles=[*survey_tiles, *section.tiles])
        return
    links = [DashboardLink(_("Upload ratings"), results_url)]
    links.append(DashboardLink(_("Online surveys"), reverse("surveys:list")))
    yield DashboardSection(str(round_), survey_tiles, links, steps=steps)
    if version:
        yield _get_results_section(version, user, cache)


def _build_steps(
    results_url: str, version: ResultVersion | None, open_survey: Survey | None
) -> list[TermStep]:
    current = _STEP_INDEXES[version.stage] if version and not open_survey else 0
    steps = [
        (
            pgettext("term stage", "Collecting"),
            open_survey.get_absolute_url() if open_survey else results_url,
        ),
        (pgettext("term stage", "Reviewing"), results_url),
        (str(VersionStage.PUBLISHED.label), results_url),
        (str(VersionStage.FINAL.label), results_url),
    ]
    return [TermStep(*step, index < current, index == current) for index, step in enumerate(steps)]


def _get_results_section(
    version: ResultVersion, user: User, cache: DashboardCache
) -> DashboardSection:
    key = f"results-{version.pk}-{version.revision}-{version.round.revision}-{version.stage}"
    return cache.get_or_build(key, partial(_build_results_section, version, user))


def _build_results_section(version: ResultVersion, user: User) -> DashboardSection:
    results_url, analysis_url, report_url = (
        reverse(name, args=[version.round_id])
        for name in ("grading:results", "grading:analysis", "quality-report")
    )
    results = version.results.filter_managed_by(user)
    totals = overview.compute_totals(results)
    if totals["mean_score"] is None:
        links = [DashboardLink(_("Results"), results_url)]
        return DashboardSection(str(version.round), [], links, _("No teacher has a score yet."))
    mean = float(round_half_up(totals["mean_score"]))
    means = get_earlier_means(version, None if user.is_office else user.college_id)
    change = ""
    if means and (last_mean := list(means.values())[-1]) is not None:
        change = _("%(change)s since last term") % {"change": f"{mean - last_mean:+.2f}"}
    rate = totals["mean_response_rate"]
    tiles = [
        DashboardTile(_("Mean score"), f"{mean:.2f}", analysis_url, change),
        DashboardTile(
            _("Teachers with a score"),
            f"{totals['scored_count']} / {totals['teacher_count']}",
            results_url,
            _("Marked for review: %(count)s") % {"count": totals["flagged_count"]},
        ),
        DashboardTile(
            _("Mean response rate (classes with responses)"),
            format_percent(rate, 1),
            analysis_url,
            _("Responses: %(count)s") % {"count": totals["response_count"]},
            progress=rate,
        ),
    ]
    if survey := Survey.objects.filter(round=version.round, state=SurveyState.CLOSED).first():
        tiles.insert(0, build_response_rate_tile(survey, user, survey.get_absolute_url()))
    counts = dict(results.values_list("grade").annotate(Count("pk")))
    grade_counts = {grade: counts.get(grade, 0) for grade in version.rule.grades}
    graded_count = sum(grade_counts.values())
    trend = charts.build_trend_chart(means | {version.round.term.code: mean}, y=_("Mean score"))
    return DashboardSection(
        str(version.round),
        tiles,
        [
            DashboardLink(_("Analysis"), analysis_url),
            DashboardLink(_("Quality report (Word)"), report_url),
        ],
        note=_describe_draft(version, user),
        grade_shares=[
            GradeShare(
                grade, count, count / graded_count, f"{results_url}?{urlencode({'grade': grade})}"
            )
            for grade, count in grade_counts.items()
            if graded_count
        ],
        chart=DashboardChart(_("Mean score by term"), trend, analysis_url) if means else None,
    )


def _describe_draft(version: ResultVersion, user: User) -> str:
    if version.is_public:
        return ""
    sentences = [_("These figures are a draft, which teachers cannot see.")]
    if version.is_stale:
        sentences.append(_("The round has changed since these results were computed."))
    if version.results.filter(teacher=user).exists():
        sentences.append(_("Your own result is left out until it is published."))
    return join_sentences(sentences)
