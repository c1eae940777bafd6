"""Sorts and groups a table's rows by several columns of non-negative integers."""

from typing import NamedTuple

import numpy as np

from core.spreadsheets.book import IntArray


class RowGroups(NamedTuple):
    """Each group's first row, and each row's group. Groups are in the order of their keys."""

    first_rows: IntArray
    indexes: IntArray


def sort_rows(*columns: IntArray) -> tuple[IntArray, IntArray]:
    """Return the row indexes in stable order, and their keys, which are equal for equal rows."""
    keys = np.zeros(len(columns[0]), np.int64)
    # With the row's index as the last column, a plain sort replaces a much slower stable argsort.
    for column in (*columns, np.arange(len(keys))):
        size = int(column.max(initial=0)) + 1
        if int(keys.max(initial=0)) * size >= 2**62:  # renumber before int64 overflows
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= size
        keys += column
    keys.sort()
    row_keys = keys // size
    return keys - row_keys * size, row_keys


def group_rows(*columns: IntArray) -> RowGroups:
    """Group the rows that are equal in all `columns`."""
    rows, keys = sort_rows(*columns)
    is_first = np.diff(keys, prepend=-1) != 0
    indexes = np.empty(len(rows), np.intp)
    indexes[rows] = np.cumsum(is_first) - 1
    return RowGroups(rows[is_first], indexes)
