import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.exceptions import InputError
from core.spreadsheets import ParseOptions, ParseReport, load_book, write_csv, write_xlsx
from evaluation.parsers.ratings import RatedClass, build_template, propose_indicators, read_ratings
from evaluation.parsers.schemes import Indicator
from tests.core.spreadsheets.factories import (
    LEFT,
    MERGING_FORMATS,
    UP,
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
    SCHEME,
    list_responses,
    parse_ratings,
)

KEY_HEADERS = HEADER[:4]
GROUPED = [[*KEY_HEADERS, "态度", LEFT, "方法"], [UP, UP, UP, UP, *LEAVES]]
HEADERS = {
    "two rows": GROUPED,
    "groups above a whole header": [[None] * 4 + ["态度", LEFT, "方法"], HEADER],
    "a group over the ids": [["基本信息", LEFT, LEFT, LEFT, "评价", LEFT, LEFT], HEADER],
    "three rows": [
        [*KEY_HEADERS, "评价", LEFT, LEFT],
        [*[UP] * 4, "态度", LEFT, "方法"],
        GROUPED[1],
    ],
    "weights under the names": [*GROUPED, [*[UP] * 4, "25%", "25%", "得分"]],
    "codes above the names": [[*KEY_HEADERS, "X1", "X2", "X3"], GROUPED[1]],
    "codes under the names": [HEADER, [*[UP] * 4, "X1", "X2", "X3"]],
    "a teacher's group": [
        ["学号", "教师", LEFT, "教学班", *LEAVES],
        [UP, "工号", "姓名", *[UP] * 4],
    ],
    "captions in cells": [["任课教师", "全体", "课程号", "K1", "学院", "示例学院"], HEADER],
    "captions with colons": [["评教表", *[LEFT] * 6], ["教师：全体", None, "学院：示例"], HEADER],
    "two languages": [["学号 Student ID", "工号/Staff ID", "Teacher", "CLASS", *LEAVES]],
    "a row of translations": [
        HEADER,
        ["Student ID", "Teacher ID", "Teacher", "Class", "a", "b", "c"],
    ],
    "stems": [[*KEY_HEADERS, *(f"请为老师打分 - 8.{value}" for value in LEAVES)]],
    "a survey's questions": [
        [
            "1、您的学号：",
            "2.教师工号",
            "3、请选择任课教师",
            "班级",
            *(f"请评价 [{value}]" for value in LEAVES),
        ]
    ],
}


@pytest.mark.parametrize("make", [make_csv, make_xlsx])
@pytest.mark.parametrize("layout", HEADERS)
def test_a_header_is_found_however_it_is_laid_out(layout, make):
    ratings = parse_ratings(make(HEADERS[layout] + ROWS))
    assert (list_responses(ratings), ratings.classes[0].teacher_name) == (RESPONSES, "示例甲")


@pytest.mark.parametrize("make", MERGING_FORMATS)
def test_merged_cells_are_filled_down_through_subtotals(make):
    rows = [ROWS[0], ["20240002", UP, UP, UP, 2, None, 1], ["小计", UP, UP, UP, 3.5, 4, 2], ROWS[2]]
    assert list_responses(parse_ratings(make(GROUPED + rows))) == RESPONSES


@pytest.mark.parametrize(
    "row",
    [
        ["合计", None, None, None, 11, 8, 9],
        [None, "0101 汇总", None, None, 3.5, 4, 2],
        [None, "0101", "示例甲", "平均分", 3.5, 4, 2],
        [None, None, "全校平均", None, 3.7, 4, 3],
        ["Average", None, None, None, 3.7, 4, 3],
        [None, "合格率（%）", None, None, "90%", "80%", "70%"],
        ["制表人：", "示例丙", "审核人：", "示例丁"],
        ["说明：每项1至5分", *[LEFT] * 6],
        ["示例学院", *[LEFT] * 6],
        [None, "第2页 共3页"],
        [None, None, None, None, None, "2026年12月20日"],
        HEADER,
    ],
    ids=range(12),
)
def test_a_row_that_is_no_response_is_skipped_and_counted(row):
    ratings = parse_ratings(make_xlsx([HEADER, *ROWS[:2], row, ROWS[2]]))
    assert (list_responses(ratings), sum(get_skipped_counts(ratings).values())) == (RESPONSES, 1)


@pytest.mark.parametrize("name", ["王平均", "Max", "Mean"])
def test_a_teacher_named_like_a_statistic_is_a_teacher(name):
    assert (
        parse_ratings([HEADER, ["1", "0101", name, "一班", 5, 5, 5]]).classes[0].teacher_name
        == name
    )


@pytest.mark.parametrize("footer", [[], [["合计"]]])
def test_answers_with_no_teacher_are_an_error(footer):
    rows = [HEADER, *ROWS, *footer, ["20240009", None, None, "二班", 3, 3, 3]]
    cell = f"B{len(rows)}"
    assert list_problems(catch_input_error(parse_ratings, rows)) == [
        (cell, "This row has data but no valid “Teacher ID”.")
    ]


def test_cells_are_reported_at_their_real_addresses():
    rows = [[], ["评教表"], [], *([None, None, *row] for row in [HEADER, ROWS[0], [], ROWS[2]])]
    rows[-1][-1] = 6
    [problem] = catch_input_error(parse_ratings, make_xlsx(rows)).problems
    assert (problem.sheet, problem.cell, problem.value) == ("Data", "I7", "6")


def test_sheets_that_share_a_header_are_all_read():
    second = [
        [*row[::-1], extra] for row, extra in zip([HEADER, ROWS[2]], ["备注", "x"], strict=True)
    ]
    summary = [["教师工号", "教师姓名", "总分"], ["0101", "示例甲", 70]]
    first = [HEADER, *ROWS[:2]]
    old = [HEADER, ["1", "0109", "示例丙", "三班", 1, 1, 1]]
    ratings = parse_ratings(
        make_xlsx(
            说明=[["请填写"]], 甲=first, 乙=second, 备份=first, 汇总=summary, 旧=old, hidden=["旧"]
        )
    )
    assert list_responses(ratings) == RESPONSES
    assert ratings.report.sheets == ("甲", "乙")
    assert ratings.report.other_sheets == ("说明", "备份", "汇总", "旧")


def test_two_different_sheets_that_would_do_are_a_question():
    means = [["教师工号", "参评人数", *LEAVES], ["0101", 20, 4.5, 4.2, 4.1]]
    data = make_xlsx(明细=[HEADER, *ROWS], 均分=means)
    error = catch_input_error(parse_ratings, data)
    assert list_problems(error) == [
        ("", "Several different sheets could be the one to read: 明细, 均分.")
    ]
    assert error.report.other_sheets == ("均分",)
    assert list_responses(parse_ratings(data, sheet="明细")) == RESPONSES
    assert "no sheet named" in str(catch_input_error(parse_ratings, data, sheet="别的"))


@pytest.mark.parametrize(
    ("second", "cause"),
    [([[*HEADER[:-1], "启发思考"], ROWS[2]], "启发思维"), ([ROWS[2]], "no header")],
)
def test_a_sheet_with_a_typo_in_its_header_is_not_dropped_silently(second, cause):
    [problem] = catch_input_error(
        parse_ratings, make_xlsx(甲=[HEADER, *ROWS[:2]], 乙=second)
    ).problems
    assert (problem.sheet, cause in problem.render()) == ("乙", True)


def test_a_second_table_with_its_columns_in_another_order_is_refused():
    rows = [HEADER, *ROWS[:2], [*KEY_HEADERS, *LEAVES[::-1]], ROWS[2]]
    assert list_problems(catch_input_error(parse_ratings, rows)) == [
        ("A4", "A second table with different columns begins here.")
    ]


def test_two_candidates_for_a_role_are_a_question_unless_they_agree():
    def add_column(values):
        return [[*row, value] for row, value in zip([HEADER, *ROWS], values, strict=True)]

    conflicting = add_column(["启发思维得分", 1, 1, 1])
    assert [cell for cell, _ in list_problems(catch_input_error(parse_ratings, conflicting))] == [
        "G1",
        "H1",
    ]
    assert (
        list_responses(parse_ratings(conflicting, columns={"启发思维": "indicator:c"})) == RESPONSES
    )
    assert list_responses(parse_ratings(add_column(["工号", "0101", "0101", "0102"]))) == RESPONSES


def test_leaves_that_share_a_name_are_told_apart_by_their_groups():
    scheme = [Indicator("x", ("课前", "效果"), 0.5), Indicator("y", ("课后", "效果"), 0.5)]
    grouped = [["教师工号", "课后", "课前"], [UP, "效果", "效果"], ["0101", 5, 1]]
    assert list_responses(parse_ratings(make_xlsx(grouped), scheme)) == [("0101", "", 20, 100)]
    bare = "教师工号,效果,效果\n0101,5,1\n"
    assert "fits more than one indicator" in str(catch_input_error(parse_ratings, bare, scheme))
    chosen = {"效果 [B]": "indicator:y"}
    assert list_responses(parse_ratings(bare, scheme, chosen)) == [("0101", "", 20, 100)]
    assert parse_ratings(write_csv(*build_template(scheme), bom=True), scheme).answers.shape == (
        1,
        2,
    )


def test_a_users_mapping_is_remembered_for_that_layout_alone():
    rows = [["s", "who", "n", "k", "q1", "q2", "q3"], *ROWS]
    report = catch_input_error(parse_ratings, rows).report
    assert ParseReport.from_json(json.loads(json.dumps(report.to_json()))) == report
    mapping = {
        "who": "teacher_id",
        "k": "class",
        "q1": "indicator:a",
        "q2": "要求严格",
        "q3": "启发思维",
    }
    choices = ParseOptions(remembered={report.layout: mapping})
    assert (
        list_responses(read_ratings(make_book([row[::-1] for row in rows]), SCHEME, choices))
        == RESPONSES
    )
    catch_input_error(read_ratings, make_book([row[1:] for row in rows]), SCHEME, choices)


def test_an_unknown_header_or_role_is_refused():
    assert list_problems(
        catch_input_error(
            parse_ratings, [HEADER, *ROWS], columns={"没有": "class", "学号": "pupil"}
        )
    ) == [
        ("", "No single column has the header “没有”."),
        ("", "“pupil” is not a role for a column of this file."),
    ]


@pytest.mark.parametrize("rows", [ROWS, [["20240001", "示例生", "教师", "一般"]]])
def test_data_is_never_taken_for_a_header(rows):
    assert list_problems(catch_input_error(parse_ratings, rows)) == [
        ("", "No header row was found.")
    ]


def test_a_shifted_or_cut_off_row_of_text_is_refused():
    text = make_csv([HEADER, *ROWS]).decode()
    assert "more cells than the header" in str(
        catch_input_error(parse_ratings, text.replace("5,4,3", "4,5,4,3"))
    )
    assert list_problems(catch_input_error(parse_ratings, text[:-6])) == [
        ("A4", "The file is damaged: it is cut off in the middle of its last row.")
    ]
    assert list_responses(parse_ratings(text.strip())) == RESPONSES


def test_classes_carry_their_course_and_colleges():
    header = ["工号", "姓名", "课程号", "课程名称", "开课学院", "教师所在学院", *LEAVES]
    rows = [header, *[["7", "示例 甲", "K1", "高数Ⅱ", "理学院", "工学院", 5, 5, 5]] * 2]
    [rated] = parse_ratings(rows).classes
    assert rated == RatedClass("7", "示例甲", "K1", "高数Ⅱ", "", "理学院", "工学院")
    assert rated.cell == "A2"


def test_rows_about_one_teacher_complete_one_another():
    rows = [
        HEADER,
        ROWS[0],
        ["2", 101, "示例甲", "一班", 2, None, 1],
        ["3", "0102", None, "二班", 4, 4, 5],
    ]
    assert list_responses(parse_ratings(rows)) == RESPONSES
    rows[2][1] = None
    assert list_responses(parse_ratings(rows)) == RESPONSES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (["9", "0101", "示例丙", "一班"], "different names"),
        (["9", "0101", "示例甲", None], "blank, though other rows"),
        (["9", "1.01E+11", "示例丙", "一班"], "lost digits"),
        (["9", "0103", "#N/A", "一班"], "formula's error"),
    ],
)
def test_a_row_that_leaves_its_class_in_doubt_is_refused(row, cause):
    assert cause in str(catch_input_error(parse_ratings, [HEADER, *ROWS, [*row, 3, 3, 3]]))


def test_namesakes_are_kept_apart_by_their_ids():
    rows = [HEADER, *ROWS, ["9", "0109", "示例甲", "一班", 3, 3, 3]]
    assert "These names belong to more than one teacher ID: 示例甲." in list_notes(
        parse_ratings(rows)
    )
    assert "Several teachers" in str(
        catch_input_error(parse_ratings, [*rows, ["8", None, "示例甲", "一班", 3, 3, 3]])
    )


def test_several_terms_are_pooled_only_on_request():
    rows = [[*row, term] for row, term in zip([HEADER, *ROWS], ["学期", 1, 1, 2], strict=True)]
    assert "several terms: 1, 2" in str(catch_input_error(parse_ratings, rows))
    assert list_responses(parse_ratings(rows, columns={"学期": "ignore"})) == RESPONSES


def test_a_scheme_is_proposed_from_the_questions_of_a_file():
    rows = [
        ["序号", "学号", "教师工号", "性别", "态度", LEFT, "方法", "总分", "所用时间"],
        [UP, UP, UP, UP, "1、请评价：—守时", "2、上课不随意拖延时间", "3、板书得分", UP, UP],
        [1, "20240001", "0101", 1, 5, "满意", 4, 13, 65],
    ]
    proposed = propose_indicators(make_book(make_xlsx(rows)), ParseOptions())
    paths = [("态度", "守时"), ("态度", "上课不随意拖延时间"), ("方法", "板书")]
    assert proposed == [Indicator("/".join(path), path, 1 / 3) for path in paths]
    assert list_responses(parse_ratings(make_xlsx(rows), proposed)) == [("0101", "", 100, 80, 80)]
    by_answer = "教师工号,一级指标,评价指标,得分\n1,态度,守时,5\n1,方法,板书,4\n"
    assert [
        value.path for value in propose_indicators(make_book(by_answer), ParseOptions())
    ] == paths[::2]


def test_the_template_reads_back():
    ratings = parse_ratings(write_xlsx(*build_template(SCHEME), title="评教"))
    assert (list_responses(ratings), ratings.comments) == (
        [("T0001", "示例教学班", 100, 100, 100)],
        [(0, "示例评语")],
    )


FORMATS = [
    *MERGING_FORMATS,
    make_csv,
    lambda rows: make_csv(rows, ";", "gb18030"),
    lambda rows: make_csv(rows, "\t", "utf-16"),
]
HEADINGS = ["{}", " {} ", "1、{}", "（2）{}", "{}\n(必填)"]
ANSWERS = ["{}", "{}分", " {},0", "{}.00"]


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(FORMATS))
def test_order_format_encoding_and_decoration_never_change_the_result(seed, make):
    generator = random.Random(seed)
    rows = [
        [f"2024{n:04}", f"0{n % 3}", f"示例{'甲乙丙'[n % 3]}", f"{n % 2}班"]
        + [generator.choice([None, 1, 2, 3, 4, 5]) for _ in LEAVES]
        for n in range(20)
    ]
    clean = parse_ratings([HEADER, *rows])
    header = [generator.choice(HEADINGS).format(name) for name in [*HEADER, "序号", "来自IP"]]
    body = [
        [
            *row[:4],
            *(generator.choice(ANSWERS).format(value) if value else "--" for value in row[4:]),
            n,
            "::1",
        ]
        for n, row in enumerate(generator.sample(rows, len(rows)))
    ]
    order = generator.sample(range(len(header)), len(header))
    header, *body = ([row[index] for index in order] for row in [header, *body])
    page = [["示例大学评教表"], ["学期：秋"], header][generator.randrange(3) :]
    table = [*page, *body[:9], [], *page, *body[9:], ["平均", *[3.5] * 8], ["制表人：示例"]]
    margin = [None] * generator.randrange(3)
    decorated = parse_ratings(make([margin + row for row in table]))
    assert (decorated.classes, decorated.options) == (clean.classes, clean.options)
    assert list_responses(decorated) == list_responses(clean)


@settings(max_examples=60)
@given(st.binary(max_size=200))
def test_arbitrary_bytes_are_refused_cleanly(data):
    assert catch_input_error(
        lambda: read_ratings(load_book(b" ," + data), SCHEME, ParseOptions())
    ).problems


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(st.sampled_from([*HEADER, *ROWS[0], "", "合计", "参评人数"]), max_size=8),
        max_size=5,
    )
)
def test_arbitrary_rows_are_read_or_refused_cleanly(rows):
    with suppress(InputError):
        assert parse_ratings([*rows[:1], HEADER, *rows[1:]]).classes


def test_rows_above_the_header_are_never_lost():
    assert list_problems(catch_input_error(parse_ratings, [ROWS[0], HEADER, *ROWS[1:]])) == [
        ("A1", "This row of data stands above the header.")
    ]
    assert (
        list_responses(parse_ratings([HEADER, *ROWS[:2], [*HEADER, "备注"], ROWS[2]])) == RESPONSES
    )
