import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan

from numerics import markov

marks = st.integers(0, 100)


def test_a_class_worked_by_hand():
    effect = markov.compute_effect([90, 89, 80, nan, 70], [95, 90, 85, 40, nan])
    assert effect.transition_counts.tolist() == [[1, 0, 0, 0, 0], [1, 1, 0, 0, 0]] + [[0] * 5] * 3
    assert effect.transitions[:2, :2] == pytest.approx(np.array([[5 / 6, 1 / 6], [5 / 9, 4 / 9]]))
    assert effect.stationary_distribution == pytest.approx([10 / 13, 3 / 13, 0, 0, 0])
    assert effect.score == pytest.approx(1140 / 13)


def test_one_student_who_stays_failing_does_not_absorb_the_class():
    assert markov.compute_effect([95] * 39 + [30], [95] * 38 + [30, 30]).score > 85


@given(st.lists(st.tuples(marks, marks), min_size=1))
def test_the_stationary_distribution_is_a_fixed_point(students):
    effect = markov.compute_effect(*zip(*students, strict=True))
    assert effect.stationary_distribution @ effect.transitions == pytest.approx(
        effect.stationary_distribution, abs=1e-9
    )
    assert effect.stationary_distribution.sum() == pytest.approx(1)


def test_there_is_no_effect_without_a_student_who_has_both_marks():
    with pytest.raises(markov.NoMarkPairsError):
        markov.compute_effect([80, nan], [nan, 70])
