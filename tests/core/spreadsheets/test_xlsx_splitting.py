import re
from io import BytesIO
from unittest import mock
from zipfile import ZipFile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.spreadsheets.formats import xlsx_details, xlsx_splitting
from tests.core.spreadsheets.factories import catch_input_error, make_book, make_xlsx

SHEET_MEMBER = "xl/worksheets/sheet1.xml"
ROWS = [[f"S{number}", number, None, "示例"] for number in range(40)]


def read_cells(book):
    return [
        (
            sheet.name,
            sheet.hidden_rows,
            sheet.rows.tolist(),
            sheet.columns.tolist(),
            book.get_text_grid(sheet, slice(None)),
        )
        for sheet in book.sheets
    ]


def read_in_parts(data, part_bytes=300):
    """Return the cells of `data` when read in small parts, and the number of parts."""
    parts, split_rows = [], xlsx_splitting._split_rows

    def record_parts(*arguments):
        parts.extend(split_rows(*arguments))
        return parts

    with (
        mock.patch.object(xlsx_details, "_CHUNK_BYTES", part_bytes // 2),
        mock.patch.multiple(
            xlsx_splitting,
            MIN_PART_BYTES=part_bytes,
            _PART_TO_SHARED_RATIO=0,
            _split_rows=record_parts,
        ),
    ):
        return read_cells(make_book(data)), len(parts)


def edit_sheet_xml(data, edit):
    with ZipFile(BytesIO(data)) as source, ZipFile(file := BytesIO(), "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, edit(content.decode()) if name == SHEET_MEMBER else content)
    return file.getvalue()


@settings(max_examples=25)
@given(
    st.dictionaries(
        st.tuples(st.integers(3, 60), st.integers(1, 30)),
        st.sampled_from([7, 4.5, True, "007", '<row r="9">', "#N/A", "=A1+1"]),
        min_size=12,
    ),
    st.integers(3, 60),
    st.integers(100, 400),
)
def test_a_sheet_read_in_parts_equals_the_sheet_read_whole(values, hidden_row, part_bytes):
    workbook, file = openpyxl.Workbook(), BytesIO()
    sheet = workbook.active
    sheet["A1"] = "标题"
    sheet.merge_cells("A1:AB2")
    for (row, column), value in values.items():
        sheet.cell(row, column, value).number_format = "000" if column % 2 else "General"
    sheet.row_dimensions[hidden_row].hidden = True
    workbook.save(file)
    cells, part_count = read_in_parts(file.getvalue(), part_bytes)
    assert part_count > 1
    assert cells == read_cells(make_book(file.getvalue()))


def add_namespace_prefix(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")


def remove_addresses(xml):
    return re.sub(r' r="\w+"', "", xml)


def add_row_in_cdata(xml):
    cell = f'<c r="E1" t="inlineStr"><is><t><![CDATA[{"<row r=" * 100}]]></t></is></c>'
    return xml.replace("</row>", f"{cell}</row>", 1)


def move_first_row_to_end(xml):
    row = re.search(r"<row .*?</row>", xml)[0]
    return xml.replace(row, "").replace("</sheetData>", f"{row}</sheetData>")


@pytest.mark.parametrize(
    ("edit", "is_split"),
    [
        (add_namespace_prefix, True),
        (move_first_row_to_end, True),
        (remove_addresses, False),
        (add_row_in_cdata, False),
    ],
)
def test_unusual_xml_is_split_only_where_that_changes_no_cell(edit, is_split):
    data = edit_sheet_xml(make_xlsx(ROWS), edit)
    cells, part_count = read_in_parts(data)
    assert (cells, part_count > 1) == (read_cells(make_book(data)), is_split)


def test_a_sheet_whose_xml_is_cut_off_is_damaged():
    data = edit_sheet_xml(make_xlsx(ROWS), lambda xml: xml[: xml.rindex("</row>")])
    assert "damaged" in str(catch_input_error(read_in_parts, data))
