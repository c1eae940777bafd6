"""The files of sources other than students, by the command and as uploads."""

import pytest

from evaluation.models import Round, SchemeAssignment
from tests.grading.helpers import build_url, undo_upload
from tests.grading.regulations import FOUR_GRADES
from tests.support.helpers import get_text, preview_upload, submit_preview, to_csv, upload_file
from tests.support.ratings import (
    LEAVES,
    TERM,
    apply_rule,
    get_results,
    make_ratings_table,
    make_responses,
    upload_ratings,
)

RULE = 'weights = { students = 50, "学院" = 50 }\n'
CLASSES = [
    make_responses("0071", [5] * 5, name="示例甲"),
    make_responses("0082", [4] * 5, name="示例乙"),
    make_responses("T0093", [4] * 5, name="示例乙"),
]


@pytest.fixture
def run_grade(command):
    def run_grade(source, *options, rule=RULE, ratings=None, status=0):
        (command.directory / "rule.toml").write_text(rule)
        (command.directory / "r.csv").write_bytes(to_csv(ratings or make_ratings_table(*CLASSES)))
        (command.directory / "s.csv").write_bytes(to_csv(source))
        arguments = ("r.csv", "--rule", "rule.toml", "--source", "学院=s.csv", *options)
        return command.run("grade", *arguments, status=status)

    return run_grade


@pytest.mark.parametrize(
    "source",
    [
        [["教师工号", "总分"], ["0071", 70], ["0071", 90], ["0071", ""]],
        [["teacher_id", "total"], ["71", 80]],
        [["工号", "姓名", "总分（满分5分）"], ["0071", "示例甲", 4], ["平均", "", 4]],
        [["姓名", "总分(5分)"], ["示例甲", "4.0"]],
        [["被听课教师", "听课人", "总分（10分制）"], ["示例甲", "示例丙", 8]],
        [["教师工号", "总分(20)"], ["0071", 16]],
        [["教师工号", "总分（0-20分）"], ["0071", 16]],
        [["教师工号", "总分（五分制）"], ["0071", 4]],
        [["教师工号", "学院", "学院评分(满分5分)"], ["0071", "文", 4]],
        [["教师工号", "学院评价（5分）"], ["0071", 4]],
        [["教师工号", "态度得分", "总分"], ["0071", 30, 80]],
        [["教师工号", "总分", "满分"], ["0071", 72, 80], ["0071", 14, 20]],
        [["教师工号", "满分分数", "学院评分"], ["0071", "5分", "4/5"]],
        [["教师工号", "分值", "得分"], ["0071", 80, 64]],
        [["教师工号", "总分(满分80分)", "满分"], ["0071", 72, 80], ["0071", 56, ""]],
        [["教师工号", "总分", "满分"], ["0071", 80, ""]],
        [["教师姓名", "总分/20"], ["示例甲", "16/20"]],
        [["教师工号", "听课人工号", "听课人姓名", "学院总分"], ["0071", "9", "示例丙", "80分"]],
        [["学院评价汇总表"], ["序号", "教师工号", "得分"], [1, "0071", 80]],
        [["教师工号", LEAVES[0], "总分"], ["0071", 1, 80]],
        [["教师工号", *LEAVES, "总分"], ["0071", *[4] * len(LEAVES), 20]],
        [
            ["学号/工号", "教师工号", "人数", *LEAVES],
            *(["9", "0071", count, *[mark] * len(LEAVES)] for count, mark in [(9, 3.3), (1, 4.7)]),
        ],
    ],
)
def test_each_layout_of_a_source_gives_the_same_score(run_grade, source):
    rows = run_grade(source).stdout.splitlines()
    assert (len(rows), rows[1].split(",")[:5]) == (4, ["0071", "示例甲", "1", "5", "90.00"])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ([["教师工号", "总分"], ["0071", 90], ["0082", 101]], "B3: 101"),
        ([["教师工号", "总分(满分5分)"], ["0071", 4], ["0082", "很好"]], "B3"),
        ([["教师工号", "总分", "满分"], ["0071", 90, 100], ["0082", 90, 80]], "B3: 90"),
        ([["教师工号", "总分(满分100分)", "满分"], ["0071", 72, 80]], "C2: 80"),
        ([["教师工号", "总分", "满分"], ["0071", 72, 80], ["0082", 72, ""]], "C3"),
        ([["教师工号", "总分", "满分"], ["0071", 0, 0]], "C2: 0"),
        ([["教师工号", "总分"], ["0071", 4.5]], "State the full marks"),
        ([["教师工号", "总分(20%)"], *[["0071", 18]] * 5], "none is above 50"),
        ([["教师工号", "态度得分", "内容得分"], ["0071", 40, 50]], "Total score"),
        ([["教师工号", "备注"], ["0071", 90]], "Total score"),
        ([["教师姓名", "总分"], ["示例乙", 90]], "A2: 示例乙"),
        ([["教师工号", "教师姓名", "总分"], ["T0039", "示例乙", 90]], "misspelling of T0093"),
        ([["教师工号", *LEAVES[1:]], ["0071", *[4] * (len(LEAVES) - 1)]], LEAVES[0]),
        ([["教师工号", *LEAVES, "总分"], ["0071", *[6] * len(LEAVES), 90]], "B2: 6"),
        ([["教师工号", "指标", "得分"], ["0071", "其他", 90]], "indicator"),
    ],
)
def test_a_bad_source_file_is_refused_with_its_cause(run_grade, source, expected):
    output = run_grade(source, status=1)
    assert (expected in output.stderr, output.stdout) == (True, "")


def test_a_source_that_the_rule_does_not_weight_is_refused(run_grade):
    assert "no weight to “学院”" in run_grade([], rule="", status=1).stderr


def test_a_source_has_its_own_scheme_and_scale(run_grade, command):
    (command.directory / "scheme.csv").write_bytes(
        to_csv([["指标", "权重"], ["甲", 75], ["乙", 25]])
    )
    source = [["教师工号", "甲", "乙"], ["0071", 10, 2]]
    output = run_grade(source, "--source-scheme", "学院=scheme.csv", "--source-scale", "学院=10")
    assert "0071,示例甲,1,5,90.00" in output.stdout


def test_ratings_by_name_are_matched_to_a_source_with_ids(run_grade):
    ratings = make_ratings_table(make_responses("", [5] * 5, name="示例甲"))
    source = [["教师工号", "教师姓名", "总分"], ["0071", "示例甲", 80]]
    assert ",示例甲,1,5,90.00" in run_grade(source, ratings=ratings).stdout
    output = run_grade([*source, ["0082", "示例甲", 60]], ratings=ratings, status=1)
    assert "the ratings have no IDs" in output.stderr


def test_a_tie_across_a_limit_gets_the_better_grade_and_a_note(run_grade):
    source = [["教师工号", "总分"], ["0071", 90], ["0082", 90], ["T0093", 90]]
    output = run_grade(source, rule=RULE + FOUR_GRADES.format("", "max_share = 0.7"))
    assert [row.split(",")[8] for row in output.stdout.splitlines()[1:]] == ["优秀", "良好", "良好"]
    assert "exceeds the limit: 0082, T0093." in output.stderr


def test_limits_apply_within_the_colleges_that_the_ratings_name(run_grade):
    header, *rows = make_ratings_table(*CLASSES)
    ratings = [
        [*header, "教师学院"],
        *([*row, "文" if row[1] == "T0093" else "理"] for row in rows),
    ]
    source = [["教师工号", "总分"], ["0071", 100], ["0082", 100], ["T0093", 100]]
    rule = 'share_rounding = "up"\n' + RULE + FOUR_GRADES.format("max_share = 0.2", "")
    rows = run_grade(source, rule=rule, ratings=ratings).stdout.splitlines()[1:]
    assert [row.split(",")[8] for row in rows] == ["优秀", "良好", "优秀"]


def test_a_college_uploads_totals_that_are_previewed_and_can_be_undone(
    office, users, create_client
):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    apply_rule(round_, source_weights={"student": 0.5, "学院": 0.5})
    college, target = create_client(users.college), {"term": TERM, "source": "学院"}
    header = ["教师工号", "总分(满分5分)"]
    refused = preview_upload(college, "ratings", [header, ["teacher", 6]], **target)
    assert "B2" in get_text(college.get(refused.get_absolute_url()))
    assert get_results(round_, "score") == {"teacher": 100}
    upload = upload_file(college, "ratings", [header, ["teacher", 4]], **target)
    assert get_results(round_, "score") == {"teacher": 90}
    assert "Scores: 1, of teachers: 1." in get_text(college.get(upload.get_absolute_url()))
    undo_upload(college, upload)
    assert get_results(round_, "score") == {"teacher": 100}


def test_one_source_takes_both_a_scheme_and_totals(office):
    round_ = upload_ratings(office, make_responses("T1", [5] * 5), make_responses("T2", [5] * 5))
    apply_rule(round_, source_weights={"student": 0.5, "领导": 0.5})
    target = {"term": TERM, "source": "领导"}
    upload_file(office, "ratings", make_ratings_table(make_responses("T1", [3])), **target)
    upload_file(office, "ratings", [["教师工号", "总分"], ["T2", 83.5]], **target)
    assert get_results(round_, "score") == {"T1": 80, "T2": 91.75}
    assert SchemeAssignment.objects.get(source="领导").version.scheme.builtin == "classroom"


def test_a_file_that_only_corrects_a_course_type_replaces_the_stored_one(office):
    header, *rows = make_ratings_table(make_responses("T1", [5] * 5))
    round_ = upload_ratings(office, rows)
    apply_rule(round_, uncounted_types=("重修",))
    table = [[*header, "课程类型"], *([*row, "重修"] for row in rows)]
    upload_file(office, "ratings", table, term=TERM)
    assert get_results(round_, "grade") == {"T1": "ungraded"}


def test_an_id_with_another_name_is_pointed_out(run_grade):
    source = [["教师工号", "教师姓名", "总分"], ["0071", "示例丁", 80]]
    assert "0071 示例丁 (示例甲)" in run_grade(source).stderr


def test_further_visits_are_neither_replaced_nor_taken_for_repeats(office):
    round_ = upload_ratings(office, *CLASSES[:2])
    apply_rule(round_, source_weights={"supervisor": 1}, requires_students=False)

    def preview_totals(*totals):
        rows = [["教师工号", "总分"], *zip(["0071", "0082"], totals, strict=True)]
        return preview_upload(office, "ratings", rows, term=TERM, source="supervisor")

    submit_preview(office, preview_totals(90, 70), "confirm")
    for totals in ((90, 80), (60, 60)):
        upload = preview_totals(*totals)
        assert upload.status == "refused"
        submit_preview(office, upload, "again", mode="add")
        submit_preview(office, upload, "confirm")
    assert get_results(round_, "score") == {"0071": 80, "0082": 70}


@pytest.mark.parametrize(
    ("further_rows", "expected"),
    [
        ([["0071", 90], ["0071", 60]], {"0071": 80}),
        ([["0071", 90], ["0082", 70]], {"0071": 90, "0082": 70}),
        ([["0071", 90]], {"0071": 90}),
    ],
)
def test_visits_that_repeat_the_stored_scores_can_be_added(office, further_rows, expected):
    round_ = upload_ratings(office, *CLASSES[: len(expected)])
    apply_rule(round_, source_weights={"supervisor": 1}, requires_students=False)
    header, target = ["教师工号", "总分"], {"term": TERM, "source": "supervisor"}
    upload_file(office, "ratings", [header, ["0071", 90]], **target)
    upload = preview_upload(office, "ratings", [header, *further_rows], **target)
    assert not submit_preview(office, upload, "again").changes  # no mode is preselected
    assert "for further visits" in get_text(office.get(upload.get_absolute_url()))
    submit_preview(office, upload, "again", mode="add")
    assert "counts them twice" in get_text(office.get(upload.get_absolute_url()))
    assert submit_preview(office, upload, "confirm").status == "stored"
    assert get_results(round_, "score") == expected


def test_load_adds_repeated_scores_only_with_add(office, command):
    round_ = upload_ratings(office, CLASSES[0])
    apply_rule(round_, source_weights={"supervisor": 1}, requires_students=False)

    def load_totals(totals, *options, status=0):
        rows = [["教师工号", "总分"], *(["0071", total] for total in totals)]
        (command.directory / "s.csv").write_bytes(to_csv(rows))
        arguments = ("load", "ratings", "s.csv", "--term", TERM, "--source", "督导", *options)
        output = command.run(*arguments, status=status)
        return output.stdout + output.stderr

    load_totals([90])
    assert "--add" in load_totals([90])
    assert "--replace or --add" in load_totals([90, 60], status=1)
    load_totals([90, 60], "--add")
    assert get_results(round_, "score") == {"0071": 80}
    load_totals([90], "--add")
    assert get_results(round_, "score") == {"0071": 82.5}
    load_totals([90], "--replace")
    assert get_results(round_, "score") == {"0071": 90}


def test_load_applies_its_options_to_the_named_source(office, command):
    apply_rule(upload_ratings(office, CLASSES[0]), source_weights={"student": 0.5, "学院": 0.5})
    rows = [["教师工号", "总分"], *(["0071", total] for total in (1, 16, 16, 20))]
    (command.directory / "s.csv").write_bytes(to_csv(rows))
    arguments = ("load", "ratings", "s.csv", "--term", TERM, "--source")
    assert "No round has the source" in command.run(*arguments, "系部", status=1).stderr
    command.run(*arguments, "学院", "--scale", 20, "--trim", 0.25)
    round_ = Round.objects.get()
    assert (get_results(round_, "score"), round_.round_rule.rule.trim) == ({"0071": 90}, 0.05)


def test_the_publication_page_names_a_source_that_nobody_has(office):
    round_ = upload_ratings(office, *CLASSES[:2])
    apply_rule(round_, source_weights={"student": 0.5, "学院": 0.3, "系部": 0.2})
    upload_file(office, "ratings", [["教师工号", "总分"], ["0071", 90]], term=TERM, source="学院")
    assert office.get(build_url("publish", round_)).context["warnings"] == [
        "The rule gives weight to sources that have no scores yet: 系部.",
        "Teachers who lack a source, whose weight goes to their other sources: 2.",
    ]
