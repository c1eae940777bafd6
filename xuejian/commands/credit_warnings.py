"""`xuejian credit-warnings`: from a transcript to warning levels, with no database."""

from argparse import Namespace
from pathlib import Path

from core.spreadsheets import ParseOptions
from predictor.calculation.credit_rules import PRESETS, CreditRule, parse_credit_rule
from predictor.calculation.credit_warnings import compute_credit_warnings
from predictor.parsers.transcript import read_transcript
from xuejian import terminal

_HEADERS = ("student_id", "student_name", "earned_credits", "failed_credits", "gpa", "level")


def run(options: Namespace) -> None:
    rule = _read_rule(options.rule)
    parse_options = ParseOptions(terminal.build_column_roles(options.column), options.sheet)
    transcript = read_transcript(terminal.read_workbook(options.file), parse_options)
    terminal.print_parse_report(transcript.report)
    students = compute_credit_warnings(transcript, rule).reset_index()
    rows = students[list(_HEADERS)].itertuples(index=False)
    terminal.write_table(options.output, "warnings", _HEADERS, rows, [("rule", options.rule)])


def _read_rule(name: str) -> CreditRule:
    if name in PRESETS:
        return PRESETS[name]
    return parse_credit_rule(terminal.read_file(Path(name)))
