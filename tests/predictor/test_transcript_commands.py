"""`credit-warnings`, `predict-term`, and `predict` with no history. All people are made up."""

import csv
import io
import os
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from core.exceptions import InputError
from core.spreadsheets import ParseOptions, limits, load_book
from predictor.parsers.transcript import read_term_enrolments, read_transcript
from tests.support.helpers import to_csv
from tests.support.skip_markers import needs_shared
from tools.benchmarks import transcript_accuracy
from xuejian import cli

HEADER = ["学号", "学期", "课程代码", "学分", "成绩"]
AUTUMN, SPRING, NEXT_AUTUMN = "2025-2026-1", "2025-2026-2", "2026-2027-1"


@pytest.fixture
def run_command(monkeypatch, capfd, tmp_path):
    """Return (rows or exit status, stderr). A list or bytes argument is passed as a file."""
    monkeypatch.setattr(os, "environ", os.environ | {"LC_ALL": "C"})

    def to_argument(index, value):
        if not isinstance(value, list | bytes):
            return str(value)
        path = tmp_path / f"{index}.csv"
        path.write_bytes(to_csv(value) if isinstance(value, list) else value)
        return str(path)

    def run_command(*arguments):
        try:
            cli.main([to_argument(*pair) for pair in enumerate(arguments)])
        except SystemExit as request:
            return request.code, capfd.readouterr().err
        output = capfd.readouterr()
        return list(csv.DictReader(io.StringIO(output.out))), output.err

    return run_command


def get_column(rows, header):
    return [row[header] for row in rows]


@pytest.mark.parametrize(
    ("mark", "remark", "annulled", "expected"),
    [
        (0, "缓考", "否", ["0.0", "0.0"]),
        ("0（缓考）", "", "", ["0.0", "0.0"]),
        (55, "缓考", "", ["0.0", "4.0"]),
        ("", "缺考", "", ["0.0", "4.0"]),
        (0, "免修", "", ["4.0", "0.0"]),
        (0, "通过", "", ["0.0", "4.0"]),
        (30, "", "是", ["0.0", "0.0"]),
    ],
)
def test_a_remark_or_an_annulment_overrides_the_mark(run_command, mark, remark, annulled, expected):
    headers = [*HEADER, "成绩标识", "是否成绩作废"]
    (row,), _stderr = run_command(
        "credit-warnings", [headers, ["S1", AUTUMN, "A", 4, mark, remark, annulled]]
    )

    assert [row["earned_credits"], row["failed_credits"]] == expected


def test_too_few_marks_are_explained_by_the_excluded_term(run_command):
    transcript = [HEADER, ["S1", AUTUMN, "A", 4, 80]]
    enrolments = [["student_id", "course"], ["S1", "A"]]
    status, stderr = run_command("predict-term", enrolments, "--transcript", transcript)

    assert (status, f"Marks of {AUTUMN} and later" in stderr) == (1, True)


def test_either_type_column_makes_a_course_elective(run_command):
    transcript = [
        [*HEADER, "课程性质", "课程属性"],
        ["S1", AUTUMN, "A", 4, 30, "公共课", "必修"],
        ["S1", AUTUMN, "B", 3, 30, "专业课", "任选"],
    ]
    rows, _stderr = run_command("credit-warnings", transcript, "--rule", "compulsory-credits")

    assert get_column(rows, "failed_credits") == ["4.0"]


def test_a_summary_row_is_not_a_course(run_command):
    names = ["统计", "学期平均", "平均学分绩点", "已获学分"]
    headers = ["学号", "学期", "课程名称", "学分", "成绩"]
    rows, _stderr = run_command(
        "credit-warnings", [headers, *(["S1", AUTUMN, name, 4, 50] for name in names)]
    )

    assert get_column(rows, "failed_credits") == ["4.0"]


def test_a_student_number_with_two_names_is_refused(run_command):
    pairs = zip("ABC", ["示例甲", "示例 甲", "示例乙"], strict=True)
    rows = [["S1", AUTUMN, course, 4, 50, name] for course, name in pairs]
    status, stderr = run_command("credit-warnings", [[*HEADER, "姓名"], *rows])

    assert (status, [cell in stderr for cell in ("A2", "A3", "A4")]) == (1, [True, False, True])


def test_a_resit_recorded_in_the_next_term_does_not_begin_that_term(run_command):
    transcript = [
        [*HEADER, "成绩性质"],
        ["S1", AUTUMN, "A", 12, 80, "正常考试"],
        ["S1", AUTUMN, "B", 4, 50, "正常考试"],
        ["S1", SPRING, "B", 4, 60, "补考一"],
    ]
    rows, _stderr = run_command("credit-warnings", transcript, "--rule", "last-term-credits")

    assert get_column(rows, "level") == [""]


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([60, "", ""], ["4.0", "0.0", "1.0", "orange"]),
        ([59.9, "", ""], ["0.0", "4.0", "0.0", "orange"]),
        ([40, 55, "良好"], ["4.0", "0.0", "3.5", ""]),
        ([90, "", "缺考"], ["4.0", "0.0", "4.0", ""]),
        ([50, "合格", ""], ["4.0", "0.0", "", ""]),
        (["及格", "", ""], ["4.0", "0.0", "1.5", "orange"]),
        (["免修", "", ""], ["4.0", "0.0", "", ""]),
        (["作弊", "", ""], ["0.0", "4.0", "0.0", "orange"]),
        (["缓考", "", ""], ["0.0", "0.0", "", ""]),
        ([67.95, "", ""], ["4.0", "0.0", "1.8", ""]),
    ],
)
def test_a_course_counts_once_by_its_best_attempt(run_command, marks, expected):
    header = ["学号", "姓名", "学年", "学期", "课程名称", "学分", "成绩", "补考成绩", "重修成绩"]
    [row], _ = run_command(
        "credit-warnings", [header, ["001", "示例", "2025-2026", 1, "高等数学", 4, *marks]]
    )
    assert list(row.values()) == ["001", "示例", *expected]


def test_all_invalid_cells_are_listed(run_command):
    rows = [["1", AUTUMN, "A", "x", 101], ["2", "soon", "", 3, "abc"], ["3", "", "A", "", 70]]
    status, errors = run_command("credit-warnings", [HEADER, *rows])
    cells = {line.split(":")[0].strip() for line in errors.splitlines() if line.startswith("  ")}
    assert (status, cells) == (1, {"D2", "E2", "B3", "C3", "E3", "B4", "D4"})


@pytest.mark.parametrize(
    ("preset", "expected"),
    [
        ("default", ["", "", "yellow", "yellow", "orange", "orange", "red"]),
        ("behind-plan", ["orange", "", "yellow", "yellow", "orange", "orange", "red"]),
        ("compulsory-credits", ["", "", "", "yellow", "orange", "red", "red"]),
        ("failed-courses", ["", "", "", "yellow", "yellow", "orange", "red"]),
        ("last-term-courses", ["", "yellow", "orange", "red", "red", "red", "red"]),
        ("last-term-credits", ["orange", "yellow", "", "", "", "", ""]),
    ],
)
def test_each_preset_assigns_its_levels(run_command, preset, expected):
    rows = [[*HEADER, "课程性质", "应修学分", "处分"]]
    for index, failed_count in enumerate([0, 1, 2, 3, 4, 5, 8]):
        earned = [11, 12, 15][min(index, 2)]
        courses = [(AUTUMN, "P1", 60, 100), (SPRING, "P2", earned, 100)]
        courses += [(SPRING, f"F{number}", 5, 30) for number in range(failed_count)]
        details = ["必修", 60 + earned + 5 * failed_count, "警告" if index == 0 else "无"]
        rows += [[f"S{index}", *course, *details] for course in courses]
    students, _ = run_command("credit-warnings", rows, "--rule", preset)
    assert get_column(students, "level") == expected


def test_a_rule_file_sets_levels_grade_points_and_course_types(run_command):
    rule = """compulsory_only = true
        levels = [{name = "一级", failed_credits_over = 2}]
        grade_points = [{min_mark = 85, points = 4}, {min_mark = 60, points = 2}]"""
    courses = [["A", 3, 85, "必修"], ["B", 3, 10, "专业必修课"], ["C", 2, 10, "公共选修课"]]
    rows = [[*HEADER, "课程性质"], *(["1", AUTUMN, *course] for course in courses)]
    [row], _ = run_command("credit-warnings", rows, "--rule", rule.encode())
    assert list(row.values()) == ["1", "", "3.0", "3.0", "1.5", "一级"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (b'[[levels]]\nname = "a"\ngpa_below = 2', "gpa_below"),
        (b'[[levels]]\nname = "a"\ngpa_under = "2"', "gpa_under must be a number"),
        (b'[[levels]]\nname = "a"', "at least one condition"),
        (b"levels = 3", "[[levels]]"),
        (b"levels", "not valid TOML"),
        (b"compulsory_only = true", "课程性质"),
        ("behind-plan", "应修学分"),
    ],
)
def test_an_unusable_rule_is_refused_with_its_cause(run_command, rule, expected):
    rows = [HEADER, ["1", AUTUMN, "A", 3, 70]]
    status, errors = run_command("credit-warnings", rows, "--rule", rule)
    assert (status, expected in errors) == (1, True)


@needs_shared
def test_public_warnings_equal_a_calculation_in_decimals(run_command):
    best_attempts = defaultdict(dict)
    with transcript_accuracy.TRANSCRIPT_PATH.open() as file:
        for row in csv.DictReader(file):
            attempt = Decimal(row["mark"]), row["term"], Decimal(row["credits"])
            courses = best_attempts[row["student_id"]]
            courses[row["course"]] = max(attempt, courses.get(row["course"], attempt))
    expected = {}
    for student_id, courses in best_attempts.items():
        total = sum(weight for _, _, weight in courses.values())
        passes = [(mark, weight) for mark, _, weight in courses.values() if mark >= 60]
        failed = total - sum(weight for _, weight in passes)
        gpa = sum((mark - 50) / 10 * weight for mark, weight in passes) / total
        gpa = gpa.quantize(Decimal("0.01"), ROUND_HALF_UP)
        is_orange = failed > 15 or gpa < Decimal("1.8")
        level = "red" if failed > 25 else "orange" if is_orange else "yellow" if failed > 5 else ""
        expected[student_id] = [total - failed, failed, gpa, level]
    rows, _ = run_command("credit-warnings", transcript_accuracy.TRANSCRIPT_PATH)
    assert {
        student_id: [*map(Decimal, numbers), level]
        for student_id, _, *numbers, level in map(dict.values, rows)
    } == expected


def build_term_rows(term, student_count=200):
    rng = np.random.default_rng(int(term.replace("-", "")))
    return [
        [f"S{student}", term, f"C{term}-{course}", 3, round(mark)]
        for student, ability in enumerate(np.linspace(55, 90, student_count))
        for course, mark in enumerate(np.clip(rng.normal(ability, 6, 6), 0, 100))
    ]


@pytest.mark.parametrize("terms", [[AUTUMN], [AUTUMN, SPRING]])
def test_new_students_and_courses_are_forecast(run_command, terms):
    transcript = [HEADER, *(row for term in terms for row in build_term_rows(term))]
    enrolments = [["student_id", "course"], ["S0", "NEW"], ["S999", "NEW"], ["S199", "NEW"]]
    rows, _ = run_command("predict-term", enrolments, "--transcript", transcript)
    weak, new, strong = ({key: float(row[key]) for key in list(row)[2:]} for row in rows)
    assert weak["predicted"] < new["predicted"] < strong["predicted"]
    assert weak["fail_probability"] > new["fail_probability"] > strong["fail_probability"]
    assert new["high"] - new["low"] > strong["high"] - strong["low"] > 0


def test_spellings_of_one_id_are_one_student(run_command):
    transcript = [HEADER, ["00123", AUTUMN, "A", 4, 50], ["123", SPRING, "B", 4, 50]]
    rows, _ = run_command("credit-warnings", transcript)
    assert [(row["student_id"], row["level"]) for row in rows] == [("00123", "orange")]

    transcript = [HEADER, *build_term_rows(AUTUMN)]
    exact, respelled = (
        run_command(
            "predict-term", [["学号", "课程代码"], [text, "B"]], "--transcript", transcript
        )[0]
        for text in ("S199", "s199")
    )
    assert respelled == [exact[0] | {"student_id": "s199"}]


def test_only_a_transcript_may_pass_the_default_row_limit():
    book = load_book(b"a,b\r" + b"1,2\r" * limits.MAX_TABLE_ROWS)
    with pytest.raises(InputError, match="1,048,576 rows"):
        read_term_enrolments(book, ParseOptions())
    with pytest.raises(InputError, match="header"):
        read_transcript(book, ParseOptions())


@pytest.mark.parametrize("column_count", [2, 3])
def test_marks_of_the_predicted_term_change_nothing(run_command, column_count):
    past = [HEADER, *build_term_rows(AUTUMN), *build_term_rows(SPRING)]
    current = build_term_rows(NEXT_AUTUMN)
    enrolments = [[row[0], row[2], row[1]][:column_count] for row in [HEADER, *current]]
    expected, _ = run_command("predict-term", enrolments, "--transcript", past)
    rows, notes = run_command("predict-term", enrolments, "--transcript", past + current)
    assert (rows, len(rows)) == (expected, len(current))
    assert f"Marks of {NEXT_AUTUMN} and later terms were not used: 1200." in notes


@pytest.mark.parametrize("mark", [70, "缓考"])
def test_too_few_marks_give_no_term_forecast(run_command, mark):
    transcript = [HEADER, ["1", AUTUMN, "A", 3, mark]]
    enrolments = [["学号", "课程代码"], ["1", "B"]]
    status, errors = run_command("predict-term", enrolments, "--transcript", transcript)
    assert (status, "at least 30 earlier marks" in errors) == (1, True)


@needs_shared
def test_public_term_forecasts_beat_the_baseline_and_are_calibrated():
    attempts = transcript_accuracy.read_public_attempts()
    for term in transcript_accuracy.REPORTED_TERMS:
        for result in transcript_accuracy.evaluate_term(attempts, term).values():
            assert result.rmse <= 0.985 * result.baseline_rmse
            assert result.auc >= result.baseline_auc
            assert 0.75 <= result.coverage <= 0.88
            assert result.fail_probabilities.mean() == pytest.approx(
                result.failed.mean(), rel=1 / 3
            )


GRADEBOOK = [
    ["学号", "作业1", "作业2"],
    *[["1", 90, 90], ["2", 50, 60], ["3", "", ""], ["4", 70, 80], ["5", 70, 80]],
]


def test_without_history_students_are_ranked_and_not_forecast(run_command):
    rows, _ = run_command("predict", GRADEBOOK)
    assert get_column(rows, "risk_rank") == ["5", "2", "1", "3", "3"]
    assert get_column(rows, "predicted") == [""] * 5


def test_another_course_is_used_only_if_the_own_history_is_too_short(run_command):
    marks = [[f"P{mark}", mark, mark + mark % 7] for mark in range(40, 90)]
    own, other = ([["学号", header, "期末成绩"], *marks] for header in ("作业1", "实验1"))
    command = "predict", GRADEBOOK, "--model", "least-squares"
    rows, notes = run_command(*command, "--other-history", other)
    assert "other courses" in notes
    assert [bool(row["predicted"]) for row in rows] == [True, True, False, True, True]
    assert get_column(rows, "risk_rank") == ["5", "2", "1", "3", "3"]
    assert run_command(*command, "--history", own[:9], "--other-history", other)[0] == rows
    own_rows, _ = run_command(*command, "--history", own)
    assert run_command(*command, "--history", own, "--other-history", other)[0] == own_rows != rows


@needs_shared
def test_public_forecasts_from_another_course_are_near_those_from_own_history():
    tasks = transcript_accuracy.OTHER_COURSE_TASKS
    ratios, coverages = zip(*map(transcript_accuracy.evaluate_other_course, tasks), strict=True)
    assert np.exp(np.log(ratios).mean()) <= 1.06
    assert min(coverages) >= 0.7


@pytest.mark.parametrize(
    ("term", "mark", "cell", "expected"),
    [
        ("20251", 80, "B2: 20251", "Write it like 2026-2027-1"),
        (AUTUMN, "A", "E2: A", "a number from 0 to 100, or a word such as"),
        (AUTUMN, "B+", "E2: B+", "a number from 0 to 100, or a word such as"),
        (AUTUMN, "F", "E2: F", "a number from 0 to 100, or a word such as"),
    ],
)
def test_compact_terms_and_letter_grades_are_refused_with_their_cause(
    run_command, term, mark, cell, expected
):
    status, stderr = run_command("credit-warnings", [HEADER, ["S1", term, "C1", 4, mark]])
    assert status == 1
    assert cell in stderr
    assert expected in stderr
