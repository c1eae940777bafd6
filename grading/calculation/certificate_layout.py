"""Estimating how many printed lines a certificate's table takes, to keep it on one A4 sheet."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

MAX_REGULAR_LINES = 8
MAX_COMPACT_LINES = 28
# Column widths in Chinese characters, at the compact font size of reports.css.
_COURSE_COLUMN_WIDTH, _ROUND_COLUMN_WIDTH, _GROUP_COLUMN_WIDTH = 24, 8, 9


def estimate_line_count(rows: Iterable[Mapping[str, Any]]) -> int:
    return sum(
        max(
            _count_wrapped_lines(row["courses"], _COURSE_COLUMN_WIDTH),
            _count_wrapped_lines(row["group"], _GROUP_COLUMN_WIDTH),
            1
            + (not row["is_yearly"]) * _count_wrapped_lines(row["round_name"], _ROUND_COLUMN_WIDTH),
        )
        for row in rows
    )


def _count_wrapped_lines(text: str, column_width: int) -> int:
    width = sum(
        1 if unicodedata.east_asian_width(character) in {"W", "F"} else 0.55 for character in text
    )
    return math.ceil(width / column_width)
