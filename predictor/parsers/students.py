"""Stages that find a gradebook's students, and merge the rows that are about one student."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from core.i18n import N_, TranslatableText
from core.identifiers import normalize_identifier
from core.outbox.enrollment_status import is_inactive_status
from core.spreadsheets import IGNORE, cells
from core.spreadsheets.book import BoolArray, FloatArray
from core.spreadsheets.column_specs import ColumnType
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.non_data_rows import REPEATS, drop_non_data_rows, require_rows
from core.spreadsheets.normalization import normalize_name
from core.spreadsheets.parse_report import AddressedRecord
from core.spreadsheets.person_names import join_names
from core.spreadsheets.table import Column, Table
from predictor.parsers.columns import COUNT, MARK, STATUS, TARGET
from predictor.parsers.marks import get_status_columns, is_mark, is_row_numbering

_LEFT_COURSE = re.compile(r"休学|退课|退学|^withdrawn$", re.IGNORECASE)
_COURSE_WAIVED = re.compile(r"(?<![非不未])免修")
_NAMES_WORK = re.compile(
    r"作业|测验|实验|考勤|期中|quiz|homework|assignment|midterm|\blab", re.IGNORECASE
)
_TEST_STUDENTS = cells.split_words("studenttest teststudent 测试学生 学生测试 测验学生")


@dataclass(frozen=True)
class ParsedStudent(AddressedRecord):
    student_id: str
    name: str = ""
    email: str = ""
    class_name: str = ""
    exempt: bool = False


def drop_non_student_rows(table: Table) -> Table:
    name_columns = table.get_columns_of_type(ColumnType.NAME)
    has_test_name = table.match_rows(
        name_columns, lambda text: normalize_name(text) in _TEST_STUDENTS
    )
    is_canvas_test = table.match_rows(name_columns, lambda text: text == "Student, Test")
    has_id = table.match_rows(table.get_columns_of_type(ColumnType.ID), bool)
    reason = TranslatableText(N_("The platform's test student"))
    table = table.drop_rows(is_canvas_test | (has_test_name & ~has_id), reason)
    has_marks = table.match_rows(table.get_columns(MARK, COUNT, TARGET), is_mark)
    table = drop_non_data_rows(table, has_marks | table.match_rows(name_columns, bool))
    require_rows(table)
    return table


def parse_students(table: Table) -> tuple[list[ParsedStudent], list[Diagnostic]]:
    """Return the student of each row, and the errors in their cells."""
    parsers = {"student_id": cells.parse_identifier, "email": cells.parse_email} | dict.fromkeys(
        ("student_name", "first_name", "last_name", "class"), cells.parse_label
    )
    parsed = [table.parse_role(role, parse) for role, parse in parsers.items()]
    ids, emails, names, given_names, family_names, classes = (values for values, _ in parsed)
    is_exempt, id_column, students = _find_exempt_rows(table), table.get_column("student_id"), []
    name_parts = [(names[row], given_names[row], family_names[row]) for row in range(len(table))]
    full_names = join_names(name_parts, has_given_names=bool(table.get_column("first_name")))
    for row, name in enumerate(full_names):
        sheet, cell = table.locate_cell(row, id_column)
        details = (emails[row], classes[row], bool(is_exempt[row]))
        students.append(ParsedStudent(ids[row], name, *details, sheet=sheet, cell=cell))
    return students, [error for _, errors in parsed for error in errors]


def group_rows_by_student(students: Sequence[ParsedStudent]) -> list[list[int]]:
    rows_by_key = defaultdict(list)
    for row, student in enumerate(students):
        rows_by_key[normalize_identifier(student.student_id) or row].append(row)
    return list(rows_by_key.values())


def merge_student(duplicates: Sequence[ParsedStudent]) -> ParsedStudent:
    """Return the first of one student's rows, with its blanks filled from the others."""
    details = {
        field: next(filter(None, (getattr(student, field) for student in duplicates)), "")
        for field in ("name", "email", "class_name")
    }
    return replace(duplicates[0], exempt=any(student.exempt for student in duplicates), **details)


def check_duplicates(
    table: Table,
    students: Sequence[ParsedStudent],
    row_groups: Sequence[list[int]],
    values: dict[Column, FloatArray],
) -> Iterator[Diagnostic]:
    """Yield an error wherever one student's rows contradict each other, and count the repeats."""
    remedy = TranslatableText(N_("Keep one row for each student."))
    if len({part.sheet.name for part in table.parts}) > 1:
        remedy = TranslatableText(N_("Make the rows agree, or choose one sheet to read."))
    groups = [rows for rows in row_groups if len(rows) > 1]
    other_columns = _get_descriptive_columns(table) if groups else []
    repeat_count = 0
    for rows in groups:
        conflicts = [
            (column, N_("This student is listed more than once, with different marks."))
            for column, marks in values.items()
            if np.fmax.reduce(marks[rows]) > np.fmin.reduce(marks[rows])
        ]
        if len({students[row].name for row in rows} - {""}) > 1:
            message = N_("This student ID is listed with different names.")
            conflicts += [(column, message) for column in table.get_columns("student_id")]
        part_indexes = table.part_indexes[rows].tolist()
        if repeats := len(rows) - len(set(part_indexes)):
            repeat_count += repeats
            conflicts += [
                (column, N_("This student is listed more than once, with different values here."))
                for column in other_columns
                if _differ_within_a_part(part_indexes, table.get_codes(column)[rows].tolist())
            ]
        for column, message in conflicts:
            yield table.make_cell_errors(rows, column, TranslatableText(message), remedy)
    yield SkippedRows(REPEATS, repeat_count)


def _get_descriptive_columns(table: Table) -> list[Column]:
    """Return the columns besides marks in which a true repeat of a row cannot differ."""
    return [
        column
        for column in table.get_columns(IGNORE, "class", "email")
        if not is_row_numbering([table.get_texts(column)[row] for row in range(len(table))])
    ]


def _differ_within_a_part(part_indexes: Sequence[int], codes: Sequence[int]) -> bool:
    filled = {(part, code) for part, code in zip(part_indexes, codes, strict=True) if code}
    return len(filled) > len({part for part, _ in filled})


def _find_exempt_rows(table: Table) -> BoolArray:
    """Return the rows of students who are out of the whole course, not just one piece of work."""
    work = table.get_columns(MARK, COUNT)
    work += [status for column in work for status in get_status_columns(table, column)]
    remarks = [column for column in table.get_columns(STATUS) if column not in work]
    own_cells = [*table.get_columns_of_type(ColumnType.NAME), *table.get_columns(TARGET)]
    has_marks = table.match_rows(table.get_columns(MARK), is_mark)
    return (
        table.match_rows(remarks, _is_exempting_remark)
        | table.match_rows([*own_cells, *work], _has_left_course)
        | table.match_rows(own_cells, _COURSE_WAIVED.search)
        | (table.match_rows(work, _COURSE_WAIVED.search) & ~has_marks)
    )


def _is_exempting_remark(text: str) -> bool:
    return text.casefold() == "dropped" or (
        is_inactive_status(text) and not _NAMES_WORK.search(text)
    )


def _has_left_course(text: str) -> bool:
    """Return whether a name or a mark says so. There, most status words mean something else."""
    return bool(_LEFT_COURSE.search(text)) and is_inactive_status(text)
