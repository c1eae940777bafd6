"""The gradebook's table schema: which role each column has, judged by its header."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from core.i18n import N_
from core.spreadsheets import IGNORE, column_specs, person_names
from core.spreadsheets.column_specs import ColumnSpec, ColumnType, TableSchema, define_column
from core.spreadsheets.ignored_columns import is_metadata_header, is_total_header
from core.spreadsheets.normalization import (
    BRACKETS,
    HeaderPath,
    list_name_variants,
    normalize_name,
    normalize_text,
    parse_full_marks,
    strip_annotations,
    strip_generic_levels,
)
from predictor.parsers.column_keys import normalize_header

MARK, COUNT, TARGET, FULL_MARKS, STATUS = "mark", "count", "target", "full_marks", "status"


def _define_repeatable(
    key: str, label: str, column_type: ColumnType, names: str = ""
) -> ColumnSpec:
    return replace(define_column(key, label, column_type, names), repeatable=True)


_FINAL_EXAM = define_column(
    TARGET,
    N_("The mark to forecast"),
    ColumnType.VALUE,
    "期末 期末成绩 期末考试 期末考试成绩 期末考 期末分 期末考核 Exam FinalExam FinalExamination",
    "期末卷面 卷面成绩 期末测试 期末笔试 考试成绩 Final",
)
_COLUMN_SPECS = (
    replace(column_specs.STUDENT_ID, fallbacks=("ID", "考号", "准考证号")),
    column_specs.STUDENT_NAME,
    replace(person_names.GIVEN_NAME, key="first_name"),
    replace(person_names.FAMILY_NAME, key="last_name"),
    column_specs.EMAIL,
    column_specs.CLASS,
    _define_repeatable(
        STATUS,
        N_("Status or remark"),
        ColumnType.TEXT,
        "备注 状态 学籍状态 修读状态 选课状态 提交状态 修读性质 成绩标识 成绩备注 特殊原因 "
        "Status Remark Remarks Note Notes",
    ),
    _define_repeatable(MARK, N_("Mark"), ColumnType.VALUE),
    _define_repeatable(COUNT, N_("Plain count"), ColumnType.VALUE),
    _define_repeatable(FULL_MARKS, N_("Full marks of the adjacent mark"), ColumnType.VALUE),
)
_COUNT_HEADER = re.compile(
    r".*(?:次数|时长|天数|节数|[帖题]数|数量|排数|座位|座次|(?<![a-z])count|times|clicks|visits|logins"
    r"|minutes|hours)|(?:numberof|numof|noof).+|座位排|第几排|缺勤|缺课|旷课|迟到|早退|请假"
    r"|absences?|latecount|seatrow|(?:讨论|访问|回复|签到|缺勤)数"
)
_PLATFORM_METADATA = re.compile(r".*(?:lateness|numerator|feedback)|sections|endofline.*")
# A total of work that precedes the target cannot contain the target.
_EARLIER_WORK = re.compile(
    r"(?!.*(?:期末|final|current|unposted))"
    r".*(?:平时|过程|作业|测验|实验|考勤|课堂|期中|月考|联考|[一二三四\d]模|模[拟考]|mock|midterm).*"
)
_BEFORE_FINAL = re.compile(r"期中|模拟|midterm|mock|exam ?\(\d\)")
_AFTER_FINAL = re.compile(r"补考|重修|折[合算]后?\)|resit")
_PART_OF_FINAL = re.compile(r"(?:期末|finalexam)(?!.*(?:作业|论文|项目|报告|复习|模拟))")
_FULL_MARKS_LABEL = (
    r"(?:(?<![a-z])(?:max(?:imum)?(?:[ ._]*(?:points?|pts|score|marks?|grade))?|out[ _]?of"
    r"|(?:points|pts|marks)[ _]?(?:possible|available)|possible(?: points)?"
    r"|full[ _]?(?:marks?|score)|denominator)(?![a-z])|满分(?:值|分值|分数)?)"
)
_FULL_MARKS_HEADERS = (
    re.compile(rf"(.*?)[\s\-–—_:/(\[]*{_FULL_MARKS_LABEL}[)\]]?"),
    re.compile(rf"{_FULL_MARKS_LABEL} ?[\-–—_:(\[]+ ?([^\W\d].*?)[)\]]?"),
)
# The forms in which a platform can export one mark, the most informative first.
_DISPLAY_FORMS = (
    "(percentage)",
    "(real)",
    "points grade",
    "weighted grade",
    "(letter)",
    "scheme symbol",
)
_DISPLAY_FORM = re.compile(rf"(.+?) ?({'|'.join(map(re.escape, _DISPLAY_FORMS))})(?: ?<.*>)?")


def build_gradebook_schema(target: str) -> TableSchema:
    """Return the schema whose mark to forecast is `target`, or by default the final exam."""
    is_final = _is_final_exam(target)
    return TableSchema(
        roles=(*_COLUMN_SPECS, build_target_spec(target)),
        shapes=[[("student_id",), (MARK, COUNT, TARGET)]],
        override_roles=lambda paths: (
            (_classify_other_exams(paths) if is_final else {})
            | _find_duplicate_display_columns(paths)
            | {path: FULL_MARKS for path in paths if get_full_marks_stem(path) is not None}
        ),
        guess_role=lambda path: _guess_role(path, final_is_target=is_final),
    )


def build_target_spec(target: str) -> ColumnSpec:
    if not target:
        return _FINAL_EXAM
    # Another term's copy of the column may differ in its brackets, as Canvas's ids do.
    fallbacks = (normalize_header(target), *(_FINAL_EXAM.names if _is_final_exam(target) else ()))
    return replace(_FINAL_EXAM, names=(target,), fallbacks=fallbacks)


def get_full_marks_stem(path: HeaderPath) -> HeaderPath | None:
    """Return the work that a header such as “Quiz - Max Points” gives the full marks of.

    The result is empty for a bare label such as 满分, and None for any other kind of header.
    """
    path = strip_generic_levels(path)
    text = normalize_text(path[-1]) if path else ""
    if parse_full_marks((text,), or_points=True):
        return None
    for pattern in _FULL_MARKS_HEADERS:
        if match := pattern.fullmatch(text):
            return (*path[:-1], match[1]) if match[1] else path[:-1]
    return None


def _is_final_exam(target: str) -> bool:
    return not target or (
        _matches_final_exam_name((target,)) and not _get_non_final_role((target,))
    )


def _matches_final_exam_name(path: HeaderPath) -> bool:
    names = {normalize_name(name) for name in (*_FINAL_EXAM.names, *_FINAL_EXAM.fallbacks)}
    return not names.isdisjoint(list_name_variants(path))


def _classify_other_exams(paths: Sequence[HeaderPath]) -> dict[HeaderPath, str]:
    exams = (path for path in paths if path and _matches_final_exam_name(path))
    return {path: role for path in exams if (role := _get_non_final_role(path))}


def _get_non_final_role(path: HeaderPath) -> str | None:
    """Return the role of a header that only resembles the final exam's, such as 期末(补考)."""
    name = normalize_text(strip_generic_levels(path)[-1])
    if _AFTER_FINAL.search(name) or is_total_header(name):
        return IGNORE
    full_name = name if re.search("期末|final", name) else normalize_text("".join(path))
    return MARK if _BEFORE_FINAL.search(full_name) else None


def _find_duplicate_display_columns(paths: Sequence[HeaderPath]) -> dict[HeaderPath, str]:
    """Ignore all but the best of the columns that show one mark in several forms."""
    paths_by_work = defaultdict(list)
    for path in paths:
        if match := _DISPLAY_FORM.fullmatch(normalize_text("".join(path))):
            paths_by_work[match[1]].append((_DISPLAY_FORMS.index(match[2]), path))
    return {
        path: IGNORE
        for forms in paths_by_work.values()
        for rank, path in forms
        if rank > min(forms)[0]
    }


def _guess_role(path: HeaderPath, *, final_is_target: bool) -> str:
    levels = strip_generic_levels(path)
    if final_is_target and any(_PART_OF_FINAL.match(normalize_header(text)) for text in levels):
        return IGNORE
    header = levels[-1]
    name = normalize_name(BRACKETS.sub("", strip_annotations(normalize_text(header))))
    if _COUNT_HEADER.fullmatch(name):
        return COUNT
    is_total = is_total_header(header) and not _EARLIER_WORK.fullmatch(name)
    is_metadata = is_metadata_header(header) or _PLATFORM_METADATA.fullmatch(name)
    return IGNORE if is_total or is_metadata or not name else MARK
