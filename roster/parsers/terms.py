"""The optional columns in which a file of classes or enrolments names its term."""

from collections.abc import Iterable
from dataclasses import dataclass

from core.spreadsheets import cells
from core.spreadsheets.parse_report import AddressedRecord
from core.spreadsheets.terms import TERM_SPECS, parse_term_cells
from roster.parsers.records import RecordField

TERM_FIELDS = tuple(RecordField(spec.key, spec, cells.parse_label) for spec in TERM_SPECS)


@dataclass(frozen=True, kw_only=True)
class TermRecord(AddressedRecord):
    academic_year: str = ""
    term: str = ""


def list_term_codes(rows: Iterable[TermRecord]) -> list[str]:
    """Return the result of `parse_term_cells` for each distinct term that `rows` name."""
    term_cells = dict.fromkeys((row.academic_year, row.term) for row in rows)
    return [parse_term_cells(*texts) for texts in term_cells]
