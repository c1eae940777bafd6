"""The term that a file's 学年学期 column, or its 学年 and 学期 columns, name."""

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import cells
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.table import Table
from core.spreadsheets.terms import parse_term_cells
from evaluation.parsers.grouping import group_rows

_MAX_LISTED_TERMS = 10


def read_term(table: Table) -> tuple[str, list[Diagnostic]]:
    """Return the code of the table's term, or "". More than one term is an error."""
    years, year_errors = table.parse_role("academic_year", cells.parse_label)
    terms, term_errors = table.parse_role("term", cells.parse_label)
    diagnostics = [*year_errors, *term_errors]
    columns = table.get_columns("academic_year", "term")
    rows_by_term, codes = {}, set()
    for row in group_rows(years.index, terms.index).first_rows.tolist():
        text = f"{years[row]} {terms[row]}".strip()
        code = parse_term_cells(years[row], terms[row])
        codes.add(code)
        if terms[row] or (text and not table.get_column("term")):
            rows_by_term[code if code.count("-") == 2 else text] = row
    if len(rows_by_term) > 1:
        listed = sorted(
            " ".join(table.quote_cell(row, column) for column in columns).strip()
            for row in list(rows_by_term.values())[:_MAX_LISTED_TERMS]
        )
        text = N_("The file holds ratings of several terms: %(terms)s.")
        remedy = N_("Keep one term in the file, or have the term's column ignored to pool them.")
        message = TranslatableText(text, {"terms": tuple(listed)})
        diagnostics.append(Problem(message, TranslatableText(remedy)))
    return max(sorted(codes), key=len, default=""), diagnostics
