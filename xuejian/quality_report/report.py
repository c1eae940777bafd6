"""Assembling the quality report from its sections."""

from collections.abc import Iterator
from dataclasses import replace

from django.utils import formats, timezone
from django.utils.translation import gettext as _

from core.campus.models import Institution
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, join_sentences
from grading.queries import overview
from grading.queries.analysis import RoundAnalysis
from grading.queries.comparison import MIN_OTHER_TEACHERS
from xuejian.quality_report import follow_up_sections, result_sections
from xuejian.quality_report.blocks import QualityReport, ReportSection

NO_SCORES_MESSAGE = N_("No teacher has a score yet, so there is nothing to report.")


def build_report(analysis: RoundAnalysis) -> QualityReport:
    """Return the report in the active language. Raise if no teacher in scope has a score."""
    if analysis.user and not analysis.user.is_office:
        analysis = replace(analysis, college=analysis.user.college)
    if not analysis.total or not analysis.total.teacher_count:
        raise ActionNotAllowedError(_(NO_SCORES_MESSAGE))
    is_small = analysis.total.teacher_count < MIN_OTHER_TEACHERS
    analysis = replace(analysis, withholds_small_groups=True)  # the report is circulated
    total, college, round_ = analysis.total, analysis.college, analysis.version.round
    contents = {
        _("Overall results"): result_sections.describe_overview(analysis, total)
        if total
        else [_describe_withheld_total(is_small=is_small)],
        _("Results of the colleges"): []
        if college
        else result_sections.describe_colleges(analysis),
        _("Comparison of groups"): result_sections.describe_groups(analysis),
        _("Strengths and weaknesses"): result_sections.describe_indicators(analysis),
        _("Coverage by source"): result_sections.describe_sources(analysis),
        _("Classroom visits and improvement plans"): [
            *follow_up_sections.describe_visits(analysis),
            *(follow_up_sections.describe_improvement_plans(analysis) if total else []),
        ],
        _("Topics of students' comments"): follow_up_sections.describe_comment_topics(analysis)
        if total
        else [],
        _("Warnings to students"): follow_up_sections.describe_student_warnings(analysis),
        _("Notes on the figures"): [join_sentences(_describe_basis(analysis))],
    }
    university = Institution.load().name
    issuer = college.name if college else _("Academic affairs office")
    remarks = [round_.name, "" if analysis.version.is_public else _("Draft: not yet published")]
    return QualityReport(
        letterhead=_("%(university)s %(unit)s") % {"university": university, "unit": issuer}
        if university
        else issuer,
        title=_("Teaching quality report for %(term)s")
        % {"term": result_sections.format_term(round_.term.code)},
        subtitle=" · ".join(filter(None, remarks)),
        sections=[
            ReportSection(heading, blocks)
            for heading, content in contents.items()
            if (blocks := list(content))
        ],
        issuer=issuer,
        date=formats.date_format(timezone.localdate()),
    )


def _describe_withheld_total(*, is_small: bool) -> str:
    text = (
        _("Fewer than %(count)s teachers have a score, so their results are withheld.")
        if is_small
        else _(
            "The results are withheld, because subtracting the colleges' results from the "
            "university's would reveal those of fewer than %(count)s teachers."
        )
    )
    return text % {"count": MIN_OTHER_TEACHERS}


def _describe_basis(analysis: RoundAnalysis) -> Iterator[str]:
    version = analysis.version
    yield _("The results are those of %(round)s, version %(number)s (%(stage)s).") % {
        "round": version.round,
        "number": version.number,
        "stage": version.get_stage_display(),
    }
    yield _("A class with fewer than %(count)s responses has no score.") % {
        "count": version.rule.min_responses
    }
    yield _("The change is from the same group's mean in the last published term.")
    yield _(
        "The figures of fewer than %(count)s teachers are withheld, as are those from which "
        "they could be calculated, and the grade shares of a group with only one grade."
    ) % {"count": MIN_OTHER_TEACHERS}
    if version.is_stale and not version.is_public:
        yield _("The round has changed since these results were computed.")
    if analysis.user:
        yield from overview.find_caveats(version, analysis.user)
