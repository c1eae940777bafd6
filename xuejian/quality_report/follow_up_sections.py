"""The report's sections on visits, improvement plans, comments and warnings to students."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count, Max, Q
from django.utils.translation import gettext as _

from core.i18n import join_list, join_sentences
from evaluation.models.labels import get_source_label
from evaluation.queries.visit_progress import CollegeCoverage, get_visit_summary
from grading.models import PlanStatus
from grading.queries.analysis import RoundAnalysis
from grading.queries.comment_topics import count_topics_by_college
from grading.queries.improvement_plans import get_plan_summary
from predictor.models import CreditWarning, CreditWarningStatus, get_level_label
from xuejian.quality_report.blocks import ReportBlock, ReportChart, ReportTable, format_share

_TOP_TOPIC_COUNT = 3


def describe_visits(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    summary = get_visit_summary(analysis.version.round.term, analysis.user, analysis.college)
    total = summary.total
    if not total.visit_count:
        yield _("No classroom visit has been logged this term.")
        return
    sources = [
        _("%(source)s: %(count)s")
        % {"source": get_source_label(source) if source else _("Advice only"), "count": count}
        for source, count in sorted(summary.counts_by_source.items(), key=lambda item: -item[1])
    ]
    sentences = [
        _("Classroom visits logged this term: %(count)s (%(sources)s).")
        % {"count": total.visit_count, "sources": join_list(sources, _)}
    ]
    if total.teacher_count:
        text = _("They covered %(visited)s of the %(count)s teachers with a class (%(share)s).")
        counts = {"visited": total.visited_teacher_count, "count": total.teacher_count}
        sentences.append(text % (counts | {"share": _format_coverage(total)}))
    yield join_sentences(sentences)
    if not analysis.college:
        yield ReportTable(
            _("Classroom visits by college"),
            [
                _("College"),
                _("Number of visits"),
                _("Teachers with a class"),
                _("Teachers who were visited"),
                _("Share of teachers visited"),
            ],
            [
                [
                    str(row.college or _("No college")),
                    *map(str, [row.visit_count, row.teacher_count, row.visited_teacher_count]),
                    _format_coverage(row),
                ]
                for row in summary.colleges
            ],
        )


def _format_coverage(row: CollegeCoverage) -> str:
    return format_share(None if row.coverage_percent is None else row.coverage_percent / 100)


def describe_improvement_plans(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    counts = get_plan_summary(analysis.version.round.term, analysis.user, analysis.college)
    proposed, active, closed = (
        counts[status] for status in (PlanStatus.PROPOSED, PlanStatus.ACTIVE, PlanStatus.CLOSED)
    )
    if total := proposed + active + closed:
        yield _(
            "Improvement plans that follow from this term's results: %(total)s (%(proposed)s "
            "awaiting confirmation, %(active)s in progress and %(closed)s closed)."
        ) % {"total": total, "proposed": proposed, "active": active, "closed": closed}
    elif analysis.version.is_public:
        yield _("No improvement plan follows from this term's results.")


def describe_comment_topics(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    by_college = count_topics_by_college(analysis.version, analysis.user)
    counts = Counter[str]()
    for college_id, college_counts in by_college.items():
        if not analysis.college or college_id == analysis.college.pk:
            counts += college_counts
    if not (topics := sorted(counts.items(), key=lambda item: (-item[1], item[0]))):
        yield _("No comment from this term has been tagged with a topic.")
        return
    text = _("“%(topic)s” (%(count)s)")
    phrases = [
        text % {"topic": topic, "count": count} for topic, count in topics[:_TOP_TOPIC_COUNT]
    ]
    yield _(
        "Students' comments most often mentioned %(topics)s. A comment may have several topics, "
        "and may be praise or criticism. Hidden and held comments are not counted."
    ) % {"topics": join_list(phrases, _)}
    if len(topics) > 1:
        yield ReportChart(_("Number of comments by topic"), "bar", _("Number of comments"), topics)


def describe_student_warnings(analysis: RoundAnalysis) -> Iterator[ReportBlock]:
    warnings = CreditWarning.objects.filter_issued().filter(term=analysis.version.round.term.code)
    if analysis.college:
        warnings = warnings.filter(student__college=analysis.college)
    student_count = warnings.values("student").distinct().count()
    if not student_count:
        yield _("No credit warning has been issued on this term's marks.")
        return
    yield _("Credit warnings on this term's marks were issued to %(count)s students.") % {
        "count": student_count
    }
    levels = warnings.values_list("level").annotate(
        issued=Count("pk"),
        in_force=Count("pk", filter=Q(status=CreditWarningStatus.CONFIRMED)),
        lifted=Count("pk", filter=Q(status=CreditWarningStatus.LIFTED)),
    )
    yield ReportTable(
        _("Credit warnings by level"),
        [
            _("Warning level"),
            _("Warnings issued"),
            str(CreditWarningStatus.CONFIRMED.label),
            str(CreditWarningStatus.LIFTED.label),
        ],
        [
            [get_level_label(level), *map(str, counts)]
            for level, *counts in levels.alias(rank=Max("severity")).order_by("-rank")
        ],
    )
