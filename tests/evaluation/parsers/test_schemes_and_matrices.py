from datetime import date

import numpy as np
import pytest

from core.spreadsheets import ParseOptions, write_csv, write_xlsx
from evaluation.parsers import matrices, schemes, supervisor_grades
from evaluation.parsers.matrices import parse_judgment
from evaluation.parsers.supervisor_grades import SupervisorGradeRow
from tests.core.spreadsheets.factories import (
    LEFT,
    UP,
    catch_input_error,
    list_notes,
    list_problems,
    make_book,
    make_xlsx,
)

LEAVES = [(("态度", "守时"), 0.25, 10), (("态度", "备课"), 0.25, None), (("效果",), 0.5, 20)]
JUDGMENTS = [[1, 3, 1 / 7], [1 / 3, 1, 1 / 2], [7, 2, 1]]


def parse_scheme(source):
    return schemes.read_scheme(make_book(source), ParseOptions())


def parse_matrix(source, sheet=""):
    return matrices.read_matrix(make_book(source), ParseOptions(sheet=sheet))


def parse_grades(source):
    return supervisor_grades.read_supervisor_grades(make_book(source), ParseOptions()).grades


@pytest.mark.parametrize(
    "source",
    [
        "一级指标,二级指标,权重,满分\n态度,守时,1,10\n态度,备课,1,\n效果,,2,20\n",
        "Weight;Level 2;Level 1;Full marks\n25%;守时;态度;10\n0,25;备课;;\n"
        "1/2;;效果;20\n100%;;合计;\n",
        "一级指标,二级指标,权重,满分\n态度,,0.5,\n,守时,0.25,10\n,备课,0.25,\n"
        "效果,,0.5,20\n注：示例,,,\n",
        make_xlsx(
            [
                ["指标体系", *[LEFT] * 5],
                ["一级指标", "权重", "二级指标", "权重", "综合权重", "满分"],
                ["态度", 0.5, "守时", 0.5, 0.25, 10],
                [UP, UP, "备课", 0.5, 0.25, None],
                ["效果", 0.5, None, 1, 0.5, "20分"],
            ]
        ),
    ],
    ids=["plain", "typed", "outline", "merged"],
)
def test_a_scheme_has_a_leaf_per_row_with_weights_that_sum_to_one(source):
    assert [
        (indicator.path, indicator.weight, indicator.full_marks)
        for indicator in parse_scheme(source).indicators
    ] == LEAVES


def test_every_error_of_a_scheme_is_named():
    error = catch_input_error(
        parse_scheme, "一级指标,权重,满分\n甲,10%,0\n甲,,\n乙,-1,\n丙,20,\n,0.1,\n"
    )
    assert sorted(list_problems(error)) == [
        ("A2", "This indicator is listed twice."),
        ("A3", "This indicator is listed twice."),
        ("A6", "This row has a weight but no indicator."),
        ("B3", "This indicator has no weight."),
        ("B4", "A weight must be a number, 0 or more."),
        ("B5", "The other weights are percentages, and this one is not."),
        ("C2", "Full marks must be a number above 0."),
    ]
    assert list_problems(catch_input_error(parse_scheme, "指标,权重\n甲,0\n")) == [
        ("", "The weights are all 0.")
    ]


def test_weights_that_look_local_get_a_note():
    text = "一级指标,二级指标,权重\n甲,子,0.4\n甲,丑,0.6\n乙,寅,%s\n"
    assert [len(list_notes(parse_scheme(text % weight))) for weight in (1, 0.9)] == [1, 0]


@pytest.mark.parametrize(
    "source",
    [
        ",甲,乙,丙\n甲,1,3,1/7\n乙,1/3,1,1/2\n丙,7,2,1\n",
        "指标,甲,乙,丙\n甲,,3,0.143\n乙,,,0.5\n丙,,,\n",
        "A;丙;甲;乙\n甲;0,14;1;３\n乙;=1/2;0,33;1\n丙;1;7;2\n",
        "甲,乙,丙\n甲,1,3,1月7日\n乙,3-Jan,1,1:2\n丙,7,2,1\n",
        "判断矩阵\n\n,,甲,乙,丙,权重,备注\n,甲,1,3,1/7,0.2,x\n,乙,-,1,1/2,0.2\n,丙,-,-,1,0.6\n,CR,0.5\n",
        make_xlsx(
            [
                [None, "甲", "乙", "丙", "说明"],
                ["甲", 1, 3, date(2026, 1, 7)],
                ["乙", date(2026, 3, 1), 1, 0.5],
                ["丙", 7, 2, 1],
                ["专家：示例"],
            ]
        ),
    ],
    ids=["full", "upper", "reordered", "no corner", "with results", "dates"],
)
def test_a_matrix_is_completed_however_it_was_typed(source):
    parsed = parse_matrix(source)
    assert parsed.items == ["甲", "乙", "丙"]
    np.testing.assert_allclose(parsed.matrix, JUDGMENTS)


def test_text_in_the_first_judgment_is_named_by_its_cell():
    error = catch_input_error(parse_matrix, ",甲,乙\n甲,#DIV/0!,3\n乙,,1\n")
    assert list_problems(error) == [("B2", "This is not a judgment from 1/9 to 9.")]


def test_columns_may_be_headed_by_the_codes_of_the_rows():
    assert parse_matrix(",B1,B2\nB1 态度,1,3\nB2 内容,,1\n").items == ["B1 态度", "B2 内容"]


def test_a_contradiction_names_both_cells_beside_other_errors():
    error = catch_input_error(parse_matrix, ",甲,乙,丙\n甲,1,3,12\n乙,3,2,\n丙,,好,1\n")
    assert [cell for cell, _ in list_problems(error)] == ["D2", "C4", "C2", "B3", "C3"]
    assert "C2 and B3 contradict" in str(error)


def test_a_misspelt_or_missing_item_never_shrinks_the_matrix():
    misspelt = catch_input_error(parse_matrix, ",甲,乙,丙\n甲,1,3,5\n乙,,1,2\n柄,,,1\n")
    assert [cell for cell, _ in list_problems(misspelt)] == ["A4", "D1"]
    assert [
        cell
        for cell, _ in list_problems(
            catch_input_error(parse_matrix, ",甲,乙,丙\n甲,1,3,5\n乙,,1,2\n")
        )
    ] == ["D1"]


def test_several_matrices_are_a_question():
    first, second = (
        [[None, *pair], [pair[0], 1, 2], [pair[1], None, 1]] for pair in ("甲乙", "丙丁")
    )
    assert [
        cell for cell, _ in list_problems(catch_input_error(parse_matrix, [*first, [], *second]))
    ] == ["A1", "A5"]
    data = make_xlsx(一=first, 二=second)
    assert "Several different sheets" in str(catch_input_error(parse_matrix, data))
    assert parse_matrix(data, sheet="二").items == ["丙", "丁"]


def test_a_matrix_has_at_most_fifteen_items():
    def make_template(size):
        return write_csv(*matrices.build_template([f"项{n}" for n in range(size)]), bom=True)

    np.testing.assert_array_equal(parse_matrix(make_template(15)).matrix, np.ones((15, 15)))
    assert "at most 15 items" in str(catch_input_error(parse_matrix, make_template(16)))
    assert "No judgment matrix" in str(catch_input_error(parse_matrix, "1,3\n0.33,1\n"))


def test_judgments_run_from_a_ninth_to_nine():
    assert [parse_judgment(text) for text in ["9", "0.11", " 1 / 9 ", "3/2"]] == [
        9,
        1 / 9,
        1 / 9,
        1.5,
    ]
    assert np.isnan(parse_judgment(""))
    for text in ["10", "0.1", "0", "-3", "1/0", "2026-02-03", "many"]:
        with pytest.raises(ValueError, match="not a judgment"):
            parse_judgment(text)


def test_supervisors_grades_are_read_in_any_wording():
    text = (
        "工号,姓名,评定等级\n01,示例甲,优\n02,示例乙,一般\n02,示例乙,中等\n"
        "03,示例丙,\n04,示例丁,Fail\n"
    )
    assert parse_grades(text) == [
        SupervisorGradeRow("01", "示例甲", grade="excellent"),
        SupervisorGradeRow("02", "示例乙", grade="average"),
        SupervisorGradeRow("04", "示例丁", grade="fail"),
    ]


def test_unknown_and_conflicting_grades_are_refused():
    error = catch_input_error(
        parse_grades, "教师姓名,等级\n示例甲,满意\n示例乙,优秀\n示例乙,良好\n"
    )
    assert [cell for cell, _ in list_problems(error)] == ["B2", "B3", "B4"]


def test_the_templates_read_back():
    assert [
        indicator.weight
        for indicator in parse_scheme(write_xlsx(*schemes.build_template(), title="T")).indicators
    ] == [0.4, 0.6]
    assert parse_matrix(
        write_xlsx(*matrices.build_template(["权重分配", "内容"]), title="T")
    ).items == [
        "权重分配",
        "内容",
    ]
    data = write_xlsx(*supervisor_grades.build_template(), title="T")
    assert parse_grades(data) == [SupervisorGradeRow("T0001", "示例教师", grade="good")]


@pytest.mark.parametrize(
    "text",
    [
        "一级指标,二级指标,权重\n态度(40%),守时,0.3\n,备课,0.7\n效果(60%),收获,1\n",
        "一级指标,一级权重,二级指标,权重\n态度,40,守时,30\n,,备课,70\n效果,60,收获,100\n",
        "一级指标,二级指标,权重\n态度,,0.4\n,守时,0.3\n,备课,0.7\n效果,,0.6\n,收获,1\n",
    ],
)
def test_local_weights_under_weighted_groups_are_refused(text):
    message = "The weights are shares of each group, not of the whole scheme."
    assert list_problems(catch_input_error(parse_scheme, text)) == [("", message)]
