import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.exceptions import InputError
from core.spreadsheets import write_xlsx
from predictor.parsers.gradebook import (
    MarkColumn,
    build_template,
)
from predictor.parsers.marks import MIN_NUMBERED_ROWS
from predictor.parsers.students import ParsedStudent
from predictor.parsers.totals import MIN_ROWS_PER_COLUMN
from tests.core.spreadsheets.factories import (
    LEFT,
    MERGING_FORMATS,
    UP,
    catch_input_error,
    list_notes,
    list_problems,
    make_csv,
    make_xlsx,
)
from tests.predictor.parsers.helpers import get_marks, parse_gradebook, to_list
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared


def make_column(header, *values):
    return make_xlsx([["学号", header], *([f"S{n}", value] for n, value in enumerate(values))])


@pytest.mark.parametrize(
    ("header", "cells", "percentages"),
    [
        ("作业", ["85", "85%", "12/15", "８５分", "85,5", 0], [85, 85, 80, 85, 85.5, 0]),
        ("作业（满分40分）", [30, "50%"], [75, 50]),
        ("作业(30%)", [30, 90], [30, 90]),
        ("作业", ["√", "已签", "×", "缺勤", True], [100, 100, 0, 0, 100]),
        ("作业", ["优秀", "良", "一般", "B", "80(补交)"], [95, 85, 75, 80, 80]),
        ("作业", ["A+", "a-", "Ｂ＋", "C −", "F", "良+"], [100, 97, 83, 57, 20, 88]),
        ("作业(20)", [20, 15, 0, None], [100, 75, 0, None]),
        ("作业（ 5 ）", [2.1, 1], [42, 20]),
        ("作业", [0.85, 1, None], [85, 100, None]),
        ("作业(满分100)", [0.85, 1], [85, 100]),
        ("作业(满分100)", [0, 1], [0, 1]),
        ("作业(满分5)", [0.5, 1], [10, 20]),
        ("作业", [0.5, 90], [0.5, 90]),
    ],
)
def test_marks_become_percentages(header, cells, percentages):
    assert get_marks(parse_gradebook(make_column(header, *cells))) == {"作业": percentages}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("学号,平时(30)\nS1,25\nS2,90\n", {"平时30": [25, 90]}),
        ("学号,作业(4)\nS1,4\nS2,3\n", {"作业4": [4, 3]}),
        ("学号,作业(50)\nS1,20\nS2,3\n", {"作业50": [20, 3]}),
        ("学号,作业(11),作业(12)\nS1,9,8\n", {"作业11": [9], "作业12": [8]}),
    ],
    ids=["weight", "small", "far above", "series"],
)
def test_a_number_in_brackets_is_not_full_marks_where_the_marks_disagree(text, expected):
    assert get_marks(parse_gradebook(text)) == expected


def test_one_typo_does_not_hide_full_marks_in_brackets():
    with pytest.raises(InputError, match="outside 0 to 20"):
        parse_gradebook(make_column("作业1(20)", *[15] * 9, 51))
    assert get_marks(parse_gradebook(make_column("作业1(20)", *[15] * 8, 51)))["作业1.20"][0] == 15


def test_a_missing_mark_is_not_done_or_excused_and_never_zero():
    gradebook = parse_gradebook(
        make_column("作业", 70, None, "未交", "缺考", "--", "未批改", "请假", "缓考", "免修")
    )
    assert get_marks(gradebook) == {"作业": [70, *[None] * 8]}
    assert gradebook.excused[:, 0].tolist() == [False] * 5 + [True] * 4
    assert [student.exempt for student in gradebook.students] == [False] * 8 + [True]


def test_every_bad_mark_is_named():
    error = catch_input_error(
        parse_gradebook, make_column("作业", 100, 100.5, -1, "好", "2026-12-15", 0.85, "#REF!", 80)
    )
    assert sorted(list_problems(error)) == [
        ("B3", "This mark is outside 0 to 100."),
        ("B4", "This mark is outside 0 to 100."),
        ("B5", "This is not a mark."),
        ("B6", "This is a date. A spreadsheet turns a mark such as 12/15 into one."),
        ("B7", "This may be a percentage, in a column of plain marks."),
        ("B8", "This is not a mark."),
    ]


@pytest.mark.parametrize(
    "header",
    [
        *[
            "序号",
            "班级排名",
            "学分",
            "性别",
            "年龄",
            "年级",
            "身份证号",
            "手机号码",
            "班级",
            "组号",
        ],
        *[
            "总评",
            "总评成绩(100%)",
            "总分",
            "总成绩",
            "综合成绩",
            "成绩",
            "绩点",
            "补考成绩",
            "期末总评",
        ],
        *["期末机试", "提交时间", "Rank", "Sex", "age", "Course total (Real)", "Current Score"],
        *[
            "Assignments Final Score",
            "Last downloaded from this course",
            "Unnamed: 0",
            "User ID",
            "No.",
        ],
    ],
)
def test_what_is_no_mark_is_never_an_input(header):
    assert get_marks(parse_gradebook([["学号", header, "作业", "期末"], ["S1", 1, 70, 80]])) == {
        "作业": [70]
    }


@pytest.mark.parametrize(
    "header", ["平时总评", "作业平均分", "期末论文", "实验(2)", "Quiz 1", "Midterm Exam", "Grid"]
)
def test_earlier_work_is_an_input(header):
    assert parse_gradebook([["学号", header, "期末"], ["S1", 70, 80]]).marks.tolist() == [[70]]


def test_unknown_columns_of_text_ids_or_row_numbers_are_left_out_and_named():
    def build_rows(size):
        rows = ([f"S{n}", "东区", 5550000 + n, n, 70] for n in range(1, size + 1))
        return [["学号", "甲", "乙", "丙", "作业"], *rows]

    gradebook = parse_gradebook(build_rows(MIN_NUMBERED_ROWS))
    assert (list(get_marks(gradebook)), len(list_notes(gradebook))) == (["作业"], 3)
    assert list(get_marks(parse_gradebook(build_rows(MIN_NUMBERED_ROWS - 1)))) == ["丙", "作业"]
    assert list(get_marks(parse_gradebook(build_rows(MIN_NUMBERED_ROWS), {"丙": "count"}))) == [
        "丙",
        "作业",
    ]


def test_counts_stay_plain():
    gradebook = parse_gradebook(
        '学号,缺勤次数,absences,座位排数,观看时长(分钟)\nS1,2次,0,7,"1,200"\n'
    )
    assert gradebook.marks.tolist() == [[2, 0, 7, 1200]]
    assert all(column.is_count for column in gradebook.columns)


def test_the_target_is_the_final_exam_unless_another_is_named():
    text = "学号,期中,期末考试（满分50）,总评\nS1,70,40,76\nS2,60,缓考,\n"
    default, total = parse_gradebook(text), parse_gradebook(text, target="总评")
    assert (default.target.full_marks, to_list(default.targets)) == (50, [80, None])
    assert (list(get_marks(total)), to_list(total.targets)) == (["期中", "期末考试"], [76, None])
    current = parse_gradebook("学号,期中\nS1,70\n", target="总评")
    assert (current.target, to_list(current.targets)) == (None, [None])
    assert "Several columns" in str(
        catch_input_error(parse_gradebook, "学号,期末,Final Exam\nS1,70,80\n")
    )


def test_mock_exams_out_of_750():
    text = "学号,一模总分,二模总分,高考总分\nS1,600,525,675\n"
    gradebook = parse_gradebook(text, target="高考总分", full_marks=750)
    assert (gradebook.marks.tolist(), gradebook.targets.tolist()) == ([[80, 70]], [90])
    assert gradebook.target == MarkColumn("高考总分", "高考总分", 750)
    assert "outside 0 to 100" in str(catch_input_error(parse_gradebook, text, target="高考总分"))


CANVAS = (
    "Student,ID,SIS User ID,Section,Essay (81),Survey (82),Final Exam (83),Final Score\n"
    ",,,,Manual Posting,,,\n"
    "    Points Possible,,,,20.00,0.00,50.00,(read only)\n"
    '"Lee, Ann",7,S1,A,15.00,1,40.00,78\n'
    '"Roe, Max",8,S2,A,%s,1,EX,90\n'
    '"Student, Test",9,,A,20,,,\n'
)


def test_a_canvas_export_takes_its_full_marks_from_points_possible():
    gradebook = parse_gradebook(CANVAS % 30, target="Final Exam (61)")
    assert gradebook.students == [ParsedStudent("S1", "Lee, Ann"), ParsedStudent("S2", "Roe, Max")]
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"essay": [75, 100]}, [80, None])
    assert list_problems(catch_input_error(parse_gradebook, CANVAS % 31)) == [
        ("E5", "This mark is outside 0 to 20.")
    ]


def test_a_moodle_export_prefers_percentages():
    gradebook = parse_gradebook(
        "First name,Last name,ID number,Email address,Assignment: Essay (Real),"
        "Assignment: Essay (Percentage),Quiz: Final Exam (Real),Quiz: Final Exam (Percentage)\n"
        "Ann,Lee,S1,Ann@Example.com,15.00,75.00 %,40,80.00 %\n甲,示例,S2,,-,-,-,-\n"
    )
    assert gradebook.students == [
        ParsedStudent("S1", "Ann Lee", "ann@example.com"),
        ParsedStudent("S2", "示例甲"),
    ]
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"essay": [75, None]}, [80, None])


@pytest.mark.parametrize("make_file", [make_csv, make_xlsx])
def test_a_platforms_status_explains_a_blank_or_a_zero(make_file):
    rows = [
        ["学号/工号", "班级", "作业1", LEFT, "测验", LEFT],
        [UP, UP, "成绩", "状态", "1", "2"],
        ["S1", "一班", 0, "未提交", 60, 70],
        ["S2", "一班", None, "待批阅", 61, 71],
        ["S3", "一班", 0, "已完成", 62, 72],
    ]
    gradebook = parse_gradebook(make_file(rows))
    assert get_marks(gradebook) == {
        "作业1": [None, None, 0],
        "测验1": [60, 61, 62],
        "测验2": [70, 71, 72],
    }
    assert gradebook.excused[:, 0].tolist() == [False, True, False]
    assert gradebook.students[0] == ParsedStudent("S1")


@pytest.mark.parametrize("above", [0, 1])
def test_a_row_of_full_marks_may_stand_above_or_below_the_header(above):
    rows = [["学号", "作业"], ["S1", 15]]
    rows.insert(1 - above, ["满分", 20])
    assert get_marks(parse_gradebook(rows)) == {"作业": [75]}


def test_dated_columns_match_those_of_another_term():
    autumn = parse_gradebook("学号,2027-01-04,2026-12-28\nS1,×,√\n")
    spring = parse_gradebook("学号,3月1日,3月8日\nS1,√,×\n")
    assert get_marks(autumn) == get_marks(spring) == {"date#1": [100], "date#2": [0]}


def test_a_register_printed_in_two_panels_is_one_list():
    rows = [
        ["序号", "学号", "姓名", "平时"] * 2,
        [1, "S1", "示例甲", 70, 3, "S3", "示例丙", 90],
        [2, "S2", "示例乙", 80, 4],
        ["成绩分析"],
        ["90分以上", None, "1人", "33%"],
        ["优良", None, "2人", "67%"],
        ["应考人数", 3, "实考人数", 3],
    ]
    gradebook = parse_gradebook(make_xlsx(rows))
    assert [(student.student_id, student.cell) for student in gradebook.students] == [
        ("S1", "B2"),
        ("S2", "B3"),
        ("S3", "F2"),
    ]
    assert get_marks(gradebook) == {"平时": [70, 80, 90]}


def test_equal_headers_are_a_question():
    text = "学号,作业,作业\nS1,70,80\n"
    assert [cell for cell, _ in list_problems(catch_input_error(parse_gradebook, text))] == [
        "B1",
        "C1",
    ]
    assert parse_gradebook(text, {"作业 [B]": "mark", "作业 [C]": "mark"}).marks.tolist() == [
        [70, 80]
    ]


def test_a_student_listed_twice_must_not_have_conflicting_marks():
    text = "学号,教学班,作业,期中,备注\nS1,甲班,70,,\nS2,甲班,,,\nS1,甲班,%s,60,休学\n"
    gradebook = parse_gradebook(text % 70)
    assert gradebook.students == [
        ParsedStudent("S1", class_name="甲班", exempt=True),
        ParsedStudent("S2", class_name="甲班"),
    ]
    assert get_marks(gradebook) == {"作业": [70, None], "期中": [60, None]}
    assert [cell for cell, _ in list_problems(catch_input_error(parse_gradebook, text % 71))] == [
        "C2",
        "C4",
    ]


@pytest.mark.parametrize("row", [",示例乙,80", ",示例乙,", "示例乙,,80", "2.02401E+11,示例乙,80"])
def test_a_student_with_no_usable_id_is_an_error(row):
    error = catch_input_error(
        parse_gradebook, f"学号,姓名,作业\nS1,示例甲,70\n{row}\nS3,示例丙,90\n"
    )
    assert [cell for cell, _ in list_problems(error)] == ["A3"]


def test_the_template_reads_back():
    gradebook = parse_gradebook(write_xlsx(*build_template(), title="T"))
    assert (gradebook.marks.tolist(), gradebook.target.key) == ([[100, 85, 90, 80, 78]], "期末")


@given(st.integers(0, 10**6), st.sampled_from([*MERGING_FORMATS, make_csv]))
def test_order_container_and_decoration_never_change_a_mark(seed, make_file):
    rng = random.Random(seed)
    given = {f"0{n}": [rng.choice([None, *range(2, 101)]) for _ in range(3)] for n in range(8)}
    forms = ["{}", "{}成绩", "{}(30%)", "Assignment: {} (Real)", "{} (150834)", "1、{}"]
    header = [
        "学号",
        *(rng.choice(forms).format(name) for name in ("考勤", "作业1", "期末")),
        "总评",
    ]
    rows = [[number, *given[number], 60] for number in rng.sample(sorted(given), len(given))]
    order = rng.sample(range(5), 5)
    table = [
        ["成绩表"],
        *([row[index] for index in order] for row in [header, *rows]),
        ["平均分", 1, 2, 3, 4],
    ]
    gradebook = parse_gradebook(make_file(table))
    columns = [
        get_marks(gradebook)["考勤"],
        get_marks(gradebook)["作业1"],
        to_list(gradebook.targets),
    ]
    assert {
        student.student_id: row for student, *row in zip(gradebook.students, *columns, strict=True)
    } == given


@settings(max_examples=60)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["学号", "作业", "期末", "满分", "S1", "0", "70", "", "√"]), max_size=5
        ),
        max_size=5,
    )
)
def test_arbitrary_rows_are_read_or_refused_cleanly(rows):
    with suppress(InputError):
        assert parse_gradebook([*rows[:1], ["学号", "作业", "期末"], *rows[1:]]).students


@needs_shared
@pytest.mark.parametrize(
    "layout",
    ["gbk.csv", "paged-html.xls", "register.xls", "platform.xlsx", "canvas.csv", "words.xlsx"],
)
def test_the_sample_gradebooks_agree(layout):
    plain = parse_gradebook((SHARED_DIRECTORY / "samples/marks-now.csv").read_bytes())
    other = parse_gradebook((SHARED_DIRECTORY / f"samples/marks-now-{layout}").read_bytes())
    assert (other.students, get_marks(other)) == (plain.students, get_marks(plain))


@pytest.mark.parametrize("header", ["midterm_exam", "Mock - Exam", "Exam (Midterm)", "Exam (1)"])
def test_an_earlier_exam_is_not_taken_for_the_final(header):
    gradebook = parse_gradebook([["学号", header], ["S1", 70]])
    assert (gradebook.target, gradebook.marks.tolist()) == (None, [[70]])


@pytest.mark.parametrize(
    "header", ["总评(平时30%+期末70%)", "期末(补考)", "期末(折合)", "模块总分"]
)
def test_a_figure_made_from_the_final_is_neither_input_nor_target(header):
    gradebook = parse_gradebook([["学号", "作业", header, "期末"], ["S1", 70, 50, 80]])
    assert (get_marks(gradebook), gradebook.targets.tolist()) == ({"作业": [70]}, [80])


def test_a_column_of_low_marks_is_pointed_out():
    assert [
        len(list_notes(parse_gradebook(make_column("作业", 8, best)))) for best in (40, 41)
    ] == [1, 0]


def test_a_second_table_is_never_read_under_the_first_ones_header():
    text = "学号,姓名,甲,乙,丙\nS1,示例甲,1,2,3\n学号,姓名,丁,戊,己\nS2,示例乙,4,5,6\n"
    assert list_problems(catch_input_error(parse_gradebook, text)) == [
        ("A3", "A second table with different columns begins here.")
    ]


@pytest.mark.parametrize("header", ["Final", "期末分", "Final Exam [Total Pts: 100 Score] |44"])
def test_the_final_exam_is_told_from_the_final_score(header):
    assert parse_gradebook([["学号", "Final Score", header], ["S1", 70, 80]]).targets.tolist() == [
        80
    ]


def test_full_marks_under_a_header_survive_the_loss_of_its_merges():
    assert get_marks(parse_gradebook("学号,作业\n,满分20\nS1,15\n")) == {"作业": [75]}


def build_rows_with_total(student_count, compute_total):
    rng = random.Random(0)
    drawn = [[rng.randint(40, 100) for _ in range(3)] for _ in range(student_count)]
    rows = [[f"S{n}", *row, round(compute_total(*row))] for n, row in enumerate(drawn)]
    return [["学号", "作业", "期中", "期末", "核定"], *rows]


def test_a_total_that_contains_the_target_is_known_by_its_numbers():
    def compute_total(homework, midterm, final):
        return 0.2 * homework + 0.2 * midterm + 0.6 * final

    row_count = MIN_ROWS_PER_COLUMN * 4
    gradebook = parse_gradebook(build_rows_with_total(row_count, compute_total))
    assert list(get_marks(gradebook)) == ["作业", "期中"]
    assert list_notes(gradebook) == ["“核定” was left out: it is a total that contains the target."]
    assert "核定" in get_marks(parse_gradebook(build_rows_with_total(row_count - 1, compute_total)))
    assert "核定" in get_marks(
        parse_gradebook(build_rows_with_total(row_count, compute_total), {"核定": "mark"})
    )


def test_a_total_of_earlier_work_alone_stays_an_input():
    rows = build_rows_with_total(40, lambda homework, midterm, _: (homework + midterm) / 2)
    assert list(get_marks(parse_gradebook(rows))) == ["作业", "期中", "核定"]


def test_numerals_and_digits_name_the_same_work():
    headers = ["作业一", "第十二次作业", "第3次作业", "实验二十", "一般能力"]
    gradebook = parse_gradebook([["学号", *headers], ["S1", *[80] * 5]])
    assert list(get_marks(gradebook)) == ["作业1", "作业12", "作业3", "实验20", "一般能力"]


@pytest.mark.parametrize("label", ["分值", "Max Points"])
def test_every_row_of_full_marks_is_no_student(label):
    assert get_marks(parse_gradebook([["学号", "作业"], [label, 20], ["S1", 15]])) == {"作业": [75]}


def test_a_class_name_above_its_students_is_no_student():
    gradebook = parse_gradebook("学号,作业\n计算机2401班,\nS1,80\nS2,\n")
    assert gradebook.students == [ParsedStudent("S1"), ParsedStudent("S2")]
