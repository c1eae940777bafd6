"""Parses text whose fields are separated by tabs, semicolons or commas."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import StringIO
from itertools import islice

import numpy as np

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import limits
from core.spreadsheets.book import Book, CellEncoder, format_address

_DELIMITERS = "\t;,"  # rarest in ordinary text first, because the first wins a tie
_SAMPLE_LINE_COUNT = 200
_QUOTED_TEXT = re.compile('"[^"]*"')


def read_delimited(text: str) -> Book:
    if "\x00" in text.rstrip("\x00"):
        raise limits.make_damaged_file_error()
    if max(text.count("\n"), text.count("\r")) > limits.MAX_ROWS:
        raise limits.make_row_limit_error("")
    lines = StringIO(text, newline="").readlines()
    delimiter = _detect_delimiter(lines)
    encoder, field_counts = CellEncoder(), list[int]()
    try:
        sheet = encoder.build_sheet("", _read_records(lines, delimiter, field_counts))
    except csv.Error:
        raise limits.make_damaged_file_error() from None
    fields = np.array(field_counts, dtype=int)[sheet.rows]
    unterminated = not text.endswith(("\n", "\r"))
    return Book(encoder.texts, [replace(sheet, fields=fields, unterminated=unterminated)])


def _detect_delimiter(lines: Sequence[str]) -> str:
    """Return the delimiter that splits the most lines evenly. csv.Sniffer fails on title lines."""
    sample = "\n".join(line[: limits.MAX_ROW_WIDTH] for line in lines[:_SAMPLE_LINE_COUNT])
    unquoted_lines = _QUOTED_TEXT.sub("", sample).splitlines()

    def score_delimiter(delimiter: str) -> int:
        widths = Counter(line.count(delimiter) for line in unquoted_lines if delimiter in line)
        return widths.total() + max(widths.values(), default=0)

    return max(_DELIMITERS, key=score_delimiter)


def _read_records(
    lines: Sequence[str], delimiter: str, field_counts: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Yield (row index, fields) pairs, and append each record's length to `field_counts`."""
    if max(map(len, lines), default=0) > limits.MAX_ROW_WIDTH:
        for line in lines:
            _check_width(line, delimiter)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while (index := reader.line_num) < len(lines):
        try:
            record = next(reader)
        except csv.Error:
            # Text after a closing quote is harmless. An unclosed quote would consume other rows.
            if reader.line_num > index + 1 or lines[index].count('"') % 2:
                raise _make_unclosed_quote_error(len(field_counts)) from None
            record = next(csv.reader([lines[index]], delimiter=delimiter, skipinitialspace=True))
        if len(record) > limits.MAX_ROW_WIDTH:  # quoted line breaks hid it from _check_width
            raise limits.make_row_width_error()
        field_counts.append(len(record))
        yield len(field_counts) - 1, record


def _check_width(line: str, delimiter: str) -> None:
    """Refuse a line with too many fields before it is split, which would need gigabytes."""
    if line.count(delimiter) < limits.MAX_ROW_WIDTH:
        return
    # A match is a filled field, or a run of delimiters.
    tokens = re.finditer(f'(?:"[^"]*"|[^{delimiter}\r\n])++|({delimiter}+)', line)
    filled_count, field_count = 0, 1
    for token in islice(tokens, 2 * limits.MAX_COLUMNS + 3):
        filled_count += token[1] is None
        field_count += token.end(1) - token.start(1)
    if filled_count > limits.MAX_COLUMNS:
        raise limits.make_column_limit_error("")
    if field_count > limits.MAX_ROW_WIDTH:
        raise limits.make_row_width_error()


def _make_unclosed_quote_error(row: int) -> InputError:
    text = N_("The file is damaged: a quotation mark in this row is never closed.")
    remedy = TranslatableText(N_("Remove or close the quotation mark, or export the file again."))
    return InputError([Problem(TranslatableText(text), remedy, cell=format_address(row, 0))])
