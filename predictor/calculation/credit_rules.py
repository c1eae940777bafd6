"""The rule for credit warnings (学业预警), its TOML form and its presets."""

import math
import operator
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import tomli_w

from core.exceptions import InputError, Problem
from core.i18n import N_, TextParameter, TranslatableText


class Condition(NamedTuple):
    measure: str
    compare: Callable[[Any, float], Any]


CONDITIONS = {
    "failed_credits_over": Condition("failed_credits", operator.gt),
    "failed_credits_at_least": Condition("failed_credits", operator.ge),
    "gpa_under": Condition("gpa", operator.lt),
    "credits_behind_plan_over": Condition("credits_behind_plan", operator.gt),
    "failed_courses_at_least": Condition("failed_courses", operator.ge),
    "last_term_failed_courses_at_least": Condition("last_term_failed_courses", operator.ge),
    "last_term_earned_credits_under": Condition("last_term_earned_credits", operator.lt),
    "disciplinary_record": Condition("disciplinary_record", operator.eq),
}


@dataclass(frozen=True)
class WarningLevel:
    name: str
    thresholds: Mapping[str, float]
    """By key of CONDITIONS. The level applies if any condition is met."""
    notify_parents: bool = False


@dataclass(frozen=True)
class CreditRule:
    levels: tuple[WarningLevel, ...]
    """The most severe first."""
    compulsory_only: bool = False
    grade_points: tuple[tuple[float, float], ...] = ()
    """(minimum mark, points) in ascending order. If empty, (mark - 50) / 10 from 60 up."""

    def uses_condition(self, key: str) -> bool:
        return any(key in level.thresholds for level in self.levels)

    def get_level(self, severity: int) -> WarningLevel:
        """Return the level whose `severity` is given. The mildest has 1."""
        return self.levels[-severity]


def _build_levels(*thresholds: Mapping[str, float]) -> tuple[WarningLevel, ...]:
    names = ("red", "orange", "yellow")[-len(thresholds) :]
    return tuple(
        WarningLevel(name, limits, notify_parents=name != names[-1])
        for name, limits in zip(names, thresholds, strict=True)
    )


def _build_single_measure_rule(key: str, *limits: float) -> CreditRule:
    return CreditRule(_build_levels(*({key: limit} for limit in limits)))


PRESETS = {
    "default": CreditRule(
        _build_levels(
            {"failed_credits_over": 25},
            {"failed_credits_over": 15, "gpa_under": 1.8},
            {"failed_credits_over": 5},
        )
    ),
    "behind-plan": CreditRule(
        _build_levels(
            {"credits_behind_plan_over": 25},
            {"credits_behind_plan_over": 15, "gpa_under": 1.8, "disciplinary_record": True},
            {"credits_behind_plan_over": 5},
        )
    ),
    "compulsory-credits": CreditRule(
        _build_levels(
            {"failed_credits_at_least": 25},
            {"failed_credits_over": 15},
            {"failed_credits_over": 10},
        ),
        compulsory_only=True,
    ),
    "failed-courses": _build_single_measure_rule("failed_courses_at_least", 8, 5, 3),
    "last-term-courses": _build_single_measure_rule("last_term_failed_courses_at_least", 3, 2, 1),
    "last-term-credits": _build_single_measure_rule("last_term_earned_credits_under", 12, 15),
}


def parse_credit_rule(content: bytes) -> CreditRule:
    """Return the rule in a TOML file. Raise InputError that names the first invalid key."""
    try:
        document = tomllib.loads(content.decode("utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        text = N_("The credit rule is not valid TOML in UTF-8: %(cause)s")
        raise _build_error(text, cause=str(error)) from None
    return build_credit_rule(document)


def format_credit_rule(rule: CreditRule) -> str:
    """Return the TOML text from which `parse_credit_rule` reads `rule`."""
    levels = [
        {"name": level.name, **level.thresholds, "notify_parents": level.notify_parents}
        for level in rule.levels
    ]
    points = [{"min_mark": mark, "points": value} for mark, value in rule.grade_points]
    document = {"compulsory_only": rule.compulsory_only, "levels": levels}
    return tomli_w.dumps(document | ({"grade_points": points} if points else {}))


def build_credit_rule(document: Mapping[str, Any]) -> CreditRule:
    """Return the rule in a parsed TOML document, or raise InputError."""
    _check_keys(document, ("compulsory_only", "levels", "grade_points"))
    tables = _get_tables(document, "levels")
    # Unless a level says otherwise, parents are notified at all but the mildest.
    levels = tuple(
        _parse_level({"notify_parents": table is not tables[-1]} | table) for table in tables
    )
    points = []
    for table in _get_tables(document, "grade_points"):
        _check_keys(table, ("min_mark", "points"))
        points.append((_get_number(table, "min_mark"), _get_number(table, "points")))
    for key, values in (
        ("name", [level.name for level in levels]),
        ("min_mark", [mark for mark, _ in points]),
    ):
        if len(set(values)) < len(values):
            raise _build_error(N_("Two tables of the credit rule have the same %(key)s."), key=key)
    return CreditRule(
        levels or PRESETS["default"].levels,
        _get_boolean(document, "compulsory_only"),
        tuple(sorted(points)),
    )


def _parse_level(table: Mapping[str, Any]) -> WarningLevel:
    _check_keys(table, ("name", *CONDITIONS, "notify_parents"))
    thresholds = {
        key: _get_number(table, key)
        for key in table
        if key in CONDITIONS and key != "disciplinary_record"
    }
    if _get_boolean(table, "disciplinary_record"):
        thresholds["disciplinary_record"] = True
    name = table.get("name")
    if not (isinstance(name, str) and name.strip() and thresholds):
        raise _build_error(N_("Each warning level needs a name and at least one condition."))
    return WarningLevel(name.strip(), thresholds, _get_boolean(table, "notify_parents"))


def _check_keys(table: Mapping[str, Any], valid_keys: Collection[str]) -> None:
    if unknown_keys := tuple(key for key in table if key not in valid_keys):
        text = N_("Unknown keys in the credit rule: %(keys)s. The valid keys there are: %(valid)s.")
        raise _build_error(text, keys=unknown_keys, valid=tuple(valid_keys))


def _get_tables(document: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    tables = document.get(key, [])
    is_valid = isinstance(tables, list) and all(isinstance(table, dict) for table in tables)
    if not is_valid or (key in document and not tables):
        raise _build_error(N_("Write %(key)s as one or more tables headed [[%(key)s]]."), key=key)
    return list(tables)


def _get_number(table: Mapping[str, Any], key: str) -> float:
    value: Any = table.get(key)
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise _build_error(N_("In the credit rule, %(key)s must be a number, 0 or more."), key=key)
    return float(value)


def _get_boolean(table: Mapping[str, Any], key: str) -> bool:
    value = table.get(key, False)
    if not isinstance(value, bool):
        raise _build_error(N_("In the credit rule, %(key)s must be true or false."), key=key)
    return value


def _build_error(text: str, **params: TextParameter) -> InputError:
    return InputError([Problem(TranslatableText(text, params))])
