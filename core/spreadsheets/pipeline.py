"""The stages that turn a file into records. Each returns a new value and changes no argument.

| Stage              | Function                                 | Result                        |
| ------------------ | ---------------------------------------- | ----------------------------- |
| Load               | `loader.load_book`                       | Book                          |
| Detect the table   | `table_detection.detect_tables`          | a TableRegion for each header |
| Map columns        | `column_mapping.map_columns`             | a TablePart for each region   |
|                    | `sheet_selection.select_parts`           | Table                         |
| Drop non-data rows | `repeated_headers.drop_repeated_headers` | Table                         |
|                    | `non_data_rows.drop_non_data_rows`       | Table                         |
| Parse cells        | `Table.parse_column`                     | ColumnValues and diagnostics  |
| Validate           | `validation.validate_table`              | ParseReport, or a TableError  |

`read_table` runs the stages that need only a schema. An app's parser calls it and then the
rest, as `evaluation.parsers.ratings.read_ratings` does.
"""

from core.spreadsheets import limits
from core.spreadsheets.book import Book
from core.spreadsheets.column_mapping import check_user_mapping, map_columns, map_renamed_columns
from core.spreadsheets.column_specs import TableSchema
from core.spreadsheets.header_matching import HeaderMatcher
from core.spreadsheets.parse_report import ParseOptions
from core.spreadsheets.repeated_headers import drop_repeated_headers
from core.spreadsheets.sheet_selection import PartJoiner, list_candidate_sheets, select_parts
from core.spreadsheets.table import Table
from core.spreadsheets.table_detection import detect_tables
from core.spreadsheets.validation import raise_on_errors


def read_table(
    book: Book,
    schema: TableSchema,
    options: ParseOptions,
    *,
    join_parts: PartJoiner | None = None,
    allow_errors: bool = False,
) -> Table:
    """Return the rows under the header that fits `schema`, from every sheet that has it.

    Raise TableError if there is no header, and, unless `allow_errors`, if it is incomplete.
    """
    for sheet in book.sheets:
        if len(sheet.rows) > schema.max_rows:
            raise limits.make_row_limit_error(sheet.name, schema.max_rows)
    matcher = HeaderMatcher(schema)
    regions = detect_tables(book, list_candidate_sheets(book, options), matcher)
    parts = [map_columns(region, matcher, options) for region in regions]
    table = select_parts(book, parts, schema, options, join_parts)
    table = map_renamed_columns(table, parts, matcher, options)
    table = table.with_diagnostics(check_user_mapping(table, matcher, options))
    table = drop_repeated_headers(table)
    if not allow_errors:
        raise_on_errors(table)
    return table
