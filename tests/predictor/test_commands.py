"""`xuejian predict`, `load gradebook` and `outbox`."""

import csv
import io
import os
import sys

import pytest

from numerics.forecasting import training
from predictor.models import GradebookRow
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    build_class_rows,
    build_past_rows,
    get_address,
    upsert_student,
)
from tests.support.helpers import to_csv
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared
from xuejian import cli


@pytest.fixture
def run_cli(monkeypatch, capfd):
    """Run a command in this process with no database. It returns (rows or exit status, stderr)."""
    monkeypatch.setattr(training, "AUTO_MODELS", ("least-squares",))
    monkeypatch.setattr(os, "environ", os.environ | {"LC_ALL": "C"})

    def run_cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["xuejian", *map(str, arguments)])
        try:
            cli.main()
        except SystemExit as exit_:
            return exit_.code, capfd.readouterr().err
        printed = capfd.readouterr()
        return list(csv.DictReader(io.StringIO(printed.out))), printed.err

    return run_cli


def write_csv_files(directory, **tables):
    for name, rows in tables.items():
        (directory / name).write_bytes(to_csv(rows))
    return [directory / name for name in tables]


def test_predict_needs_no_data_directory(installation):
    now, past = write_csv_files(
        installation.directory, now=build_class_rows({"ann": 40}), past=build_past_rows()
    )
    assert installation.read_table("predict", now, "--history", past)[0]["alert"] == "warning"
    assert not (installation.directory / "data").exists()


def test_loading_gives_the_forecasts_of_predict_and_mails_once(command, smtp, clock):
    now, past = write_csv_files(
        command.directory, now=build_class_rows({"ann": 40, "bob": 95}), past=build_past_rows()
    )
    upsert_student("ann", name="Ann", email=get_address("roster"))
    for file, term in ((past, PAST_TERM), (now, CURRENT_TERM), (now, CURRENT_TERM)):
        command.run("load", "gradebook", file, "--term", term, "--course", "M1")
    listed = command.read_table("outbox", "--send-now")
    assert sorted(smtp.recipients) == [get_address("bob"), get_address("roster")]
    assert [(row["kind"], row["status"]) for row in listed] == [
        ("warning", "sent"),
        ("encouragement", "sent"),
    ]
    stored = GradebookRow.objects.exclude(predicted=None).values_list(
        "predicted", "low", "high", "fail_probability"
    )
    assert list(stored) == [
        tuple(float(row[name]) for name in ("predicted", "low", "high", "fail_probability"))
        for row in command.read_table("predict", now, "--history", past)
    ]


def test_a_filled_target_or_total_changes_no_forecast(run_cli, tmp_path):
    header, *rows = build_class_rows({"ann": 40, "cat": ["", ""]})
    filled = [
        [*header, "Exam", "总评"],
        *([*row, 10 * index, 5 * index] for index, row in enumerate(rows)),
    ]
    past_header, *history = build_past_rows()
    totalled = [[*past_header, "总评"], *([*row, row[-1]] for row in history)]
    bare, filled, past = write_csv_files(
        tmp_path, bare=[header, *rows], filled=filled, past=totalled
    )
    forecasts, notes = run_cli("predict", bare, "--history", past)
    assert run_cli("predict", filled, "--history", past)[0] == forecasts
    assert "Inputs: Quiz, Midterm\n" in notes
    assert list(forecasts[1].values()) == ["cat", "Cat", "", "", "", "", "missing_work", "", "1"]


@pytest.mark.parametrize(
    ("past", "reason"),
    [
        (build_past_rows(29), "at least 30"),
        ([row[:-1] for row in build_past_rows()], "no column for the target"),
        (
            [build_past_rows()[0], *([*row[:-1], 0] for row in build_past_rows()[1:])],
            "not a finished",
        ),
        (
            [
                build_past_rows()[0],
                *([*row[:-1], 50 + index % 2] for index, row in enumerate(build_past_rows()[1:])),
            ],
            "no better than the class mean",
        ),
    ],
)
def test_where_no_forecast_can_be_made_it_says_why(run_cli, tmp_path, past, reason):
    now, past = write_csv_files(tmp_path, now=build_class_rows({}), past=past)
    status, notes = run_cli("predict", now, "--history", past)
    assert (status, reason in notes) == (1, True)


@needs_shared
def test_in_a_real_cohort_everyone_who_lacks_most_marks_has_missing_work(run_cli):
    cohort = SHARED_DIRECTORY / "data" / "forecast" / "whole-cohort-ddd2-mid.csv"
    forecasts, _ = run_cli(
        "predict", cohort, "--history", cohort.with_name("term-ddd2-mid-past.csv")
    )
    with cohort.open() as file:
        lacking = {row[0] for row in csv.reader(file) if 2 * row.count("") > len(row) - 1}
    assert len(lacking) > 100
    assert {row["alert"] for row in forecasts if row["student_id"] in lacking} == {"missing_work"}


def test_a_dry_run_promises_no_alerts_when_the_history_is_too_small(command, smtp, clock):
    now, past = write_csv_files(
        command.directory, now=build_class_rows({"ann": 40}), past=build_past_rows(10)
    )
    command.run("load", "gradebook", past, "--term", PAST_TERM, "--course", "M1")
    arguments = "load", "gradebook", now, "--term", CURRENT_TERM, "--course", "M1"
    assert "If a forecast can be made, alerts" in command.run(*arguments, "--dry-run").stderr
    output = command.run(*arguments).stderr
    assert ("has no forecast" in output, "are mailed" in output) == (True, False)
