"""Parsers for a registry's transcript, and for the enrolments of a term that is to be forecast."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.identifiers import resolve_identifiers
from core.spreadsheets import Book, ParseOptions, ParseReport, cells, column_specs, limits
from core.spreadsheets.book import BoolArray
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.non_data_rows import FILL_IN, TOTALS, drop_non_data_rows, require_rows
from core.spreadsheets.normalization import normalize_name, normalize_text
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import ColumnValues, Table
from core.spreadsheets.terms import TERM_SPECS, parse_term_cells
from core.spreadsheets.validation import validate_table

PASS_MARK = 60
MAX_COURSE_CREDITS = 60
MARK_ROLES = ("mark", "resit_mark", "retake_mark")

DISCIPLINARY_RECORD = define_column(
    "disciplinary_record",
    N_("Disciplinary record"),
    ColumnType.TEXT,
    "处分 处分记录 处分类型 处分等级 DisciplinaryRecord",
)

_COURSE_TYPE = define_column(
    "course_type",
    N_("Compulsory or elective"),
    ColumnType.TEXT,
    "课程性质 课程属性 修读性质 CourseType",
)
_MARK_REMARK = define_column(
    "mark_remark",
    N_("Remark on the mark"),
    ColumnType.TEXT,
    "成绩备注 成绩标识 成绩标志 成绩标记 考试状态 备注 MarkRemark",
)
_COURSE_ROLES = ("course", "course_name")
_ENROLMENT_SPECS = (
    column_specs.STUDENT_ID,
    column_specs.STUDENT_NAME,
    column_specs.COURSE,
    column_specs.COURSE_NAME,
    *TERM_SPECS,
    define_column("credits", N_("Credits"), ColumnType.VALUE, "学分 课程学分 學分 Credits Credit"),
)
_ENROLMENT_SCHEMA = TableSchema(_ENROLMENT_SPECS, [[("student_id",), _COURSE_ROLES]])
TRANSCRIPT_SCHEMA = TableSchema(
    [
        *_ENROLMENT_SPECS,
        define_column(
            "mark",
            N_("Course mark"),
            ColumnType.VALUE,
            "成绩 总评成绩 总成绩 课程成绩 最终成绩 成績 Mark",
            "总评 正考成绩 考试成绩 分数 Score Grade",
        ),
        define_column("resit_mark", N_("Resit mark"), ColumnType.VALUE, "补考成绩 ResitMark"),
        define_column("retake_mark", N_("Retake mark"), ColumnType.VALUE, "重修成绩 RetakeMark"),
        define_column(
            "exam_type",
            N_("Kind of exam"),
            ColumnType.TEXT,
            "考试性质 ExamType",
            "成绩性质 考试类型",
        ),
        # A registry may have several of each, and which of them is filled in varies.
        replace(_COURSE_TYPE, repeatable=True),
        replace(_MARK_REMARK, repeatable=True),
        define_column(
            "annulled", N_("Mark annulled"), ColumnType.TEXT, "是否成绩作废 成绩是否作废 是否作废"
        ),
        define_column(
            "planned_credits",
            N_("Credits planned to date"),
            ColumnType.VALUE,
            "应修学分 计划学分 PlannedCredits",
        ),
        DISCIPLINARY_RECORD,
    ],
    [[("student_id",), _COURSE_ROLES, ("term",), ("credits",), ("mark",)]],
    max_rows=limits.MAX_ROWS,
)

_PASS_WORDS = cells.split_words("合格 通过 免修 免考 pass passed p exempt")
_FAIL_WORDS = cells.split_words("缺考 旷考 作弊 舞弊 违纪 禁考 取消资格 取消考试资格 absent")
_DEFERRED_WORDS = cells.split_words("缓考 deferred")
_FAILING_GRADE_SYNONYMS = {"不通过": "不及格", "未通过": "不及格"}
# As a remark, 合格 or 通过 may be the state of an approval.
_REMARK_WORDS = _FAIL_WORDS | _DEFERRED_WORDS | {"免修", "免考"}
_ANNULLED_WORDS = cells.split_words("是 作废 已作废 y yes 1 true")
_ZERO_WITH_REMARK = re.compile(r"0(?:\.0+)?\((\w+)\)")
_ELECTIVE = re.compile("选|選|辅修|非必修|elective|optional")
_COMPULSORY = re.compile("(?<!非)必")
_SUMMARY_LABEL = re.compile(
    r"(?:本?学[期年]|累计|加权|算术|总)*(?:平均(?:学分)?(?:成绩|分|绩点)?|[已获得修总]+学分|绩点|gpa)"
)


class Attempt(NamedTuple):
    """`mark` is NaN for a word with no value, such as 免修 or 缺考."""

    mark: float
    passed: bool
    attempted: bool = True
    is_deferred: bool = False
    is_grade: bool = False
    """Whether `mark` is the value of a grade such as 不及格."""


@dataclass(frozen=True, eq=False)
class ParsedTranscript:
    attempts: pd.DataFrame
    """Columns: student_id, course, course_name, term, credits, compulsory, mark, passed, is_grade.

    A resit or retake cell is a row of its own, and its `sitting` is its index in MARK_ROLES.
    """
    students: pd.DataFrame
    """Indexed by student_id, in file order: student_name, planned_credits, disciplinary_record."""
    deferred: pd.DataFrame
    """The cells that say 缓考, with the columns of `attempts`."""
    report: ParseReport

    def has_column(self, role: str) -> bool:
        return any(column.role == role for column in self.report.columns)


@dataclass(frozen=True, eq=False)
class ParsedTermEnrolments:
    enrolments: pd.DataFrame
    """Columns: student_id, course, term ("" if not stated) and credits (NaN if not stated)."""
    report: ParseReport


def read_transcript(book: Book, options: ParseOptions) -> ParsedTranscript:
    """Return the attempts and students. Raise TableError with the invalid cells of all columns."""
    table = _read_data_rows(book, TRANSCRIPT_SCHEMA, options)
    rows, diagnostics = _parse_enrolment_columns(table)
    names, name_errors = table.parse_role("student_name", cells.parse_label)
    planned, plan_errors = table.parse_role("planned_credits", parse_planned_credits)
    diagnostics += [*name_errors, *plan_errors, _check_names(table, rows["student_id"], names)]
    for role in ("term", "credits"):
        diagnostics.append(check_required_cells(table, role))
    rows["compulsory"] = _find_compulsory_rows(table)

    exam_types = table.get_texts(table.get_column("exam_type"))
    is_resit = exam_types.match_rows(lambda text: "补考" in text or "resit" in text.lower())

    sittings, deferred = [], []
    for sitting, role in enumerate(MARK_ROLES):
        attempts, errors = table.parse_role(role, parse_attempt)
        diagnostics += errors
        if role == "mark":
            attempts = _apply_remarks(table, attempts)
        sitting_rows = rows.assign(
            sitting=np.maximum(np.int8(sitting), is_resit),
            mark=attempts.to_floats(lambda attempt: attempt.mark),
            passed=attempts.match_rows(lambda attempt: attempt.passed),
            is_grade=attempts.match_rows(lambda attempt: attempt.is_grade),
        )
        sittings.append(sitting_rows[attempts.match_rows(lambda attempt: attempt.attempted)])
        deferred.append(sitting_rows[attempts.match_rows(lambda attempt: attempt.is_deferred)])
    report = validate_table(table, diagnostics)

    records = table.get_texts(table.get_column("disciplinary_record"))
    students = (
        rows[["student_id"]]
        .assign(
            student_name=_to_categorical(names).set_categories(sorted(set(names.values) - {""})),
            planned_credits=planned.to_floats(float),
            disciplinary_record=records.match_rows(is_disciplinary_record),
        )
        .groupby("student_id", sort=False)
        .agg({"student_name": "last", "planned_credits": "max", "disciplinary_record": "any"})
    )
    students["student_name"] = students["student_name"].astype(object).fillna("")
    return ParsedTranscript(
        pd.concat(sittings, ignore_index=True), students, pd.concat(deferred), report
    )


def read_term_enrolments(book: Book, options: ParseOptions) -> ParsedTermEnrolments:
    table = _read_data_rows(book, _ENROLMENT_SCHEMA, options)
    rows, diagnostics = _parse_enrolment_columns(table)
    return ParsedTermEnrolments(rows, validate_table(table, diagnostics))


def parse_attempt(text: str) -> Attempt:
    """Return the attempt in a mark cell. Raise InvalidValueError if it is no mark or known word."""
    word = normalize_text(text).replace(" ", "")
    if (match := _ZERO_WITH_REMARK.fullmatch(word)) and match[1] in _REMARK_WORDS:
        word = match[1]
    if cells.is_blank(text) or word in _DEFERRED_WORDS:
        return Attempt(np.nan, passed=False, attempted=False, is_deferred=word in _DEFERRED_WORDS)
    if word in _PASS_WORDS | _FAIL_WORDS:
        return Attempt(np.nan, passed=word in _PASS_WORDS)
    grade = cells.parse_scale_word(_FAILING_GRADE_SYNONYMS.get(word, word))
    if grade and cells.is_grade(grade):
        return Attempt(grade.points, passed=grade.points >= PASS_MARK, is_grade=True)
    mark = cells.parse_number(text)
    if mark is None or not 0 <= mark <= 100:
        message = N_("A mark must be a number from 0 to 100, or a word such as 良好, 合格 or 缺考.")
        raise InvalidValueError(TranslatableText(message))
    return Attempt(mark, passed=mark >= PASS_MARK)


def _read_data_rows(book: Book, schema: TableSchema, options: ParseOptions) -> Table:
    table = read_table(book, schema, options)
    has_data = table.match_rows(table.get_columns(*_COURSE_ROLES, *MARK_ROLES), bool)
    table = drop_non_data_rows(table, has_data)
    is_summary = table.match_rows(
        table.get_columns(*_COURSE_ROLES),
        lambda text: _SUMMARY_LABEL.fullmatch(normalize_name(text)),
    )
    table = table.drop_rows(is_summary, TOTALS)
    require_rows(table)
    return table


def _apply_remarks(table: Table, attempts: ColumnValues[Attempt]) -> ColumnValues[Attempt]:
    """Replace a blank or 0 with its row's remark, such as 缓考, and an annulled mark with 缓考."""
    values, index = list(attempts.values), attempts.index.astype(np.int32)

    def replace_attempts(rows: BoolArray, word: str) -> None:
        index[rows] = len(values)
        values.append(parse_attempt(word))

    has_no_mark = attempts.match_rows(lambda attempt: attempt.mark == 0 or not attempt.attempted)
    for column in table.get_columns("mark_remark"):
        remarks = table.get_texts(column)
        for code, remark in enumerate(remarks.values):
            if normalize_text(remark) in _REMARK_WORDS:
                replace_attempts(has_no_mark & (remarks.index == code), remark)
    is_annulled = table.match_rows(
        table.get_columns("annulled"), lambda text: normalize_text(text) in _ANNULLED_WORDS
    )
    replace_attempts(is_annulled, "缓考")
    return ColumnValues(values, index)


def _check_names(table: Table, student_ids: pd.Series[str], names: ColumnValues[str]) -> Diagnostic:
    """Return an error for the first row of each name that shares its student id with another."""
    keys = replace(names, values=list(map(normalize_name, names.values))).deduplicate()
    pairs = pd.DataFrame({"student_id": student_ids, "name": keys.index})
    pairs = pairs[keys.match_rows(bool) & (student_ids != "")].drop_duplicates()
    return table.make_cell_errors(
        pairs.index[pairs.duplicated("student_id", keep=False)].tolist(),
        table.get_column("student_id"),
        TranslatableText(N_("This student ID is listed with different names.")),
        TranslatableText(N_("Give each student their own number, and one spelling of their name.")),
    )


def _parse_enrolment_columns(table: Table) -> tuple[pd.DataFrame, list[Diagnostic]]:
    student_ids, id_errors = table.parse_role("student_id", cells.parse_identifier)
    spellings = resolve_identifiers(dict.fromkeys(filter(None, student_ids.values), ""), {}, {})
    student_ids = replace(
        student_ids, values=[spellings.resolved.get(text, text) for text in student_ids.values]
    )
    codes, code_errors = table.parse_role("course", cells.parse_course_code)
    names, name_errors = table.parse_role("course_name", cells.parse_label)
    course_credits, credit_errors = table.parse_role("credits", _parse_course_credits)
    terms, term_errors = _parse_terms(table)
    courses = codes if table.get_column("course") else names
    rows = pd.DataFrame(
        {
            "student_id": _to_categorical(student_ids),
            "course": _to_categorical(courses),
            "course_name": _to_categorical(names),
            "term": _to_categorical(terms),
            "credits": course_credits.to_floats(float),
        }
    )
    blank_errors = check_required_cells(table, _COURSE_ROLES[courses is names])
    return rows, [*id_errors, *code_errors, *name_errors, *credit_errors, term_errors, blank_errors]


def _parse_terms(table: Table) -> tuple[ColumnValues[str], Diagnostic]:
    column = table.get_column("term")
    years, terms = table.get_texts(table.get_column("academic_year")), table.get_texts(column)
    term_count = len(terms.values)
    pairs, index = np.unique(
        years.index.astype(int) * term_count + terms.index, return_inverse=True
    )
    codes = ColumnValues(
        [
            parse_term_cells(years.values[pair // term_count], terms.values[pair % term_count])
            for pair in pairs.tolist()
        ],
        index,
    )
    is_invalid = codes.match_rows(lambda code: code.count("-") != 2)
    is_invalid &= ~terms.match_rows(cells.is_blank)
    message = TranslatableText(N_("This does not name an academic year and a term in it."))
    remedy = TranslatableText(N_("Write it like 2026-2027-1, or put 2026-2027 in a column 学年."))
    errors = table.make_cell_errors(np.flatnonzero(is_invalid), column, message, remedy)
    return replace(codes, values=[code * (code.count("-") == 2) for code in codes.values]), errors


def check_required_cells(table: Table, role: str) -> Diagnostic:
    column, spec = table.get_column(role), table.schema.get_spec(role)
    assert spec, f"the schema has no role {role}"
    blank_rows = np.flatnonzero(table.get_texts(column).match_rows(cells.is_blank))
    message = TranslatableText(N_("“%(role)s” is required."), {"role": spec.label})
    return table.make_cell_errors(blank_rows, column, message, FILL_IN)


def _to_categorical(column: ColumnValues[str]) -> pd.Categorical[str]:
    """Return `column` with sorted categories, so that its codes do not depend on row order."""
    return pd.Categorical(column.values, ordered=True).take(column.index)


def _parse_credits(text: str, maximum: int) -> float:
    if cells.is_blank(text):
        return np.nan
    value = cells.parse_number(text.removesuffix("学分"))
    if value is None or not 0 <= value <= maximum:
        message = N_("Credits must be a number from 0 to %(maximum)s.")
        raise InvalidValueError(TranslatableText(message, {"maximum": maximum}))
    return value


def _parse_course_credits(text: str) -> float:
    return _parse_credits(text, MAX_COURSE_CREDITS)


def parse_planned_credits(text: str) -> float:
    return _parse_credits(text, 1000)


def _find_compulsory_rows(table: Table) -> BoolArray:
    """Return False only where a type says elective: 专业核心课 and a blank are compulsory."""
    columns = table.get_columns("course_type")
    is_elective = table.match_rows(columns, lambda text: _ELECTIVE.search(normalize_text(text)))
    return table.match_rows(columns, _COMPULSORY.search) | ~is_elective


def is_disciplinary_record(text: str) -> bool:
    negatives = {"否", "没有", "无处分", "0", "no", "n", "none", "false"}
    text = normalize_text(text)
    is_revoked = any(word in text for word in ("已解除", "已撤销"))
    return not (cells.is_blank(text) or text in negatives or is_revoked)
