import numpy as np
import pytest

from numerics.learning import PRESETS, Dataset, Model, Recipe, train
from numerics.learning.grade_codes import build_grade_codes, find_nearest_code
from numerics.learning.imputation import Imputer
from tools.benchmarks.network_data import generate_indicators

INPUTS, SCORES = generate_indicators(300, 4, np.random.default_rng(0))


@pytest.fixture(scope="module")
def model():
    return train(Dataset(INPUTS, SCORES, list("abcd")), Recipe(hidden=2)).model


def test_the_nearest_of_the_studys_codes_wins():
    codes = build_grade_codes(3, PRESETS["expert-grades"])
    outputs = np.array([[0, 0.1, 0.8], [0.1, 0.9, 0.2], [0.0002, 0.9938, 0.9753]])
    assert find_nearest_code(outputs, codes).tolist() == [0, 1, 2]


def test_other_counts_of_grades_are_coded_by_their_order():
    codes = build_grade_codes(4, PRESETS["expert-grades"])
    assert find_nearest_code(np.array([[-2], [1.49], [1.51], [9]]), codes).tolist() == [0, 1, 2, 3]


def test_a_missing_value_is_imputed_from_its_row():
    rows = np.array([[0.9, 0.9, 0.9, np.nan], [0.6, np.nan, 0.6, 0.6], [np.nan] * 4])
    expected = [[0.9] * 4, [0.6] * 4, INPUTS.mean(axis=0)]
    np.testing.assert_allclose(Imputer.fit(INPUTS).impute(rows), expected, atol=0.03)


def test_a_missing_value_in_an_unrelated_column_gets_the_mean():
    inputs = np.column_stack([INPUTS, np.random.default_rng(1).random(300)])
    filled = Imputer.fit(inputs).impute(np.array([[0.9, 0.9, 0.9, 0.9, np.nan]]))
    assert filled[0, 4] == pytest.approx(0.5, abs=0.05)


def test_a_row_is_predicted_the_same_whatever_rows_come_with_it(model):
    rows = INPUTS[:5].copy()
    rows[0, 1] = np.nan
    assert model.predict(rows[:1])[0] == pytest.approx(model.predict(rows)[0])


def test_no_rows_give_no_predictions(model):
    assert model.predict([]).tolist() == []


def test_rows_of_the_wrong_width_are_refused(model):
    with pytest.raises(ValueError, match="Expected rows of 4 inputs"):
        model.predict([[0.8]])


def test_a_model_in_a_later_format_is_refused(model):
    with pytest.raises(ValueError, match="reads model format 1, not 2"):
        Model.from_json(model.to_json().replace('"format": 1', '"format": 2'))
