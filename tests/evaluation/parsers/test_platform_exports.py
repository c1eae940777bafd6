"""Layouts of survey tools and registries, each saved as CSV and as xlsx where both can hold it."""

from io import BytesIO

import numpy as np
import openpyxl
import pytest

from core.spreadsheets import ParseOptions
from core.spreadsheets.terms import parse_term_code
from evaluation.parsers.matrices import read_matrix
from tests.core.spreadsheets.factories import (
    LEFT,
    MERGING_FORMATS,
    catch_input_error,
    get_skipped_counts,
    list_notes,
    list_problems,
    make_book,
    make_csv,
    make_xlsx,
)
from tests.evaluation.parsers.sample_survey import (
    HEADER,
    LEAVES,
    RESPONSES,
    ROWS,
    list_points,
    list_responses,
    make_answer_rows,
    parse_ratings,
)

FORMULA_MESSAGE = "This cell has a formula but no stored value."
ITEMS = ["态度", "内容", "方法"]
JUDGMENTS = [[1, 2, 4], [0.5, 1, 2], [0.25, 0.5, 1]]
NORMALIZED = [[0.5714] * 3, [0.2857] * 3, [0.1429] * 3]


@pytest.fixture(params=[make_csv, make_xlsx])
def make_file(request):
    return request.param


def add_column(rows, *cells):
    return [[*row, cell] for row, cell in zip(rows, cells, strict=True)]


def label_block(values, corner="指标"):
    return [[corner, *ITEMS], *([item, *row] for item, row in zip(ITEMS, values, strict=True))]


def test_a_formula_without_a_value_is_refused_by_its_cell(make_file):
    rows = [HEADER, *([*row[:-1], f"={row[-1]}+0"] for row in ROWS)]
    error = catch_input_error(parse_ratings, make_file(rows))
    assert list_problems(error) == [(cell, FORMULA_MESSAGE) for cell in ("G2", "G3", "G4")]


def test_formulas_in_ignored_columns_and_total_rows_do_not_matter(make_file):
    rows = add_column([HEADER, *ROWS], "总分", *["=SUM(E2:G2)"] * 3)
    rows.append(["平均", None, None, None, *["=AVERAGE(E2:E4)"] * 3])
    assert list_responses(parse_ratings(make_file(rows))) == RESPONSES


@pytest.mark.parametrize("header", ["SID", "OrgDefinedId", "Org Defined ID"])
def test_platform_student_ids_identify_a_rater(make_file, header):
    repeated = ["#020240001", *ROWS[0][1:4], 1, 1, 1]
    ratings = parse_ratings(make_file([[header, *HEADER[1:]], repeated, *ROWS]))
    assert list_responses(ratings) == RESPONSES


@pytest.mark.parametrize("make", [make_csv, *MERGING_FORMATS])
def test_columns_merged_sideways_are_compared_on_data_rows_only(make):
    def widen(row):
        return [row[0], LEFT, row[1], LEFT, *row[2:5], LEFT, *row[5:]]

    title = ["学年", "2026-2027", "学期", "秋", None, None, "页码", "一"]
    footer = ["制表人：", "示例丙", "审核人：", "示例丁", None, None, "第1页", "共2页"]
    rows = [title, widen(HEADER), *map(widen, ROWS[:2]), footer]
    rows += [title, widen(HEADER), widen(ROWS[2]), footer]
    assert list_responses(parse_ratings(make(rows))) == RESPONSES


def test_a_named_sheet_is_read_without_its_draft():
    draft = [HEADER, *([*row[:4], 1, 1, 1] for row in ROWS), ["9", *ROWS[2][1:]]]
    summary = [["教师工号", "参评人数", *LEAVES], ["0101", 20, 4.5, 4.2, 4.1]]
    for other_sheets in ({}, {"均分": summary}):
        data = make_xlsx(核对后=[HEADER, *ROWS], 初录=draft, **other_sheets)
        ratings = parse_ratings(data, sheet="核对后")
        assert (list_responses(ratings), ratings.report.sheets) == (RESPONSES, ("核对后",))


def test_a_named_sheet_stands_for_its_layout_only_if_the_book_has_several_layouts():
    colleges = {"甲": [HEADER, *ROWS[:2]], "乙": [HEADER, ROWS[2]]}
    summary = [["教师工号", "参评人数", *LEAVES], ["0101", 20, 4.5, 4.2, 4.1]]
    assert parse_ratings(make_xlsx(**colleges), sheet="甲").report.sheets == ("甲",)
    data = make_xlsx(**colleges, 均分=summary)
    assert parse_ratings(data, sheet="甲").report.sheets == ("甲", "乙")


def test_an_edited_copy_of_anonymous_responses_is_a_question():
    answers = [[5, 4, 3], [2, 2, 1], [4, 4, 5], [3, 3, 3]]
    data = make_xlsx(
        初录=make_answer_rows(*answers), 核对后=make_answer_rows(*answers[:3], [5] * 3)
    )
    assert list_problems(catch_input_error(parse_ratings, data)) == [
        ("", "Several different sheets could be the one to read: 初录, 核对后.")
    ]


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize(
    "label",
    [
        "总数",
        "实交份数",
        "应交份数：",
        "未交数",
        "提交人次",
        "Count",
        "Number of responses",
        "已提交",
        "未交",
        "N",
        "合计 3 人",
    ],
)
def test_a_count_footer_is_skipped(make_file, label, column):
    footer = [label if index == column else None for index in range(4)] + [3, 2, 3]
    ratings = parse_ratings(make_file([HEADER, *ROWS, [], footer]))
    assert list_responses(ratings) == RESPONSES
    assert get_skipped_counts(ratings) == {"Blank rows": 1, "Totals and statistics": 1}


@pytest.mark.parametrize(
    "footer", [["总数", 3], [None, "1/2"], ["打印日期", "2026-12-01", "页码", 1]]
)
def test_a_count_or_page_number_in_the_id_column_is_no_teacher(make_file, footer):
    ratings = parse_ratings(make_file([HEADER, *ROWS, footer]))
    assert (list_responses(ratings), sum(get_skipped_counts(ratings).values())) == (RESPONSES, 1)


def test_a_status_that_resembles_a_count_label_drops_no_response(make_file):
    statuses = ["迟交", "已提交", "已提交"]
    rows = [[status, number, 5, 4, 3] for number, status in enumerate(statuses, start=1)]
    assert len(parse_ratings(make_file([["状态", "教师工号", *LEAVES], *rows])).answers) == 3


@pytest.mark.parametrize(
    "words",
    [
        "非常认同,认同,一般,不认同,完全不认同",
        "十分赞同,比较赞同,不确定,不太赞同,很不赞同",
        "A.完全认可,B.基本认可,C.说不清,D.有点不认可,E.一点也不认可",
        "很好,较好,一般,较差,很差",
        "非常好,好,一般,差,非常差",
        "Very good,Good,Fair,Poor,Very poor",
        "Agree strongly,Agree,Neither,Disagree,Disagree strongly",
        "很有收获。,有收获。,无意见。,没什么收获。,毫无收获。",
        "强烈同意,同意,既不同意也不反对,反对,强烈反对",
        "很有帮助,有帮助,一般,没有帮助,完全没有帮助",
        "Strongly agree,Somewhat agree,Neither agree nor disagree,Disagree,Strongly disagree",
        "Extremely satisfied,Satisfied,Neutral,Somewhat dissatisfied,Not at all satisfied",
    ],
)
def test_answer_words_are_read_by_degree_negation_and_stem(make_file, words):
    rows = make_answer_rows(*([word] * 3 for word in words.split(",")))
    points = list_points(parse_ratings(make_file(rows)))
    assert points == [(value,) * 3 for value in (100, 80, 60, 40, 20)]


@pytest.mark.parametrize("word", ["非常困难", "不不认同", "非常"])
def test_a_word_of_unknown_direction_is_refused(word):
    error = catch_input_error(parse_ratings, make_answer_rows([word, 5, 5]))
    assert list_problems(error) == [("B2", "This is not an answer.")]


@pytest.mark.parametrize("code", [-2, -3, "−3", -99])
def test_a_skip_code_is_no_answer(make_file, code):
    rows = [[code if cell is None else cell for cell in row] for row in ROWS]
    ratings = parse_ratings(make_file(add_column([HEADER, *rows], "评语", code, code, "很好")))
    assert (list_responses(ratings), ratings.comments) == (RESPONSES, [(1, "很好")])
    assert f"skip code ({code}) were read as no answer: 3." in list_notes(ratings)[0]


def test_a_scale_with_negative_answers_is_still_refused():
    error = catch_input_error(parse_ratings, make_answer_rows([-2, -1, 0], [1, 2, 2]))
    assert [cell for cell, _ in list_problems(error)] == ["C2", "D2"]


@pytest.mark.parametrize("blank", [None, "(跳过)", -3])
def test_branch_columns_are_combined(make_file, blank):
    rows = [
        ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6"],
        ["2、教师工号（理学院）", "3、教师工号（工学院）", "教学班", *LEAVES],
        [f'{{"ImportId":"QID{number}"}}' for number in range(1, 7)],
        *([row[1], blank, *row[3:]] for row in ROWS[:2]),
        [blank, ROWS[2][1], *ROWS[2][3:]],
    ]
    ratings = parse_ratings(make_file(rows))
    assert list_responses(ratings) == RESPONSES
    assert [rated.cell for rated in ratings.classes] == ["A4", "B6"]


@pytest.mark.parametrize(
    "teachers",
    [[["0101", None], ["0101", "0102"]], [[1, None], [None, 1]]],
    ids=["both", "numbers"],
)
def test_branch_columns_that_leave_the_teacher_in_doubt_are_a_question(make_file, teachers):
    rows = [["教师工号", "教师工号", *LEAVES], *([*pair, 5, 4, 3] for pair in teachers)]
    assert list_problems(catch_input_error(parse_ratings, make_file(rows))) == [
        (cell, "Several columns could be “Teacher ID”.") for cell in ("A1", "B1")
    ]


def test_hidden_rows_are_read_and_noted():
    workbook, output = (
        openpyxl.load_workbook(BytesIO(make_xlsx([HEADER, *ROWS, ["合计"]]))),
        BytesIO(),
    )
    for row in (3, 4, 5):
        workbook.active.row_dimensions[row].hidden = True
    workbook.save(output)
    ratings = parse_ratings(output.getvalue())
    assert list_responses(ratings) == RESPONSES
    assert "were read too: 2. The first is at Data!A3." in list_notes(ratings)[0]


def test_a_garbled_name_is_refused(make_file):
    rows = [HEADER, [*ROWS[0][:2], "示例\ufffd", *ROWS[0][3:]]]
    assert "wrong encoding" in str(catch_input_error(parse_ratings, make_file(rows)))


def test_spellings_of_one_id_are_one_teacher_and_one_rater(make_file):
    raters = ["00123", "123", "s2", "S2.", "3", "４"]
    teachers = ["T1002", "t1002", "T1002.", "T1002", "Ｔ1002", "T1002"]
    rows = [[rater, teacher, 5, 5, 5] for rater, teacher in zip(raters, teachers, strict=True)]
    ratings = parse_ratings(make_file([[*HEADER[:2], *LEAVES], *rows]))
    assert list_responses(ratings) == [("T1002", "", 100, 100, 100)] * 4


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("2026-2027-1", "2026-2027-1"),
        ("2020-2021学年第二学期", "2020-2021-2"),
        ("２０２６—２０２７学年 秋季学期", "2026-2027-1"),
        ("2026/27下", "2026-2027-2"),
        ("2026202701", "2026-2027-1"),
        ("2026-2027学年小学期", "2026-2027-3"),
        ("2026-2027", "2026-2027"),
        ("2021年春", "2020-2021-2"),
        ("Fall 2026", "2026-2027-1"),
        ("2026学年春", ""),
        ("2026-1", ""),
        ("第一学期", ""),
    ],
)
def test_a_term_is_normalized_to_its_code(text, code):
    assert parse_term_code(text) == code


def test_classes_carry_the_term_of_one_or_two_columns(make_file):
    combined = add_column([HEADER, *ROWS], "学年学期", "2025-2026-2", "2026春", None)
    years = add_column([HEADER, *ROWS], "学年", *["2025-2026"] * 3)
    for rows in (combined, add_column(years, "学期", 2, 2, 2)):
        assert {rated.term for rated in parse_ratings(make_file(rows)).classes} == {"2025-2026-2"}


@pytest.mark.parametrize(
    "rows",
    [
        [*label_block(JUDGMENTS), [], ["按列归一化"], *label_block(NORMALIZED)],
        [*label_block(NORMALIZED), [], *label_block(JUDGMENTS, None)],
        [*label_block(JUDGMENTS), *label_block(NORMALIZED)],
        [
            [*left, None, *right]
            for left, right in zip(label_block(JUDGMENTS), label_block(NORMALIZED), strict=True)
        ],
        [
            [*left, None, *right]
            for left, right in zip(label_block(JUDGMENTS), [ITEMS, *NORMALIZED], strict=True)
        ],
        [*label_block(JUDGMENTS), [], *label_block([[None] * 3] * 3)],
        [*add_column(label_block(JUDGMENTS), "Rank", 1, 2, 3), ["Column total", 1.75, 3.5, 7]],
        add_column(label_block(JUDGMENTS), "结果", 0.57, 0.29, 0.14),
        add_column(label_block(JUDGMENTS), "Criteria weights", "57%", "29%", "14%"),
    ],
    ids=[
        "below",
        "above",
        "no gap",
        "beside",
        "shared names",
        "blank",
        "ranks",
        "results",
        "percentages",
    ],
)
def test_a_matrix_is_found_beside_its_normalized_copy_and_results(make_file, rows):
    parsed = read_matrix(make_book(make_file(rows)), ParseOptions())
    assert parsed.items == ITEMS
    np.testing.assert_allclose(parsed.matrix, JUDGMENTS)


def test_a_normalized_copy_on_another_sheet_is_ignored():
    data = make_xlsx(归一化=label_block([["=1/7"] * 3] * 3), 矩阵=label_block(JUDGMENTS))
    assert read_matrix(make_book(data), ParseOptions()).report.sheets == ("矩阵",)


def test_a_mistyped_matrix_is_refused_and_not_replaced_by_another_block():
    mistyped = [[1, 2, 4], [0.5, 3, 2], [0.25, 0.5, 1]]
    book = make_book([*label_block(mistyped), [], *label_block(NORMALIZED)])
    assert list_problems(catch_input_error(read_matrix, book, ParseOptions())) == [
        ("C3", "An item compared with itself must be 1.")
    ]


def test_a_formula_without_a_value_in_a_matrix_is_refused():
    book = make_book(make_xlsx(label_block([[1, "=1/3", 4], [None, 1, 2], [None, None, 1]])))
    error = catch_input_error(read_matrix, book, ParseOptions())
    assert list_problems(error) == [("C2", FORMULA_MESSAGE)]


@pytest.mark.parametrize("suffix", [".1", "_2", "...7"])
def test_a_branch_with_numbered_headers_loses_no_response(make_file, suffix):
    rows = [
        ["教师工号", *LEAVES, *(leaf + suffix for leaf in LEAVES)],
        ["0101", 5, 4, 3, -3, -3, -3],
        ["0102", -3, -3, -3, 4, 4, 5],
    ]
    assert list_points(parse_ratings(make_file(rows))) == [(100, 80, 60), (80, 80, 100)]


@pytest.mark.parametrize(
    "headers",
    [
        ["文学院任课教师", "理学院任课教师"],
        ["任课教师1", "任课教师2"],
        ["请选择你要评价的教师", "请选择您要评价的老师"],
        ["Q2a Who is your instructor?", "Q2b Select your instructor"],
    ],
)
def test_each_branch_may_word_the_teacher_question_differently(make_file, headers):
    rows = [[*headers, *LEAVES], ["示例甲", "(跳过)", 5, 4, 3], ["(跳过)", "示例乙", 4, 4, 5]]
    ratings = parse_ratings(make_file(rows))
    assert {rated.teacher_name for rated in ratings.classes} == {"示例甲", "示例乙"}


def test_a_quality_word_among_grades_is_refused():
    error = catch_input_error(parse_ratings, make_answer_rows(["优", "较差", "差"]))
    assert list_problems(error) == [("C2", "This is not an answer.")]
