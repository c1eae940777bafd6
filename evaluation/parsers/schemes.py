"""Parses a scheme file: a row for each leaf, with its groups, global weight and full marks."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, Book, ParseOptions, ParseReport, cells, non_data_rows
from core.spreadsheets.book import BoolArray
from core.spreadsheets.column_specs import ColumnSpec, ColumnType, TableSchema, define_column
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.normalization import HeaderPath, normalize_name
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Table
from core.spreadsheets.validation import validate_table

MAX_LEVELS = 4

_LEVEL_SPECS = tuple(
    ColumnSpec(
        f"level_{number}",
        TranslatableText(N_("Level %(number)s indicator"), {"number": number}),
        ColumnType.LABEL,
        (f"{numeral}级指标", f"{numeral}级指标名称", f"{number}级指标", f"Level {number}"),
        (f"{numeral}级", f"{numeral}级评价指标", f"Level {number} indicator"),
    )
    for number, numeral in enumerate("一二三四", start=1)
)
_LEAF = define_column(
    "indicator", N_("Indicator"), ColumnType.LABEL, "评价指标 指标 指标名称 评价项目 Indicator"
)
_WEIGHT = define_column(
    "weight",
    N_("Weight"),
    ColumnType.VALUE,
    "综合权重 全局权重 总权重 组合权重 合成权重 GlobalWeight",
    "权重 权重系数 权重值 指标权重 Weight",
)
_FULL_MARKS = define_column(
    "full_marks", N_("Full marks"), ColumnType.VALUE, "满分 满分值 FullMarks Max"
)
_NAME_ROLES = tuple(spec.key for spec in (*_LEVEL_SPECS, _LEAF))
_SCHEMA = TableSchema((*_LEVEL_SPECS, _LEAF, _WEIGHT, _FULL_MARKS), [[_NAME_ROLES, ("weight",)]])
_SUM_LABELS = cells.split_words("合计 小计 总计 总分 total subtotal sum")
_BRACKETED_NUMBER = re.compile(r"[(（]\D{0,3}[\d.]+\s*[%％分]?[)）]")
_SUM_TOLERANCE = 0.02  # for weights that are rounded to two decimals


@dataclass(frozen=True)
class Indicator:
    """A leaf of a scheme. `path` runs from its top group to its own name."""

    key: str
    path: tuple[str, ...]
    weight: float
    full_marks: float | None = None
    english_path: tuple[str, ...] = field(default=(), compare=False)
    """A built-in indicator's `path` as English pages show it, which a header may use too."""
    language: str = field(default="", compare=False)

    @property
    def label_path(self) -> tuple[str, ...]:
        """The path as it is shown to a reader of `language`."""
        return self.english_path if self.english_path and self.language == "en" else self.path


@dataclass(frozen=True)
class ParsedScheme:
    indicators: list[Indicator]
    report: ParseReport


def read_scheme(book: Book, options: ParseOptions) -> ParsedScheme:
    table = _drop_sums_and_notes(read_table(book, _SCHEMA, options))
    paths, name_errors = _read_paths(table)
    groups = {path[:end] for path in paths for end in range(1, len(path))}
    is_group = np.array([path in groups for path in paths])
    has_group_weights = _states_group_weights(table, paths, is_group)
    table = table.drop_rows(is_group, TranslatableText(N_("Rows that name a group")))
    paths = [path for path in paths if path not in groups]
    weights, weight_errors = _read_weights(table)
    full_marks, full_marks_errors = table.parse_role("full_marks", _parse_full_marks)
    diagnostics = [*name_errors, *_check_paths(table, paths), *weight_errors, *full_marks_errors]
    diagnostics += _check_local_weights(paths, weights, has_group_weights)
    report = validate_table(table, diagnostics)
    total_weight = math.fsum(weights)
    indicators = [
        Indicator("/".join(path), path, weights[row] / total_weight, full_marks[row])
        for row, path in enumerate(paths)
    ]
    return ParsedScheme(indicators, report)


def build_template() -> tuple[list[str], list[list[object]]]:
    return ["一级指标", "二级指标", "权重", "满分"], [
        ["示例：教学态度", "示例：按时上下课", 0.4, None],
        ["示例：教学效果", "示例：学有所获", 0.6, None],
    ]


def _drop_sums_and_notes(table: Table) -> Table:
    is_sum = table.match_rows(
        non_data_rows.get_label_columns(table), lambda text: normalize_name(text) in _SUM_LABELS
    )
    has_weight = table.match_rows(table.get_columns("weight"), _is_weight)
    has_name = table.match_rows(table.get_columns(*_NAME_ROLES), bool)
    is_note = ~has_weight & (table.match_rows(table.columns, non_data_rows.is_note) | ~has_name)
    table = non_data_rows.resolve_data_rows(table, is_sum, is_note)
    non_data_rows.require_rows(table)
    return table


def _is_weight(text: str) -> bool:
    parsers = cells.parse_number, cells.parse_percentage, cells.parse_fraction
    return any(parse(text) is not None for parse in parsers)


def _read_paths(table: Table) -> tuple[list[HeaderPath], list[Diagnostic]]:
    """Return each row's path. A group that is written only once is filled down."""
    levels = [
        table.parse_role(role, cells.parse_text) for role in _NAME_ROLES if table.get_column(role)
    ]
    paths, current = [], [""] * len(levels)
    for row in range(len(table)):
        names = [level[row] for level, _ in levels]
        first_filled = next((index for index, name in enumerate(names) if name), 0)
        current = [*current[:first_filled], *names[first_filled:]]
        paths.append(tuple(name for name, _ in groupby(filter(None, current))))
    return paths, [error for _, errors in levels for error in errors]


def _check_paths(table: Table, paths: Sequence[HeaderPath]) -> Iterator[Diagnostic]:
    column = table.get_columns(*_NAME_ROLES)[-1]
    keys = [tuple(map(normalize_name, path)) for path in paths]
    key_counts = Counter(keys)
    masks = {
        N_("This row has a weight but no indicator."): [not path for path in paths],
        N_("This indicator is listed twice."): [bool(key) and key_counts[key] > 1 for key in keys],
        N_("A scheme has at most four levels."): [len(path) > MAX_LEVELS for path in paths],
    }
    for text, mask in masks.items():
        yield table.make_cell_errors(np.flatnonzero(mask), column, TranslatableText(text))


def _read_weights(table: Table) -> tuple[list[float], list[Diagnostic]]:
    column = table.get_column("weight")
    texts = table.get_texts(column)
    parsed, errors = table.parse_column(column, _parse_weight)
    weights = [parsed[row] or 0.0 for row in range(len(table))]
    message = TranslatableText(N_("This indicator has no weight."))
    errors.append(table.make_cell_errors(np.flatnonzero(~texts.match_rows(bool)), column, message))
    is_percentage = texts.match_rows(lambda text: cells.parse_percentage(text) is not None)
    if is_percentage.any():
        message = TranslatableText(N_("The other weights are percentages, and this one is not."))
        rows = np.flatnonzero(~is_percentage & (np.array(weights) > 1))
        errors.append(table.make_cell_errors(rows, column, message))
    if all(parsed[row] == 0 for row in range(len(table))):
        errors.append(Problem(TranslatableText(N_("The weights are all 0."))))
    return weights, errors


def _parse_weight(text: str) -> float | None:
    if not text:
        return None
    percent, fraction = cells.parse_percentage(text), cells.parse_fraction(text)
    weight = fraction[0] / fraction[1] if fraction else cells.parse_number(text)
    if percent is not None:
        weight = percent / 100
    if weight is None or weight < 0:
        raise InvalidValueError(TranslatableText(N_("A weight must be a number, 0 or more.")))
    return weight


def _parse_full_marks(text: str) -> float | None:
    full_marks = cells.parse_number(text)
    if not cells.is_missing(text) and (full_marks is None or full_marks <= 0):
        raise InvalidValueError(TranslatableText(N_("Full marks must be a number above 0.")))
    return full_marks


def _states_group_weights(table: Table, paths: Sequence[HeaderPath], is_group: BoolArray) -> bool:
    """Return whether groups have weights: in their names, their own rows or another column."""
    in_names = any(_BRACKETED_NUMBER.search(name) for path in paths for name in path[:-1])
    in_rows = is_group & table.match_rows(table.get_columns("weight"), _is_weight)
    in_column = any(
        re.search("权重|weight", column.header, re.IGNORECASE)
        for column in table.get_columns(IGNORE)
    )
    return in_names or bool(in_rows.any()) or in_column


def _check_local_weights(
    paths: Sequence[HeaderPath], weights: Sequence[float], has_group_weights: bool
) -> Iterator[Diagnostic]:
    """Yield a problem or a note if the weights sum to 1 or 100 within each of several groups."""
    sums: dict[HeaderPath, float] = defaultdict(float)
    for path, weight in zip(paths, weights, strict=True):
        sums[path[:-1]] += weight
    are_local = any(
        all(abs(total / unit - 1) <= _SUM_TOLERANCE for total in sums.values()) for unit in (1, 100)
    )
    if len(sums) == 1 or not are_local:
        return
    if has_group_weights:
        yield Problem(
            TranslatableText(N_("The weights are shares of each group, not of the whole scheme.")),
            TranslatableText(N_("Multiply each weight by its group's.")),
        )
    else:
        text = N_(
            "The weights of each group sum to 1, so the groups count equally. If they should "
            "not, multiply each weight by its group's."
        )
        yield TranslatableText(text)
