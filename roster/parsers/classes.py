"""Parsing the list of a term's teaching classes."""

import re
from dataclasses import dataclass, replace

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, define_column
from roster.parsers.records import ParsedRecords, RecordField, read_records, split_list
from roster.parsers.terms import TERM_FIELDS, TermRecord

_UNASSIGNED = cells.split_words("待定 未定 待安排 未安排 TBA TBD")
# 10,231 is one id with a thousands separator, whereas 101,102 is two ids of equal length.
_GROUPED_NUMBER = re.compile(r"[1-9]\d?(?:[,\s]\d{3})+")


def _parse_teacher_ids(text: str) -> list[str]:
    if _GROUPED_NUMBER.fullmatch(text.strip()):
        return [cells.parse_identifier(text)]
    teachers = re.split(r"[,，、;；|&]", cells.parse_text(text.replace("\n", ",")))
    return [staff_id for teacher in teachers for staff_id in _extract_ids(teacher)]


def _extract_ids(teacher: str) -> list[str]:
    """Return the ids in text such as 001/张三/讲师 or 张三[001], as timetables write a teacher."""
    parts = [
        part
        for part in split_list(re.sub(r"[()（）\[\]【】]", "/", teacher))
        if part not in _UNASSIGNED
    ]
    words = [word for part in parts for word in part.split()]
    ids = [word for word in words if re.search(r"\d", word)] or list(filter(str.isascii, words))
    if words and not ids:
        raise InvalidValueError(
            TranslatableText(N_("This is a name, not an id.")),
            TranslatableText(N_("Fill in the teacher ID.")),
        )
    return [cells.parse_identifier(staff_id) for staff_id in ids]


_COURSE_TYPE = define_column(
    "course_type",
    N_("Course type"),
    ColumnType.TEXT,
    "课程类型 CourseType",
    "课程类别 课程性质 Type",
)
_ENROLMENT = define_column(
    "enrolment",
    N_("Number of students enrolled"),
    ColumnType.TEXT,
    "选课人数 已选人数 Enrolment Enrollment Enrolled",
    "学生人数 上课人数 教学班人数 人数 Students",
)
_FIELDS = (
    RecordField(
        "course", replace(column_specs.COURSE, column_type=ColumnType.ID), cells.parse_course_code
    ),
    RecordField("class_name", column_specs.CLASS, cells.parse_label),
    RecordField("course_name", column_specs.COURSE_NAME, cells.parse_text),
    RecordField("course_type", _COURSE_TYPE, cells.parse_label),
    RecordField("college", column_specs.COURSE_COLLEGE, cells.parse_label, is_often_merged=True),
    RecordField(
        "teacher_ids",
        replace(column_specs.TEACHER_ID, column_type=ColumnType.TEXT),
        _parse_teacher_ids,
        collection_type=tuple,
    ),
    RecordField("enrolment", _ENROLMENT, cells.parse_head_count),
)


@dataclass(frozen=True)
class ClassRow(TermRecord):
    """A value is None if the file lacks its column, or if the enrolment is blank."""

    course: str
    class_name: str
    course_name: str | None = None
    course_type: str | None = None
    college: str | None = None
    teacher_ids: tuple[str, ...] | None = None
    enrolment: int | None = None


def read_classes(book: Book, options: ParseOptions) -> ParsedRecords[ClassRow]:
    """Parse the classes. One with several teachers lists them in a cell, or has a row for each."""
    return read_records(book, options, ClassRow, _FIELDS + TERM_FIELDS, key_length=2)


def build_template() -> tuple[list[str], list[list[object]]]:
    example = ["C0001", "示例教学班", "示例课程", "理论课", "示例学院", "T0001、T0003", 40]
    return [field.spec.names[0] for field in _FIELDS], [example]
