"""Parsing a term's enrolments: a row for each student in each class."""

from dataclasses import dataclass, replace

from core.spreadsheets import Book, ParseOptions, cells, column_specs
from core.spreadsheets.column_specs import ColumnType
from roster.parsers.records import ParsedRecords, RecordField, read_records
from roster.parsers.terms import TERM_FIELDS, TermRecord

_FIELDS = (
    RecordField("student_id", column_specs.STUDENT_ID, cells.parse_identifier),
    RecordField(
        "course", replace(column_specs.COURSE, column_type=ColumnType.ID), cells.parse_course_code
    ),
    RecordField("class_name", column_specs.CLASS, cells.parse_label),
    RecordField("student_name", column_specs.STUDENT_NAME, cells.parse_label),
)


@dataclass(frozen=True)
class EnrolmentRow(TermRecord):
    student_id: str
    course: str
    class_name: str = ""
    student_name: str = ""


def read_enrolments(book: Book, options: ParseOptions) -> ParsedRecords[EnrolmentRow]:
    return read_records(book, options, EnrolmentRow, _FIELDS + TERM_FIELDS, key_length=3)


def build_template() -> tuple[list[str], list[list[object]]]:
    example: list[object] = ["S0000001", "C0001", "示例教学班", "示例学生"]
    return [field.spec.names[0] for field in _FIELDS], [example]
