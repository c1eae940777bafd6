"""Every line of the samples' cases.csv files, by command and through the upload page."""

import csv
from dataclasses import dataclass
from pathlib import Path

import pytest

from evaluation.models import Round, Scheme
from numerics.forecasting import training
from predictor.models import GradebookRow
from tests.support.helpers import get_text, preview_upload, submit_preview, upload_file
from tests.support.ratings import LEAVES, TERM, get_results
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

pytestmark = needs_shared


@dataclass(frozen=True)
class SampleCase:
    directory: Path
    command: str
    check: str
    expected: str


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


CASES = [
    SampleCase(path.parent, row["command"], row["right result"], row["value"])
    for path in sorted(SHARED_DIRECTORY.glob("samples/**/cases.csv"))
    for row in read_csv(path)
]


def parametrize_cases(check):
    cases = [case for case in CASES if case.check == check]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.command)


@pytest.fixture
def command(command, case, monkeypatch):
    monkeypatch.chdir(case.directory)
    return command


def get_option(command_line, name):
    _, _, rest = command_line.partition(f"{name} ")
    return rest.partition(" ")[0]


def preview_command(client, command_line, file_name="", term=TERM):
    """Preview the file of `command_line`, or `file_name`, with its options set on the page."""
    name, *arguments = command_line.removeprefix("load ").split()
    path = Path(file_name or arguments[0])
    kind = {"grade": "ratings", "predict": "gradebook", "weights": "matrix"}.get(name, name)
    target = {"term": term, "course": "K1"}
    if kind == "matrix":
        target = {"group": f"{Scheme.objects.latest('pk').pk}:"}
    upload = preview_upload(client, kind, path.read_bytes(), path.name, **target)
    fields = {"--scale": "scale", "--sheet": "layout-sheet"}
    options = {
        field: value for flag, field in fields.items() if (value := get_option(command_line, flag))
    }
    return submit_preview(client, upload, "again", **options) if options else upload


def confirm(client, upload):
    assert upload.status == "previewed", get_text(client.get(upload.get_absolute_url()))
    assert submit_preview(client, upload, "confirm").status == "stored"


def read_scores(rows):
    return {row["teacher_id"]: float(row["score"]) if row["score"] else None for row in rows}


def read_forecasts(rows):
    return {row["student_id"]: float(row["predicted"]) for row in rows}


def test_every_case_has_a_check_that_is_tested():
    assert len({case.directory for case in CASES}) > 1
    assert {case.check for case in CASES} == {
        "scores",
        "same as",
        "same output as",
        "refusal naming",
    }


@parametrize_cases("scores")
def test_sample_ratings_give_the_expected_scores(case, command, office):
    printed = read_scores(command.read_table(*case.command.split()))
    expected = read_scores(read_csv(case.directory / case.expected))
    assert {teacher: printed[teacher] for teacher in expected} == pytest.approx(expected, abs=0.011)
    confirm(office, preview_command(office, case.command))
    assert get_results(Round.objects.get(), "score") == printed


@parametrize_cases("refusal naming")
def test_a_bad_sample_is_refused_with_its_cause(case, command, office):
    printed = command.run(*case.command.split(), status=1).stderr
    if case.expected in LEAVES:  # an English page translates the built-in indicators' names
        office.cookies["django_language"] = "zh-hans"
    upload = preview_command(office, case.command)
    assert upload.status == "refused"
    for text in (printed, get_text(office.get(upload.get_absolute_url()))):
        assert [word for word in case.expected.split() if word not in text] == []


@parametrize_cases("same as")
def test_a_sample_gradebook_gives_the_clean_files_forecasts(case, command, office, monkeypatch):
    expected = pytest.approx(read_forecasts(command.read_table(*case.expected.split())), abs=0.2)
    assert read_forecasts(command.read_table(*case.command.split())) == expected
    if model := get_option(case.command, "--model"):
        monkeypatch.setattr(training, "AUTO_MODELS", (model,))
    history = get_option(case.command, "--history")
    confirm(office, preview_command(office, case.command, history, term="2025-2026-1"))
    confirm(office, preview_command(office, case.command))
    rows = GradebookRow.objects.filter(snapshot__finished=False)
    assert dict(rows.values_list("student__number", "predicted")) == expected


@parametrize_cases("same output as")
def test_a_sample_gives_the_clean_files_output(case, command, office):
    actual, expected = (command.run(*line.split()) for line in (case.command, case.expected))
    assert actual.stdout == expected.stdout
    name, *arguments = case.expected.split()
    if name == "weights":
        indicators = list(read_csv(Path(arguments[0]))[0])[1:]
        rows = [["指标", "权重"], *([indicator, 1 / len(indicators)] for indicator in indicators)]
        upload_file(office, "scheme", rows, name="scheme.csv")
    actual, expected = (preview_command(office, line) for line in (case.command, case.expected))
    assert (actual.status, actual.changes) == ("previewed", expected.changes)
    assert actual.changes
    confirm(office, actual)
