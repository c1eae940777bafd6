"""`xuejian load`: imports a file as the upload page does, and runs the follow-up jobs."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.jobs.registry import run_jobs_in_foreground
from core.uploads import pipeline
from core.uploads.importers import IMPORTERS, ImportResult, ParsedFile
from core.uploads.models import Upload
from evaluation.calculation import builtin_schemes
from evaluation.calculation.sources import STUDENT, normalize_source
from evaluation.queries.sources import get_source_choices
from evaluation.services import rounds, schemes
from grading.services import rules
from xuejian import arguments, progress, terminal
from xuejian.commands.grade import read_indicators
from xuejian.management.base import DatabaseCommand

_UPLOAD_OPTION_NAMES = {
    "term",
    "round",
    "scale",
    "reverse",
    "mode",
    "course",
    "class_name",
    "target",
    "full_marks",
    "weighted",
    "finished",
}


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(
            dest="kind", metavar="KIND", required=True, parser_class=ArgumentParser
        )

        def add_kind(name: str, summary: str) -> ArgumentParser:
            subparser: ArgumentParser = subparsers.add_parser(
                name, help=summary, description=summary
            )
            _add_common_arguments(subparser)
            return subparser

        _add_ratings_arguments(add_kind("ratings", "students' ratings of teaching"))
        add_kind("students", "the roster of students")
        add_kind("staff", "the roster of staff")
        arguments.add_term_argument(add_kind("classes", "a term's teaching classes"))
        _add_enrolments_arguments(add_kind("enrolments", "which students take each class"))
        _add_mode_arguments(
            add_kind("transcripts", "the registry's transcripts"),
            "the stored marks of the file's students in the file's terms",
        )
        add_kind("planned-credits", "the planned credits of each major and semester")
        add_kind("disciplinary-records", "students' disciplinary records")
        _add_gradebook_arguments(add_kind("gradebook", "a class's marks"))

    def handle(self, *, kind: str, file: Path, dry_run: bool, **options: Any) -> None:
        upload = Upload(
            kind=kind,
            file_name=file.name,
            options=_build_upload_options(options),
            columns=terminal.build_column_roles(options["column"]),
            sheet=options["sheet"],
        )
        with progress.show_progress(progress.READING_LABEL):
            book = terminal.read_workbook(file, IMPORTERS[kind].list_warm_up_tasks())
            contents = pipeline.parse_upload(upload, book)
        terminal.print_parse_report(contents.report)
        with progress.show_progress(N_("Storing and calculating")):
            if dry_run:
                result = pipeline.preview_import(upload, contents)
                terminal.print_messages(*result.changes, *result.notes, *result.expectations)
                terminal.print_note(N_("This was a dry run: nothing was stored."))
            else:
                _import_and_run_jobs(upload, contents, options.get("trim"))


def _add_common_arguments(parser: ArgumentParser) -> None:
    arguments.add_input_arguments(parser)
    parser.add_argument("--dry-run", action="store_true", help="print what would change")
    parser.add_argument(
        "--match",
        type=arguments.parse_id_match,
        action="append",
        default=[],
        metavar="FILE_ID=STORED_ID",
        help="who a doubtful id in the file is; ID=ID means another person",
    )


def _add_ratings_arguments(parser: ArgumentParser) -> None:
    arguments.add_round_arguments(parser)
    arguments.add_ratings_arguments(parser)
    parser.add_argument("--source", default="", metavar="NAME", help="default: students")
    _add_mode_arguments(parser, "the responses of classes that already have some")


def _add_enrolments_arguments(parser: ArgumentParser) -> None:
    arguments.add_term_argument(parser)
    _add_mode_arguments(parser, "the stored students of the classes that the file names")


def _add_mode_arguments(parser: ArgumentParser, stored_data: str) -> None:
    modes = parser.add_mutually_exclusive_group()
    for mode, verb in {"replace": "replace", "add": "add to"}.items():
        modes.add_argument(
            f"--{mode}", dest="mode", action="store_const", const=mode, help=f"{verb} {stored_data}"
        )


def _add_gradebook_arguments(parser: ArgumentParser) -> None:
    arguments.add_term_argument(parser)
    parser.add_argument("--course", required=True, metavar="CODE")
    parser.add_argument("--class", dest="class_name", default="", metavar="NAME")
    arguments.add_gradebook_arguments(parser)
    parser.add_argument(
        "--finished", action="store_true", help="confirm that this term's exam marks are in"
    )


def _find_source(name: str) -> str:
    if (source := normalize_source(name)) not in get_source_choices():
        text = N_("No round has the source “%(name)s”. Name it in the round's rule first.")
        raise terminal.build_input_error(text, name=name)
    return source


def _build_upload_options(options: dict[str, Any]) -> dict[str, Any]:
    upload_options = {name: options[name] for name in options if name in _UPLOAD_OPTION_NAMES}
    if options["match"]:
        upload_options["id_answers"] = dict(options["match"])
    if source := options.get("source"):
        upload_options["source"] = _find_source(source)
    if not (scheme := options.get("scheme")):
        return upload_options
    if scheme in builtin_schemes.SCHEMES:
        return upload_options | {"scheme": schemes.get_builtin_scheme(scheme).pk}
    indicators = [
        (item.key, item.path, item.weight, item.full_marks) for item in read_indicators(scheme)
    ]
    return upload_options | {"indicators": indicators, "scheme_name": Path(scheme).stem}


def _import_and_run_jobs(upload: Upload, contents: ParsedFile, trim: float | None) -> None:
    importer = IMPORTERS[upload.kind]
    with run_jobs_in_foreground() as jobs:
        result = _commit_with_trim(upload, contents, trim)
        terminal.print_messages(*result.changes, *result.notes)
        if not result.changes:
            terminal.print_note(N_("Everything in this file is stored already."))
            importer.enqueue_follow_up(upload)  # an interrupted load may not have run these jobs
    if errors := [job.error for job in jobs if job.error]:
        raise InputError(Problem(TranslatableText.from_json(error)) for error in errors)
    terminal.print_messages(*importer.describe_follow_up(upload))


@transaction.atomic
def _commit_with_trim(upload: Upload, contents: ParsedFile, trim: float | None) -> ImportResult:
    """Import and set `trim` in one transaction, so that no worker scores with the old value."""
    result = pipeline.commit_import(upload, contents)
    if trim is not None and (
        round_ := rounds.find_round(upload.options["term"], upload.options["round"])
    ):
        rules.set_trim(round_, trim, upload.options.get("source", STUDENT))
    return result
