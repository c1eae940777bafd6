"""Layouts that teaching platforms export. Every student here is made up."""

import pytest

from core.spreadsheets.marks import FullMarksSource
from tests.core.spreadsheets.factories import (
    LEFT,
    UP,
    catch_input_error,
    list_notes,
    list_problems,
    make_csv,
    make_xlsx,
)
from tests.predictor.parsers.helpers import get_marks, parse_gradebook, to_list

in_both_formats = pytest.mark.parametrize("make_file", [make_csv, make_xlsx])


def add_ids(headers, *rows):
    return [["学号", *headers], *([f"S{index}", *row] for index, row in enumerate(rows, start=1))]


def get_error_text(*arguments, **options):
    return str(catch_input_error(parse_gradebook, *arguments, **options))


@in_both_formats
@pytest.mark.parametrize(
    "headers",
    [
        ["作业(10.0%)", "期中(30.0%)", "期末(60.0%)", "总成绩"],
        ["作业（占10%）", "期中 30%", "期末成绩\n60%", "核定"],
    ],
)
def test_points_are_already_weighted_if_a_total_is_their_plain_sum(make_file, headers):
    rows = add_ids(headers, [0.9, 24, 48, 73], [0.5, 15, 30, 45.5], [None, 30, 60, 90])
    gradebook = parse_gradebook(make_file(rows))
    assert get_marks(gradebook) == {"作业": [9, 5, None], "期中": [80, 50, 100]}
    assert (to_list(gradebook.targets), gradebook.target.full_marks) == ([80, 50, 100], 60)
    assert set(gradebook.full_marks_sources.values()) == {FullMarksSource.WEIGHT}


def test_a_weight_under_a_header_and_a_blank_target_follow_the_same_rule():
    rows = [["学号", "平时", "期末", "总评"], [UP, "40%", "60%", UP], ["S1", 30, None, 30]]
    gradebook = parse_gradebook(make_xlsx(rows))
    assert (get_marks(gradebook), gradebook.target.full_marks) == ({"平时": [75]}, 60)


@pytest.mark.parametrize(
    "text",
    [
        "学号,平时(0.4),期末(权重60),总评\nS1,30,48,78\n",
        "学号,平时,期末,总评\n权重,40%,60%,\nS1,30,48,78\n",
        "学号,平时,期末,总评\n权重,0.4,0.6,1\nS1,30,48,78\n",
    ],
)
def test_a_weight_may_be_a_fraction_or_stand_in_a_row_of_weights(text):
    gradebook = parse_gradebook(text)
    assert (gradebook.marks.tolist(), to_list(gradebook.targets)) == ([[75]], [80])


def test_low_marks_are_not_weighted_if_a_total_is_their_weighted_sum():
    rows = add_ids(["平时(40%)", "期末(60%)", "总评"], [90, 50, 66], [80, 40, 56])
    gradebook = parse_gradebook(rows)
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"平时": [90, 80]}, [50, 40])


def test_only_the_parts_that_the_total_shows_to_be_weighted_are():
    rows = add_ids(["平时(40%)", "期末(60%)", "总评"], [90, 48, 84], [80, 30, 62])
    gradebook = parse_gradebook(rows)
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"平时": [90, 80]}, [80, 50])


@pytest.mark.parametrize("total", [[], ["总评"]])
def test_weighting_is_a_question_unless_a_total_settles_it(total):
    rows = add_ids(["平时(40%)", "期末(60%)", *total], [30, 48, *[99] * len(total)])
    assert "平时(40%), 期末(60%) exceeds its weight" in get_error_text(rows)
    assert to_list(parse_gradebook(rows, weighted="yes").targets) == [80]
    assert to_list(parse_gradebook(rows, weighted="no").targets) == [48]


def test_one_typo_among_weighted_points_is_refused_and_does_not_change_their_scale():
    rows = add_ids(["平时(40%)", "总评"], *([30 + n, 30 + n] for n in range(10)), [83, 38])
    problems = list_problems(catch_input_error(parse_gradebook, rows))
    assert problems == [("B12", "This mark is outside 0 to 40.")]


@in_both_formats
@pytest.mark.parametrize(
    "headers",
    [
        ["Quiz", "Quiz - Max Points", "Exam", "Exam - Max Points"],
        ["Quiz Score", "Quiz Points Possible", "Exam Score", "Exam Points Possible"],
        ["quiz", "quiz_max", "exam", "exam_max"],
        ["Quiz", "Max Points: Quiz", "Exam", "Max Points: Exam"],
        ["Quiz", "Out of", "Exam", "Out of"],
        ["Quiz得分", "Quiz满分", "期末得分", "期末(满分)"],
        ["Quiz得分", "Quiz总分", "期末得分", "期末总分"],
        ["Quiz", "满分", "期末", "满分"],
        ["Quiz", "最高分", "期末", "最高分"],
    ],
    ids=lambda headers: headers[1],
)
def test_a_companion_column_is_the_denominator_and_no_input(make_file, headers):
    rows = add_ids(headers, [15, 20, 40, 50], [20, 20, 25, 50], [None, None, 10, 50])
    gradebook = parse_gradebook(make_file(rows))
    assert get_marks(gradebook) == {"quiz": [75, 100, None]}
    assert (to_list(gradebook.targets), gradebook.columns[0].full_marks) == ([80, 50, 20], 20)
    assert set(gradebook.full_marks_sources.values()) == {FullMarksSource.COLUMN}


@in_both_formats
@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_full_marks_may_precede_or_follow_their_marks(make_file, order):
    first, second = [15, 20][::order], [4, 5][::order]
    grouped = [
        ["学号", "作业1", LEFT, "作业2", LEFT],
        [UP, *["得分", "满分"][::order] * 2],
        ["S1", *first, *second],
    ]
    flat = add_ids([*["作业1", "满分"][::order], *["作业2", "满分"][::order]], first + second)
    for rows in (grouped, flat):
        assert get_marks(parse_gradebook(make_file(rows))) == {"作业1": [75], "作业2": [80]}


def test_full_marks_between_two_marks_belong_to_the_one_whose_header_allows_them():
    gradebook = parse_gradebook("学号,测验(满分40),满分,作业\nS1,16,20,15\n")
    assert get_marks(gradebook) == {"测验": [40], "作业": [75]}


def test_a_row_of_units_does_not_hide_a_companion_column():
    assert get_marks(parse_gradebook("学号,作业,作业满分\n,(分),(分)\nS1,15,20\n")) == {
        "作业": [75]
    }


def test_each_row_has_its_own_denominator_and_may_have_extra_credit():
    rows = add_ids(["Lab", "Lab Max"], [15, 20], [15, 30], [22, 20], [0, 0])
    assert get_marks(parse_gradebook(rows)) == {"lab": [75, 50, 100, 0]}


def test_the_full_marks_of_a_total_are_no_input_and_belong_to_no_other_column():
    gradebook = parse_gradebook(add_ids(["作业", "总分", "满分"], [80, 160, 200], [70, 140, 200]))
    assert get_marks(gradebook) == {"作业": [80, 70]}
    assert list_notes(gradebook) == ["“满分” was left out: it gives the full marks of no input."]


def test_a_user_may_say_which_column_has_the_full_marks():
    rows = add_ids(["Quiz", "Worth"], [15, 20])
    assert get_marks(parse_gradebook(rows, {"Worth": "full_marks"})) == {"quiz": [75]}


def test_submission_details_are_no_inputs():
    headers = ["Sections", "Lab", "Lab - Submission Time", "Lab - Lateness (H:M:S)"]
    assert get_marks(parse_gradebook(add_ids(headers, [2, 80, "", 0]))) == {"lab": [80]}


@in_both_formats
@pytest.mark.parametrize(
    ("annotation", "full_marks"),
    [
        (" Points Grade <Numeric MaxPoints:20>", 20),
        (" Points Grade <Numeric MaxPoints:20 Weight:5 Category:Labs CategoryWeight:40>", 20),
        (" Weighted Grade <Numeric MaxPoints:20 Weight:5>", 5),
        (" [Total Pts: 1,000]", 1000),
        (" [Total Pts: up to 12.5 Score] |4711", 12.5),
        (" (Max Points: 40)", 40),
        (" (Points Possible 40)", 40),
        (" (40 points max)", 40),
        (" - 40 pts", 40),
        (" [/40]", 40),
        (" 共40分", 40),
    ],
)
def test_a_header_annotation_gives_the_full_marks_and_is_no_part_of_the_name(
    make_file, annotation, full_marks
):
    headers = [f"{name}{annotation}" for name in ("Essay", "Final Exam", "Final Grade")]
    gradebook = parse_gradebook(make_file(add_ids(headers, [0.8 * full_marks] * 3)))
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"essay": [80]}, [80])


def test_one_mark_that_is_exported_in_several_forms_is_one_input():
    headers = [
        "Essay Points Grade <Numeric MaxPoints:20>",
        "Essay Scheme Symbol",
        "Adjusted Final Grade Numerator",
        "Adjusted Final Grade Denominator",
    ]
    assert get_marks(parse_gradebook(add_ids(headers, [15, "B", 15, 20]))) == {"essay": [75]}


@in_both_formats
@pytest.mark.parametrize(
    "headers",
    [["课程名称", "成绩"], ["Course", "Exam"], ["作业名称", "得分"], ["科目", "平时成绩"]],
    ids=str,
)
@pytest.mark.parametrize("second_mark", [70, 85])
def test_a_row_per_mark_is_refused_as_a_transcript(make_file, headers, second_mark):
    rows = [["学号", *headers]] + [
        [student, course, mark]
        for student in ("S1", "S2")
        for course, mark in (("示例甲", 70), ("示例乙", second_mark))
    ]
    assert "a row for each mark, so it is a transcript" in get_error_text(make_file(rows))


def test_one_student_with_two_courses_makes_a_transcript():
    text = "学号,课程代码,成绩\nS1,K1,70\nS1,K2,70\nS2,K1,80\nS3,K1,80\n"
    assert "it is a transcript" in get_error_text(text)


def test_ids_that_have_lost_digits_do_not_make_a_transcript():
    text = "学号,姓名,作业\n2.02401E+11,示例甲,70\n2.02401E+11,示例乙,80\n"
    assert "has lost digits" in get_error_text(text)


def test_rows_that_differ_in_any_value_are_not_repeats():
    text = "序号,学号,学期,作业\n1,S1,1,70\n2,S2,1,80\n3,S3,1,90\n4,S1,%s,70\n"
    assert get_marks(parse_gradebook(text % 1)) == {"作业": [70, 80, 90]}
    problems = list_problems(catch_input_error(parse_gradebook, text % 2))
    assert [cell for cell, _ in problems] == ["C2", "C5"]


HOMEWORK = [["学号", "姓名", "作业1", "满分"], ["01", "示例甲", 15, 20], ["02", "示例乙", 10, 20]]


def test_sheets_with_the_same_students_are_joined_on_the_id():
    quizzes = [["测验", "满分", "学号"], [4, 5, 2], [5, 5, 1], [3, 5, 3]]
    gradebook = parse_gradebook(make_xlsx(作业=HOMEWORK, 测验=quizzes, 说明=[["本表为示例"]]))
    assert get_marks(gradebook) == {"作业1": [75, 50, None], "测验": [100, 80, 60]}
    assert [student.name for student in gradebook.students] == ["示例甲", "示例乙", ""]
    assert gradebook.report.skipped == ()


def test_a_bare_mark_takes_its_sheets_name():
    sheets = {
        name: [["学号", "成绩", "状态"], ["01", mark, ""], ["02", mark + 1, ""]]
        for name, mark in (("实验", 60), ("期中", 70), ("期末考试", 80), ("总评", 90))
    }
    gradebook = parse_gradebook(make_xlsx(作业=HOMEWORK, **sheets))
    assert get_marks(gradebook) == {"作业1": [75, 50], "实验": [60, 61], "期中": [70, 71]}
    assert to_list(gradebook.targets) == [80, 81]


def test_headers_that_only_their_sheet_explains_take_its_name():
    def build_sheet(headers, *values):
        return add_ids(headers, values, values)

    file = make_xlsx(
        作业=build_sheet(["第1次"], 60),
        实验=build_sheet(["第1次"], 70),
        期中=build_sheet(["成绩", "提交次数", "评语"], 80, 1, None),
        报告=build_sheet(["成绩", "提交次数", "评语"], 90, 2, None),
    )
    assert {key: values[0] for key, values in get_marks(parse_gradebook(file)).items()} == {
        "作业第1次": 60,
        "实验第1次": 70,
        "期中": 80,
        "期中提交次数": 1,
        "评语": None,
        "报告": 90,
        "报告提交次数": 2,
    }


def test_a_bare_mark_beside_other_marks_stays_their_total():
    sheets = {
        name: [["学号", "作业", "成绩"], [student, 70, 75]]
        for name, student in (("一班", "S1"), ("二班", "S2"))
    }
    assert get_marks(parse_gradebook(make_xlsx(**sheets))) == {"作业": [70, 70]}


def test_sheets_with_other_students_and_other_columns_are_a_question():
    file = make_xlsx(本学期=HOMEWORK, 上学期=[["学号", "测验"], ["08", 70], ["09", 80]])
    assert "Several different sheets" in get_error_text(file)
    assert get_marks(parse_gradebook(file, sheet="上学期")) == {"测验": [70, 80]}


def test_joined_sheets_must_agree_on_a_column_that_both_have():
    other = [["学号", "作业1", "满分", "期中"], ["01", 15, 20, 70], ["02", 12, 20, 80]]
    assert "with different marks" in get_error_text(make_xlsx(初稿=HOMEWORK, 定稿=other))


def test_a_sheet_of_details_with_a_row_per_mark_is_not_joined():
    details = [["学号", "题目", "得分"]] + [
        [student, question, 5] for student in ("01", "02") for question in ("甲", "乙")
    ]
    gradebook = parse_gradebook(make_xlsx(作业=HOMEWORK, 明细=details))
    assert get_marks(gradebook) == {"作业1": [75, 50]}
    assert "Sheets not read: 明细." in list_notes(gradebook)


def test_each_class_sheet_states_its_own_full_marks_for_the_target():
    sheets = {
        name: [["学号", "作业", f"期末(满分{top})"], [name, 70, 0.8 * top]]
        for name, top in (("A1", 100), ("B1", 150))
    }
    assert to_list(parse_gradebook(make_xlsx(**sheets)).targets) == [80, 80]


@in_both_formats
@pytest.mark.parametrize(
    ("words", "percent"),
    [
        (["扫二维码", "教师添加", "课堂暗号", "“正在上课”提示", "位置签到", "已补签"], 100),
        (["未上课", "未签到", "未扫码", "签到失败"], 0),
        (["complete", "Completed", "Completed (achieved pass grade)", "已完成"], 100),
        (["incomplete", "Not completed"], 0),
    ],
)
def test_sign_in_and_completion_words_are_marks(make_file, words, percent):
    gradebook = parse_gradebook(make_file(add_ids(["第1次课"], *([word] for word in words))))
    assert to_list(gradebook.marks[:, 0]) == [percent] * len(words)


@pytest.mark.parametrize("label", ["签到方式", "状态"])
@pytest.mark.parametrize("session_count", [1, 2])
def test_a_sessions_key_does_not_depend_on_how_many_have_been_held(label, session_count):
    sessions = [f"第{number}次课" for number in range(1, session_count + 1)]
    rows = [
        ["学号", *sessions, "作业"],
        [UP, *[label] * session_count, "得分"],
        ["S1", *["扫二维码"] * session_count, 80],
    ]
    assert get_marks(parse_gradebook(make_xlsx(rows)))["课1"] == [100]


@in_both_formats
def test_work_that_awaits_grading_is_excused(make_file):
    rows = add_ids(["Essay"], [80], ["In Progress"], ["Needs Grading"], ["Needs Grading(85.00)"])
    gradebook = parse_gradebook(make_file(rows))
    assert get_marks(gradebook) == {"essay": [80, None, None, None]}
    assert gradebook.excused[:, 0].tolist() == [False, True, True, True]


@pytest.mark.parametrize(
    ("cells", "is_exempt"),
    [
        (["Exempt", 30, ""], False),
        (["Exempt", "", ""], False),
        (["免修", 30, ""], False),
        (["免修", "", ""], True),
        (["休学", 30, ""], True),
        ([30, 30, "Exempt"], True),
        ([30, 30, "Exempt from quiz 1"], False),
        ([30, 30, "休学"], True),
        ([30, 30, "休学期满已复学"], False),
        ([30, 30, "开除学籍"], True),
    ],
    ids=str,
)
def test_exemption_from_one_piece_of_work_is_not_exemption_from_the_course(cells, is_exempt):
    gradebook = parse_gradebook(add_ids(["Quiz", "Lab", "备注"], cells, [70, 70, ""]))
    assert [student.exempt for student in gradebook.students] == [is_exempt, False]


@pytest.mark.parametrize("operator", ["*", "×", " x "])
def test_a_multiplier_in_a_header_is_a_weight(operator):
    headers = [f"平时{operator}0.3", f"期中{operator}0.7", "总分"]
    gradebook = parse_gradebook(make_csv(add_ids(headers, [24, 63, 87], [18, 49, 67])))
    assert list(get_marks(gradebook).values()) == [[80, 60], [90, 70]]


def test_a_formula_without_a_value_is_reported_once_with_the_other_invalid_cells():
    rows = add_ids(["作业", "期末"], [80, "=B2+1"], [-7, 70], [60, 75], [90, 85])
    problems = list_problems(catch_input_error(parse_gradebook, make_csv(rows)))
    assert sorted(cell for cell, _ in problems) == ["B3", "C2"]


@pytest.mark.parametrize(
    "suffix",
    [
        " (out of 20)",
        " (out of 20 points)",
        " (max. 20)",
        " /20",
        " [Total Pts: 20 Score] |123",
        " Points Grade <Numeric MaxPoints:20>",
    ],
)
def test_the_key_of_a_code_excludes_its_full_marks(suffix):
    gradebook = parse_gradebook(add_ids([f"HW1{suffix}", f"HW2{suffix}"], [10, 15]))
    assert get_marks(gradebook) == {"hw1": [50], "hw2": [75]}
    assert get_marks(parse_gradebook(add_ids([f"HW1{suffix}"], [10]))) == {"hw1": [50]}


@in_both_formats
@pytest.mark.parametrize("header", ["Student #", "SIS ID", "Student ID Number", "Matric No"])
def test_a_student_number_takes_precedence_over_a_platform_id(make_file, header):
    gradebook = parse_gradebook(make_file([["ID", header, "Quiz"], [7, "#20240001", 70]]))
    assert [student.student_id for student in gradebook.students] == ["20240001"]


@in_both_formats
def test_a_transcript_with_course_numbers_is_refused(make_file):
    rows = [["SID", "Course No", "Final"], ["S1", 11, 70], ["S1", 25, 80]]
    assert "it is a transcript" in get_error_text(make_file(rows))


@pytest.mark.parametrize(
    ("headers", "parts", "expected"),
    [(["姓氏", "名字"], ["示", "例甲"], "示例甲"), (["Name", "Surname"], ["Al", "Doe"], "Al Doe")],
)
def test_a_name_column_beside_a_family_name_holds_given_names(headers, parts, expected):
    [student] = parse_gradebook(add_ids([*headers, "Quiz"], [*parts, 70])).students
    assert student.name == expected


@pytest.mark.parametrize(
    ("sheet_name", "headers"),
    [
        ("期末", ["选择题", "计算题", "总分"]),
        ("期末考试", ["客观题", "主观题", "期末成绩"]),
        ("Final", ["Q1", "Q2", "Total"]),
    ],
)
def test_questions_on_the_target_sheet_are_not_inputs(sheet_name, headers):
    sheets = {"平时": add_ids(["作业1"], [90]), sheet_name: add_ids(headers, [30, 40, 70])}
    gradebook = parse_gradebook(make_xlsx(**sheets, 汇总=add_ids(["成绩"], [80])))
    assert (get_marks(gradebook), to_list(gradebook.targets)) == ({"作业1": [90]}, [70])


def test_coursework_on_a_sheet_named_after_the_target_is_an_input():
    data = make_xlsx(考勤=add_ids(["成绩"], [90]), 期末成绩=add_ids(["作业1", "期末"], [80, 70]))
    assert get_marks(parse_gradebook(data)) == {"考勤": [90], "作业1": [80]}


def test_an_exam_mark_on_the_midterm_sheet_is_not_the_target():
    data = make_xlsx(期中=add_ids(["卷面成绩"], [60]), 期末=add_ids(["卷面成绩"], [70]))
    gradebook = parse_gradebook(data)
    assert (gradebook.marks.tolist(), to_list(gradebook.targets)) == ([[60]], [70])


def test_the_user_can_change_the_role_of_a_column_named_after_its_sheet():
    marks = {"平时": 70, "实验": 60, "期末": 50}
    data = make_xlsx(**{name: add_ids(["成绩"], [mark]) for name, mark in marks.items()})
    assert get_marks(parse_gradebook(data, {"实验 / 成绩": "ignore"})) == {"平时": [70]}
    assert to_list(parse_gradebook(data, {"实验 / 成绩": "target"}).targets) == [60]
