import pickle

import numpy as np
import pytest

from numerics.learning import Dataset, Recipe, Unlearnable, UnlearnableReason, train


def train_with(rows=10, **fields):
    values = np.arange(rows, dtype=float)
    arguments = {"inputs": values[:, None], "targets": values, "input_names": ["mark"]} | fields
    return train(Dataset(**arguments), Recipe(epochs=3))


@pytest.mark.parametrize(
    ("fields", "reason", "params"),
    [
        ({"rows": 0}, UnlearnableReason.TOO_FEW_ROWS, {"rows": 0, "needed": 10}),
        ({"rows": 9}, UnlearnableReason.TOO_FEW_ROWS, {"rows": 9, "needed": 10}),
        (
            {"groups": list("aabbccdddd")},
            UnlearnableReason.TOO_FEW_GROUPS,
            {"groups": 4, "needed": 5},
        ),
        ({"targets": [80] * 10}, UnlearnableReason.CONSTANT_TARGET, {}),
        ({"inputs": [[1]] * 9 + [[np.nan]]}, UnlearnableReason.CONSTANT_INPUTS, {}),
        ({"inputs": [[np.nan]] * 10}, UnlearnableReason.CONSTANT_INPUTS, {}),
    ],
)
def test_an_uninformative_table_is_refused_with_its_reason(fields, reason, params):
    with pytest.raises(Unlearnable) as error:
        train_with(**fields)
    assert (error.value.reason, error.value.params) == (reason, params)


def test_ten_rows_in_five_groups_are_enough():
    result = train_with(groups=list("aabbccddee")).assessment
    assert (result.train_rows, result.held_out_rows) == (8, 2)


def test_unlearnable_keeps_its_message_when_pickled():
    error = Unlearnable(UnlearnableReason.TOO_FEW_ROWS, {"rows": 3, "needed": 10})
    unpickled = pickle.loads(pickle.dumps(error))
    assert str(unpickled) == "Training needs at least 10 rows, and there are 3."


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"input_names": ["a", "b"]}, "Expected rows of 2 inputs"),
        ({"inputs": [[np.inf]] * 10}, "infinite"),
        ({"targets": [np.nan, *range(9)]}, "one finite target"),
        ({"targets": range(11)}, "one finite target"),
        ({"groups": list("abcdef")}, "one group"),
        ({"grades": ("pass", "fail")}, "index into the grades"),
    ],
)
def test_a_malformed_table_is_named(fields, message):
    with pytest.raises(ValueError, match=message):
        train_with(**fields)
