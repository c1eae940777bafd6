from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from numpy import nan

from numerics import grades


def test_every_thousandth_rounds_as_decimal_arithmetic_does():
    exact = [Decimal(n) / 1000 for n in range(100_001)]
    expected = [float(value.quantize(Decimal("0.01"), ROUND_HALF_UP)) for value in exact]
    assert grades.round_half_up(np.array(exact, dtype=float)).tolist() == expected


def test_float_noise_rounds_up_but_a_real_shortfall_does_not():
    assert grades.round_half_up([89.995 - 1e-12, 89.995 - 1e-7]).tolist() == [90, 89.99]
    assert grades.round_half_up([59.95, 0.25], decimals=1).tolist() == [60, 0.3]


def test_scores_that_print_alike_share_a_rank():
    assert grades.compute_ranks([80.001, 95, nan, 79.996, 70]).tolist() == [2, 1, 0, 2, 4]


def test_each_group_is_ranked_apart():
    assert grades.compute_ranks([80, 95, 70, nan, 85], ["a", "b", "a", "c", "b"]).tolist() == [
        1,
        1,
        2,
        0,
        2,
    ]


def test_a_band_starts_at_its_threshold():
    scores = [100, 90, 89.995, 89.994, 60, 59.99, nan]
    assert grades.find_bands(scores, (90, 80, 70, 60)).tolist() == [0, 0, 0, 1, 3, 4, -1]


def test_thresholds_must_descend():
    with pytest.raises(ValueError, match="descend"):
        grades.find_bands([70], (60, 80))
