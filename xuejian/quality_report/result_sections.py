"""The report's sections on evaluation results. Every score comes from `RoundAnalysis`."""

from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _

from core.i18n import join_list, join_sentences
from grading.calculation.group_figures import GroupFigures
from grading.models.labels import get_grade_label
from grading.queries.analysis import (
    CLASS_DIMENSIONS,
    ComparisonRow,
    Dimension,
    IndicatorMean,
    RoundAnalysis,
    list_band_labels,
)
from grading.queries.comparison import MIN_OTHER_TEACHERS
from grading.queries.trend import get_earlier_means
from surveys.models import Survey, SurveyState
from surveys.queries import count_totals, get_participations
from xuejian.quality_report.blocks import (
    ReportBlock,
    ReportChart,
    ReportTable,
    format_score,
    format_share,
)

_EXTREME_COUNT = 3
_MAX_CHART_ROWS = 30


def describe_overview(analysis: RoundAnalysis, total: GroupFigures) -> Iterator[ReportBlock]:
    sentences = [
        _(
            "This term, %(teachers)s teachers received a score, from %(responses)s student "
            "responses. Their mean score was %(mean)s."
        )
        % {
            "teachers": total.teacher_count,
            "responses": total.response_count,
            "mean": format_score(total.mean_score),
        }
    ]
    if (survey_rate := _compute_survey_rate(analysis)) is not None:
        text = _("In the online survey, students submitted %(rate)s of the questionnaires due.")
        sentences.append(text % {"rate": format_share(survey_rate)})
    if total.response_rate is not None:
        text = _("Over the classes with responses, the teachers' mean response rate was %(rate)s.")
        sentences.append(text % {"rate": format_share(total.response_rate)})
    if analysis.previous and (change := analysis.total_change) is not None:
        if change:
            text = (
                _("The mean score is %(change)s higher than in %(term)s.")
                if change > 0
                else _("The mean score is %(change)s lower than in %(term)s.")
            )
        else:
            text = _("The mean score is the same as in %(term)s.")
        term = format_term(analysis.previous.version.round.term.code)
        sentences.append(text % {"change": format_score(abs(change)), "term": term})
        if analysis.has_changed_rule:
            sentences.append(
                _(
                    "The scoring rule differs from that term's, so part of the change may come "
                    "from the rule."
                )
            )
    yield join_sentences(sentences)
    yield from _describe_grades(analysis, total)
    college_id = analysis.college.pk if analysis.college else None
    means = get_earlier_means(analysis.version, college_id, MIN_OTHER_TEACHERS)
    earlier = analysis.previous if college_id else None
    while earlier and (term := earlier.version.round.term.code) in means:
        if earlier.total is None:
            means[term] = None
        earlier = earlier.previous
    means[analysis.version.round.term.code] = total.mean_score
    if len(trend := [(term, mean) for term, mean in means.items() if mean is not None]) > 1:
        yield ReportChart(_("Mean score by term"), "line", _("Mean score"), trend, "0.00")


def format_term(code: str) -> str:
    first_year, second_year, half = code.split("-")
    text = (
        _("the first term of %(first)s–%(second)s")
        if half == "1"
        else _("the second term of %(first)s–%(second)s")
    )
    return text % {"first": first_year, "second": second_year}


def describe_colleges(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    rows = _sort_by_mean(analysis.compare_groups(Dimension.COLLEGE))
    yield from _describe_extremes(rows, Dimension.COLLEGE)
    yield from _describe_comparison(analysis, rows, Dimension.COLLEGE)
    if 1 < len(points := _list_means(rows)) <= _MAX_CHART_ROWS:
        yield ReportChart(_("Mean score by college"), "bar", _("Mean score"), points, "0.00")


def describe_groups(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    for dimension in (Dimension.COURSE_TYPE, Dimension.TITLE, Dimension.CLASS_SIZE):
        if len(rows := analysis.compare_groups(dimension)) > 1:
            yield from _describe_extremes(_sort_by_mean(rows), dimension)
            yield from _describe_comparison(analysis, rows, dimension)


def describe_indicators(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    if not (ranked := analysis.rank_indicators()[::-1]):
        return
    if ranked[0].mean != ranked[-1].mean:
        count = min(_EXTREME_COUNT, len(ranked) // 2)
        yield _(
            "Students rated these indicators highest: %(strongest)s. They rated these lowest: "
            "%(weakest)s."
        ) % {
            "strongest": _list_indicators(ranked[:count]),
            "weakest": _list_indicators(ranked[::-1][:count]),
        }
    if len(ranked) <= _MAX_CHART_ROWS:
        yield ReportChart(_("Indicator means"), "bar", _("Mean score"), ranked, "0.00")
    else:
        rows = [[name, format_score(mean)] for name, mean in ranked]
        yield ReportTable(_("Indicator means"), [_("Indicator"), _("Mean score")], rows)


def describe_sources(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    sources, band_labels = analysis.compute_source_coverage(), list_band_labels()
    text = _("%(source)s rated %(count)s (%(share)s)")
    phrases = [
        text
        % {"source": row.name, "count": row.rated_count, "share": format_share(row.rated_share)}
        for row in sources
    ]
    yield _("Of %(count)s classes taught, %(coverage)s.") % {
        "count": sources[0].class_count,
        "coverage": _("; ").join(phrases),
    }
    yield ReportTable(
        _("Coverage and score bands by source"),
        [_("Source"), _("Classes rated"), _("Share rated"), *band_labels],
        [
            [
                row.name,
                str(row.rated_count),
                format_share(row.rated_share),
                *map(format_share, row.band_shares or [None] * len(band_labels)),
            ]
            for row in sources
        ],
        _(
            "A class counts once for each of its teachers. Students score the class. Any other "
            "source scores the teacher, and that score stands for each of their classes."
        ),
    )


def _compute_survey_rate(analysis: RoundAnalysis) -> float | None:
    """Return the response rate of the round's closed survey among the students in scope."""
    survey = Survey.objects.filter(round=analysis.version.round, state=SurveyState.CLOSED).first()
    if survey is None:
        return None
    participations = get_participations(survey)
    if analysis.college:
        participations = participations.filter(student__college=analysis.college)
    rate: float | None = count_totals(participations)["rate"]
    return rate


def _describe_grades(analysis: RoundAnalysis, total: GroupFigures) -> Iterator[ReportBlock]:
    if not total.grade_shares:
        return
    labels = list(map(get_grade_label, analysis.version.rule.grades))
    shares = list(map(format_share, total.grade_shares))
    phrases = [
        _("%(grade)s %(count)s (%(share)s)") % {"grade": label, "count": count, "share": share}
        for label, count, share in zip(labels, total.grade_counts, shares, strict=True)
    ]
    yield _("The grades were: %(grades)s.") % {"grades": _("; ").join(phrases)}
    yield ReportTable(
        _("Distribution of grades"),
        [_("Grade"), *labels],
        [[_("Number of teachers"), *map(str, total.grade_counts)], [_("Share of total"), *shares]],
    )
    points = list(zip(labels, total.grade_counts, strict=True))
    yield ReportChart(_("Distribution of grades"), "column", _("Number of teachers"), points)


def _list_means(rows: Sequence[ComparisonRow]) -> list[tuple[str, float]]:
    return [
        (row.name, row.figures.mean_score)
        for row in rows
        if row.figures and row.figures.mean_score is not None
    ]


def _sort_by_mean(rows: Sequence[ComparisonRow]) -> list[ComparisonRow]:
    return sorted(rows, key=lambda row: -((row.figures and row.figures.mean_score) or 0))


def _describe_extremes(rows: Sequence[ComparisonRow], dimension: Dimension) -> Iterator[str]:
    """Yield a sentence on the highest and lowest of the sorted `rows`, unless they are equal."""
    means = _list_means([row for row in rows if row.key])
    if means and (high := means[0][1]) != (low := means[-1][1]):
        yield _(
            "By %(dimension)s, the mean was highest for %(highest)s (%(high)s) and lowest for "
            "%(lowest)s (%(low)s)."
        ) % {
            "dimension": dimension.label.lower(),
            "highest": join_list([name for name, mean in means if mean == high], _),
            "lowest": join_list([name for name, mean in means if mean == low], _),
            "high": format_score(high),
            "low": format_score(low),
        }


def _describe_comparison(
    analysis: RoundAnalysis, rows: Sequence[ComparisonRow], dimension: Dimension
) -> Iterator[ReportBlock]:
    if any(row.figures for row in rows):
        yield _build_comparison_table(analysis, rows, dimension)
    if withheld := [row.name for row in rows if not row.figures]:
        yield _("By %(dimension)s, these are withheld to protect small groups: %(names)s.") % {
            "dimension": dimension.label.lower(),
            "names": join_list(withheld, _),
        }


def _build_comparison_table(
    analysis: RoundAnalysis, rows: Sequence[ComparisonRow], dimension: Dimension
) -> ReportTable:
    grades, compares_classes = analysis.version.rule.grades, dimension in CLASS_DIMENSIONS
    return ReportTable(
        _("Results by %(dimension)s") % {"dimension": dimension.label.lower()},
        [
            str(dimension.label),
            _("Classes rated") if compares_classes else _("Number of teachers"),
            _("Mean response rate (classes with responses)"),
            _("Mean score"),
            _("Change since last term"),
            *map(get_grade_label, grades),
        ],
        [
            [
                row.name,
                str(figures.scored_count),
                format_share(figures.response_rate),
                format_score(figures.mean_score),
                "—" if row.change is None else f"{row.change:+.2f}",
                *(list(map(format_share, figures.grade_shares or ())) or ["—"] * len(grades)),
            ]
            for row in rows
            if (figures := row.figures)
        ],
        _(
            "The mean is of the students' scores for each class. The grade shares are those of "
            "the teachers of these classes."
        )
        if compares_classes
        else "",
    )


def _list_indicators(indicators: Sequence[IndicatorMean]) -> str:
    text = _("“%(name)s” (%(mean)s)")
    return join_list((text % {"name": n, "mean": format_score(mean)} for n, mean in indicators), _)
