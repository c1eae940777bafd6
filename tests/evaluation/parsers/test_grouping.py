import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evaluation.parsers.grouping import group_rows, sort_rows

VALUES = st.sampled_from([0, 1, 2, 2**40])


@given(st.lists(st.tuples(VALUES, VALUES, VALUES), max_size=20))
def test_rows_are_sorted_and_grouped_as_tuples_are(rows):
    columns = np.array(rows, int).reshape(-1, 3).T
    keys, groups = sorted(set(rows)), group_rows(*columns)
    assert sort_rows(*columns)[0].tolist() == sorted(range(len(rows)), key=rows.__getitem__)
    assert groups.first_rows.tolist() == [rows.index(key) for key in keys]
    assert groups.indexes.tolist() == [keys.index(row) for row in rows]
