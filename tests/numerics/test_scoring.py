from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_allclose, assert_equal
from scipy import stats

from numerics import grades, scoring
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

seeds = st.integers(0, 10_000)


def score_one_question(*classes, **rule):
    class_indexes = np.repeat(np.arange(len(classes)), [len(points) for points in classes])
    return scoring.score_responses(np.concatenate(classes)[:, None], class_indexes, [1], **rule)


def create_random_round(seed):
    random = np.random.default_rng(seed)
    points = random.choice([nan, 60, 80, 100], (200, 3))
    return points, random.integers(0, 4, 200), [0.1, 0.2, 0.3]


def test_a_blank_is_not_zero_and_an_empty_response_is_dropped():
    points = [[100, 60], [nan, 80], [nan, nan]]
    classes = scoring.score_responses(points, [0, 0, 0], [3, 1], min_responses=1)
    assert_equal(
        (classes.responses, classes.score, classes.indicator_means), ([2], [85], [[100, 70]])
    )


@given(seeds, st.sampled_from([0, 0.05, 0.1, 0.25, 0.49]))
def test_a_class_score_is_the_trimmed_mean(seed, trim):
    random = np.random.default_rng(seed)
    classes = [random.integers(0, 11, size) * 10.0 for size in random.integers(5, 70, 6)]
    expected = [stats.trim_mean(points, trim) for points in classes]
    assert_allclose(score_one_question(*classes, trim=trim).score, expected)


@pytest.mark.parametrize(
    ("responses", "trim", "kept"), [(19, 0.05, 19), (20, 0.05, 18), (100, 0.29, 42)]
)
def test_the_number_trimmed_is_exact(responses, trim, kept):
    assert score_one_question(np.arange(responses), trim=trim).kept.tolist() == [kept]


def test_responses_tied_at_a_cut_share_it_despite_float_noise():
    points = [[20, 40 + 1e-12], [40, 20], [60, 60], [80, 80], [100, 100]]
    classes = scoring.score_responses(points, [0] * 5, [1, 1], trim=0.2)
    assert_allclose(classes.indicator_means, [[170 / 3, 170 / 3]])


@given(seeds)
def test_row_order_changes_nothing(seed):
    points, class_indexes, weights = create_random_round(seed)
    forward = asdict(scoring.score_responses(points, class_indexes, weights, trim=0.1))
    backward = asdict(scoring.score_responses(points[::-1], class_indexes[::-1], weights, trim=0.1))
    for name, values in forward.items():
        assert_allclose(backward[name], values, rtol=1e-12)


def test_five_responses_or_answers_are_shown_and_four_are_not():
    points = [[80, 80]] * 4 + [[80, nan]] + [[60, 60]] * 4
    classes = scoring.score_responses(points, [0] * 5 + [1] * 4, [1, 1])
    assert_equal((classes.responses, classes.score, classes.uniform), ([5, 4], [80, nan], [4, 0]))
    assert_equal(classes.indicator_means, [[80, nan], [nan, nan]])


@given(seeds, st.booleans())
def test_a_withheld_class_influences_nothing(seed, weighted):
    points, class_indexes, weights = create_random_round(seed)
    without = scoring.score_responses(points, class_indexes, weights)
    planted = [[0, 0, 0], [0, 20, 0], [100, 0, 0], [0, 0, 40]]
    with_it = scoring.score_responses([*points, *planted], [*class_indexes, 4, 4, 4, 4], weights)
    expected = asdict(scoring.score_teachers(without, [0, 0, 1, 2], weighted=weighted))
    actual = asdict(scoring.score_teachers(with_it, [0, 0, 1, 2, 0], weighted=weighted))
    for name, values in expected.items():
        assert_allclose(actual[name], values, rtol=1e-12)


def test_a_teacher_with_only_withheld_classes_has_no_numbers():
    teachers = scoring.score_teachers(score_one_question([80, 60] * 5, [20] * 4), [0, 1])
    figures = {name: values[1] for name, values in asdict(teachers).items()}
    assert (figures.pop("classes"), figures.pop("responses")) == (0, 0)
    assert all(np.isnan(figure).all() for figure in figures.values())
    assert np.isnan(scoring.compute_stability(teachers, (90, 60))).tolist() == [False, True]


def test_a_round_without_responses_has_no_scores():
    classes = scoring.score_responses(np.empty((0, 2)), [], [1, 1])
    assert scoring.score_teachers(classes, []).indicator_means.shape == (0, 2)


@pytest.mark.parametrize(("weighted", "score", "other"), [(True, 68, 1.2), (False, 80, 1.5)])
def test_classes_count_by_responses_before_trimming_or_alike(weighted, score, other):
    classes = score_one_question([60] * 20, [100] * 5, [0] * 4)
    teachers = scoring.score_teachers(classes, [0, 0, 0], weighted=weighted)
    assert_equal((teachers.classes, teachers.responses, teachers.score), ([2], [25], [score]))
    assert_allclose(
        scoring.average_by_teacher([1, 2, 99], classes, [0, 0, 0], weighted=weighted), [other]
    )


def test_class_means_join_responses_but_give_no_interval():
    means = scoring.score_means([[90], [10]], [10, 4], [1])
    classes = scoring.ClassScores.concatenate(
        [score_one_question([60, 80] * 5, [60, 80] * 5), means]
    )
    teachers = scoring.score_teachers(classes, [0, 1, 1, 0])
    assert_equal((teachers.score, teachers.responses), ([70, 80], [10, 20]))
    assert np.isnan(teachers.low).tolist() == [False, True]
    assert_equal(means.indicator_means, [[90], [nan]])


def test_points_outside_the_scale_are_refused_by_row():
    with pytest.raises(scoring.PointsOutOfRangeError) as caught:
        score_one_question([0, 101, 100, -1])
    assert caught.value.rows == [1, 3]


@pytest.mark.parametrize(("weights", "trim"), [([0], 0), ([-1], 0), ([nan], 0), ([1], 0.5)])
def test_an_impossible_rule_is_refused(weights, trim):
    with pytest.raises(ValueError, match=r"weights|trim"):
        scoring.score_responses([[80]], [0], weights, trim=trim)


def test_a_lone_untrimmed_class_has_the_usual_standard_error():
    points = [40, 60, 60, 80, 100, 100]
    teachers = scoring.score_teachers(score_one_question(points), [0])
    assert_allclose(teachers.standard_error, [stats.sem(points)])


@pytest.mark.parametrize("others", [[100] * 5, [60, 80, 100] * 5])
def test_a_few_identical_responses_still_have_an_interval(others):
    teachers = scoring.score_teachers(score_one_question([100] * 5, others), [0, 1])
    assert (teachers.low[0] < 95, teachers.high[0]) == (True, 100)


def simulate_teachers(responses, classes_each):
    """3,000 scores of one teacher, rated on ten skewed five-point questions, and the truth."""
    random = np.random.default_rng(responses)
    count = 3000 * classes_each
    liking = random.normal(4.3, 0.7, (count * responses, 1))
    points = 20 * np.rint(liking + random.normal(0, 0.5, (count * responses, 10))).clip(1, 5)
    classes = scoring.score_responses(
        points, np.arange(count * responses) // responses, np.ones(10)
    )
    teachers = scoring.score_teachers(classes, np.arange(count) // classes_each)
    return teachers, teachers.score.mean()


@pytest.mark.parametrize(
    ("responses", "classes_each"), [(5, 1), (12, 1), (40, 1), (100, 1), (20, 3)]
)
def test_the_interval_covers_the_true_score_95_times_in_100(responses, classes_each):
    teachers, truth = simulate_teachers(responses, classes_each)
    assert 0.93 <= np.mean((teachers.low <= truth) & (truth <= teachers.high)) <= 0.97


def test_stability_is_the_share_of_resamples_that_keep_the_grade():
    random = np.random.default_rng(0)
    thresholds, rated = (
        (90, 80, 70, 60),
        [random.normal(m, 6, 80).clip(0, 100) for m in (60, 75, 80, 89)],
    )
    teachers = scoring.score_teachers(score_one_question(*rated), range(4))
    again = [score_one_question(*random.choice(points, (2000, 80))).score for points in rated]
    kept = (
        grades.find_bands(again, thresholds)
        == grades.find_bands(teachers.score, thresholds)[:, None]
    )
    assert_allclose(scoring.compute_stability(teachers, thresholds), kept.mean(axis=1), atol=0.03)


def test_the_steady_score_follows_its_formula():
    teachers = scoring.score_teachers(score_one_question([40, 60] * 3, [80, 100] * 6), [0, 1])
    noise = 1800 / 16 / np.array([6, 12])
    between = 800 - noise.mean()
    assert_allclose(teachers.steady_score, 70 + between / (between + noise) * [-20, 20])


def test_teachers_who_differ_only_by_noise_share_one_steady_score():
    teachers = scoring.score_teachers(score_one_question([20, 100] * 3, [22, 100] * 3), [0, 1])
    assert_allclose(teachers.steady_score, [60.5, 60.5])


def read_public_data(name):
    return pd.read_csv(SHARED_DIRECTORY / "data" / "ratings" / f"{name}.csv")


@needs_shared
def test_turkiye_instructors_get_their_known_scores():
    responses, scheme = read_public_data("turkiye"), read_public_data("turkiye-scheme")
    points = 20 * responses[scheme["二级指标"]].to_numpy()
    class_indexes, keys = pd.MultiIndex.from_frame(responses[["instr", "class"]]).factorize()
    classes = scoring.score_responses(points, class_indexes, scheme["权重"])
    teachers = scoring.score_teachers(classes, [instructor - 1 for instructor, _ in keys])
    assert grades.round_half_up(teachers.score).tolist() == [68.63, 69.43, 62.00]


def score_lecturers(responses):
    classes = scoring.score_responses(20 * responses[["y"]].to_numpy(), responses["d"], [1])
    return scoring.score_teachers(classes, np.arange(len(classes.responses)))


@needs_shared
def test_insteval_lecturers_get_their_known_scores():
    scores = score_lecturers(read_public_data("insteval")).score
    assert grades.round_half_up(scores[[1002, 1050]]).tolist() == [59.57, 57.71]


@needs_shared
def test_two_halves_of_the_students_agree_better_on_the_steady_score():
    responses, random = read_public_data("insteval"), np.random.default_rng(0)
    plain, steady = [], []
    for _ in range(40):
        first = (random.permutation(responses["s"].max() + 1) % 2 == 0)[responses["s"]]
        first_half, other = score_lecturers(responses[first]), score_lecturers(responses[~first])
        plain.append(pd.Series(first_half.score).corr(pd.Series(other.score)))
        steady.append(pd.Series(first_half.steady_score).corr(pd.Series(other.steady_score)))
    assert np.mean(plain) < 0.785 <= np.mean(steady)
