from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.utils import translation

from core.campus.models import College
from core.campus.staff_numbers import get_staff_number
from core.i18n import N_
from evaluation.services import rounds
from evaluation.services.comment_screening import screen_round
from grading.exporters import comment_table, provenance, result_table
from grading.exporters.class_table import build_class_table
from grading.models import ResultVersion
from grading.queries.analysis import RoundAnalysis
from surveys.exporters import PARTICIPATION_HEADERS, build_participation_rows
from xuejian import arguments, terminal
from xuejian.management.base import DatabaseCommand
from xuejian.management.commands.survey import get_survey
from xuejian.quality_report.report import NO_SCORES_MESSAGE, build_report
from xuejian.quality_report.word import write_docx


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "what", choices=["results", "classes", "comments", "report", "participation"]
        )
        arguments.add_round_arguments(parser)
        parser.add_argument(
            "--college", default="", metavar="NAME", help="only this college; not for participation"
        )
        parser.add_argument(
            "-o", "--output", type=Path, help="a .csv or .xlsx file, or .docx for the report"
        )

    def handle(self, **options: Any) -> None:
        _validate_output_path(options["output"], is_report=options["what"] == "report")
        if options["what"] == "report":
            self._export_report(options)
        elif options["what"] == "participation":
            if options["college"]:
                raise CommandError("--college does not apply to participation")
            rows = build_participation_rows(get_survey(options["term"], options["round"]))
            terminal.write_table(options["output"], "participation", PARTICIPATION_HEADERS, rows)
        elif options["what"] == "comments":
            self._export_comments(options)
        elif options["what"] == "classes":
            self._export_classes(options)
        else:
            self._export_results(options)

    def _export_report(self, options: dict[str, Any]) -> None:
        analysis = _get_analysis(options)
        if not (analysis.total and analysis.total.teacher_count):
            raise terminal.build_input_error(NO_SCORES_MESSAGE)
        screen_round(analysis.version.round)
        with translation.override(settings.LANGUAGE_CODE):  # its readers are not at the terminal
            terminal.write_file(options["output"], write_docx(build_report(analysis)))

    def _export_comments(self, options: dict[str, Any]) -> None:
        analysis = _get_analysis(options)
        screen_round(analysis.version.round)
        rows = comment_table.build_comment_rows(analysis.version.round, analysis.college)
        terminal.write_table(options["output"], "comments", comment_table.HEADERS, rows)

    def _export_classes(self, options: dict[str, Any]) -> None:
        analysis = _get_analysis(options)
        about = provenance.describe_version(analysis.version)
        terminal.write_table(options["output"], "classes", *build_class_table(analysis), about)

    def _export_results(self, options: dict[str, Any]) -> None:
        analysis = _get_analysis(options)
        rows = [
            result_table.build_row(get_staff_number(result.teacher), result.teacher.name, result)
            for result in analysis.results.select_related("teacher").defer("breakdown")
        ]
        about = provenance.describe_version(analysis.version)
        terminal.write_table(
            options["output"], "results", result_table.HEADERS, result_table.sort_rows(rows), about
        )


def _validate_output_path(path: Path | None, *, is_report: bool) -> None:
    if is_report and not (path and path.suffix.lower() == ".docx"):
        raise CommandError("the report needs -o with a name that ends in .docx")
    if path and not is_report:
        try:
            arguments.parse_output_path(str(path))
        except ArgumentTypeError as error:
            raise CommandError(f"argument -o/--output: {error}") from None


def _get_analysis(options: dict[str, Any]) -> RoundAnalysis:
    version, name = _get_latest_version(options), options["college"]
    college = College.objects.filter(name=name).first()
    if name and college is None:
        raise terminal.build_input_error(N_("There is no college named “%(name)s”."), name=name)
    return RoundAnalysis(version, None, college)


def _get_latest_version(options: dict[str, Any]) -> ResultVersion:
    """Return the round's newest version, and name it on stderr."""
    round_ = rounds.find_round(options["term"], options["round"])
    version = round_.result_versions.first() if round_ else None
    if version is None:
        raise terminal.build_input_error(
            N_("There are no results for %(term)s."),
            term=f"{options['term']} {options['round']}".strip(),
        )
    if version.is_stale:
        text = N_(
            "The round has changed, and its results are not computed again yet. "
            "Let a worker run, or load the file again."
        )
        raise terminal.build_input_error(text)
    terminal.print_note(
        N_("%(edition)s (%(stage)s)"), edition=str(version), stage=version.get_stage_display()
    )
    return version
