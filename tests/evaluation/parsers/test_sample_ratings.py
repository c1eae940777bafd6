import pytest

from core.spreadsheets import ParseOptions
from evaluation.calculation.rating_sets import build_block
from evaluation.parsers.ratings import propose_indicators
from evaluation.parsers.schemes import read_scheme
from tests.core.spreadsheets.factories import catch_input_error, list_problems, make_book
from tests.evaluation.parsers.sample_survey import parse_ratings
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

pytestmark = needs_shared


def read_sample(name):
    return (SHARED_DIRECTORY / "samples" / name).read_bytes()


@pytest.fixture(scope="module")
def scheme():
    return propose_indicators(
        make_book(read_sample("ratings-titles-two-row-header.xlsx")), ParseOptions()
    )


@pytest.mark.parametrize(
    "layout",
    [
        *["gbk.csv", "utf16-tabs.xls", "paged-html.xls", "cover-sheet.xls", "merged-down.xls"],
        *["titles-two-row-header.xlsx", "survey-words.xlsx", "row-per-answer.csv"],
        *["typed-by-hand.csv", "sent-twice.csv"],
    ],
)
def test_the_sample_layouts_hold_the_same_responses(scheme, layout):
    plain, other = (
        parse_ratings(read_sample("ratings.csv"), scheme),
        parse_ratings(read_sample(f"ratings-{layout}"), scheme),
    )
    assert (other.classes, other.answers.shape) == (plain.classes, (318, 10))
    assert other.class_indexes.tolist() == plain.class_indexes.tolist()
    assert (
        build_block(other).get_points({}).tobytes() == build_block(plain).get_points({}).tobytes()
    )


def test_the_samples_bad_cells_are_named(scheme):
    error = catch_input_error(parse_ratings, read_sample("ratings-two-bad-cells.xlsx"), scheme)
    assert [cell for cell, _ in list_problems(error)] == ["H9", "J31"]


@pytest.mark.parametrize(
    ("name", "columns", "size"),
    [
        ("turkiye", {"instr": "teacher_id"}, (14, 5820, 28)),
        ("insteval", {"d": "teacher_id", "s": "student_id"}, (1128, 73421, 1)),
    ],
)
def test_public_surveys_are_read_completely(name, columns, size):
    directory = SHARED_DIRECTORY / "data/ratings"
    leaves = read_scheme(
        make_book((directory / f"{name}-scheme.csv").read_bytes()), ParseOptions()
    ).indicators
    ratings = parse_ratings((directory / f"{name}.csv").read_bytes(), leaves, columns)
    assert (len(ratings.classes), *ratings.answers.shape) == size
