from dataclasses import replace
from io import BytesIO

import numpy as np
import openpyxl
import pytest

from core.spreadsheets import write_error_report
from core.spreadsheets.diagnostics import MAX_PROBLEMS_PER_CAUSE
from evaluation.parsers.answers import MIN_ANSWERS_FOR_SCALE_CHECK, AnswerOption
from tests.core.spreadsheets.factories import (
    catch_input_error,
    get_skipped_counts,
    list_notes,
    list_problems,
    make_book,
    make_xlsx,
)
from tests.evaluation.parsers.sample_survey import (
    HEADER,
    LEAVES,
    RESPONSES,
    ROWS,
    SCHEME,
    list_points,
    list_responses,
    make_answer_rows,
    parse_ratings,
)

BY_ANSWER = [
    [*HEADER[:4], "评价指标", "得分"],
    *([*row[:4], leaf, value] for row in ROWS for leaf, value in zip(LEAVES, row[4:], strict=True)),
]
MEANS = [
    ["教师工号", "教学班", "参评人数", *LEAVES],
    ["2", "乙", "30人", 4.5, None, 4],
    ["1", "甲", 8, 5, 3.5, 4],
]


def test_options_are_listed_best_first_and_answers_index_them():
    ratings = parse_ratings(make_answer_rows(["满意", 5, "(跳过)"], ["优秀", "Ａ", 4]))
    labels = [("5", 100), ("A", 100), ("优秀", 95), ("4", 80), ("满意", 80)]
    assert ratings.options == tuple(AnswerOption(*value) for value in labels)
    assert (ratings.answers.tolist(), ratings.answers.dtype) == ([[3, 2, 4], [5, 1, 0]], np.uint16)


def test_the_neutral_word_is_a_grade_among_grades():
    assert list_points(parse_ratings(make_answer_rows(["良好", "一般", "合格"]))) == [(85, 75, 65)]
    assert list_points(parse_ratings(make_answer_rows(["满意", "一般", "不满意"]))) == [
        (80, 60, 40)
    ]


def test_two_words_for_one_level_are_refused():
    rows = make_answer_rows(["非常满意", 1, 1], ["很满意", 1, 1])
    assert "很满意, 非常满意 would count as the same answer" in str(
        catch_input_error(parse_ratings, rows)
    )


def test_reversing_flips_numbers_but_not_words():
    ratings = parse_ratings(make_answer_rows([1, 4, "满意"]), reverse=True)
    assert list_points(ratings) == [(100, 40, 80)]
    assert ratings.report.sample.rows == (("0101", "1 → 100", "4 → 40", "满意 → 80"),)
    assert list_notes(ratings) == [
        "Numbers were read with 1 as the best answer and 5 as the worst."
    ]


def test_a_scale_of_five_starts_at_one_and_larger_ones_at_zero():
    assert [
        cell
        for cell, _ in list_problems(
            catch_input_error(parse_ratings, make_answer_rows([0, 1, 5.1]))
        )
    ] == ["B2", "D2"]
    assert list_points(parse_ratings(make_answer_rows([0, 6, "10/10"]), scale=10)) == [(0, 60, 100)]


def test_a_leaf_may_have_its_own_full_marks_from_the_scheme_or_the_header():
    scheme = [replace(SCHEME[0], full_marks=20), *SCHEME[1:]]
    rows = [["教师工号", *LEAVES[:2], "启发思维（满分10分）"], ["1", 15, 4, 7]]
    assert list_points(parse_ratings(rows, scheme)) == [(75, 80, 70)]


def test_points_in_a_header_are_weights_on_a_scale_of_five():
    header = [
        "教师工号",
        *(f"{leaf}({top}分)" for leaf, top in zip(LEAVES, [10, 10, 20], strict=True)),
    ]
    assert list_points(parse_ratings([header, ["1", 5, 4, 3]])) == [(100, 80, 60)]
    assert list_points(parse_ratings([header, ["1", 5, 4, 18]], scale=20)) == [(50, 40, 90)]


@pytest.mark.parametrize(("scale", "ceiling"), [(100, 10), (10, 5)])
def test_a_scale_far_above_every_answer_is_refused(scale, ceiling):
    error = catch_input_error(parse_ratings, make_answer_rows([ceiling, 1, 1]), scale=scale)
    assert list_problems(error) == [
        ("", f"The scale is {scale}, but no answer is above {ceiling}.")
    ]
    assert len(parse_ratings(make_answer_rows([ceiling + 1, 1, 1]), scale=scale).answers) == 1


def test_the_default_scale_must_be_confirmed_when_many_answers_hold_no_five():
    rows = make_answer_rows(*[[4, None, None]] * MIN_ANSWERS_FOR_SCALE_CHECK)
    assert "none of the 100 answers is 5" in str(catch_input_error(parse_ratings, rows))
    assert len(parse_ratings(rows[:-1]).answers) == MIN_ANSWERS_FOR_SCALE_CHECK - 1
    assert len(parse_ratings(rows, scale=5).answers) == MIN_ANSWERS_FOR_SCALE_CHECK


def test_all_bad_cells_are_counted_and_one_cause_displaces_no_other():
    error = catch_input_error(
        parse_ratings, make_answer_rows(*[[9, 5, 5]] * (MAX_PROBLEMS_PER_CAUSE + 1), [5, 5, "#N/A"])
    )
    assert (error.count, len(error.problems)) == (
        MAX_PROBLEMS_PER_CAUSE + 2,
        MAX_PROBLEMS_PER_CAUSE + 1,
    )
    assert len({problem.message for problem in error.problems}) == 2


def test_a_students_last_answered_response_is_kept():
    earlier, blank = [*ROWS[0][:4], 1, 1, 1], [*ROWS[0][:4], None, "-", None]
    ratings = parse_ratings([HEADER, earlier, *ROWS, blank])
    assert list_responses(ratings) == RESPONSES
    assert list(get_skipped_counts(ratings).values()) == [1, 1]


@pytest.mark.parametrize("anonymous_id", [None, "匿名", "2024****"])
def test_identical_anonymous_rows_are_separate_responses(anonymous_id):
    assert (
        list_responses(parse_ratings([HEADER, *[[anonymous_id, *ROWS[0][1:]]] * 3]))
        == [RESPONSES[0]] * 3
    )


def test_ids_that_do_not_tell_students_apart_are_refused():
    def make_repeated_rows(times):
        return [HEADER, *([f"2024{n}", *ROWS[0][1:]] for n in range(1, 11) for _ in range(times))]

    assert len(parse_ratings(make_repeated_rows(3)).answers) == 10
    assert "30 of the 40 responses repeat" in str(
        catch_input_error(parse_ratings, make_repeated_rows(4))
    )


def test_a_row_per_answer_gives_the_same_responses_in_any_order():
    other = [*ROWS[0][:4], "总分", 12]
    again = [[*ROWS[0][:4], leaf, 1] for leaf in LEAVES]
    ratings = parse_ratings([BY_ANSWER[0], *again, other, *BY_ANSWER[:0:-1]])
    assert (list_responses(ratings), list(get_skipped_counts(ratings).values())) == (
        RESPONSES,
        [1, 1],
    )


def test_anonymous_answers_must_come_response_by_response():
    anonymous = [row[1:] for row in BY_ANSWER]
    assert list_responses(parse_ratings(anonymous)) == RESPONSES
    del anonymous[2]
    assert "belong to one response" in str(catch_input_error(parse_ratings, anonymous))


def test_a_missing_indicator_is_named_in_either_shape():
    assert "启发思维" in str(
        catch_input_error(parse_ratings, [row[:-1] for row in [HEADER, *ROWS]])
    )
    assert "启发思维" in str(
        catch_input_error(parse_ratings, [row for row in BY_ANSWER if "启发思维" not in row])
    )


def test_class_means_come_with_their_counts():
    by_answer = [
        [*MEANS[0][:3], "指标", "平均分"],
        *(
            [*row[:3], leaf, value]
            for row in MEANS[1:]
            for leaf, value in zip(LEAVES, row[3:], strict=True)
        ),
    ]
    for ratings in (parse_ratings(MEANS), parse_ratings(by_answer)):
        np.testing.assert_array_equal(ratings.means, [[100, 70, 80], [90, np.nan, 80]])
        assert (ratings.response_counts.tolist(), len(ratings.answers)) == ([8, 30], 0)


@pytest.mark.parametrize(
    ("row", "cause"),
    [(["1", "甲", 9, 4, 4, 4], "more than one row"), (["3", "丙", None, 4, 4, 4], "no number")],
)
def test_class_means_in_doubt_are_refused(row, cause):
    assert cause in str(catch_input_error(parse_ratings, [*MEANS, row]))


def test_a_count_beside_every_response_does_not_make_them_means():
    ratings = parse_ratings([MEANS[0], *[["1", "甲", 3, 5, 4, 3]] * 3])
    assert (len(ratings.answers), ratings.means) == (3, None)


PRIVATE = [
    ["学号", "姓名", "来自IP", "卡号", "教师工号", *LEAVES, "评语"],
    ["20249876", "秘密甲", "192.0.2.7", "C55501", "0101", 5, 4, 3, "我是秘密甲，20249877也说好"],
    ["20249877", "秘密乙", "192.0.2.8", "C55502", "0101", 2, 2, 2, "无"],
]
SECRETS = ["2024987", "秘密", "192.0.2", "C5550"]


def test_nothing_in_a_result_identifies_a_student():
    ratings = parse_ratings(PRIVATE)
    assert ratings.comments == [(0, "我是***，***也说好")]
    assert [secret for secret in SECRETS if secret in repr(vars(ratings))] == []
    assert parse_ratings([PRIVATE[0], *PRIVATE[:0:-1]]).answers.tolist() == ratings.answers.tolist()


def test_a_refusal_and_its_error_report_identify_no_student():
    shifted = ["20249878", "秘密丙", "192.0.2.9", "C55503", "0101", 20249878, "秘密丙", 7, "很好"]
    data = make_xlsx([*PRIVATE, shifted, ["2.0249E+11", *PRIVATE[2][1:]]])
    error = catch_input_error(parse_ratings, data)
    highlighted, listing = openpyxl.load_workbook(
        BytesIO(write_error_report(make_book(data), error, str))
    )
    everything = repr([error.problems, error.report, *highlighted.values, *listing.values])
    assert [secret for secret in SECRETS if secret in everything] == []
    header, first, _ = highlighted.values
    assert header == ("Row", *PRIVATE[0], "Problem")
    assert first[:-1] == (4, *["***"] * 4, "0101", "***", "***", "7", "***")
    red = [cell.coordinate for row in highlighted["2:3"] for cell in row if cell.fill.fill_type]
    assert red == ["G2", "H2", "I2", "B3"]


def test_a_bare_name_column_that_varies_within_a_teacher_stays_private():
    ratings = parse_ratings([row[1:] for row in PRIVATE])
    assert (ratings.classes[0].teacher_name, "秘密" in repr(ratings.report)) == ("", False)
