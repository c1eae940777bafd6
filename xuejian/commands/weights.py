"""`xuejian weights`: prints a judgment matrix's weights and consistency as JSON."""

import json
import sys
from argparse import Namespace

from core.spreadsheets import ParseOptions
from evaluation.calculation import ahp_weights
from evaluation.parsers.matrices import read_matrix
from xuejian import terminal


def run(options: Namespace) -> None:
    parsed = read_matrix(terminal.read_workbook(options.matrix), ParseOptions(sheet=options.sheet))
    terminal.print_parse_report(parsed.report)
    method = ahp_weights.AhpMethod(options.method, options.random_index)
    result = ahp_weights.derive_weights(parsed.items, parsed.matrix, method)
    hints = result.hints
    named_hints = [
        vars(hint) | {"row": parsed.items[hint.row], "column": parsed.items[hint.column]}
        for hint in hints
    ]
    output = vars(result.priorities) | {"weights": dict(result.weights), "hints": named_hints}
    sys.stdout.buffer.write(f"{json.dumps(output, ensure_ascii=False, indent=2)}\n".encode())
    if not result.priorities.consistent:
        terminal.print_messages(result.inconsistency_message, *map(result.describe_hint, hints))
