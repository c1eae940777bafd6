"""Detects student ids in cells that a preview or an error report would show."""

import re

import numpy as np

from core.spreadsheets.book import IntArray

MASK = "***"

_DIGIT_RUN = re.compile(r"\d{5}")
_LONG_ID = re.compile(r"#?[A-Za-z]*\d{7,}[A-Za-z]?")  # most staff ids and course codes are shorter


def contains_id(text: str) -> bool:
    return bool(_DIGIT_RUN.search(text))


def is_misplaced_id(text: str, column_codes: IntArray, row: int) -> bool:
    """Return whether `text` is a long id that occurs only in `row` of its column.

    A teacher's or a class's id recurs. A student's id that a shifted row put there does not.
    """
    if not _LONG_ID.fullmatch(text):
        return False
    return int(np.count_nonzero(column_codes == column_codes[row])) == 1
