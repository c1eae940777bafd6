"""The command line, with the commands for ratings."""

import sqlite3
import subprocess
from subprocess import PIPE

import pytest
from django.core.management import get_commands
from django.utils import timezone

from core.campus.models import User
from core.campus.terms import get_term_code
from core.outbox.models import Notification
from evaluation.models import ClassRatings
from grading.services import rules
from tests.predictor.helpers import build_class_rows, build_past_rows
from tests.support.helpers import to_csv
from tests.support.ratings import (
    HEADER,
    TERM,
    make_ratings_table,
    make_responses,
    make_varied_classes,
)
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

LOAD, EXPORT = ("load", "ratings"), ("export", "results", "--term", TERM)


def write_csv(installation, name, rows):
    (installation.directory / name).write_bytes(to_csv(rows))
    return name


def test_help_lists_the_products_own_commands_and_creates_no_data_directory(installation):
    help_text = installation.run("--help").stdout
    assert help_text.index("serve") < help_text.index("grade") < help_text.index("Django")
    assert not (installation.directory / "data").exists()


def test_grade_prints_the_documented_columns_and_stores_nothing(installation):
    file = write_csv(
        installation,
        "r.csv",
        make_ratings_table(
            make_responses("007", [5, 5, 4, 4, 4], name="示例"), make_responses("8", [5])
        ),
    )
    header, first, second = installation.run("grade", file).stdout.splitlines()
    assert (
        header == "teacher_id,teacher_name,classes,responses,score,low,high,steady_score,grade,rank"
    )
    assert first.startswith("007,示例,1,5,88")
    assert first.endswith(",good,1")
    assert second == "8,,,,,,,,withheld,"
    assert not (installation.directory / "data").exists()


def test_load_and_export_give_what_grade_gives_and_guard_what_is_stored(command):
    first = write_csv(command, "a.csv", make_ratings_table(*make_varied_classes("ABC", size=20)))
    other = write_csv(
        command, "b.csv", make_ratings_table(*make_varied_classes("A", seed=1, size=20))
    )
    options = ("--term", TERM, "--trim", 0.1)
    assert "Responses: 120" in command.run(*LOAD, first, *options, "--dry-run").stderr
    assert "no results" in command.run(*EXPORT, status=1).stderr
    command.run(*LOAD, first, *options)
    assert "stored already" in command.run(*LOAD, first, *options).stderr
    assert "--replace or --add" in command.run(*LOAD, other, *options, status=1).stderr
    assert command.read_table(*EXPORT) == command.read_table("grade", first, "--trim", 0.1)
    command.run(*LOAD, other, *options, "--add")
    assert {row["teacher_id"]: row["responses"] for row in command.read_table(*EXPORT)} == {
        "A": "80",
        "B": "40",
        "C": "40",
    }


def test_load_scores_by_a_scheme_file_as_grade_does(command):
    scheme = write_csv(command, "s.csv", [["指标", "权重"], ["态度", 0.75], ["内容", 0.25]])
    rows = [["教师工号", "课程代码", "态度", "内容"], *[["A", "K", 5, 3]] * 5]
    arguments = (write_csv(command, "a.csv", rows), "--scheme", scheme)
    command.run(*LOAD, *arguments, "--term", TERM)
    [result] = command.read_table(*EXPORT)
    assert ([result], float(result["score"])) == (command.read_table("grade", *arguments), 90)


def test_loading_again_finishes_an_interrupted_load(installation):
    file = write_csv(installation, "a.csv", make_ratings_table(make_responses("A", [5] * 5)))
    installation.run(*LOAD, file, "--term", TERM)
    with sqlite3.connect(installation.directory / "data" / "xuejian.sqlite3") as database:
        database.execute("UPDATE grading_resultversion SET revision = 0")
        database.execute("UPDATE jobs_job SET status = 'running', lease_until = '2999-01-01'")
    database.close()
    assert "not computed again yet" in installation.run(*EXPORT, status=1).stderr
    installation.run(*LOAD, file, "--term", TERM)
    assert [row["grade"] for row in installation.read_table(*EXPORT)] == ["excellent"]


@pytest.mark.parametrize(
    ("arguments", "expected_texts"),
    [
        (["grade", "bad.csv"], ["F2", "six"]),
        (["grade", "absent.csv"], ["Cannot read absent.csv"]),
        (["grade", "bad.csv", "--trim", "0.5"], ["under 0.5"]),
        (["grade", "bad.csv", "-o", "out.pdf"], [".csv or .xlsx"]),
        (["export", "results", "--term", "2026-2028-1"], ["2026-2027-1"]),
        (["load", "ratings", "bad.csv"], ["--term"]),
        (["load", "staff", "bad.csv", "--match", "T1"], ["T102=T1002"]),
        (["export", "participation", "--term", TERM, "--college", "A"], ["does not apply"]),
        (["backup"], ["file"]),
    ],
)
def test_bad_input_exits_1_with_a_plain_message(command, arguments, expected_texts):
    write_csv(command, "bad.csv", [HEADER, ["S1", "A", "", "K", "1", "six", *[5] * 9]])
    result = command.run(*arguments, status=1)
    assert result.stdout == ""
    assert all(text in result.stderr for text in expected_texts)


def test_notes_are_in_chinese_for_a_chinese_locale(installation):
    installation.env["LC_ALL"] = "zh_CN.UTF-8"
    assert "无法读取" in installation.run("grade", "absent.csv", status=1).stderr


@needs_shared
@pytest.mark.parametrize(
    ("name", "columns", "scores"),
    [
        ("turkiye", ["teacher_id=instr"], {"1": 68.63, "2": 69.43, "3": 62.00}),
        ("insteval", ["teacher_id=d", "student_id=s"], {"1002": 59.57, "1050": 57.71}),
    ],
)
def test_public_ratings_get_their_known_scores_both_ways(command, name, columns, scores):
    directory = SHARED_DIRECTORY / "data" / "ratings"
    arguments = [directory / f"{name}.csv", "--scheme", directory / f"{name}-scheme.csv"]
    arguments += [f"--column={column}" for column in columns]
    graded = command.read_table("grade", *arguments)
    command.run(*LOAD, *arguments, "--term", TERM)
    assert {
        row["teacher_id"]: float(row["score"]) for row in graded if row["teacher_id"] in scores
    } == scores
    assert command.read_table(*EXPORT) == graded


def test_ratings_are_not_stored_without_their_trim(command, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(rules, "set_trim", interrupt)
    file = write_csv(command, "a.csv", make_ratings_table(make_responses("A", [5] * 5)))
    command.run(*LOAD, file, "--term", TERM, "--trim", 0.1, status=130)
    assert not ClassRatings.objects.exists()


def test_a_reader_that_stops_early_causes_no_traceback(installation):
    file = write_csv(
        installation,
        "a.csv",
        make_ratings_table(*(make_responses(f"T{n}", [5]) for n in range(1000))),
    )
    grade = [*installation.command, "grade", installation.directory / file]
    with subprocess.Popen(grade, env=installation.env, stdout=PIPE, stderr=PIPE) as process:
        process.stdout.close()
        assert (b"Error" in process.stderr.read(), process.wait()) == (False, 141)


def test_the_database_commands_are_management_commands():
    names = {name for name, app in get_commands().items() if app == "xuejian"}
    assert names >= {"load", "export", "outbox", "backup", "restore", "worker", "serve"}


def test_match_answers_the_question_about_a_similar_id(command):
    command.run("load", "staff", write_csv(command, "a.csv", [["工号", "姓名"], ["T1002", "示例"]]))
    file = write_csv(
        command, "b.csv", [["工号", "姓名", "邮箱"], ["T102", "示例", "t@example.edu"]]
    )
    assert "--match" in command.run("load", "staff", file, status=1).stderr
    command.run("load", "staff", file, "--match", "T102=T1002")
    assert list(User.objects.values_list("username", "email")) == [("T1002", "t@example.edu")]


def test_load_gradebook_shows_full_marks_and_reports_only_what_happened(command):
    def load_gradebook(rows, terms_ago):
        term = get_term_code(timezone.localdate(), terms_ago)
        file = write_csv(command, "marks.csv", rows)
        return command.run("load", "gradebook", file, "--term", term, "--course", "M1").stderr

    without_history = load_gradebook(build_class_rows({"low": 40}), 0)
    assert "out of 100 (assumed, as the file states none). Class mean" in without_history
    assert ("mailed" in without_history, Notification.objects.count()) == (False, 0)
    with_history = load_gradebook(build_past_rows(), 1)
    assert f"Messages held for approval: {Notification.objects.count()}." in with_history
