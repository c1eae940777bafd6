"""Parsing the list of students."""

from dataclasses import dataclass, replace

from core.i18n import N_
from core.spreadsheets import Book, ParseOptions, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, define_column
from core.spreadsheets.parse_report import AddressedRecord
from core.spreadsheets.terms import ENTRY_YEAR, MAJOR
from roster.parsers.records import ParsedRecords, RecordField, read_records

_CLASS = define_column(
    "class",
    N_("Home class"),
    ColumnType.LABEL,
    "班级 行政班 行政班级 班级名称 所在班级 专业班级 班級 Class ClassName HomeClass",
)
_COUNSELLOR_ID = define_column(
    "counsellor_id",
    N_("Counsellor's staff ID"),
    ColumnType.TEXT,
    "辅导员工号 辅导员职工号 辅导员编号 CounsellorID CounselorID "
    "CounsellorStaffNumber CounsellorsStaffNumber",
)
_COUNSELLOR = define_column(
    "counsellor_name",
    N_("Counsellor's name"),
    ColumnType.TEXT,
    "辅导员 辅导员姓名 Counsellor Counselor CounsellorName CounselorName",
)
_COUNSELLOR_EMAIL = define_column(
    "counsellor_email",
    N_("Counsellor's email address"),
    ColumnType.TEXT,
    "辅导员邮箱 辅导员电子邮箱 辅导员Email CounsellorEmail CounselorEmail",
)
_PARENT_EMAIL = define_column(
    "parent_email",
    N_("Parent's email address"),
    ColumnType.TEXT,
    "家长邮箱 家长电子邮箱 家长Email 监护人邮箱 ParentEmail ParentsEmail GuardianEmail",
)
_PARENT_PHONE = define_column(
    "parent_phone",
    N_("Parent's phone"),
    ColumnType.TEXT,
    "家长电话 家长联系电话 家长手机 家长手机号 家长联系方式 监护人电话 ParentPhone ParentsPhone",
)
_STATUS = define_column(
    "status",
    N_("Enrolment status"),
    ColumnType.TEXT,
    "学籍状态 EnrolmentStatus",
    "学籍 状态 Status",
)
_FIELDS = (
    RecordField(
        "student_id", replace(column_specs.STUDENT_ID, fallbacks=("ID",)), cells.parse_identifier
    ),
    RecordField("name", column_specs.STUDENT_NAME, cells.parse_label),
    RecordField("email", column_specs.EMAIL, cells.parse_email),
    RecordField("class_name", _CLASS, cells.parse_label, is_often_merged=True),
    RecordField("college", column_specs.COLLEGE, cells.parse_label, is_often_merged=True),
    RecordField("counsellor_id", _COUNSELLOR_ID, cells.parse_identifier, is_often_merged=True),
    RecordField("counsellor_name", _COUNSELLOR, cells.parse_label, is_often_merged=True),
    RecordField("counsellor_email", _COUNSELLOR_EMAIL, cells.parse_email),
    RecordField("parent_email", _PARENT_EMAIL, cells.parse_email),
    RecordField("status", _STATUS, cells.parse_label),
    RecordField("major", MAJOR, cells.parse_label, is_often_merged=True),
    RecordField("entry_year", ENTRY_YEAR, cells.parse_label, is_often_merged=True),
    RecordField("parent_phone", _PARENT_PHONE, cells.parse_label),
)


@dataclass(frozen=True)
class StudentRow(AddressedRecord):
    """A value is None if the file lacks its column, and empty if its cell is blank."""

    student_id: str
    name: str
    email: str | None = None
    class_name: str | None = None
    college: str | None = None
    counsellor_id: str | None = None
    counsellor_name: str | None = None
    counsellor_email: str | None = None
    parent_email: str | None = None
    status: str | None = None
    major: str | None = None
    entry_year: str | None = None
    parent_phone: str | None = None


def read_students(book: Book, options: ParseOptions) -> ParsedRecords[StudentRow]:
    return read_records(book, options, StudentRow, _FIELDS, key_length=1)


def build_template() -> tuple[list[str], list[list[object]]]:
    student = ["S0000001", "示例学生", "student@example.com", "示例1班", "示例学院"]
    contacts = ["T0002", "示例辅导员", "counsellor@example.com", "parent@example.com"]
    details = ["在读", "示例专业", "2026", "010-00000000"]
    return [field.spec.names[0] for field in _FIELDS], [[*student, *contacts, *details]]
