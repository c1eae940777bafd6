"""`xuejian predict-term`: from enrolments and a transcript to forecasts, with no database."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from core.exceptions import InputError
from core.i18n import N_
from core.spreadsheets import Book, ParseOptions
from predictor.calculation.term_forecast import forecast_enrolments
from predictor.parsers.transcript import (
    ParsedTermEnrolments,
    ParsedTranscript,
    read_term_enrolments,
    read_transcript,
)
from xuejian import terminal


def run(options: Namespace) -> None:
    roles, transcript_roles = map(
        terminal.build_column_roles, (options.column, options.transcript_column)
    )
    current = _read_file(options.file, read_term_enrolments, ParseOptions(roles, options.sheet))
    transcript_options = ParseOptions(transcript_roles, options.transcript_sheet)
    transcript = _read_file(options.transcript, read_transcript, transcript_options)
    forecasts = forecast_enrolments(transcript.attempts, current.enrolments, options.term or "")
    terminal.print_messages(*forecasts.notes)
    headers, rows = forecasts.rows.columns.tolist(), forecasts.rows.itertuples(index=False)
    terminal.write_table(options.output, "forecasts", headers, rows)


def _read_file[Parsed: (ParsedTermEnrolments, ParsedTranscript)](
    path: Path, parse: Callable[[Book, ParseOptions], Parsed], options: ParseOptions
) -> Parsed:
    try:
        parsed = parse(terminal.read_workbook(path), options)
    except InputError:
        terminal.print_note(N_("In %(file)s:"), file=path.name)
        raise
    terminal.print_parse_report(parsed.report)
    return parsed
