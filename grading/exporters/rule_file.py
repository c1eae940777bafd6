"""Writes a rule as the TOML that `grading.calculation.rule_file` reads."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import tomli_w

from core.i18n import N_, Translate
from evaluation.calculation.sources import STUDENT, describe_source, sort_sources
from grading.calculation.grades import describe_rule_grade
from grading.calculation.rule import Rule
from grading.calculation.rule_file import CHOICES, FLAGS, INTEGER_RANGES, SHARE_DECIMALS, SHARES


def format_rule(rule: Rule, translate: Translate = N_) -> str:
    """Return `rule` as TOML, with built-in grades and sources named as `translate` names them."""
    keys = ("trim", *INTEGER_RANGES, *SHARES, *FLAGS, *CHOICES)
    configured = sort_sources([*rule.source_trims, *rule.if_missing])
    # A source that only takes over another's weight is listed with a weight of 0.
    unweighted = dict.fromkeys([*rule.sources, *configured], 0.0)
    document = {key: getattr(rule, key) for key in keys} | {
        "share_rounding": rule.scale.share_rounding,
        "allows_one_top_grade": rule.scale.allows_one_top_grade,
        "grades": [
            _omit_unset(asdict(band) | {"name": _format_grade(band.name, translate)})
            for band in rule.scale.bands
        ],
        "weights": _format_weights({**unweighted, **rule.source_weights}, translate),
        "sources": {
            _format_source(source, translate): _omit_unset(
                {
                    "trim": rule.source_trims.get(source),
                    "if_missing": _format_source(rule.if_missing.get(source, ""), translate),
                }
            )
            for source in configured
        },
        "course_types": {
            name: {"counted": False}
            if name in rule.uncounted_types
            else {"weights": _format_weights(rule.type_weights[name], translate)}
            for name in rule.course_types
        },
        "uncounted_classes": [
            _omit_unset({"course": course, "class": name})
            for course, name in rule.uncounted_classes
        ],
        "points": dict(rule.points),
    }
    return tomli_w.dumps(_omit_unset(document))


def _format_weights(weights: Mapping[str, float], translate: Translate) -> dict[str, float]:
    return {
        _format_source(source, translate): round(weights[source] * 100, SHARE_DECIMALS)
        for source in sort_sources(weights)
    }


def _format_source(source: str, translate: Translate) -> str:
    return "students" if source == STUDENT else describe_source(source).render(translate)


def _format_grade(grade: str, translate: Translate) -> str:
    # An English label stays a key, which is imported as the built-in grade again.
    label = describe_rule_grade(grade).render(translate)
    return grade if label.casefold() == grade else label


def _omit_unset(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value not in (None, "", [], {})}
