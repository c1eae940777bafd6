"""Reads a rule from TOML. Every error names its key."""

import json
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import replace
from math import isclose
from typing import Any

from core.exceptions import InputError, Problem
from core.i18n import N_, TextParameter, TranslatableText
from core.spreadsheets import cells
from evaluation.calculation.sources import MAX_SOURCE_LENGTH, STUDENT, normalize_source
from grading.calculation.grade_scale import MAX_GRADE_LENGTH, GradeBand, GradeScale
from grading.calculation.rule import MAX_APPEAL_DAYS, MIN_CLASS_SIZE, Rule

MAX_FILE_BYTES = 200_000
SHARE_DECIMALS = 10
MAX_INTEGER = 2**31 - 1
CHOICES = {
    "method": ("weighted", "steady", "fuzzy", "network"),
    "fuzzy_operator": ("weighted-average", "max-min", "max-product"),
    "group": ("college", "university"),
}
FLAGS = ("excludes_low_response_rate", "weighs_classes", "requires_students")
SHARES = ("min_response_rate", "min_weight_share")
INTEGER_RANGES = {
    "min_responses": (MIN_CLASS_SIZE, MAX_INTEGER),
    "appeal_days": (1, MAX_APPEAL_DAYS),
    "network": (1, MAX_INTEGER),
}
_OTHER_KEYS = (
    *("trim", "share_rounding", "allows_one_top_grade", "grades", "weights", "sources"),
    *("course_types", "uncounted_classes", "points"),
)
_MAX_NAME_LENGTH = 200

type KeyPath = tuple[str | int, ...]


class _TomlValue:
    """A value and its key path. Each `read_` method raises `InputError` if the value is invalid."""

    def __init__(self, value: Any, path: KeyPath = ()) -> None:
        self.value, self.path = value, path

    def build_error(self, text: str, **params: TextParameter) -> InputError:
        return InputError([_build_problem(self.path, TranslatableText(text, params))])

    def read_table(self, keys: Collection[str] | None = None) -> dict[str, _TomlValue]:
        if not isinstance(self.value, dict):
            raise self.build_error(N_("This must be a table of keys and values."))
        items = {key: _TomlValue(value, (*self.path, key)) for key, value in self.value.items()}
        for key, item in items.items():
            if keys is not None and key not in keys:
                text = N_("This key is unknown. The keys here are: %(keys)s.")
                raise item.build_error(text, keys=tuple(sorted(keys)))
        return items

    def read_tables(self, keys: Collection[str], required: str) -> list[dict[str, _TomlValue]]:
        if not isinstance(self.value, list):
            raise self.build_error(N_("Write each entry under [[%(key)s]]."), key=self.path[-1])
        items = [_TomlValue(value, (*self.path, index)) for index, value in enumerate(self.value)]
        return [
            {required: _TomlValue("", (*item.path, required))} | item.read_table(keys)
            for item in items
        ]

    def read_number(self, maximum: float) -> float:
        if type(self.value) not in {int, float} or not 0 <= self.value <= maximum:
            raise self.build_error(N_("Give a number from 0 to %(max)s."), max=maximum)
        return float(round(self.value, SHARE_DECIMALS))

    def read_trim(self) -> float:
        if type(self.value) not in {int, float} or not 0 <= self.value < 0.5:
            raise self.build_error(N_("Give a share of at least 0 and under 0.5, such as 0.1."))
        return self.read_number(1)

    def read_integer(self, minimum: int, maximum: int) -> int:
        if type(self.value) is not int or not minimum <= self.value <= maximum:
            text = N_("Give a whole number from %(min)s to %(max)s.")
            raise self.build_error(text, min=minimum, max=maximum)
        return self.value

    def read_flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.build_error(N_("Give one of: %(choices)s."), choices=("true", "false"))
        return self.value

    def read_choice(self, choices: tuple[str, ...]) -> Any:
        if self.value not in choices:
            raise self.build_error(N_("Give one of: %(choices)s."), choices=choices)
        return self.value

    def read_name(self, max_length: int = _MAX_NAME_LENGTH) -> str:
        name = self.value.strip() if isinstance(self.value, str) else ""
        if not (0 < len(name) <= max_length and name.isprintable()):
            text = N_("Give a name of 1 to %(max)s characters, in quotation marks.")
            raise self.build_error(text, max=max_length)
        return name

    def read_source(self) -> str:
        return normalize_source(self.read_name(MAX_SOURCE_LENGTH))

    def read_by_name(self, *, are_sources: bool) -> dict[str, _TomlValue]:
        """Return a table's items by their normalized keys, which are sources or course types."""
        items = {}
        for key, item in self.read_table().items():
            name = _TomlValue(key, item.path)
            normalized = name.read_source() if are_sources else cells.parse_label(name.read_name())
            if normalized in items or not normalized:
                raise item.build_error(N_("This name is already in use."))
            items[normalized] = item
        return items


def parse_rule(content: bytes) -> Rule:
    """Return the rule in a TOML file, or raise `InputError`."""
    items = _TomlValue(_load_document(content)).read_table(
        [*CHOICES, *FLAGS, *SHARES, *INTEGER_RANGES, *_OTHER_KEYS]
    )
    rule = Rule(scale=_read_scale(items), **_read_settings(items))
    weighted = {STUDENT}
    if item := items.get("weights"):
        rule = replace(rule, source_weights=_read_weights(item, weighted))
    if item := items.get("course_types"):
        rule = _apply_course_types(rule, item, weighted)
    if item := items.get("sources"):
        rule = _apply_sources(rule, item, weighted)
    if problems := [_build_problem(*error) for error in rule.find_errors()]:
        raise InputError(problems)
    return rule


def _load_document(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        text = N_("A rule file may have at most %(limit)s bytes.")
        raise InputError([Problem(TranslatableText(text, {"limit": f"{MAX_FILE_BYTES:,}"}))])
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        message = TranslatableText(N_("The rule file is not UTF-8 text. Save it as UTF-8."))
    except (ValueError, RecursionError) as error:
        text = N_(
            "The rule file is not valid TOML: %(cause)s. "
            "Names in Chinese need straight quotation marks."
        )
        message = TranslatableText(text, {"cause": str(error)})
    raise InputError([Problem(message)])


def _read_settings(items: Mapping[str, _TomlValue]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, item in items.items():
        if key in CHOICES:
            settings[key] = item.read_choice(CHOICES[key])
        elif key in FLAGS:
            settings[key] = item.read_flag()
        elif key in SHARES:
            settings[key] = item.read_number(1)
        elif key in INTEGER_RANGES:
            settings[key] = item.read_integer(*INTEGER_RANGES[key])
        elif key == "trim":
            settings[key] = item.read_trim()
        elif key == "points":
            options = item.read_table().items()
            settings[key] = {label: points.read_number(100) for label, points in options}
        elif key == "uncounted_classes":
            settings[key] = _read_classes(item)
    return settings


def _read_classes(item: _TomlValue) -> tuple[tuple[str, str], ...]:
    classes = {
        (
            row["course"].read_name(),
            cells.parse_label(row["class"].read_name()) if "class" in row else "",
        )
        for row in item.read_tables(["course", "class"], "course")
    }
    return tuple(sorted(classes))


def _read_scale(items: Mapping[str, _TomlValue]) -> GradeScale:
    scale = GradeScale()
    if item := items.get("grades"):
        bands = [
            GradeBand(
                row["name"].read_name(MAX_GRADE_LENGTH),
                row["min_score"].read_number(100) if "min_score" in row else None,
                row["max_share"].read_number(1) if "max_share" in row else None,
            )
            for row in item.read_tables(["name", "min_score", "max_share"], "name")
        ]
        scale = GradeScale(tuple(bands))
    if item := items.get("share_rounding"):
        scale = replace(scale, share_rounding=item.read_choice(("down", "half-up", "up")))
    if item := items.get("allows_one_top_grade"):
        scale = replace(scale, allows_one_top_grade=item.read_flag())
    return scale


def _read_weights(item: _TomlValue, weighted: set[str]) -> dict[str, float]:
    """Return the non-zero weights as shares, and add every source named to `weighted`."""
    items = item.read_by_name(are_sources=True)
    weights = {source: weight.read_number(100) for source, weight in items.items()}
    weighted.update(weights)
    unit = 1 if isclose(sum(weights.values()), 1) else 100
    return {
        source: round(weight / unit, SHARE_DECIMALS) for source, weight in weights.items() if weight
    }


def _apply_course_types(rule: Rule, item: _TomlValue, weighted: set[str]) -> Rule:
    type_weights, uncounted_types = {}, []
    for name, entry in item.read_by_name(are_sources=False).items():
        settings = entry.read_table(["weights", "counted"])
        if "weights" in settings:
            type_weights[name] = _read_weights(settings["weights"], weighted)
        if "counted" in settings and not settings["counted"].read_flag():
            uncounted_types.append(name)
            type_weights.pop(name, None)
    return replace(rule, type_weights=type_weights, uncounted_types=tuple(sorted(uncounted_types)))


def _apply_sources(rule: Rule, item: _TomlValue, weighted: set[str]) -> Rule:
    trims, if_missing = {}, {}
    for source, entry in item.read_by_name(are_sources=True).items():
        settings = entry.read_table(["trim", "if_missing"])
        if source not in weighted:
            raise entry.build_error(N_("No weights list this source."))
        if "trim" in settings:
            trims[source] = settings["trim"].read_trim()
        if target := settings.get("if_missing"):
            if_missing[source] = target.read_source()
            if if_missing[source] not in weighted:
                text = N_("No weights list the source “%(name)s”.")
                raise target.build_error(text, name=target.value)
    student_trim = trims.pop(STUDENT, rule.trim)
    trims = {source: trim for source, trim in trims.items() if trim}
    return replace(rule, trim=student_trim, source_trims=trims, if_missing=if_missing)


def _build_problem(path: KeyPath, message: TranslatableText) -> Problem:
    """Return `message` after its key, such as grades[1].name for the first grade's name."""
    key = ""
    for part in path:
        if isinstance(part, int):
            key += f"[{part + 1}]"
        else:
            is_bare = part.isascii() and part.isidentifier()
            key += f".{part if is_bare else json.dumps(part, ensure_ascii=False)}"
    text = N_("Rule file, %(key)s: %(message)s")
    return Problem(TranslatableText(text, {"key": key.removeprefix("."), "message": message}))
