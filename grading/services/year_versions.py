"""Computing the content of a year's draft."""

from dataclasses import asdict

from evaluation.models import Round
from grading.calculation.year_results import compute_year_results, count_groups
from grading.models import DecisionKind
from grading.models.rules import DECISION_KEYS
from grading.queries.year_input import load_year_input
from grading.services.drafts import DraftContent


def compute_year_draft(year: Round) -> DraftContent:
    year_input = load_year_input(year, year.round_rule.rule, year.year_rule.settings)
    results = compute_year_results(year_input.teachers, year_input.rule, year_input.settings)
    rows = []
    for result in results:
        decision_ids = {
            DECISION_KEYS[kind]: year_input.decision_ids.get((result.teacher_id, kind))
            for kind in DecisionKind
        }
        rows.append(
            vars(result)
            | {
                "uniform_responses": 0,
                "flags": " ".join(sorted(result.flags)),
                "breakdown": result.breakdown | decision_ids,
            }
        )
    year_inputs = {"settings": asdict(year_input.settings), "version_ids": year_input.version_ids}
    return DraftContent(year, year_input.rule, rows, count_groups(results), year_inputs=year_inputs)
