"""Pipeline stage: chooses the sheets to read, and stacks their rows into one table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.book import Book, IntArray, Sheet
from core.spreadsheets.column_mapping import check_part_columns
from core.spreadsheets.column_specs import TableSchema
from core.spreadsheets.parse_report import IGNORE, ParseOptions, ParseReport, TableError
from core.spreadsheets.table import ColumnKey, Table, TablePart

type PartJoiner = Callable[[Book, Sequence[TablePart]], Sequence[TablePart] | None]
"""Returns the parts to stack although their columns differ, or None for the default selection."""

_MIN_DISTINCT_COPIED_ROWS = 3  # two classes can give the same one or two rows by chance
_CHOOSE_SHEET = TranslatableText(N_("Choose the sheet to read, or delete the others."))


def list_candidate_sheets(book: Book, options: ParseOptions) -> list[Sheet]:
    """Return the visible sheets. A hidden one is included if it is named, or if all are hidden."""
    if options.sheet and all(sheet.name != options.sheet for sheet in book.sheets):
        text = N_("The file has no sheet named “%(name)s”.")
        problem = Problem(TranslatableText(text, {"name": options.sheet}), _CHOOSE_SHEET)
        raise make_selection_error(book, [problem])
    visible = [sheet for sheet in book.sheets if not sheet.hidden or sheet.name == options.sheet]
    return visible or list(book.sheets)


def make_selection_error(book: Book, problems: Iterable[Problem]) -> TableError:
    """Return the error for a book of which no sheet was read. Its report offers every sheet."""
    names = tuple(sheet.name for sheet in book.sheets if sheet.name)
    return TableError(problems, ParseReport(other_sheets=names, public={}))


def make_ambiguous_sheets_problem(names: Iterable[str]) -> Problem:
    text = N_("Several different sheets could be the one to read: %(sheets)s.")
    return Problem(TranslatableText(text, {"sheets": tuple(dict.fromkeys(names))}), _CHOOSE_SHEET)


def select_parts(
    book: Book,
    parts: Sequence[TablePart],
    schema: TableSchema,
    options: ParseOptions,
    join_parts: PartJoiner | None = None,
) -> Table:
    """Return the table of the part that fits `schema` best, and of all with the same columns."""
    eligible = [part for part in parts if options.sheet in ("", part.sheet.name)]
    if not eligible:
        raise make_selection_error(book, [_make_no_header_problem(schema)])
    if join_parts and (joined := join_parts(book, eligible)):
        problems = [problem for part in joined for problem in check_part_columns(part, schema)]
        return _stack_parts(book, schema, joined).with_diagnostics(problems)
    eligible = [part for part in eligible if _has_rows(part)] or eligible
    best = min(eligible, key=lambda part: len(part.missing_roles) / len(part.shape))
    problems = list(check_part_columns(best, schema))
    signature = _get_signature(best, schema)
    matching = [part for part in parts if _get_signature(part, schema) == signature]
    others = [part for part in parts if part not in matching and _has_rows(part)]
    if best.missing_roles:
        selected = [best]
    elif options.sheet:
        selected = _select_with_named_sheet(best, matching, others)
    else:
        selected = _drop_exact_copies(matching)
        problems += _check_edited_copies(selected)
        problems += _check_other_parts(best, others, schema)
        problems += _check_headerless_sheets(best, list_candidate_sheets(book, options), parts)
    return _stack_parts(book, schema, selected).with_diagnostics(problems)


def _stack_parts(book: Book, schema: TableSchema, parts: Sequence[TablePart]) -> Table:
    read = tuple(dict.fromkeys(part.sheet.name for part in parts))
    unread = tuple(sheet.name for sheet in book.sheets if sheet.name not in read)
    notes = []
    if len(book.sheets) > 1:
        notes.append(TranslatableText(N_("Sheets read: %(sheets)s."), {"sheets": read}))
    if unread:
        notes.append(TranslatableText(N_("Sheets not read: %(sheets)s."), {"sheets": unread}))
    return Table.from_parts(book, schema, parts).with_diagnostics(notes)


def _make_no_header_problem(schema: TableSchema) -> Problem:
    example = next(spec for spec in schema.roles if spec.key == schema.shapes[0][0][0]).names[0]
    text = N_("Put a row of column names, such as %(example)s, above the data.")
    remedy = TranslatableText(text, {"example": example})
    return Problem(TranslatableText(N_("No header row was found.")), remedy)


def _has_rows(part: TablePart) -> bool:
    return part.header.end < len(part.sheet.rows)


def _get_signature(part: TablePart, schema: TableSchema) -> frozenset[ColumnKey]:
    return frozenset(column.get_key(schema) for column in part.columns if column.role != IGNORE)


def _get_key_codes(part: TablePart) -> IntArray:
    """Return the codes of the columns that say whom each row is about."""
    indexes = [column.index for column in part.columns if column.role in part.shape[0]]
    return part.sheet.codes[part.header.end :, indexes]


def _select_with_named_sheet(
    named: TablePart, matching: Sequence[TablePart], others: Sequence[TablePart]
) -> list[TablePart]:
    """Return the parts of the named sheet only, unless naming it chooses between layouts.

    In that case one college's sheet stands for all sheets with its columns, except for drafts and
    backups, which are about the same people.
    """
    if all(part.missing_roles for part in others):
        return _drop_exact_copies([part for part in matching if part.sheet is named.sheet])
    keys = np.setdiff1d(_get_key_codes(named), [0])

    def is_about_same_people(part: TablePart) -> bool:
        own_keys = np.setdiff1d(_get_key_codes(part), [0])
        return 2 * len(np.intersect1d(keys, own_keys)) > min(len(keys), len(own_keys))

    return _drop_exact_copies(
        [part for part in matching if part.sheet is named.sheet or not is_about_same_people(part)]
    )


def _drop_exact_copies(parts: list[TablePart]) -> list[TablePart]:
    """Return `parts` without backups of other parts, which would count every row twice."""
    if len(parts) == 1:
        return parts
    distinct: dict[bytes, TablePart] = {}
    for part in parts:
        distinct.setdefault(part.codes[part.header.top :].tobytes(), part)
    return list(distinct.values())


def _check_edited_copies(parts: Sequence[TablePart]) -> Iterator[Problem]:
    """Yield a problem for sheets that list the same people in order, mostly in equal rows."""
    parts_by_keys = defaultdict(list)
    for part in parts if len(parts) > 1 else ():
        shape = len(part.sheet.rows) - part.header.end, len(part.columns)
        parts_by_keys[shape, _get_key_codes(part).tobytes()].append(part)
    for first, *rest in parts_by_keys.values():
        codes = first.codes[first.header.end :]
        for part in rest:
            equal_rows = codes[(codes == part.codes[part.header.end :]).all(axis=1)]
            is_varied = len(np.unique(equal_rows, axis=0)) >= _MIN_DISTINCT_COPIED_ROWS
            if part.sheet is not first.sheet and 2 * len(equal_rows) > len(codes) and is_varied:
                yield make_ambiguous_sheets_problem([first.sheet.name, part.sheet.name])


def _check_other_parts(
    best: TablePart, others: Sequence[TablePart], schema: TableSchema
) -> Iterator[Problem]:
    """Yield problems for unread parts that fit `schema`, or would but for a mistyped header."""
    if complete := [part.sheet.name for part in others if not part.missing_roles]:
        yield make_ambiguous_sheets_problem([best.sheet.name, *complete])
    headers = {column.header for column in best.columns}
    for part in others:
        differences = headers.symmetric_difference(column.header for column in part.columns)
        is_mistyped = len(part.columns) == len(headers) and len(differences) <= 2
        if part.missing_roles and (is_mistyped or 3 * len(part.missing_roles) < len(part.shape)):
            yield from check_part_columns(part, schema)


def _check_headerless_sheets(
    best: TablePart, sheets: Sequence[Sheet], parts: Sequence[TablePart]
) -> Iterator[Problem]:
    """Yield a problem for each sheet that continues the table, as when .xls runs out of rows."""
    sheets_with_header = {part.sheet for part in parts}
    message = TranslatableText(N_("This sheet has the table's columns but no header."))
    remedy = TranslatableText(N_("Copy the header to it, or delete the sheet."))
    for sheet in sheets:
        if (
            sheet not in sheets_with_header
            and np.array_equal(sheet.columns, best.sheet.columns)
            and np.count_nonzero(sheet.codes[0]) > len(sheet.columns) / 2
        ):
            yield Problem(message, remedy, sheet.name)
