"""The columns in which a file names its term, and the code of that term."""

import re
from collections.abc import Iterable

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.column_specs import ColumnType, define_column
from core.spreadsheets.normalization import normalize_text

TERM_SPECS = (
    define_column(
        "term",
        N_("Term"),
        ColumnType.LABEL,
        "学年学期 学年度学期 开课学期 评教学期 评价学期 學年學期 Term",
        "学期 學期 Semester",
    ),
    define_column(
        "academic_year",
        N_("Academic year"),
        ColumnType.LABEL,
        "学年 学年度 开课学年 學年 AcademicYear",
    ),
)

MAJOR = define_column("major", N_("Major"), ColumnType.LABEL, "专业 专业名称 所学专业 專業 Major")
ENTRY_YEAR = define_column(
    "entry_year",
    N_("Year of entry"),
    ColumnType.TEXT,
    "入学年份 入学年级 入学年度 EntryYear YearOfEntry",
    "年级 年級 入学日期 入学时间 入学年月",
)

_ENTRY_YEAR = re.compile(r"(20\d\d)(?:\D.*|\d\d|\d{4})?|(\d\d) ?级")
_YEAR_RANGE = re.compile(r"(?<!\d)(?:20)?(\d\d) ?[-—–~/至_]* ?(?:20)?(\d\d)")
_SINGLE_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)")
_TERM_NUMBERS = {
    1: re.compile(r"秋|上|一|autumn|fall|first|(?<!\d)0?1(?!\d)"),
    2: re.compile(r"春|下|二|spring|second|(?<!\d)0?2(?!\d)"),
    3: re.compile(r"夏|暑|三|小学期|短学期|summer|third|(?<!\d)0?3(?!\d)"),
}
_SEASON = re.compile("秋|春|夏|暑|autumn|fall|spring|summer")


def parse_term_code(text: str) -> str:
    """Return a code such as "2026-2027-1", "2026-2027" if `text` has only the year, or ""."""
    text = normalize_text(text)
    for years in _YEAR_RANGE.finditer(text):
        if int(years[2]) == int(years[1]) + 1 and years[0] != "2021":
            number = _parse_term_number(f"{text[: years.start()]} {text[years.end() :]}")
            return f"20{years[1]}-20{years[2]}" + (f"-{number}" if number else "")
    # A single year is a calendar year only beside a season: 2027春 is 2026-2027-2.
    year, season = _SINGLE_YEAR.search(text), _SEASON.search(text)
    if year and season and "学年" not in text:
        number = _parse_term_number(season[0])
        first_year = int(year[0]) - (number != 1)
        return f"{first_year}-{first_year + 1}-{number}"
    return ""


def _parse_term_number(text: str) -> int | None:
    numbers = [number for number, pattern in _TERM_NUMBERS.items() if pattern.search(text)]
    return numbers[0] if len(numbers) == 1 else None


def parse_term_cells(academic_year: str, term: str) -> str:
    """Return the result of `parse_term_code` for a row's 学年 and 学期 cells."""
    return max(parse_term_code(term), parse_term_code(f"{academic_year} {term}".strip()), key=len)


def check_term(file_terms: Iterable[str], term: str) -> None:
    """Raise `InputError` if one of `file_terms` is a term or academic year other than `term`."""
    if found := next((code for code in file_terms if not term.startswith(code)), None):
        text = N_("The file is for %(found)s, but it is being uploaded to %(term)s.")
        remedy = N_("Upload it to its own term. If the term in the file is wrong, correct it.")
        message = TranslatableText(text, {"found": found, "term": term})
        raise InputError([Problem(message, TranslatableText(remedy))])


def parse_entry_year(text: str) -> int | None:
    """Return the year in 2024, 2024级, 24级 or a date, and None for anything else, such as 大二."""
    match = _ENTRY_YEAR.fullmatch(normalize_text(text))
    return int(match[1] or f"20{match[2]}") if match else None
