"""Column roles and table schemas, with the header synonyms of the roles that apps share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from core.i18n import N_, TranslatableText
from core.spreadsheets import limits
from core.spreadsheets.normalization import HeaderPath
from core.spreadsheets.parse_report import IGNORE


class ColumnType(Enum):
    ID = auto()
    NAME = auto()  # of a person
    LABEL = auto()  # of a class, a course or a college
    VALUE = auto()  # an answer or a mark
    TEXT = auto()


@dataclass(frozen=True)
class ColumnSpec:
    """A role that a column can have, and the headers that name it.

    `fallbacks` apply only if no column has one of `names`. A `private` role's cells are masked
    if the schema is private. A `repeatable` role can have several columns. With `is_question`,
    the header may begin with a survey's stem.
    """

    key: str
    label: TranslatableText
    column_type: ColumnType
    names: Sequence[str] = ()
    fallbacks: Sequence[str] = ()
    private: bool = False
    max_rows: int = limits.MAX_TABLE_ROWS
    repeatable: bool = False
    is_question: bool = False


type RoleAlternatives = tuple[str, ...]
"""Roles of which a table must have at least one."""


@dataclass(frozen=True)
class TableSchema:
    """The columns of one type of file.

    Each of `shapes` lists the required roles of one layout, beginning with the key roles, which
    say whom a row is about. `override_roles` returns the roles of headers that would match the
    wrong one, and `guess_role` the role of a header that matches none.
    """

    roles: Sequence[ColumnSpec]
    shapes: Sequence[Sequence[RoleAlternatives]]
    private: bool = False
    max_rows: int = limits.MAX_TABLE_ROWS
    override_roles: Callable[[Sequence[HeaderPath]], Mapping[HeaderPath, str]] = lambda _: {}
    guess_role: Callable[[HeaderPath], str] = lambda _: IGNORE

    def get_spec(self, key: str) -> ColumnSpec | None:
        return next((spec for spec in self.roles if spec.key == key), None)


def define_column(
    key: str, label: str, column_type: ColumnType, names: str, fallbacks: str = ""
) -> ColumnSpec:
    """Return a spec whose `names` and `fallbacks` are given as space-separated headers.

    The English `label`, which the preview shows, is also one of the names.
    """
    return ColumnSpec(
        key, TranslatableText(label), column_type, (*names.split(), label), tuple(fallbacks.split())
    )


STUDENT_ID = define_column(
    "student_id",
    N_("Student ID"),
    ColumnType.ID,
    "学号 学生学号 学号/工号 工号/学号 学工号 学生编号 学生ID 学籍号 评价人学号 學號 "
    "StudentID StudentNo StudentNumber IDNumber SISUserID SID OrgDefinedId "
    "学籍编号 SISID StudentIDNumber MatricNo MatricNumber MatriculationNumber",
)
STUDENT_NAME = define_column(
    "student_name",
    N_("Student's name"),
    ColumnType.NAME,
    "学生姓名 学生 评价人姓名 學生姓名 Student StudentName",
    "姓名 名字 Name FullName",
)
TEACHER_ID = define_column(
    "teacher_id",
    N_("Teacher ID"),
    ColumnType.ID,
    "教师工号 工号 职工号 教工号 教职工号 教师号 教师编号 教师代码 教师ID 教师职工号 职工编号 "
    "教职工编号 "
    "任课教师工号 授课教师工号 被评教师工号 上课教师工号 老师工号 教師工號 "
    "TeacherID TeacherNo TeacherNumber InstructorID LecturerID StaffID StaffNo EmployeeID "
    "StaffNumber EmployeeNumber TeacherStaffNumber TeachersStaffNumber",
)
TEACHER_NAME = define_column(
    "teacher_name",
    N_("Teacher's name"),
    ColumnType.NAME,
    "教师姓名 任课教师 授课教师 上课教师 主讲教师 被评教师 教师 教师名称 任课教师姓名 授课教师姓名 "
    "被评教师姓名 任课老师 授课老师 老师 老师姓名 教師姓名 "
    "Teacher TeacherName Instructor InstructorName Lecturer",
)
COURSE = define_column(
    "course",
    N_("Course code"),
    ColumnType.LABEL,
    "课程代码 课程号 课程编号 课程编码 课程ID 課程代碼 CourseCode CourseID CourseNo CourseNumber",
    "Course",
)
COURSE_NAME = define_column(
    "course_name",
    N_("Course name"),
    ColumnType.LABEL,
    "课程名称 课程名 課程名稱 CourseName CourseTitle",
    "课程 科目",
)
CLASS = define_column(
    "class",
    N_("Teaching class"),
    ColumnType.LABEL,
    "教学班 教学班名称 教学班级 教學班 Class ClassName TeachingClass",
    "教学班号 教学班编号 教学班代码 课序号 选课课号 上课班级 授课班级 通知单编号 通知单号",
)
COLLEGE = define_column(
    "college",
    N_("College"),
    ColumnType.LABEL,
    "学院 学院名称 院系 院系名称 所在学院 所属学院 所在院系 所属院系 學院 College Faculty School",
    "部门 单位 所在单位 所属单位 所在部门 Department",
)
COURSE_COLLEGE = define_column(
    "college",
    N_("College that offers the course"),
    ColumnType.LABEL,
    "开课学院 开课单位 开课院系 开课部门 開課學院 CourseCollege OfferingCollege",
    "学院 学院名称 院系 學院 College Faculty",
)
EMAIL = define_column(
    "email",
    N_("Email address"),
    ColumnType.TEXT,
    "邮箱 电子邮箱 电子邮件 邮箱地址 邮件地址 电子信箱 学生邮箱 教师邮箱 Email EmailAddress Mail",
)
