"""Infers a scheme from the questions of a ratings file that fits no existing scheme."""

import re
from itertools import groupby

import numpy as np

from core.exceptions import InputError
from core.spreadsheets import IGNORE, Book, ParseOptions, cells
from core.spreadsheets.ignored_columns import is_metadata_header, is_total_header
from core.spreadsheets.non_data_rows import get_label_columns, is_total
from core.spreadsheets.normalization import HeaderPath, parse_full_marks, strip_generic_levels
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Column, Table
from evaluation.parsers.answers import clear_skip_codes, is_answer
from evaluation.parsers.columns import build_ratings_schema
from evaluation.parsers.grouping import group_rows
from evaluation.parsers.schemes import MAX_LEVELS, Indicator

MIN_ANSWER_SHARE = 0.9  # of a column's filled cells; read_ratings reports the rest as errors
MAX_SCALE = 100
# A longer header is a question, even if it ends like metadata, as 按时上课不拖延时间 does.
_MAX_METADATA_CHARACTERS, _MAX_METADATA_WORDS = 6, 5

_DECORATION = re.compile(r"^.*—|^[(（]?\d+(?:\.\d+)*\s*[、.．)）](?!\d)|(?:得分|均分|平均分)$")


def propose_indicators(book: Book, options: ParseOptions) -> list[Indicator]:
    """Return an equally weighted indicator for each question in `book`, or [] if it has none."""
    try:
        table = read_table(book, build_ratings_schema([]), options, allow_errors=True)
    except InputError:
        return []
    table = clear_skip_codes(table)
    table = table.drop_rows(table.match_rows(get_label_columns(table), is_total), None)
    if table.get_column("indicator") and table.get_column("answer"):
        full_marks = dict.fromkeys(_find_questions_in_rows(table), None)
    else:
        full_marks = _find_questions_in_columns(table)
    return [
        Indicator("/".join(path), path, 1 / len(full_marks), top)
        for path, top in full_marks.items()
    ]


def _find_questions_in_rows(table: Table) -> list[HeaderPath]:
    groups = table.get_texts(table.get_column("group"))
    questions = table.get_texts(table.get_column("indicator"))
    answered = np.flatnonzero(table.match_rows(table.get_columns("answer"), is_answer))
    first_rows = answered[group_rows(groups.index[answered], questions.index[answered]).first_rows]
    return [
        _clean_path((groups[row], questions[row]))
        for row in np.sort(first_rows)
        if questions[row] and not is_total_header(questions[row])
    ]


def _find_questions_in_columns(table: Table) -> dict[HeaderPath, float | None]:
    """Return the path of each question, with the full marks that its header states."""
    columns = [column for column in table.columns if _is_question(table, column)]
    paths = [_clean_path(strip_generic_levels(column.path)) for column in columns]
    questions = {}
    for column, path in zip(columns, paths, strict=True):
        unique_path = path if paths.count(path) == 1 else column.path
        questions[unique_path] = parse_full_marks(column.path, or_points=False)
    return questions


def _is_question(table: Table, column: Column) -> bool:
    if column.role != IGNORE or column.is_user_assigned or not column.path:
        return False
    header = strip_generic_levels(column.path)[-1]
    is_sentence = (
        len(re.findall("[一-鿿]", header)) > _MAX_METADATA_CHARACTERS
        or len(header.split()) > _MAX_METADATA_WORDS
    )
    if not is_sentence and (is_metadata_header(header) or is_total_header(header)):
        return False
    texts = table.get_texts(column)
    filled_count = (~texts.match_rows(cells.is_missing)).sum()
    answer_count = texts.match_rows(
        lambda text: is_answer(text) and (cells.parse_number(text) or 0) <= MAX_SCALE
    ).sum()
    return bool(filled_count and answer_count >= MIN_ANSWER_SHARE * filled_count)


def _clean_path(path: HeaderPath) -> HeaderPath:
    names = (_DECORATION.sub("", " ".join(text.split())).strip() or text for text in path if text)
    return tuple(name for name, _ in groupby(names))[-MAX_LEVELS:]
