import numpy as np
import pytest

from numerics.learning import Dataset, compare
from tools.benchmarks.network_data import generate_grades, generate_ripples


def test_every_method_is_compared_and_networks_win_on_a_curve():
    seen = []
    table = compare(
        Dataset(*generate_ripples(45, 1, np.random.default_rng(0)), ["x"]), 2, seen.append
    )
    *networks, linear = table
    fractions = [progress.fraction for progress in seen]
    assert [(row.model, row.pca) for row in table] == [
        ("bp", False),
        ("pso-bp", False),
        ("algebraic", False),
        ("bp", True),
        ("pso-bp", True),
        ("algebraic", True),
        ("least-squares", False),
    ]
    assert all(row.error < linear.error / 3 and row.spread > 0 for row in networks)
    assert linear.spread == 0
    assert (fractions, fractions[-1]) == (pytest.approx(sorted(fractions)), 1)


def test_grades_are_compared_by_the_share_that_is_wrong():
    inputs, targets = generate_grades(40, 3, np.random.default_rng(0))
    table = compare(Dataset(inputs, targets, list("abc"), grades=("优秀", "良好", "一般")), seeds=1)
    wrong = np.array([40 * row.error for row in table])
    assert wrong == pytest.approx(wrong.round())
    assert 0 < wrong.max() < 14


def test_a_comparison_needs_a_seed():
    with pytest.raises(ValueError, match="seeds must be at least 1"):
        compare(Dataset([], [], []), seeds=0)
