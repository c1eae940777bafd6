"""The entry point of the `xuejian` command."""

import atexit
import gc
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from importlib import import_module
from pathlib import Path

lazy from django.core.management import execute_from_command_line

from core.lazy_imports import import_lazily
from xuejian import arguments
lazy from core.exceptions import InputError
lazy from xuejian import database, terminal

_FILE_COMMANDS = {"weights", "grade", "predict", "predict-term", "credit-warnings"}
_THIRD_PARTY_DATABASE_COMMANDS = {
    "axes_list_attempts",
    "axes_reset",
    "axes_reset_username",
    "changepassword",
    "clearsessions",
    "createsuperuser",
    "runserver",
    "shell",
}
_ARGPARSE_ERROR_STATUS = 2
# Django imports each installed app. These two would load pydantic and psycopg, which takes 0.3 s.
_PAGE_LIBRARIES = ("django_tables2", "ninja")
_SERVICE_COMMANDS = {"serve", "worker"}
_GC_THRESHOLD = 1_000_000
SERVICE_GC_THRESHOLD = 100_000


def main(argv: list[str] | None = None) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "xuejian.settings")
    # The matrices are small and the workers share the cores, so BLAS threads would only contend.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _dispatch_command(argv or sys.argv[1:] or ["--help"])
    except InputError as error:
        terminal.print_input_error(error)
        sys.exit(1)
    except SystemExit as request:
        sys.exit(1 if request.code == _ARGPARSE_ERROR_STATUS else request.code)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # the reader of stdout, such as `head`, has exited
        os._exit(141)


def _dispatch_command(argv: list[str]) -> None:
    name = argv[0]
    # Imports create objects that live until exit, and Python's default rescans them many times.
    gc.set_threshold(SERVICE_GC_THRESHOLD if name in _SERVICE_COMMANDS else _GC_THRESHOLD)
    if name != "shell":  # where only the last collection may flush a file that was left open
        atexit.register(gc.freeze)  # skips that collection
    if name in _FILE_COMMANDS or name.startswith("-"):
        options = _build_parser().parse_args(argv)
        import_module(f"xuejian.commands.{options.command.replace('-', '_')}").run(options)
        return
    for library in _PAGE_LIBRARIES:
        import_lazily(library)
    if name == "serve":
        # The demo has its own settings, which Django loads before it parses the arguments.
        os.environ["XUEJIAN_DEMO"] = str("--demo" in argv)
    if name == "load":
        terminal.prefetch_workbook(argv[2:])
    if name in _THIRD_PARTY_DATABASE_COMMANDS:
        database.prepare_database()
    execute_from_command_line(["xuejian", *argv])


def _build_parser() -> ArgumentParser:
    """Return the parser of the file commands. Its help lists the management commands too."""
    parser = ArgumentParser(
        prog="xuejian",
        description="Xuejian: teaching evaluation and mark forecasts.",
        epilog="Django's own commands work too; `xuejian help` lists them.",
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {
        name: subparsers.add_parser(name, help=summary, description=summary)
        for name, summary in arguments.COMMAND_SUMMARIES.items()
    }
    _add_weights_arguments(parsers["weights"])
    _add_grade_arguments(parsers["grade"])
    _add_predict_arguments(parsers["predict"])
    _add_predict_term_arguments(parsers["predict-term"])
    _add_credit_warnings_arguments(parsers["credit-warnings"])
    return parser


def _add_weights_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("matrix", type=Path, help="item names in the first row and column")
    parser.add_argument("--method", choices=["eigen", "geometric", "column"], default="eigen")
    tables = ["saaty-1980", "saaty-2005", "donegan-dodd"]
    parser.add_argument("--random-index", choices=tables, default=tables[0])
    arguments.add_sheet_argument(parser)


def _add_grade_arguments(parser: ArgumentParser) -> None:
    arguments.add_input_arguments(parser)
    arguments.add_ratings_arguments(parser)
    parser.add_argument("--rule", type=Path, metavar="FILE", help="a regulation, as TOML")
    for option, parse, metavar, summary in (
        ("--source", _parse_source_option, "NAME=FILE", "a source's scores, a row per visit"),
        ("--source-scheme", _parse_source_option, "NAME=SCHEME", "default: the students' scheme"),
        ("--source-scale", _parse_source_scale, "NAME=TOP", "a source's top answer or full marks"),
    ):
        parser.add_argument(
            option, type=parse, action="append", default=[], metavar=metavar, help=summary
        )
    arguments.add_output_argument(parser)


def _parse_source_option(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name and value):
        raise ArgumentTypeError("write the source's name, then = and the value")
    return name, value


def _parse_source_scale(text: str) -> tuple[str, int]:
    name, top = _parse_source_option(text)
    return name, arguments.parse_scale(top)


def _add_predict_arguments(parser: ArgumentParser) -> None:
    arguments.add_input_arguments(parser)
    parser.add_argument(
        "--history",
        type=Path,
        action="append",
        default=[],
        metavar="PAST",
        help="a finished term's gradebook; repeat it for more, oldest first",
    )
    parser.add_argument(
        "--other-history",
        type=Path,
        action="append",
        default=[],
        metavar="PAST",
        help="another course's finished gradebook, used if --history gives too little",
    )
    arguments.add_gradebook_arguments(parser)
    models = ["auto", "least-squares", "bp", "pso-bp", "algebraic"]
    parser.add_argument("--model", choices=models, default="auto")
    arguments.add_output_argument(parser)


def _add_predict_term_arguments(parser: ArgumentParser) -> None:
    arguments.add_input_arguments(parser)
    parser.add_argument("--transcript", type=Path, required=True, metavar="FILE")
    parser.add_argument("--transcript-sheet", default="", help="--sheet for the transcript")
    parser.add_argument(
        "--transcript-column",
        type=arguments.parse_column_mapping,
        action="append",
        default=[],
        metavar="ROLE=HEADER",
        help="--column for the transcript",
    )
    parser.add_argument(
        "--term", type=arguments.parse_term, help="use only marks of terms before this one"
    )
    arguments.add_output_argument(parser)


def _add_credit_warnings_arguments(parser: ArgumentParser) -> None:
    arguments.add_input_arguments(parser)
    parser.add_argument("--rule", default="default", help="a TOML file, or the name of a preset")
    arguments.add_output_argument(parser)
