"""Builds test files in every supported format. All the people in them are made up."""

import csv
from html import escape
from io import BytesIO, StringIO
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt

from core.exceptions import InputError
from core.spreadsheets.formats import parse_file

UP, LEFT = object(), object()
"""A cell merged with the one above it, or with the one to its left."""

ODS = "urn:oasis:names:tc:opendocument:xmlns"


def iterate_cells(rows):
    """Yield (row, column, value, height, width) for each cell that no merge covers."""
    for row_index, row in enumerate(rows):
        for column_index, value in enumerate(row):
            if value not in (UP, LEFT):
                height = width = 1
                while [*row, None][column_index + width] is LEFT:
                    width += 1
                while UP in [*rows, []][row_index + height][column_index : column_index + 1]:
                    height += 1
                yield row_index, column_index, value, height, width


def make_csv(rows, delimiter=",", encoding="utf-8"):
    text, width = StringIO(), max(map(len, rows))
    plain = [[None if value in (UP, LEFT) else value for value in row] for row in rows]
    padded = [row + [None] * (width - len(row)) for row in plain]
    csv.writer(text, delimiter=delimiter).writerows(padded)
    return text.getvalue().encode(encoding)


def make_xlsx(rows=None, hidden=(), **sheets):
    workbook, file = openpyxl.Workbook(), BytesIO()
    workbook.remove(workbook.active)
    for name, table in (sheets or {"Data": rows}).items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row_index, column_index, value, height, width in iterate_cells(table):
            sheet.cell(row_index + 1, column_index + 1, value)
            if height * width > 1:
                sheet.merge_cells(
                    None, row_index + 1, column_index + 1, row_index + height, column_index + width
                )
    workbook.save(file)
    return file.getvalue()


def make_xls(rows):
    workbook, file = xlwt.Workbook(), BytesIO()
    sheet = workbook.add_sheet("Data")
    for row_index, column_index, value, height, width in iterate_cells(rows):
        if value is not None:
            sheet.write_merge(
                row_index, row_index + height - 1, column_index, column_index + width - 1, value
            )
    workbook.save(file)
    return file.getvalue()


def _render_rows(rows, row_tag, render_cell):
    lines = [[] for _ in rows]
    for row_index, column_index, value, height, width in iterate_cells(rows):
        lines[row_index].append(
            render_cell(column_index, escape("" if value is None else str(value)), height, width)
        )
    return "".join(f"<{row_tag}>{''.join(line)}</{row_tag}>" for line in lines)


def make_html(rows, encoding="gb18030"):
    def render_cell(_, text, height, width):
        return f"<td rowspan={height} colspan={width}><span>{text}</span>&nbsp;</td>"

    body = _render_rows(rows, "tr", render_cell)
    return f"<html><body><table>{body}</table></body></html>".encode(encoding)


def make_xml(rows):
    def render_cell(column_index, text, height, width):
        spans = f'ss:MergeDown="{height - 1}" ss:MergeAcross="{width - 1}"'
        attributes = f'ss:Index="{column_index + 1}" {spans}'
        return f'<Cell {attributes}><Data ss:Type="String">{text}</Data></Cell>'

    namespace = '"urn:schemas-microsoft-com:office:spreadsheet"'
    return (
        f'<?xml version="1.0"?><Workbook xmlns={namespace} xmlns:ss={namespace}>'
        f'<Worksheet ss:Name="Data"><Table>{_render_rows(rows, "Row", render_cell)}</Table>'
        "</Worksheet></Workbook>"
    ).encode()


def make_ods(rows, manifest=""):
    lines = [["<table:covered-table-cell/>"] * max(len(row), 1) for row in rows]
    for row_index, column_index, value, height, width in iterate_cells(rows):
        spans = f'table:number-rows-spanned="{height}" table:number-columns-spanned="{width}"'
        text = "" if value is None else escape(str(value))
        lines[row_index][column_index] = (
            f'<table:table-cell {spans} office:value-type="string"><text:p>{text}</text:p>'
            "</table:table-cell>"
        )
    body = "".join(f"<table:table-row>{''.join(line)}</table:table-row>" for line in lines)
    namespaces = " ".join(
        f'xmlns:{name}="{ODS}:{name}:1.0"' for name in ("office", "table", "text")
    )
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr(
            "META-INF/manifest.xml",
            f'<manifest:manifest xmlns:manifest="{ODS}:manifest:1.0">'
            f"{manifest}</manifest:manifest>",
        )
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


MERGING_FORMATS = [make_xlsx, make_xls, make_ods, make_html, make_xml]


def make_book(source):
    """Parse rows, CSV text or a file's bytes in this process, which is faster than load_book."""
    if isinstance(source, str):
        return parse_file(source.encode())
    return parse_file(source if isinstance(source, bytes) else make_csv(source))


def get_first_grid(book):
    return book.get_text_grid(book.sheets[0], slice(None))


def catch_input_error(read, *args, **options):
    with pytest.raises(InputError) as exception_info:
        read(*args, **options)
    return exception_info.value


def list_problems(error):
    """Return each problem's cell and message."""
    return [(problem.cell, problem.message.render()) for problem in error.problems]


def get_skipped_counts(result):
    return {reason.render(): count for reason, count in result.report.skipped}


def list_notes(result):
    return [note.render() for note in result.report.notes]
