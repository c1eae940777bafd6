"""The gradebook reader. A gradebook has a row per student and a column per piece of work."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport
from core.spreadsheets.book import BoolArray, FloatArray
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.marks import (
    ColumnMarks,
    FullMarksSource,
    GradePoints,
    read_full_marks_rows,
    read_marks,
)
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Column, Table
from core.spreadsheets.validation import validate_table
from predictor.parsers.column_keys import build_column_keys
from predictor.parsers.columns import COUNT, MARK, TARGET, build_gradebook_schema
from predictor.parsers.full_marks import (
    find_weighted_columns,
    infer_bracketed_full_marks,
    read_companion_columns,
    read_weights,
)
from predictor.parsers.marks import (
    apply_status,
    assign_attendance_columns,
    ignore_column,
    ignore_non_mark_columns,
    read_counts,
)
from predictor.parsers.sheet_joining import join_parts
from predictor.parsers.students import (
    ParsedStudent,
    check_duplicates,
    drop_non_student_rows,
    group_rows_by_student,
    merge_student,
    parse_students,
)
from predictor.parsers.totals import find_totals_containing_target

WEIGHTED_CHOICES = {"yes": True, "no": False}


@dataclass(frozen=True)
class MarkColumn:
    """A column of marks or counts. `key` identifies the same work in another term's file."""

    key: str
    header: str
    full_marks: float
    is_count: bool = False


@dataclass(frozen=True, eq=False)
class ParsedGradebook:
    """`marks` and `excused` have a row per student and a column for each of `columns`.

    Marks and targets are percentages, counts are as they were written, and NaN is missing.
    `full_marks_sources` is by column key.
    """

    students: list[ParsedStudent]
    columns: list[MarkColumn]
    marks: FloatArray
    excused: BoolArray
    target: MarkColumn | None
    targets: FloatArray
    full_marks_sources: Mapping[str, FullMarksSource]
    report: ParseReport


def read_gradebook(
    book: Book,
    options: ParseOptions,
    *,
    target: str = "",
    full_marks: float = 100,
    weighted: str = "",
    grade_points: GradePoints | None = None,
) -> ParsedGradebook:
    """Parse a gradebook, or raise `InputError` with all of its problems.

    `target` is the header of the mark to forecast, by default the final exam's. The file need not
    have it yet. `full_marks` applies to the columns that state none. `weighted` is "yes" or "no"
    if the user has said whether columns such as 期末(60%) hold points that are already weighted.
    """
    schema = build_gradebook_schema(target)
    table = read_table(book, schema, options, join_parts=partial(join_parts, schema=schema))
    full_marks_by_part, errors = read_full_marks_rows(table, table.get_columns(MARK, TARGET))
    weights = read_weights(table)
    table = assign_attendance_columns(drop_non_student_rows(table.with_diagnostics(errors)))
    table, marks = _read_columns(
        table, full_marks_by_part, weights, full_marks, weighted, grade_points
    )
    table = _ignore_total_columns(table, marks)
    return _build_gradebook(table, marks)


def build_template() -> tuple[list[str], list[list[object]]]:
    headers = ["学号", "姓名", "考勤", "课堂表现", "作业1", "作业2(满分20)", "期中", "期末"]
    return headers, [["S0000001", "示例学生", 100, 85, 90, 16, 78, None]]


def _read_columns(
    table: Table,
    full_marks_by_part: Mapping[Column, FloatArray],
    weights: Mapping[Column, float],
    default: float,
    weighted: str,
    grade_points: GradePoints | None,
) -> tuple[Table, dict[Column, ColumnMarks]]:
    """Settle which columns are marks and what they are out of, and read their values."""
    stated = {column: values[table.part_indexes] for column, values in full_marks_by_part.items()}
    table, companions = read_companion_columns(table)
    stated |= companions
    table = ignore_non_mark_columns(table, stated)
    unstated = [column for column, values in stated.items() if np.isnan(values).all()]
    table = infer_bracketed_full_marks(table, unstated)
    table, applied_weights = find_weighted_columns(
        table, unstated, weights, WEIGHTED_CHOICES.get(weighted)
    )
    stated |= {column: np.full(len(table), weight) for column, weight in applied_weights.items()}
    sources = dict.fromkeys(companions, FullMarksSource.COLUMN)
    sources |= dict.fromkeys(applied_weights, FullMarksSource.WEIGHT)
    marks, diagnostics = {}, []
    for column in table.get_columns(MARK, COUNT, TARGET):
        if column.role == COUNT:
            column_marks, found = read_counts(table, column, default)
        else:
            source = sources.get(column, FullMarksSource.ROW)
            column_marks, found = read_marks(
                table, column, stated[column], default, source, grade_points
            )
        marks[column] = apply_status(table, column, column_marks)
        diagnostics += found
    return table.with_diagnostics(diagnostics), marks


def _ignore_total_columns(table: Table, marks: Mapping[Column, ColumnMarks]) -> Table:
    target, columns = table.get_column(TARGET), table.get_columns(MARK)
    if not target or not columns:
        return table
    values = np.column_stack([marks[column].values for column in columns])
    reason = N_("“%(header)s” was left out: it is a total that contains the target.")
    for index in find_totals_containing_target(values, marks[target].values):
        if not columns[index].is_user_assigned:
            table = ignore_column(table, columns[index], reason)
    return table


def _build_gradebook(table: Table, marks: Mapping[Column, ColumnMarks]) -> ParsedGradebook:
    """Merge each student's rows, validate the table and assemble the result."""
    inputs, target = table.get_columns(MARK, COUNT), table.get_column(TARGET)
    columns = [*inputs, target] if target else inputs
    keys, key_problems = _build_unique_keys(table, columns, marks)
    students, student_errors = parse_students(table)
    row_groups = group_rows_by_student(students)
    conflicts = check_duplicates(
        table, students, row_groups, {column: marks[column].values for column in columns}
    )
    report = validate_table(table, [*key_problems, *student_errors, *conflicts])
    order, starts = np.concatenate(row_groups), np.cumsum([0, *map(len, row_groups[:-1])])
    values = np.column_stack([marks[column].values for column in columns])
    excused = np.column_stack([marks[column].excused for column in columns])
    values = np.fmax.reduceat(values[order], starts)
    excused = np.logical_or.reduceat(excused[order], starts) & np.isnan(values)
    mark_columns = [
        MarkColumn(key, column.header, marks[column].full_marks, column.role == COUNT)
        for key, column in zip(keys, columns, strict=True)
    ]
    return ParsedGradebook(
        students=[merge_student([students[row] for row in rows]) for rows in row_groups],
        columns=mark_columns[: len(inputs)],
        marks=values[:, : len(inputs)],
        excused=excused[:, : len(inputs)],
        target=mark_columns[-1] if target else None,
        targets=values[:, -1] if target else np.full(len(row_groups), np.nan),
        full_marks_sources={
            key: marks[column].source for key, column in zip(keys, columns, strict=True)
        },
        report=report,
    )


def _build_unique_keys(
    table: Table, columns: Sequence[Column], marks: Mapping[Column, ColumnMarks]
) -> tuple[list[str], list[Diagnostic]]:
    """Return a distinct key for each column, and a problem for each unconfirmed duplicate."""
    has_id_suffixes = all(re.search(r" \(\d+\)$", column.header) for column in columns) and any(
        column_marks.source is FullMarksSource.ROW for column_marks in marks.values()
    )
    paths = [column.path or (column.header,) for column in columns]
    keys = build_column_keys(paths, has_id_suffixes=has_id_suffixes)
    key_counts, seen_counts = Counter(keys), Counter[str]()
    problems: list[Diagnostic] = []
    for index, (key, column) in enumerate(zip(keys, columns, strict=True)):
        seen_counts[key] += 1
        if key_counts[key] > 1:
            keys[index] = f"{key}#{seen_counts[key]}"
            if not column.is_user_assigned:
                message = TranslatableText(N_("Another column of marks has the same header."))
                remedy = TranslatableText(N_("Rename or delete one, or say that each is a mark."))
                problems.append(table.make_header_problem(column, message, remedy))
    return keys, problems
