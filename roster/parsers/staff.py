"""Parsing the list of staff."""

from dataclasses import dataclass, replace

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, define_column
from core.spreadsheets.normalization import normalize_name
from core.spreadsheets.parse_report import AddressedRecord
from roster.parsers.records import ParsedRecords, RecordField, read_records, split_list

_ROLE_SPELLINGS = {
    "office": "教务处 教务处管理员 office academicaffairs academicaffairsoffice",
    "college": "学院 教学秘书 院长 副院长 教学院长 教学副院长 学院管理员 college collegestaff dean",
    "expert": "专家 评审专家 expert",
    "supervisor": "督导 督导员 教学督导 校级督导 院级督导 督导专家 supervisor",
    "peer": "同行 同行教师 peer",
    "teacher": "教师 老师 任课教师 授课教师 专任教师 外聘教师 teacher instructor lecturer",
    "counsellor": "辅导员 counsellor counselor",
    "leader": "领导 校领导 学校领导 院领导 学院领导 院系领导 领导干部 中层干部 校长 副校长 系主任 "
    "教研室主任 leader",
}
_ROLES_BY_SPELLING = {
    word: role for role, words in _ROLE_SPELLINGS.items() for word in words.split()
}


def _parse_roles(text: str) -> list[str]:
    items = [item for entry in split_list(text) for item in entry.split("兼") if item]
    words = [
        word
        for item in items
        for word in ([item] if normalize_name(item) in _ROLES_BY_SPELLING else item.split())
    ]
    if any(normalize_name(word) not in _ROLES_BY_SPELLING for word in words):
        remedy = N_(
            "Use one or more of 教务处, 教学秘书, 院长, 专家, 督导, 同行, 领导, 教师 and 辅导员."
        )
        raise InvalidValueError(
            TranslatableText(N_("This is not a known role.")), TranslatableText(remedy)
        )
    return [_ROLES_BY_SPELLING[normalize_name(word)] for word in words]


_ID = replace(
    column_specs.TEACHER_ID,
    key="staff_id",
    label=TranslatableText(N_("Staff ID")),
    fallbacks=("学号/工号", "工号/学号", "学工号", "ID"),
)
_NAME = define_column(
    "name",
    N_("Name"),
    ColumnType.NAME,
    "姓名 教师姓名 职工姓名 教职工姓名 Name TeacherName FullName",
    "教师 名字 Teacher",
)
_TITLE = define_column(
    "title",
    N_("Job title"),
    ColumnType.TEXT,
    "职称 专业技术职务 職稱 Title JobTitle AcademicTitle",
)
_ROLES = define_column("roles", N_("Roles"), ColumnType.TEXT, "角色 用户角色 系统角色 Role Roles")
_FIELDS = (
    RecordField("staff_id", _ID, cells.parse_identifier),
    RecordField("name", _NAME, cells.parse_label),
    RecordField("college", column_specs.COLLEGE, cells.parse_label, is_often_merged=True),
    RecordField("email", column_specs.EMAIL, cells.parse_email),
    RecordField("title", _TITLE, cells.parse_label),
    RecordField("roles", _ROLES, _parse_roles, collection_type=frozenset),
)


@dataclass(frozen=True)
class StaffRow(AddressedRecord):
    """A value is None if the file lacks its column, and empty if its cell is blank."""

    staff_id: str
    name: str
    college: str | None = None
    email: str | None = None
    title: str | None = None
    roles: frozenset[str] | None = None


def read_staff(book: Book, options: ParseOptions) -> ParsedRecords[StaffRow]:
    return read_records(book, options, StaffRow, _FIELDS, key_length=1)


def build_template() -> tuple[list[str], list[list[object]]]:
    example: list[object] = [
        "T0001",
        "示例教师",
        "示例学院",
        "teacher@example.com",
        "讲师",
        "教师、同行",
    ]
    return ["工号", "姓名", "学院", "邮箱", "职称", "角色"], [example]
