"""One parser for each file format. The format is detected by content, never by the file's name."""

from core.spreadsheets import limits
from core.spreadsheets.formats.archives import COMPOUND_FILE_SIGNATURE, ZIP_SIGNATURE
lazy from core.spreadsheets.book import Book
lazy from core.spreadsheets.formats.delimited import read_delimited
lazy from core.spreadsheets.formats.encoding import decode_text
lazy from core.spreadsheets.formats.html import read_html
lazy from core.spreadsheets.formats.workbooks import read_workbook
lazy from core.spreadsheets.formats.xml_spreadsheet import is_xml_spreadsheet, read_xml_spreadsheet


def parse_file(data: bytes) -> Book:
    """Return the non-empty sheets of `data`. Parses in this process; see `loader.load_book`."""
    if is_workbook(data):
        return _drop_empty_sheets(read_workbook(data))
    return parse_text_file(decode_text(data))


def parse_text_file(text: str) -> Book:
    if not is_markup(text):
        return _drop_empty_sheets(read_delimited(text))
    read_markup = read_xml_spreadsheet if is_xml_spreadsheet(text) else read_html
    return _drop_empty_sheets(read_markup(text))


def is_workbook(data: bytes) -> bool:
    return data.startswith((ZIP_SIGNATURE, COMPOUND_FILE_SIGNATURE))


def is_markup(text: str) -> bool:
    return text.lstrip().startswith("<")


def _drop_empty_sheets(book: Book) -> Book:
    sheets = [sheet for sheet in book.sheets if sheet.codes.size]
    if not sheets:
        raise limits.make_empty_file_error()
    return Book(book.texts, sheets)
