"""Copies, unlabelled averages, repeats and shifted rows in a ratings file."""

from io import BytesIO

import openpyxl
import pytest

from core.spreadsheets import write_error_report
from evaluation.parsers.answers import MAX_MEAN_ROW_SHARE
from tests.core.spreadsheets.factories import (
    catch_input_error,
    get_skipped_counts,
    list_problems,
    make_book,
    make_xlsx,
)
from tests.evaluation.parsers.sample_survey import (
    HEADER,
    LEAVES,
    RESPONSES,
    ROWS,
    list_responses,
    make_answer_rows,
    parse_ratings,
)

ANONYMOUS = [row[1:] for row in (HEADER, *ROWS)]


@pytest.mark.parametrize("mark", ["同上", "〃", '"'])
def test_a_ditto_mark_repeats_the_cell_above(mark):
    second = [ROWS[1][0], mark, mark, mark, *ROWS[1][4:]]
    assert list_responses(parse_ratings([HEADER, ROWS[0], second, ROWS[2]])) == RESPONSES
    assert {
        cell for cell, _ in list_problems(catch_input_error(parse_ratings, [HEADER, second]))
    } == {"B2", "C2", "D2"}


def test_a_teacher_cell_that_may_hold_two_ids_is_rejected():
    header = ["教师工号", *LEAVES]
    assert list_responses(parse_ratings([header, ["1,001", 5, 5, 5]]))[0][0] == "1001"
    error = catch_input_error(parse_ratings, [header, ["101,102", 5, 5, 5]])
    assert [cell for cell, _message in list_problems(error)] == ["A2"]


def test_a_comment_in_the_first_column_never_makes_a_row_a_total():
    rows = [["评语", *HEADER], *(["平均", *row] for row in ROWS)]
    assert list_responses(parse_ratings(rows)) == RESPONSES


def test_a_course_may_be_called_statistics():
    rows = [["教师姓名", "课程名称", *LEAVES], *[["示例甲", "统计", 5, 5, 5]] * 2]
    assert (
        list_responses(parse_ratings([*rows, ["示例甲", "全班", 4, 4, 4]]))
        == [("示例甲", "", 100, 100, 100)] * 2
    )


def test_a_sheet_of_all_responses_is_not_added_to_its_partitions():
    header, *rows = ANONYMOUS
    ratings = parse_ratings(make_xlsx(甲=[header, *rows[:2]], 全部=ANONYMOUS, 乙=[header, rows[2]]))
    assert (list_responses(ratings), get_skipped_counts(ratings)) == (
        RESPONSES,
        {"Rows that another sheet holds as well": 3},
    )
    assert (
        len(
            list_responses(
                parse_ratings(make_xlsx(甲=ANONYMOUS, 乙=[header, rows[0], rows[2], rows[2]]))
            )
        )
        == 6
    )


def test_an_unlabelled_average_among_responses_is_refused():
    whole_points = [[5, 4.5, 3]] * round(1 / MAX_MEAN_ROW_SHARE - 1)
    assert list_problems(
        catch_input_error(parse_ratings, make_answer_rows(*whole_points, [4.27, 4, 3]))
    ) == [("A6", "This row looks like an average, not like one person's response.")]
    assert len(
        list_responses(parse_ratings(make_answer_rows(*whole_points[1:], [4.27, 4, 3])))
    ) == len(whole_points)


def test_a_class_that_nobody_rated_is_skipped_among_means():
    rows = [["教师工号", "参评人数", *LEAVES], ["1", 8, 5, 3.5, 4], ["2", 0, 0, 0, None]]
    ratings = parse_ratings(rows)
    assert (ratings.means.tolist(), get_skipped_counts(ratings)) == (
        [[100, 70, 80]],
        {"Classes that nobody rated": 1},
    )


@pytest.mark.parametrize(
    ("times", "kept"),
    [(["2024/6/10 9:00", "2024/6/9 18:00"], 100), (["2024-06-09"] * 2, 20), (["6/10", "6/9"], 20)],
)
def test_of_two_responses_the_one_sent_later_is_kept(times, kept):
    submitted = [[time, *ROWS[0][:4], answer] for time, answer in zip(times, (5, 1), strict=True)]
    by_response = [["提交时间", *HEADER], *([*row, row[-1], row[-1]] for row in submitted)]
    by_answer = [["提交时间", *HEADER[:4], "得分", "评价指标"]]
    by_answer += [[*row, leaf] for row in submitted for leaf in LEAVES]
    assert (
        list_responses(parse_ratings(by_response))
        == list_responses(parse_ratings(by_answer))
        == [("0101", "一班", kept, kept, kept)]
    )


def test_an_ids_case_splits_no_teacher_and_no_student():
    rows = [["s1", "t1", "示例甲", "", 1, 1, 1], ["S1", "T1", "示例甲", "", 5, 5, 5]]
    assert list_responses(parse_ratings([HEADER, *rows])) == [("T1", "", 100, 100, 100)]


def test_a_question_for_the_students_id_names_its_column():
    header = ["*1. 您的学号是？", *HEADER[1:]]
    assert list_responses(parse_ratings([header, ROWS[0], *ROWS])) == RESPONSES


@pytest.mark.parametrize(
    "row",
    [
        [None, "20249999", "0101", "示例甲", "一班", 5, 4, 3],
        ["0101", "示例甲", "20249999", "一班", 5, 4, 3],
    ],
)
def test_a_row_with_shifted_cells_is_refused_without_showing_its_student(row):
    data = make_xlsx([HEADER, row, *ROWS])
    error = catch_input_error(parse_ratings, data)
    download = openpyxl.load_workbook(BytesIO(write_error_report(make_book(data), error)))
    shown = [str(error), error.report.to_json(), [list(sheet.values) for sheet in download]]
    assert "20249999" not in str(shown)
    assert {problem.cell[1:] for problem in error.problems} == {"2"}


def test_a_missing_column_is_named_by_a_header_that_would_do():
    assert "such as 教师工号" in str(
        catch_input_error(parse_ratings, [row[3:] for row in (HEADER, *ROWS)])
    )


@pytest.mark.parametrize(
    ("rows", "teacher"),
    [
        ([HEADER, *ROWS, ["20240003", "0103", "王小计", "三班", 1, 1, 1]], "0103"),
        ([*ANONYMOUS, ["0103", "王小计", "三班", 1, 1, 1]], "0103"),
        ([*(row[1:] for row in ANONYMOUS), ["王小计", "三班", 1, 1, 1]], "王小计"),
        ([HEADER, *ROWS, ["20240001", "0102", "示例乙", "概率合计", 1, 1, 1]], "0102"),
    ],
    ids=["ids", "anonymous", "names alone", "a course"],
)
def test_a_name_that_only_ends_like_a_total_is_kept(rows, teacher):
    ratings = parse_ratings(rows)
    lowest = [response[0] for response in list_responses(ratings) if response[2] == 20]
    assert (lowest, get_skipped_counts(ratings)) == ([teacher], {})


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (["0102", "示例乙小计", None], []),
        (["2", "示例学院合计", None], []),
        (["0102", "示例乙", "必修合计"], ["Skipped as totals: C5 必修合计."]),
        ([None, "Max", None], ["Skipped as totals: B5 Max."]),
    ],
)
def test_a_total_is_skipped_and_is_named_where_it_could_be_a_record(row, named):
    ratings = parse_ratings([*ANONYMOUS, [*row, 4, 4, 5]])
    notes = [note.render().partition(" If")[0] for note in ratings.report.notes[:-1]]
    assert (list_responses(ratings), notes) == (RESPONSES, named)
