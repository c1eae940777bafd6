"""The "How this was computed" section of a yearly report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from core.i18n import join_sentences
from evaluation.calculation.sources import STUDENT, sort_sources
from evaluation.models import Round
from evaluation.models.labels import get_source_label
from grading.calculation.grades import EXEMPT
from grading.calculation.year_scores import group_by_term
from grading.models import Decision, DecisionKind, Result
from grading.models.labels import get_grade_label
from grading.models.rules import DECISION_KEYS
from grading.queries.calculation_steps import (
    CalculationStep,
    explain_decision,
    explain_grade,
    explain_missing_sources,
    format_sources,
)

type StoredTerm = Mapping[str, Any]
"""The fields of a `TermResult`."""


def explain_year_result(result: Result) -> Iterator[CalculationStep]:
    """Yield the steps from the teacher's published results to the yearly grade in `result`."""
    breakdown, terms = result.breakdown, result.breakdown["terms"]
    decision_ids = [breakdown[key] for key in DECISION_KEYS.values() if breakdown[key]]
    decisions = {
        decision.kind: decision for decision in Decision.objects.filter(pk__in=decision_ids)
    }
    for term in terms:
        yield from _explain_term(term)
    if result.score is not None:
        if result.version.year_settings.averaging == "source":
            yield from _explain_sources(result)
        else:
            values = [(term["term"], term["counted_score"]) for term in terms]
            formula = f"{_format_mean(values, 2)} = {result.score:.2f}"
            yield CalculationStep(_("The terms' scores are averaged, all counting alike."), formula)
    elif result.grade != EXEMPT:
        yield CalculationStep(_("The published results are not enough for a yearly score."))
    yield from _explain_provisions(result, decisions)
    if result.score is not None:
        yield from _explain_year_grade(result)
    if (decision := decisions.get(DecisionKind.GRADE)) and (
        result.version.rule.scale.find_grade(decision.grade) == result.grade  # or a veto prevails
    ):
        yield explain_decision(result, decision)


def _explain_year_grade(result: Result) -> Iterator[CalculationStep]:
    *steps, last = explain_grade(result, result.version.rule)
    if result.breakdown["term_ceiling"] or result.breakdown["veto_grade"]:
        note = _("The best possible grade stated above applies too.")
        last = last._replace(text=join_sentences([last.text, note]))
    yield from (*steps, last)


def _explain_term(term: StoredTerm) -> Iterator[CalculationStep]:
    params = {
        "round": Round.format_title(term["term"], term["round_name"]),
        "grade": get_grade_label(term["grade"]),
    }
    if term["score"] is None:
        yield CalculationStep(_("%(round)s has no score to average: %(grade)s.") % params)
    elif term["counted_score"] != term["score"]:
        text = _(
            "In %(round)s the office decided the grade %(grade)s, so that round counts with the "
            "nearest score of this grade."
        )
        yield CalculationStep(text % params, f"{term['score']:.2f} → {term['counted_score']:.2f}")


def _explain_sources(result: Result) -> Iterator[CalculationStep]:
    breakdown, parts = result.breakdown, result.breakdown["course_types"]
    for source in sort_sources(breakdown["staff_scores"]):
        if (mean := breakdown["staff_scores"][source]) is not None:
            yield _explain_mean(breakdown["terms"], "staff_scores", source, source, mean)
    for part in parts:
        for step in _explain_course_type(result, part):
            if len(parts) > 1 or part["name"]:
                params = {"type": part["name"] or _("Other course types"), "step": step.text}
                yield step._replace(text=_("%(type)s: %(step)s") % params)
            else:
                yield step
    total_responses = sum(part["responses"] for part in parts)
    total = sum(part["score"] * part["responses"] for part in parts) / total_responses
    if len(parts) > 1:
        products = " + ".join(f"{part['score']:.4f} × {part['responses']}" for part in parts)
        yield CalculationStep(
            _("The course types are averaged, each counting by its number of responses."),
            f"({products}) ÷ {total_responses} = {total:.4f}",
        )
    if adjustment := breakdown["adjustment"]:
        operand = f"{'+' if adjustment > 0 else '−'} {abs(adjustment):.4f}"
        yield CalculationStep(
            _("The change from decided grades, averaged over the terms, is added."),
            f"{total:.4f} {operand} = {result.score:.2f}",
        )


def _explain_course_type(result: Result, part: Mapping[str, Any]) -> Iterator[CalculationStep]:
    rule, terms = result.version.rule, result.breakdown["terms"]
    if (mean := part["student_score"]) is not None:
        yield _explain_mean(terms, "student_scores", part["name"], STUDENT, mean)
    scores = result.breakdown["staff_scores"] | {STUDENT: mean}
    sources = [
        {"source": source, "score": scores[source], "share": part["shares"][source]}
        for source in sort_sources(part["shares"])
    ]
    weights = rule.type_weights.get(part["name"], rule.source_weights)
    yield from explain_missing_sources(sources, weights, rule)
    formula = f"{format_sources(sources)} = {part['score']:.4f}"
    yield CalculationStep(_("The sources are weighted."), formula)


def _explain_mean(
    terms: Sequence[StoredTerm], field_name: str, key: str, source: str, mean: float
) -> CalculationStep:
    values = [(term["term"], term[field_name].get(key)) for term in terms]
    text = _("The scores from %(source)s are averaged over the terms.")
    formula = f"{_format_mean(values, 4)} = {mean:.4f}"
    return CalculationStep(text % {"source": get_source_label(source)}, formula)


def _explain_provisions(
    result: Result, decisions: Mapping[str, Decision]
) -> Iterator[CalculationStep]:
    breakdown, version = result.breakdown, result.version
    if ceiling := breakdown["term_ceiling"]:
        text = _("The office lowered a term's grade, so the year's is at best %(grade)s.")
        yield CalculationStep(text % {"grade": get_grade_label(ceiling)})
    if veto := decisions.get(DecisionKind.VETO):
        text = _("A veto makes the year's grade at best %(grade)s. Its reason: %(reason)s")
        yield CalculationStep(text % {"grade": get_grade_label(veto.grade), "reason": veto.reason})
    if bypassed_count := breakdown.get("bypassed_count"):
        text = _(
            "Teachers with a higher score who are outside the quota or barred from a grade, and "
            "so do not count in the rank for its limit: %(count)s."
        )
        yield CalculationStep(text % {"count": bypassed_count})
    params: dict[str, object] = {"grade": get_grade_label(version.rule.grades[0])}
    if breakdown["has_streak"]:
        text = _(
            "This teacher had the top grade in each of the last %(count)s years, so %(grade)s "
            "needs only its score line and uses none of the quota."
        )
        yield CalculationStep(text % (params | {"count": version.year_settings.streak_years}))
    if outside_quota := decisions.get(DecisionKind.OUTSIDE_QUOTA):
        text = _(
            "The office put this teacher outside the quota, so %(grade)s needs only its score "
            "line. Its reason: %(reason)s"
        )
        yield CalculationStep(text % (params | {"reason": outside_quota.reason}))


def _format_mean(values: Sequence[tuple[str, float | None]], decimal_places: int) -> str:
    """Return the formula that averages (term code, value) pairs within and then over terms."""
    terms = [[f"{value:.{decimal_places}f}" for value in term] for term in group_by_term(values)]
    return _format_quotient([_format_quotient(operands) for operands in terms])


def _format_quotient(operands: Sequence[str]) -> str:
    return operands[0] if len(operands) == 1 else f"({' + '.join(operands)}) ÷ {len(operands)}"
