"""Parses a college's list of who is to visit which teacher."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, cells, column_specs
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.non_data_rows import FILL_IN, drop_non_data_rows, require_rows
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import ColumnValues
from core.spreadsheets.terms import TERM_SPECS
from core.spreadsheets.validation import validate_table
from evaluation.parsers.terms import read_term

MAX_PERIOD = 20
MAX_ROOM_LENGTH = 100
MAX_ROWS = 2000  # with an email for each observer, 5,000 rows hold the write lock for 1.9 s

_OBSERVER_ROLES = ("observer_id", "observer_name")
_SCHEMA = TableSchema(
    roles=(
        column_specs.TEACHER_ID,
        column_specs.TEACHER_NAME,
        define_column(
            "observer_id",
            N_("Observer's staff number"),
            ColumnType.ID,
            "听课人工号 听课人员工号 听课教师工号 听课人编号 督导工号 ObserverID ObserverNumber",
        ),
        define_column(
            "observer_name",
            N_("Observer"),
            ColumnType.NAME,
            "听课人 听课人姓名 听课人员 听课教师 听课专家 听课领导 督导 督导姓名 "
            "Observer ObserverName",
        ),
        column_specs.COURSE,
        column_specs.COURSE_NAME,
        column_specs.CLASS,
        define_column(
            "date", N_("Date"), ColumnType.TEXT, "听课日期 日期 上课日期 Date", "听课时间 上课时间"
        ),
        define_column(
            "periods", N_("Periods"), ColumnType.TEXT, "节次 听课节次 上课节次 Period Periods"
        ),
        define_column(
            "room", N_("Room"), ColumnType.TEXT, "教室 地点 上课地点 听课地点 上课教室 Room"
        ),
        *TERM_SPECS,
    ),
    shapes=[[("teacher_id", "teacher_name"), _OBSERVER_ROLES]],
    max_rows=MAX_ROWS,
)
_DATE = re.compile(
    r"(?:(\d{4}) ?[-/.年] ?)?(\d\d?) ?[-/.月] ?(\d\d?)(?![\d/.-])|(\d{4})(\d\d)(\d\d)$"
)
_AMBIGUOUS_DATE = re.compile(r"\d\d?\.[123]")  # Excel stores a typed 10.10 as 10.1
_TIME_OF_WEEK = re.compile(r"^(?:(?:周|星期)[一二三四五六日天])?(?:上午|下午|晚上)?")
_PERIODS = re.compile(r"第?\d+节?(?:[-–—~,、至到]第?\d+节?)*")
_PERIODS_AFTER_DATE = re.compile(r"[^\d,、~–—-](\d\d?(?:[-–—~,、至到]\d\d?)*节)\)?$")
_PADDED_PERIODS = re.compile(r"(?:[01]\d){2,}节?")  # a registry's 0304


class FileDate(NamedTuple):
    year: int | None
    month: int
    day: int


@dataclass(frozen=True)
class VisitAssignmentRow:
    teacher_id: str
    teacher_name: str
    observer_id: str
    observer_name: str
    course: str
    course_name: str
    class_name: str
    date: FileDate | None
    periods: tuple[int, int] | None
    room: str
    addresses: dict[str, tuple[str, str]] = field(kw_only=True)
    """The sheet and cell of the row's `teacher`, `observer`, `class` and `date`."""


@dataclass(frozen=True)
class ParsedVisitAssignments:
    rows: list[VisitAssignmentRow]
    term: str
    report: ParseReport


def read_visit_assignments(book: Book, options: ParseOptions) -> ParsedVisitAssignments:
    table = read_table(book, _SCHEMA, options)
    table = drop_non_data_rows(table, table.match_rows(table.get_columns(*_OBSERVER_ROLES), bool))
    require_rows(table)
    term, diagnostics = read_term(table)
    parsers: dict[
        str, Callable[[str], Any]
    ] = {  # in the order of the fields of `VisitAssignmentRow`
        "teacher_id": cells.parse_identifier,
        "teacher_name": cells.parse_label,
        "observer_id": cells.parse_identifier,
        "observer_name": cells.parse_label,
        "course": cells.parse_course_code,
        "course_name": cells.parse_label,
        "class": cells.parse_label,
        "date": _parse_date,
        "periods": _parse_periods,
        "room": _parse_room,
    }
    columns: list[ColumnValues[Any]] = []
    for role, parse in parsers.items():
        if role == "periods" and not table.get_columns(role):
            values, errors = table.parse_role("date", _parse_periods_after_date)
        else:
            values, errors = table.parse_role(role, parse)
        columns.append(values)
        diagnostics += errors
    observer_columns = table.get_columns(*_OBSERVER_ROLES)
    has_observer = table.match_rows(observer_columns, lambda text: not cells.is_blank(text))
    message = TranslatableText(N_("This row has no observer."))
    diagnostics.append(
        table.make_cell_errors(np.flatnonzero(~has_observer), observer_columns[0], message, FILL_IN)
    )
    report = validate_table(table, diagnostics)
    address_columns = {
        "teacher": table.get_columns("teacher_id", "teacher_name"),
        "observer": observer_columns,
        "class": table.get_columns("course", "course_name", "class"),
        "date": table.get_columns("date"),
    }
    rows = [
        VisitAssignmentRow(
            *(values[row] for values in columns),
            addresses={
                name: table.locate_cell(row, found[0])
                for name, found in address_columns.items()
                if found
            },
        )
        for row in range(len(table))
    ]
    return ParsedVisitAssignments(rows, term, report)


def build_template() -> tuple[list[str], list[list[object]]]:
    headers = "听课人工号 听课人 教师工号 教师姓名 课程名称 教学班 听课日期 节次 教室"
    example = [
        "T0002",
        "示例督导",
        "T0001",
        "示例教师",
        "示例课程",
        "1班",
        "10月12日",
        "3-4节",
        "A101",
    ]
    return headers.split(), [list(example)]


def _compact_text(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


def _parse_date(text: str) -> FileDate | None:
    if cells.is_blank(text) or text in {"待定", "自定"}:
        return None
    text = unicodedata.normalize("NFKC", text).strip()
    if (match := _DATE.match(text)) and not _AMBIGUOUS_DATE.fullmatch(text):
        year, month, day = match.groups()[3:] if match[4] else match.groups()[:3]
        return FileDate(int(year) if year else None, int(month), int(day))
    remedy = TranslatableText(N_("Write it like 2026-10-12, or leave it blank."))
    raise InvalidValueError(TranslatableText(N_("This is not a date.")), remedy)


def _parse_periods(text: str) -> tuple[int, int] | None:
    if cells.is_blank(text):
        return None
    compact_text, numbers = _TIME_OF_WEEK.sub("", _compact_text(text)), []
    if month_day := cells.parse_month_day(text):  # Excel converts a typed 3-4 to 4 March
        numbers = list(month_day)
    elif _PADDED_PERIODS.fullmatch(compact_text):
        numbers = [int(number) for number in re.findall(r"\d\d", compact_text)]
    elif _PERIODS.fullmatch(compact_text):
        numbers = [int(number[:9]) for number in re.findall(r"\d+", compact_text)]
    has_gap = len(numbers) > 2 and any(last - first != 1 for first, last in pairwise(numbers))
    if numbers and min(numbers) >= 1 and max(numbers) <= MAX_PERIOD and not has_gap:
        return min(numbers), max(numbers)
    remedy = TranslatableText(N_("Write them like 3-4, or leave the cell blank."))
    raise InvalidValueError(TranslatableText(N_("These are not periods of a day.")), remedy)


def _parse_periods_after_date(text: str) -> tuple[int, int] | None:
    """Return the periods of a cell such as 10月12日 第3-4节, or None if it has none."""
    match = _PERIODS_AFTER_DATE.search(unicodedata.normalize("NFKC", text).strip())
    return _parse_periods(match[1]) if match else None


def _parse_room(text: str) -> str:
    if len(room := cells.parse_text(text)) > MAX_ROOM_LENGTH:
        raise InvalidValueError(TranslatableText(N_("This is too long for a room.")))
    return room
