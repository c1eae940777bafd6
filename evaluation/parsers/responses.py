"""Assembles rows into responses. Students' ids are used to find repeats, and are not returned."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.identifiers import normalize_identifier
from core.spreadsheets import IGNORE, cells
from core.spreadsheets.book import IntArray
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.header_matching import HeaderMatcher
from core.spreadsheets.masking import MASK
from core.spreadsheets.normalization import normalize_name
from core.spreadsheets.table import ColumnValues, Table
from evaluation.parsers.columns import get_role_key
from evaluation.parsers.grouping import group_rows
from evaluation.parsers.schemes import Indicator

# A file that was pasted twice is half repeats. Above this share, the ids do not identify students.
MAX_REPEAT_SHARE = 2 / 3
_MAX_UNCHECKED_REPEATS = 10

_EMPTY_RESPONSES = TranslatableText(N_("Responses with no answer"))
_ANONYMOUS_ID = re.compile(r"匿名|保密|anonym|\*", re.IGNORECASE)
_EMPTY_COMMENTS = cells.split_words("无 没有 暂无 无意见 无建议 空 跳过 none no na nothing")
_SUBMISSION_TIME_HEADER = re.compile(
    "(?:提交|评价|评教|结束|完成)(?:答[卷题])?时间|submitted(?:on|at)?|timestamp|recordeddate"
)
_TIMESTAMP = re.compile(r"\d{4}(?:[-/.:T 年月日]+\d{1,6})+日?")
_ID_TOKEN = re.compile(r"[A-Za-z]*\d{5,}")


@dataclass(frozen=True)
class Responses:
    """`class_indexes` and `answers` have a row for each response.

    `response_indexes` has each table row's response, or -1 if the row belongs to none that is kept.
    """

    class_indexes: IntArray
    answers: IntArray
    response_indexes: IntArray


def drop_duplicated_sheets(table: Table) -> Table:
    """Drop the sheets that together hold the same rows as the largest sheet."""
    if len(table.parts) == 1 or not len(table):
        return table
    in_largest = table.part_indexes == np.bincount(table.part_indexes).argmax()
    if 2 * in_largest.sum() != len(table):
        return table
    columns = [column for column in table.columns if column.role != IGNORE]
    row_keys = group_rows(*map(table.get_codes, columns)).indexes
    is_duplicated = np.array_equal(np.sort(row_keys[in_largest]), np.sort(row_keys[~in_largest]))
    reason = TranslatableText(N_("Rows that another sheet holds as well"))
    return table.drop_rows(~in_largest & is_duplicated, reason)


def read_raters(table: Table) -> tuple[ColumnValues[str], list[Diagnostic]]:
    """Return the key of each row's student id or response number, or "" if it is anonymous."""
    column = table.get_column("student_id")
    if not column and table.get_column("answer"):
        column = table.get_column("form_id")
    raters, errors = table.parse_column(column, _parse_rater_key)
    return raters.deduplicate(), errors


def _parse_rater_key(text: str) -> str:
    if not text.isdigit():
        text = "" if _ANONYMOUS_ID.search(text) else cells.parse_identifier(text)
    key = normalize_identifier(text)
    return "" if key == "0" else key  # exports write 0 or 000000 for a hidden id


def match_indicator_rows(table: Table, indicators: Sequence[Indicator]) -> tuple[Table, IntArray]:
    """For a row per answer, return the rows about `indicators` and each row's indicator index."""
    matcher = HeaderMatcher(table.schema)
    indexes = {get_role_key(indicator): index for index, indicator in enumerate(indicators)}
    column = table.get_column("indicator")
    groups, names = table.get_texts(table.get_column("group")), table.get_texts(column)
    first_rows, pair_indexes = group_rows(groups.index, names.index)
    matches = []
    for row in first_rows:
        specs = matcher.match_path((groups[row], names[row])).specs if names[row] else ()
        matches.append([indexes[spec.key] for spec in specs if spec.key in indexes])
    match_counts = np.array([len(match) for match in matches], int)[pair_indexes]
    is_answered = ~table.match_rows(table.get_columns("answer"), cells.is_missing)
    diagnostics: list[Diagnostic] = [
        table.make_cell_errors(
            np.flatnonzero(match_counts > 1),
            column,
            TranslatableText(N_("This name fits more than one indicator.")),
            TranslatableText(N_("Write its group's name before it.")),
        ),
        table.make_cell_errors(
            np.flatnonzero(is_answered & ~names.match_rows(bool)),
            column,
            TranslatableText(N_("This row has an answer but no indicator.")),
        ),
    ]
    remedy = TranslatableText(N_("Check that the file is for this scheme."))
    for index in sorted(set(indexes.values()).difference(*matches)):
        text = N_("No row was found for the indicator “%(name)s”.")
        message = TranslatableText(text, {"name": " / ".join(indicators[index].label_path)})
        diagnostics.append(Problem(message, remedy))
    row_indicators = np.array([match[0] if match else -1 for match in matches], int)[pair_indexes]
    reason = TranslatableText(N_("Answers to questions that are not in the scheme"))
    table = table.with_diagnostics(diagnostics).drop_rows(row_indicators < 0, reason)
    return table, np.extract(row_indicators >= 0, row_indicators)


def assemble_response_rows(
    table: Table, class_indexes: IntArray, raters: ColumnValues[str], answers: IntArray
) -> tuple[Responses, list[Diagnostic]]:
    """For a row per response, keep each student's latest non-empty response for each class."""
    rows: IntArray = np.flatnonzero(answers.any(axis=1))
    anonymous_indexes = len(raters.values) + np.arange(len(table))
    rater_indexes = np.where(raters.match_rows(bool), raters.index, anonymous_indexes)
    rows = _sort_latest_first(table, rows, class_indexes, rater_indexes)
    kept = rows[group_rows(class_indexes[rows], rater_indexes[rows]).first_rows]
    response_indexes = np.full(len(table), -1)
    response_indexes[kept] = np.arange(len(kept))
    return Responses(class_indexes[kept], answers.take(kept, axis=0), response_indexes), [
        SkippedRows(_EMPTY_RESPONSES, len(table) - len(rows)),
        *_report_repeats(len(rows) - len(kept), len(rows)),
    ]


def assemble_answer_rows(
    table: Table,
    class_indexes: IntArray,
    raters: ColumnValues[str],
    indicator_indexes: IntArray,
    codes: IntArray,
) -> tuple[Responses, list[Diagnostic]]:
    """For a row per answer, group the rows by class and rater, keeping each latest answer.

    The rows of an anonymous response must be consecutive in their class, and cover every indicator.
    """
    indicator_count = int(indicator_indexes.max()) + 1
    is_anonymous = ~raters.match_rows(bool)
    rater_indexes = raters.index.astype(np.int64)
    ordinals = _compute_ordinals(class_indexes[is_anonymous])
    rater_indexes[is_anonymous] = len(raters.values) + ordinals // indicator_count
    first_rows, groups = group_rows(class_indexes, rater_indexes)
    rows = _sort_latest_first(table, np.arange(len(table)), groups, indicator_indexes)
    answer_groups = group_rows(groups[rows], indicator_indexes[rows])
    latest = rows[answer_groups.first_rows]
    is_incomplete = np.bincount(groups[latest]) < indicator_count
    submission_counts = np.zeros(len(first_rows), int)
    np.maximum.at(submission_counts, groups[latest], np.bincount(answer_groups.indexes))
    answers = np.zeros((len(first_rows), indicator_count), codes.dtype)
    answers[groups[latest], indicator_indexes[latest]] = codes[latest]
    is_kept = answers.any(axis=1)
    response_indexes = np.full(len(table), -1)
    response_indexes[latest] = np.where(is_kept, np.cumsum(is_kept) - 1, -1)[groups[latest]]
    submission_count = int(submission_counts.sum())
    return Responses(class_indexes[first_rows][is_kept], answers[is_kept], response_indexes), [
        table.make_cell_errors(
            first_rows[is_anonymous[first_rows] & is_incomplete],
            None,
            TranslatableText(
                N_("Nothing says which of this class's answers belong to one response.")
            ),
            TranslatableText(N_("Add a column of student IDs or response numbers.")),
        ),
        *_report_repeats(submission_count - len(first_rows), submission_count),
        SkippedRows(_EMPTY_RESPONSES, int((~is_kept).sum())),
    ]


def _sort_latest_first(table: Table, rows: IntArray, *keys: IntArray) -> IntArray:
    """Order `rows` so that, among those with equal `keys`, the last submitted comes first.

    Some tools list the newest response first, so a submission time overrides the file's order.
    """
    rows = rows[::-1].copy()
    time_columns = (
        column
        for column in table.columns
        if column.path and _SUBMISSION_TIME_HEADER.fullmatch(normalize_name(column.path[-1]))
    )
    if column := next(time_columns, None):
        groups = group_rows(*(key[rows] for key in keys)).indexes
        repeated = np.flatnonzero(np.bincount(groups)[groups] > 1)
        texts = table.get_texts(column)
        times = {row: _parse_timestamp(texts[row]) for row in rows[repeated].tolist()}
        if all(times.values()):
            rows[repeated] = sorted(times, key=times.__getitem__, reverse=True)
    return rows


def _parse_timestamp(text: str) -> list[int]:
    """Return the parts from year to second, or [] if their order or AM and PM are uncertain."""
    return list(map(int, re.findall(r"\d+", text))) if _TIMESTAMP.fullmatch(text) else []


def _compute_ordinals(groups: IntArray) -> IntArray:
    """Return each row's zero-based position among the rows of its group."""
    order = np.argsort(groups, kind="stable")
    ordinals = np.empty(len(groups), int)
    ordinals[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ordinals


def _report_repeats(repeat_count: int, response_count: int) -> Iterator[Diagnostic]:
    reason = N_("Repeated responses: a student rated a class again, and the latest was kept")
    yield SkippedRows(TranslatableText(reason), repeat_count)
    if repeat_count > max(MAX_REPEAT_SHARE * response_count, _MAX_UNCHECKED_REPEATS):
        text = N_("%(repeats)s of the %(forms)s responses repeat a student ID within one class.")
        message = TranslatableText(text, {"repeats": repeat_count, "forms": response_count})
        remedy = N_("Export the IDs again in full, or have their column ignored.")
        yield Problem(message, TranslatableText(remedy))


def read_comments(
    table: Table, responses: Responses, raters: ColumnValues[str]
) -> list[tuple[int, str]]:
    """Return sorted (class index, text) pairs, with the writer's name and all ids masked."""
    columns = table.get_columns("comment")
    names = table.get_texts(table.get_column("student_name"))
    rater_keys = set(raters.values) if columns else set()

    def mask_id(token: re.Match[str]) -> str:
        return MASK if normalize_identifier(token[0]) in rater_keys else token[0]

    comments = set()
    for texts in map(table.get_texts, columns):
        has_comment = texts.match_rows(is_informative_comment) & (responses.response_indexes >= 0)
        for row in np.flatnonzero(has_comment).tolist():
            text = _ID_TOKEN.sub(mask_id, texts[row])
            for name in {names[row], names[row].replace(" ", "").replace("\u3000", "")}:
                text = text.replace(name, MASK) if len(name) > 1 else text
            comments.add((int(responses.response_indexes[row]), text))
    return sorted((int(responses.class_indexes[index]), text) for index, text in comments)


def is_informative_comment(comment: str) -> bool:
    letters = normalize_name(comment)
    return bool(letters) and letters not in _EMPTY_COMMENTS
