"""Selection of the sheets that make up one gradebook."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from core.exceptions import InputError, InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, Book, cells
from core.spreadsheets.book import IntArray
from core.spreadsheets.column_specs import TableSchema
from core.spreadsheets.normalization import is_generic, list_name_variants, normalize_name
from core.spreadsheets.table import Column, TablePart
from predictor.parsers.column_keys import is_ordinal, normalize_header
from predictor.parsers.columns import COUNT, FULL_MARKS, MARK, TARGET
from predictor.parsers.marks import is_mark, is_row_numbering

_UNINFORMATIVE_SHEET_NAME = re.compile(
    r"(?:sheet|table|data|export|grades?|marks?|scores?|工作表|表格?|数据|学生)?(?:成绩[单表]?)?\d*|.*班"
)
_COURSE_HEADER = re.compile(
    r"课程(?:代码|名称?|编?号)?$|科目"
    r"|(?:course|subject|module)\W*(?:$|code|name|title|no\b|number|id\b)",
    re.I,
)
_KIND_OF_WORK = re.compile(r"作业|实验|测验|考勤|签到|讨论|homework|assignment|quiz|lab", re.I)
_EXAM_QUESTION = re.compile(
    r"(?!.*(?:作业|习题|练习|平时|课堂)).*题\d*|题目?\d+|[一二三四五六七八九十\d.]+"
    r"|(?:q|question|problem|part|section)(?:[\d.]+[a-z]?|[a-e])"
)
_EXAM_TOTAL = re.compile(
    r"(?:卷面)?(?:总得?分|合计|得分|分数|成绩)"
    r"|total(?:score|marks?|points)?|score"
)


def join_parts(
    book: Book, parts: Sequence[TablePart], schema: TableSchema
) -> list[TablePart] | None:
    """Return the parts to stack, or None if the pipeline's default selection applies.

    Sheets with different assessments are joined if they list the same students. A sheet with a
    row per mark is left out, and raises `InputError` if there is no other.
    """
    parts = [part for part in parts if _get_id_column(part)]
    transcripts = [part for part in parts if _has_row_per_mark(book, part)]
    others = [part for part in parts if part not in transcripts]
    named = [_name_bare_mark(book, part, schema) for part in others]
    if len(named) > 1:
        named = [_name_numbered_marks(_assign_exam_columns(part, schema)) for part in named]
    if (joined := _filter_with_marks(book, named)) and _list_same_students(book, joined):
        is_unchanged = [_list_headers(part) for part in joined] == list(map(_list_headers, parts))
        is_default = is_unchanged and len(_group_by_columns(joined)) == 1
        return None if is_default else list(map(_qualify_full_marks_headers, joined))
    if transcripts and not joined:
        message = N_("This file has a row for each mark, so it is a transcript, not a gradebook.")
        remedy = N_("Give each student one row, with a column for each piece of work.")
        problem = Problem(
            TranslatableText(message), TranslatableText(remedy), transcripts[0].sheet.name
        )
        raise InputError([problem])
    return None


def _get_id_column(part: TablePart) -> Column | None:
    return next((column for column in part.columns if column.role == "student_id"), None)


def _list_headers(part: TablePart) -> list[tuple[str, str]]:
    return [(column.header, column.role) for column in part.columns]


def _get_codes(part: TablePart, column: Column) -> IntArray:
    return part.sheet.codes[part.header.end :, column.index]


def _get_texts(book: Book, codes: IntArray) -> list[str]:
    """Return the distinct non-blank texts among `codes`."""
    return [book.texts[code] for code in np.unique(codes).tolist() if code]


def _holds_marks(book: Book, part: TablePart, column: Column) -> bool:
    texts = [text for text in _get_texts(book, _get_codes(part, column)) if text != column.header]
    filled = [text for text in texts if not cells.is_missing(text)]
    return 2 * sum(map(is_mark, filled)) >= len(filled)


def _has_row_per_mark(book: Book, part: TablePart) -> bool:
    """Return whether a student has rows for several courses, or most have rows that differ.

    Rows that differ only in their marks are conflicting repeats, which a later stage reports.
    """
    id_column = _get_id_column(part)
    assert id_column, "join_parts passes only parts that have ids"
    ids = _get_codes(part, id_column).astype(np.int64)
    student_count = np.count_nonzero(np.unique(ids))
    if np.count_nonzero(ids) == student_count:
        return False
    if not all(map(_is_readable_id, _get_texts(book, ids))):
        return False  # ids that a spreadsheet has rounded only seem to repeat
    for column in part.columns:
        codes = _get_codes(part, column)
        is_filled = (ids != 0) & (codes != 0)
        pairs = np.unique(np.column_stack([ids, codes])[is_filled], axis=0)
        value_counts = np.unique(pairs[:, 0], return_counts=True)[1]
        tolerated_count = 0 if _COURSE_HEADER.match(column.header) else student_count / 2
        if np.count_nonzero(value_counts > 1) > tolerated_count and not (
            is_row_numbering([book.texts[code] for code in codes[is_filled].tolist()])
            or (column.role in {MARK, COUNT, TARGET} and _holds_marks(book, part, column))
        ):
            return True
    return False


def _is_readable_id(text: str) -> bool:
    """Return False for an id that has lost digits. Any other text may be a title or a footer."""
    try:
        return cells.parse_number(text) is None or bool(cells.parse_identifier(text))
    except InvalidValueError:
        return False


def _filter_with_marks(book: Book, parts: Iterable[TablePart]) -> list[TablePart]:
    return [
        part
        for part in parts
        if part.header.end < len(part.sheet.rows)
        and any(
            column.role in {MARK, COUNT, TARGET} and _holds_marks(book, part, column)
            for column in part.columns
        )
    ]


def _name_bare_mark(book: Book, part: TablePart, schema: TableSchema) -> TablePart:
    """Name a header such as 成绩 after its sheet, if the sheet has no other marks.

    Beside other marks, such a column is their total.
    """
    bare = [
        column
        for column in part.columns
        if column.role == IGNORE and not column.is_user_assigned and _is_bare_mark(column)
    ]
    if len(bare) != 1 or any(
        column.role in {MARK, TARGET}
        and _get_texts(book, _get_codes(part, column))
        and _holds_marks(book, part, column)
        for column in part.columns
    ):
        return part
    if not _UNINFORMATIVE_SHEET_NAME.fullmatch(normalize_name(part.sheet.name)):
        named = _prefix_sheet_name(bare[0])
        named = replace(named, role=_get_role(named.path, schema))
        part = _prefix_columns(part, lambda column: column.role == COUNT)
    elif any(column.role == FULL_MARKS for column in part.columns):
        named = replace(bare[0], role=MARK)
    else:
        return part
    columns = tuple(named if column == named else column for column in part.columns)
    return replace(part, columns=columns)


def _assign_exam_columns(part: TablePart, schema: TableSchema) -> TablePart:
    """Assign the roles that depend on which exam the sheet is named after.

    卷面成绩 on a midterm's sheet is an input. On the target's own sheet, the questions are parts of
    the target and so no inputs, and their total is the target.
    """
    columns = [column for column in part.columns if column.path and not column.is_user_assigned]
    changed = [
        replace(named, role=MARK)
        for named in map(_prefix_sheet_name, columns)
        if named.role == TARGET and schema.override_roles([named.path]).get(named.path) == MARK
    ]
    if _get_role((part.sheet.name,), schema) == TARGET:
        names = {column: normalize_header(column.path[-1]) for column in columns}
        marks = [column for column in columns if column.role == MARK]
        if all(_EXAM_QUESTION.fullmatch(names[column]) for column in marks):
            changed += [replace(column, role=IGNORE) for column in marks]
            totals = [column for column in columns if _EXAM_TOTAL.fullmatch(names[column])]
            if len(totals) == 1 and all(column.role != TARGET for column in part.columns):
                # The header is how another term's target is matched with this one.
                changed.append(replace(totals[0], header=part.sheet.name, role=TARGET))
    replacements = {column: column for column in changed}
    return replace(part, columns=tuple(replacements.get(column, column) for column in part.columns))


def _name_numbered_marks(part: TablePart) -> TablePart:
    """Name a header such as 第1次 after its sheet, if the sheet's name is a kind of work."""
    if not _KIND_OF_WORK.search(part.sheet.name):
        return part
    return _prefix_columns(part, lambda column: column.role == MARK and is_ordinal(column.header))


def _prefix_columns(part: TablePart, predicate: Callable[[Column], bool]) -> TablePart:
    columns = (
        _prefix_sheet_name(column) if predicate(column) else column for column in part.columns
    )
    return replace(part, columns=tuple(columns))


def _prefix_sheet_name(column: Column) -> Column:
    path = (column.sheet_name, *column.path)
    return replace(column, header=" / ".join(path), path=path)


def _is_bare_mark(column: Column) -> bool:
    return (
        len(column.path) == 1 and bool(normalize_name(column.path[0])) and is_generic(*column.path)
    )


def _get_role(path: tuple[str, ...], schema: TableSchema) -> str:
    target = schema.get_spec(TARGET)
    assert target, "a gradebook's schema has a target"
    target_names = {normalize_name(name) for name in (*target.names, *target.fallbacks)}
    is_target = not target_names.isdisjoint(list_name_variants(path))
    return schema.override_roles([path]).get(path, TARGET if is_target else schema.guess_role(path))


def _group_by_columns(parts: Iterable[TablePart]) -> list[list[TablePart]]:
    groups = defaultdict(list)
    for part in parts:
        marks = (column for column in part.columns if column.role in {MARK, COUNT, TARGET})
        groups[frozenset(normalize_name(column.header) for column in marks)].append(part)
    return list(groups.values())


def _list_same_students(book: Book, parts: Sequence[TablePart]) -> bool:
    """Return whether each set of assessments is given for over half of all the students."""
    id_sets = [
        {
            normalize_name(text).lstrip("0")
            for part in group
            if (id_column := _get_id_column(part))
            for text in _get_texts(book, _get_codes(part, id_column))
        }
        for group in _group_by_columns(parts)
    ]
    student_count = len(set().union(*id_sets))
    return all(2 * len(ids) > student_count for ids in id_sets)


def _qualify_full_marks_headers(part: TablePart) -> TablePart:
    """Prefix the sheet's name, so that the 满分 columns of two sheets are not stacked as one."""
    columns = tuple(
        replace(column, header=f"{part.sheet.name} / {column.header}".removeprefix(" / "))
        if column.role == FULL_MARKS
        else column
        for column in part.columns
    )
    return replace(part, columns=columns)
