"""The parts of a sheet that calamine does not report. Each workbook format has a reader."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from core.spreadsheets.book import MergedRange

ZERO_PADDING_FORMAT = re.compile("00+")


@dataclass
class SheetDetails:
    """`cell_texts[row][column]` replaces calamine's value.

    It holds ids whose leading zeros exist only in a number format, and UNCALCULATED_FORMULA.
    """

    merged_ranges: list[MergedRange] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    cell_texts: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))

    def add_padded_number(self, row: int, column: int, number: float, digit_count: int) -> None:
        if number.is_integer() and 0 <= number < 10 ** (digit_count - 1):
            self.cell_texts[row][column] = format(int(number), f"0{digit_count}")
