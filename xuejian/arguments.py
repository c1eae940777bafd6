"""The command-line arguments that several commands share, and the parsers of their values."""

import math
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from core.campus import terms

COMMAND_SUMMARIES = {
    "serve": "run the site and its workers",
    "worker": "run workers for a site that is served elsewhere",
    "weights": "weigh a judgment matrix by AHP",
    "grade": "grade teachers from a ratings file, storing nothing",
    "predict": "forecast marks from gradebooks, storing nothing",
    "predict-term": "forecast a term's marks from a transcript, storing nothing",
    "credit-warnings": "compute credit warnings from a transcript, storing nothing",
    "load": "import a file, and run the jobs that follow from it",
    "survey": "open or close a round's online survey, or print its links",
    "export": "print a round's results",
    "outbox": "list the outbox, or deliver it",
    "token": "create, list or revoke API tokens",
    "backup": "write the database to one file",
    "restore": "read a backup into an empty installation",
}


def add_input_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--column",
        type=parse_column_mapping,
        action="append",
        default=[],
        metavar="ROLE=HEADER",
        help="assign a role to a column, such as teacher_id=instr",
    )
    add_sheet_argument(parser)


def add_sheet_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--sheet", default="", help="the sheet to read, if several have a table")


def add_output_argument(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=parse_output_path, help="a .csv or .xlsx file")


def add_term_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--term", type=parse_term, required=True, help="such as 2026-2027-1")


def add_round_arguments(parser: ArgumentParser) -> None:
    add_term_argument(parser)
    parser.add_argument("--round", default="", metavar="NAME", help="if the term has several")


def add_ratings_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--scheme", default="", help="classroom (default), flipped or a file")
    parser.add_argument("--scale", type=parse_scale, help="the top answer (default: 5)")
    parser.add_argument("--reverse", action="store_true", help="the lowest number is the best")
    parser.add_argument(
        "--trim", type=parse_trim, help="share of responses dropped at each end (default: 0.05)"
    )


def add_gradebook_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--target", default="", metavar="HEADER", help="default: the final exam")
    parser.add_argument(
        "--full-marks",
        type=parse_full_marks,
        default=100.0,
        help="of columns that state none (default: 100)",
    )
    parser.add_argument(
        "--weighted",
        choices=["yes", "no"],
        default="",
        help="whether columns that state a weight hold marks already multiplied by it",
    )


def parse_term(text: str) -> str:
    try:
        terms.get_default_dates(text)
    except ValueError:
        raise ArgumentTypeError("a term is written like 2026-2027-1") from None
    return text


def parse_column_mapping(text: str) -> tuple[str, str]:
    return _parse_pair(text, example="teacher_id=instr")


def parse_id_match(text: str) -> tuple[str, str]:
    return _parse_pair(text, example="T102=T1002")


def parse_output_path(text: str) -> Path:
    if Path(text).suffix.lower() not in {".csv", ".xlsx"}:
        raise ArgumentTypeError("the name must end in .csv or .xlsx")
    return Path(text)


def parse_port(text: str) -> int:
    return _parse_number(text, int, lambda port: 0 <= port <= 65535, "a port is from 0 to 65535")


def parse_scale(text: str) -> int:
    return _parse_number(text, int, lambda top: top >= 2, "the top of a scale is at least 2")


def parse_trim(text: str) -> float:
    message = "the share trimmed is at least 0 and under 0.5"
    return _parse_number(text, float, lambda share: 0 <= share < 0.5, message)


def parse_full_marks(text: str) -> float:
    return _parse_number(text, float, lambda marks: 0 < marks < math.inf, "full marks are above 0")


def _parse_pair(text: str, example: str) -> tuple[str, str]:
    key, _, value = text.partition("=")
    if not (key and value):
        raise ArgumentTypeError(f"write it like {example}")
    return key, value


def _parse_number[T](
    text: str, convert: Callable[[str], T], is_valid: Callable[[T], bool], error_message: str
) -> T:
    with suppress(ValueError):
        if is_valid(number := convert(text)):
            return number
    raise ArgumentTypeError(error_message)
