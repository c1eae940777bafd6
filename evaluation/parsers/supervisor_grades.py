"""Parses the grades that supervisors gave teachers, which are a network's training targets."""

from collections import defaultdict
from dataclasses import dataclass, replace

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.diagnostics import SkippedRows
from core.spreadsheets.non_data_rows import REPEATS, drop_non_data_rows, require_rows
from core.spreadsheets.normalization import normalize_name
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.terms import TERM_SPECS
from core.spreadsheets.validation import validate_table
from evaluation.parsers.grades import GRADES
from evaluation.parsers.teachers import RatedClass, read_teachers
from evaluation.parsers.terms import read_term

_GRADE = define_column(
    "grade",
    N_("Supervisor's grade"),
    ColumnType.VALUE,
    "督导等级 督导评级 督导评价等级 督导评定等级 督导评价 督导评定 专家等级 专家评级 专家评价 "
    "SupervisorGrade ExpertGrade",
    "等级 评价等级 评定等级 考核等级 评级 评价结果 评定结果 考核结果 等次 Grade Rating",
)
_TEACHER_NAME = replace(column_specs.TEACHER_NAME, fallbacks=("姓名", "Name"))
_SCHEMA = TableSchema(
    roles=(column_specs.TEACHER_ID, _TEACHER_NAME, _GRADE, *TERM_SPECS),
    shapes=[[("teacher_id", "teacher_name"), ("grade",)]],
)
_UNGRADED = cells.split_words("withheld 暂不公布 不公布 不予公布 暂不评定 未定级 未评定")


@dataclass(frozen=True, kw_only=True)
class SupervisorGradeRow(RatedClass):
    """The grade applies to all of a teacher's classes, so the class fields are blank."""

    grade: str


@dataclass(frozen=True)
class ParsedSupervisorGrades:
    grades: list[SupervisorGradeRow]
    report: ParseReport


def read_supervisor_grades(book: Book, options: ParseOptions) -> ParsedSupervisorGrades:
    table = read_table(book, _SCHEMA, options)
    has_grade = table.match_rows(table.get_columns("grade"), cells.parse_scale_word)
    table = drop_non_data_rows(table, has_grade)
    [column] = table.get_columns("grade")
    reason = TranslatableText(N_("Teachers with no grade"))
    table = table.drop_rows(table.match_rows([column], _is_ungraded), reason)
    require_rows(table)
    term, term_errors = read_term(table)
    teachers, teacher_diagnostics = read_teachers(table)
    grades, grade_errors = table.parse_column(column, _parse_grade)
    diagnostics = [*term_errors, *teacher_diagnostics, *grade_errors]
    rows_by_teacher = defaultdict(list)
    for row in range(len(table)):
        rows_by_teacher[teachers[row]].append(row)
    key_column = table.get_column("teacher_id") or table.get_column("teacher_name")
    message = TranslatableText(N_("This teacher is listed more than once, with different grades."))
    remedy = TranslatableText(N_("Keep one grade for each teacher."))
    records = []
    for teacher, rows in rows_by_teacher.items():
        if len({grades[row] for row in rows} - {""}) > 1:
            diagnostics.append(table.make_cell_errors(rows, column, message, remedy))
        sheet, cell = table.locate_cell(rows[0], key_column)
        records.append(
            SupervisorGradeRow(*teacher, term=term, grade=grades[rows[0]], sheet=sheet, cell=cell)
        )
    diagnostics.append(SkippedRows(REPEATS, len(table) - len(records)))
    return ParsedSupervisorGrades(records, validate_table(table, diagnostics))


def build_template() -> tuple[list[str], list[list[object]]]:
    return ["教师工号", "教师姓名", "督导等级"], [["T0001", "示例教师", "良好"]]


def _is_ungraded(text: str) -> bool:
    return cells.is_missing(text) or normalize_name(text) in _UNGRADED


def _parse_grade(text: str) -> str:
    if not text:
        return ""
    word = cells.parse_scale_word(text)
    if word is None or not (cells.is_grade(cells.to_grade(word)) or word.label in set("ABCDE")):
        remedy = TranslatableText(N_("Use 优秀, 良好, 中等 (or 一般), 合格 or 不合格."))
        raise InvalidValueError(TranslatableText(N_("This is not a grade.")), remedy)
    return GRADES[word.level]
