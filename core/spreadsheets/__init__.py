"""Reads tables from users' files (start at `pipeline`), and writes xlsx and CSV files."""

# Lazy, so that a parser process can start before numpy is imported.
lazy from core.spreadsheets.book import Book
lazy from core.spreadsheets.error_report import write_error_report
lazy from core.spreadsheets.loader import load_book
lazy from core.spreadsheets.parse_report import (
    IGNORE,
    ParseOptions,
    ParseReport,
    TableError,
    get_error_report,
)
lazy from core.spreadsheets.writer import write_csv, write_xlsx

__all__ = [
    "IGNORE",
    "Book",
    "ParseOptions",
    "ParseReport",
    "TableError",
    "get_error_report",
    "load_book",
    "write_csv",
    "write_error_report",
    "write_xlsx",
]
