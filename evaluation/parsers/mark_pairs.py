"""Parses a class's earlier and later marks. The result identifies no student."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.identifiers import normalize_identifier
from core.spreadsheets import (
    IGNORE,
    Book,
    ParseOptions,
    ParseReport,
    cells,
    column_specs,
    marks,
    non_data_rows,
    normalization,
)
from core.spreadsheets.book import FloatArray
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.ignored_columns import is_metadata_header
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Column, Table
from core.spreadsheets.validation import raise_on_errors, validate_table

EARLIER, LATER, _OTHER = "earlier", "later", "mark"
MAX_SMALL_TEST_MARK = 20  # a test with no mark above this was not out of 100

_MARK_ROLES = (EARLIER, LATER, _OTHER)
_KEY_ROLES = ("student_id", "student_name", "serial")
_SCHEMA = TableSchema(
    roles=(
        column_specs.STUDENT_ID,
        column_specs.STUDENT_NAME,
        define_column("serial", N_("Row number"), ColumnType.ID, "序号 编号 ID No Number"),
        column_specs.CLASS,
        define_column(
            EARLIER,
            N_("Earlier mark"),
            ColumnType.VALUE,
            "前测 前次 前一次 Earlier Before PreTest Pre",
        ),
        define_column(
            LATER, N_("Later mark"), ColumnType.VALUE, "后测 后次 后一次 Later After PostTest Post"
        ),
        replace(
            define_column(_OTHER, N_("Another mark, not used"), ColumnType.VALUE, ""),
            repeatable=True,
        ),
    ),
    # A shape's first requirement is not scored. It is repeated so that a file with no key column
    # gets the second shape.
    shapes=[[_KEY_ROLES, _KEY_ROLES, _MARK_ROLES], [_MARK_ROLES]],
    guess_role=lambda path: (
        IGNORE if is_metadata_header(normalization.strip_generic_levels(path)[-1]) else _OTHER
    ),
)
_TEST_TIME_PATTERNS = ("上学[期年]|previous", "入学|摸底|期初|entry", "期中|mid", "期末|final")


@dataclass(frozen=True, eq=False)
class ParsedMarkPairs:
    """Percentages, for the students who have both marks."""

    earlier: FloatArray
    later: FloatArray
    headers: tuple[str, str]
    report: ParseReport


def read_mark_pairs(book: Book, options: ParseOptions) -> ParsedMarkPairs:
    table = read_table(book, _SCHEMA, options)
    full_marks, full_marks_errors = marks.read_full_marks_rows(
        table, table.get_columns(*_MARK_ROLES)
    )
    table = _select_student_rows(table.with_diagnostics(full_marks_errors))
    table = _assign_pair_roles(_ignore_non_tests(table, full_marks))
    [earlier], [later] = table.get_columns(EARLIER), table.get_columns(LATER)
    text = N_("“%(earlier)s” was read as the earlier mark and “%(later)s” as the later.")
    note = TranslatableText(text, {"earlier": earlier.header, "later": later.header})
    earlier_marks, earlier_diagnostics = _read_percentages(table, earlier, full_marks[earlier])
    later_marks, later_diagnostics = _read_percentages(table, later, full_marks[later])
    pairs, repeats = _merge_repeated_students(table, np.column_stack([earlier_marks, later_marks]))
    is_complete = ~np.isnan(pairs).any(axis=1)
    reason = TranslatableText(N_("Students who lack one of the marks"))
    table = table.with_diagnostics(
        [
            note,
            *earlier_diagnostics,
            *later_diagnostics,
            *_check_single_class(table),
            *repeats,
            SkippedRows(reason, int((~is_complete).sum())),
        ]
    )
    raise_on_errors(table)
    no_pairs = Problem(TranslatableText(N_("No student has both marks.")))
    report = validate_table(table, [] if is_complete.any() else [no_pairs])
    headers = earlier.header, later.header
    return ParsedMarkPairs(pairs[is_complete, 0], pairs[is_complete, 1], headers, report)


def build_template() -> tuple[list[str], list[list[object]]]:
    return ["学号", "姓名", "前测", "后测"], [["S0000001", "示例学生", 72, 85]]


def _select_student_rows(table: Table) -> Table:
    has_mark = table.match_rows(table.get_columns(*_MARK_ROLES), marks.parse_mark)
    if table.get_columns(*_KEY_ROLES):
        table = non_data_rows.drop_non_data_rows(table, has_mark)
    else:
        is_total = table.match_rows(table.columns, non_data_rows.is_total)
        has_formula = table.match_rows(table.get_columns(*_MARK_ROLES), cells.is_formula)
        table = non_data_rows.resolve_data_rows(table, is_total, ~has_mark & ~has_formula)
    non_data_rows.require_rows(table)
    return table


def _ignore_non_tests(table: Table, full_marks: Mapping[Column, FloatArray]) -> Table:
    """Ignore unassigned columns that are mostly text or attendance, or are worth 0."""
    for column in table.get_columns(_OTHER):
        texts = table.get_texts(column)
        is_test_mark = texts.match_rows(
            lambda text: marks.parse_mark(text) and not marks.is_attendance(text)
        )
        filled_count = (~texts.match_rows(cells.is_missing)).sum()
        if 2 * is_test_mark.sum() <= filled_count or any(full_marks[column] <= 0):
            table = table.replace_column(column, role=IGNORE)
    return table


def _assign_pair_roles(table: Table) -> Table:
    """Give the free roles to the other mark columns in order of time, or raise TableError."""
    candidates = sorted(table.get_columns(_OTHER), key=_get_test_time)
    free_roles = [role for role in (EARLIER, LATER) if not table.get_column(role)]
    if free_roles and len(candidates) != len(free_roles):
        problem = _make_column_count_problem(table, has_too_many=len(candidates) > len(free_roles))
        raise_on_errors(table.with_diagnostics([problem]))
    for column, role in zip(candidates, free_roles, strict=False):
        table = table.replace_column(column, role=role)
    return table


def _get_test_time(column: Column) -> int:
    """Return the rank in time of the column's test. An unknown test ranks with the midterm."""
    header = normalization.normalize_text(column.header)
    ranks = (rank for rank, pattern in enumerate(_TEST_TIME_PATTERNS) if re.search(pattern, header))
    return next(ranks, len(_TEST_TIME_PATTERNS) - 2)


def _make_column_count_problem(table: Table, *, has_too_many: bool) -> Problem:
    if not has_too_many:
        text = N_("The file needs two columns of marks: an earlier and a later.")
        return Problem(TranslatableText(text))
    text = N_("The file has more than two columns of marks: %(names)s.")
    headers = tuple(column.header for column in table.get_columns(*_MARK_ROLES))
    remedy = TranslatableText(N_("Choose below which is the earlier mark and which the later."))
    return Problem(TranslatableText(text, {"names": headers}), remedy)


def _read_percentages(
    table: Table, column: Column, part_full_marks: FloatArray
) -> tuple[FloatArray, list[Diagnostic]]:
    parsed, diagnostics = marks.read_marks(table, column, part_full_marks[table.part_indexes], 100)
    highest = np.nanmax(marks.read_numbers(table, column), initial=0)
    in_header = normalization.parse_full_marks(column.path, or_points=True)
    if not in_header and np.isnan(part_full_marks).all() and 1 < highest <= MAX_SMALL_TEST_MARK:
        text = N_("No mark in this column is above %(top)s.")
        message = TranslatableText(text, {"top": MAX_SMALL_TEST_MARK})
        remedy = TranslatableText(N_("State its full marks, as in the header 期中(满分20)."))
        diagnostics.insert(0, table.make_header_problem(column, message, remedy))
    return parsed.values, diagnostics


def _check_single_class(table: Table) -> Iterator[Diagnostic]:
    classes, errors = table.parse_role("class", cells.parse_label)
    yield from errors
    if len(set(classes.values) - {""}) > 1:
        message = TranslatableText(N_("The file holds several classes."))
        remedy = N_("Keep one class in the file, or have the class column ignored to pool them.")
        yield Problem(message, TranslatableText(remedy))


def _merge_repeated_students(
    table: Table, pairs: FloatArray
) -> tuple[FloatArray, list[Diagnostic]]:
    """Return one row of `pairs` for each student, with errors where a student's rows conflict."""
    column = table.get_column("student_id")
    ids, diagnostics = table.parse_column(column, cells.parse_identifier)
    rows_by_student = defaultdict(list)
    for row in range(len(table)):
        rows_by_student[normalize_identifier(ids[row]) or row].append(row)
    message = TranslatableText(N_("This student is listed more than once, with different marks."))
    remedy = TranslatableText(N_("Keep one row for each student."))
    merged = []
    for rows in rows_by_student.values():
        merged.append(np.fmax.reduce(pairs[rows]))
        if (merged[-1] > np.fmin.reduce(pairs[rows])).any():
            diagnostics.append(table.make_cell_errors(rows, column, message, remedy))
    diagnostics.append(SkippedRows(non_data_rows.REPEATS, len(table) - len(merged)))
    return np.array(merged), diagnostics
