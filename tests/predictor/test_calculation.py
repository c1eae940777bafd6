from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predictor.calculation import forecast
from predictor.calculation.forecast import AlertThresholds
from predictor.calculation.history import HistoricalGradebooks, compute_history_digest
from predictor.calculation.marks import ClassMarks, is_same_fingerprint
from predictor.calculation.plausibility import find_implausible_inputs
from predictor.parsers.gradebook import MarkColumn

EXCUSED = -1


def build_marks(rows, keys="abcde", results=None, target="Exam"):
    """None is work not done, and the column `n` is a count."""
    values = np.array(rows, dtype=float)
    columns = [MarkColumn(key, key, 100, key == "n") for key in keys[: values.shape[1]]]
    results = np.array(results or [None] * len(rows), dtype=float)
    excused, exempt = values == EXCUSED, np.zeros(len(rows), dtype=bool)
    known = np.where(excused, np.nan, values)
    return ClassMarks(columns, known, excused, exempt, results, MarkColumn("", target, 100))


def test_a_column_is_due_once_half_the_class_has_a_mark_that_is_not_all_zeros():
    rows = [[70, 70, 0], [0, None, 0], [None, None, 0], [None, None, 0]]
    assert build_marks(rows).select_due_columns().keys == ["a"]


@pytest.mark.parametrize(
    ("results", "finished"),
    [([50, 60, 70, None], True), ([50, 60, None, None], False), ([0, 0, 0, 0], False)],
)
def test_a_gradebook_is_finished_when_over_half_has_results_that_differ(results, finished):
    assert build_marks([[1]] * 4, results=results).is_finished == finished


@pytest.mark.parametrize(
    ("row", "keys", "is_missing"),
    [
        ([None], "a", True),
        ([None, 70], "ab", False),
        ([None, None, 70, 70], "abcd", True),
        ([None, None, 70, 70, 70], "abcde", False),
        ([None, EXCUSED, 70], "abc", False),
        ([None, EXCUSED], "ab", True),
        ([EXCUSED, EXCUSED], "ab", False),
        ([0, 0], "ab", False),
        ([None, 3], "an", True),
        ([None, 70, None], "abn", False),
    ],
)
def test_work_is_missing_when_none_is_done_or_two_pieces_make_half(row, keys, is_missing):
    assert forecast.build_result_without_forecast(build_marks([row], keys)).alerts == [
        "missing_work" if is_missing else ""
    ]


@pytest.mark.parametrize(
    ("forecast", "fail_probability", "alert"),
    [
        (59.94, 0.5, "warning"),
        (59.95, 0.5, "watch"),
        (60, 0.299, ""),
        (65, 0.3, "watch"),
        (85.04, 0, ""),
        (85.05, 0, "encouragement"),
    ],
)
def test_alerts_go_by_the_forecast_to_one_decimal(forecast, fail_probability, alert):
    assert (
        AlertThresholds().classify_alert(
            AlertThresholds().compute_total(forecast, 10), fail_probability
        )
        == alert
    )


@given(st.floats(1, 100), st.floats(0, 100))
def test_the_mark_needed_brings_the_total_to_the_pass_mark(weight, coursework):
    thresholds = AlertThresholds(exam_weight=weight)
    assert thresholds.compute_total(thresholds.compute_required_mark(coursework), coursework) == 60


def test_in_coursework_what_is_not_done_earns_nothing_and_what_is_excused_is_left_out():
    rows = [[90, None, 3], [90, EXCUSED, None], [None, None, 3], [EXCUSED, EXCUSED, 3]]
    np.testing.assert_equal(build_marks(rows, "abn").coursework, [45, 90, 0, np.nan])


def test_a_target_that_is_a_total_is_not_weighted_again():
    thresholds = AlertThresholds(exam_weight=60)
    assert (thresholds.for_target("总评"), thresholds.for_target("期末")) == (
        AlertThresholds(),
        thresholds,
    )


def test_a_group_is_the_mean_of_what_was_done_in_it():
    grouped = build_marks(
        [[60, 80], [None, 80], [None, EXCUSED], [EXCUSED, EXCUSED]]
    ).apply_matches(dict.fromkeys("ab", ("both", "Both")))
    np.testing.assert_equal(grouped.values[:, 0], [70, 80, np.nan, np.nan])
    assert grouped.not_done[:, 0].tolist() == [False, False, True, False]


@pytest.mark.parametrize(("count", "inputs"), [(29, ["a"]), (30, ["a", "b"])])
def test_a_column_is_an_input_once_thirty_past_students_had_it(count, inputs):
    older = build_marks([[50]] * 30, results=list(range(30)))
    past = HistoricalGradebooks(
        [older, build_marks([[50, 60]] * count, results=list(range(count)))], [0, 1]
    )
    assert past.select_input_keys(build_marks([[1, 2, 3]])) == inputs
    assert past.build_history(["a", "b"]).excused[:, 1].sum() == 30


def test_history_pools_only_gradebooks_with_the_same_target():
    past = HistoricalGradebooks(
        [build_marks([[1]], target=name) for name in ("期末", "Final Exam", "总评")], [0, 1, 2]
    )
    assert [past.filter_by_target(name).terms for name in ("", "总评", "G3")] == [[0, 1], [2], []]
    assert past.filter_by_target("总评").filter_by_target("").terms == [2]


def test_a_history_digest_follows_its_marks_and_not_their_order():
    original = build_marks([[50], [None], [70]], results=[1, 2, 3])
    variants = (
        original,
        original.select_rows([2, 0, 1]),
        replace(original, values=original.values + 1),
    )
    first, shuffled, changed = (
        compute_history_digest(HistoricalGradebooks([marks], [0]).build_history(["a"]))
        for marks in variants
    )
    assert first == shuffled != changed


@pytest.mark.parametrize(
    ("row", "keys", "is_same"),
    [
        ([40, 80], "ab", True),
        ([80, 40], "ba", True),
        ([40, 80], "ac", True),
        ([40, 80, EXCUSED], "abc", True),
        ([80, 40], "ab", False),
        ([40, 80, None], "abc", False),
        ([40, EXCUSED, 80], "abc", False),
    ],
    ids=["equal", "moved", "renamed", "newly excused", "swapped", "newly due", "shifted"],
)
def test_a_fingerprint_changes_with_the_marks_but_not_with_the_columns(row, keys, is_same):
    (original,) = build_marks([[40, 80]]).build_fingerprints()
    (changed,) = build_marks([row], keys).build_fingerprints()
    assert is_same_fingerprint(original, changed) == is_same


@pytest.mark.parametrize(
    ("values", "is_plausible"),
    [
        ([20, 30, 25], False),
        ([38, 50, 44], False),
        ([5, 90, 4], False),
        ([38, 51, 44], True),
        ([0, 0, 0], True),
        ([10, None, None], True),
    ],
)
def test_a_due_column_is_implausible_if_the_whole_class_is_low_in_it(values, is_plausible):
    reason = find_implausible_inputs(build_marks([[80, value, 1] for value in values], "abn"))
    assert (reason and reason.params) == (None if is_plausible else {"columns": ("b",)})


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([70, None, None], [True, False, False]),
        ([0, 0, 0], [False] * 3),
        ([60, 60, 60], [False] * 3),
        ([70, 0, None], [True, True, False]),
    ],
)
def test_a_placeholder_is_no_result(results, expected):
    assert build_marks([[1]] * 3, results=results).has_result.tolist() == expected
