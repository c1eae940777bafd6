"""Parsers for planned credits by major and semester, and for disciplinary records."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.non_data_rows import drop_non_data_rows, require_rows
from core.spreadsheets.normalization import normalize_text
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Table
from core.spreadsheets.terms import ENTRY_YEAR, MAJOR, parse_entry_year, parse_term_code
from core.spreadsheets.validation import validate_table
from predictor.parsers.transcript import (
    DISCIPLINARY_RECORD,
    check_required_cells,
    is_disciplinary_record,
    parse_planned_credits,
)

MAX_SEMESTERS = 16

_PLAN_SCHEMA = TableSchema(
    [
        MAJOR,
        ENTRY_YEAR,
        define_column("term", N_("Term"), ColumnType.LABEL, "学期 学年学期 开课学期 Semester Term"),
        define_column(
            "planned_credits",
            N_("Planned credits"),
            ColumnType.VALUE,
            "计划学分 应修学分 PlannedCredits",
            "学分 Credits",
        ),
    ],
    [[("major",), ("term",), ("planned_credits",)]],
)
_RECORD_SCHEMA = TableSchema(
    [
        column_specs.STUDENT_ID,
        column_specs.STUDENT_NAME,
        DISCIPLINARY_RECORD,
        define_column(
            "revoked", N_("Revoked"), ColumnType.TEXT, "是否解除 解除情况 已解除 Revoked"
        ),
    ],
    [[("student_id",), ("disciplinary_record",)]],
)
_CHINESE_NUMERALS = "一 二 三 四 五 六 七 八 九 十 十一 十二".split()  # noqa: SIM905
_INVALID_SEMESTER = TranslatableText(N_("This does not name a semester of the major's plan."))
_WRITE_SEMESTER = TranslatableText(
    N_("Write its number, such as 3, or a term such as 2026-2027-1 beside the year of entry.")
)
_REPEATED_SEMESTER = TranslatableText(N_("This major and semester have more than one row."))
_KEEP_TOTAL = TranslatableText(N_("Keep one row, with the semester's total credits."))


class PlanKey(NamedTuple):
    major: str
    entry_year: int | None
    semester: int


@dataclass(frozen=True)
class ParsedPlans:
    credits: dict[PlanKey, float]
    report: ParseReport


class DisciplinaryRow(NamedTuple):
    student_id: str
    student_name: str
    is_in_force: bool
    sheet: str
    cell: str


@dataclass(frozen=True)
class ParsedDisciplinaryRecords:
    rows: list[DisciplinaryRow]
    report: ParseReport


def read_plans(book: Book, options: ParseOptions) -> ParsedPlans:
    table = _read_rows(book, _PLAN_SCHEMA, options, "term", "planned_credits")
    majors, diagnostics = table.parse_role("major", cells.parse_label)
    years, year_errors = table.parse_role("entry_year", _parse_year_cell)
    values, credit_errors = table.parse_role("planned_credits", parse_planned_credits)
    column = table.get_column("term")
    terms = table.get_texts(column)
    planned, invalid_rows, repeated_rows = {}, [], []
    for row in range(len(table)):
        key = PlanKey(majors[row], years[row], _parse_semester(terms[row], years[row]))
        if not 1 <= key.semester <= MAX_SEMESTERS:
            invalid_rows.append(row)
        elif key in planned:
            repeated_rows.append(row)
        planned[key] = values[row]
    diagnostics += [
        *year_errors,
        *credit_errors,
        *(check_required_cells(table, role) for role in ("major", "planned_credits")),
        table.make_cell_errors(invalid_rows, column, _INVALID_SEMESTER, _WRITE_SEMESTER),
        table.make_cell_errors(repeated_rows, column, _REPEATED_SEMESTER, _KEEP_TOTAL),
    ]
    return ParsedPlans(planned, validate_table(table, diagnostics))


def read_disciplinary_records(book: Book, options: ParseOptions) -> ParsedDisciplinaryRecords:
    table = _read_rows(book, _RECORD_SCHEMA, options, "student_id", "disciplinary_record")
    numbers, number_errors = table.parse_role("student_id", cells.parse_identifier)
    names, name_errors = table.parse_role("student_name", cells.parse_label)
    revoked, revoked_errors = table.parse_role("revoked", _parse_revoked_cell)
    records = table.get_texts(table.get_column("disciplinary_record"))
    in_force = records.match_rows(is_disciplinary_record) & ~revoked.match_rows(bool)
    column = table.get_column("student_id")
    rows = [
        DisciplinaryRow(numbers[row], names[row], is_in_force, *table.locate_cell(row, column))
        for row, is_in_force in enumerate(np.asarray(in_force).tolist())
    ]
    report = validate_table(table, [*number_errors, *name_errors, *revoked_errors])
    return ParsedDisciplinaryRecords(rows, report)


def _read_rows(book: Book, schema: TableSchema, options: ParseOptions, *data_roles: str) -> Table:
    table = read_table(book, schema, options)
    table = drop_non_data_rows(table, table.match_rows(table.get_columns(*data_roles), bool))
    require_rows(table)
    return table


def _parse_year_cell(text: str) -> int | None:
    if (year := parse_entry_year(text)) is None and not cells.is_blank(text):
        raise InvalidValueError(TranslatableText(N_("Write the year of entry like 2026.")))
    return year


def _parse_revoked_cell(text: str) -> bool:
    word = normalize_text(text)
    if word in {"是", "已解除", "解除", "已撤销", "yes", "y", "true", "1"}:
        return True
    if cells.is_blank(text) or word in {"否", "未解除", "no", "n", "false", "0"}:
        return False
    raise InvalidValueError(TranslatableText(N_("Write 是 or 否.")))


def _parse_semester(text: str, entry_year: int | None) -> int:
    """Return the semester's number, counted from 1, or 0 if `text` gives none."""
    number = re.sub("第|学期", "", normalize_text(text)).strip()
    if number in _CHINESE_NUMERALS:
        return _CHINESE_NUMERALS.index(number) + 1
    if re.fullmatch("[0-9]{1,2}", number):
        return int(number)
    code = parse_term_code(text)
    if entry_year and code.endswith(("-1", "-2")):
        return 2 * (int(code[:4]) - entry_year) + int(code[-1])
    return 0
