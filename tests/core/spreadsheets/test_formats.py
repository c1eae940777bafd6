"""What each file format stores besides plain values: encodings, formats, formulas and nesting."""

import re
import tracemalloc
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt

from core.spreadsheets import load_book, loader
from core.spreadsheets.book import UNCALCULATED_FORMULA, CellEncoder
from tests.core.spreadsheets.factories import (
    catch_input_error,
    get_first_grid,
    list_problems,
    make_book,
    make_csv,
    make_html,
    make_ods,
    make_xlsx,
    make_xml,
)

ROWS = [["学号", "姓名", "作业"], ["007", "示例甲", "4"], ["008", "示例乙", "5"]]
SHEET_XML = "xl/worksheets/sheet1.xml"


def read_grid(source):
    return get_first_grid(make_book(source))


def edit_member(data, member, pattern, replacement):
    source, output = ZipFile(BytesIO(data)), BytesIO()
    with ZipFile(output, "w") as archive:
        for name in source.namelist():
            content = source.read(name)
            if name == member:
                text, count = re.subn(pattern, replacement, content.decode())
                assert count
                content = text.encode()
            archive.writestr(name, content)
    return output.getvalue()


def save_workbook(workbook):
    output = BytesIO()
    workbook.save(output)
    return output.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("kept_bytes", [1, 2])
@pytest.mark.parametrize("rows", [ROWS, [["id", "name"], ["1", "a"], ["2", "示例乙"]]])
def test_a_cut_utf8_character_is_refused_with_its_line(rows, kept_bytes, encoding):
    character = "乙".encode()
    data = make_csv(rows, encoding=encoding).replace(character, character[:kept_bytes])
    assert list_problems(catch_input_error(load_book, data)) == [
        ("", "The file is damaged: line 3 is not valid in its encoding, UTF-8.")
    ]


@pytest.mark.parametrize(
    "data",
    [
        "id,name\n1,Müller\n2,Renée\n".encode("cp1252"),
        make_csv(ROWS, encoding="gbk") + b"\xd2,",
        "id,name\n1,示例甲\n2,示例乙\n".encode("big5"),
    ],
    ids=["windows-1252", "cut gbk", "big5"],
)
def test_text_in_no_supported_encoding_is_refused(data):
    assert "its encoding is not UTF-8, GBK" in str(catch_input_error(load_book, data))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("name", ["示例", "學號範例", "Müller", "示例😀", "√×√", "ئاينۇر"])
def test_valid_text_is_not_taken_for_damaged(name, encoding):
    rows = [["学号", "name"], ["1", name]]
    assert read_grid(make_csv(rows, encoding=encoding)) == rows


@pytest.mark.parametrize(
    ("field", "limit"), [("1,", "500 filled columns"), (",", "16,384 columns")]
)
def test_a_very_long_row_is_refused_before_it_is_split(field, limit):
    data = ("id,mark\n1," + field * 10**6 + "1\n").encode()
    tracemalloc.start()
    error = catch_input_error(make_book, data)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert limit in str(error)
    assert peak_bytes < 12 * len(data)


def test_a_long_quoted_field_is_not_taken_for_many_columns():
    assert read_grid(make_csv([["id", "note"], [1, "a," * 20_000]]))[1] == ["1", "a," * 20_000]


def test_large_delimited_text_is_parsed_in_the_limited_process(monkeypatch):
    data = make_csv(ROWS)
    monkeypatch.setattr(loader, "MAX_IN_PROCESS_BYTES", len(data) - 1)
    assert get_first_grid(load_book(data)) == ROWS
    monkeypatch.setattr(loader, "BASE_TIMEOUT_SECONDS", 0)
    assert "time limit" in str(catch_input_error(load_book, data))


def test_a_zero_padded_xlsx_with_an_empty_fill_is_read():
    workbook = openpyxl.Workbook()
    workbook.active.append([7, 7, 7.5, 1234])
    for address in ("B1", "C1", "D1"):
        workbook.active[address].number_format = "000"
    data = edit_member(save_workbook(workbook), "xl/styles.xml", "</fills>", "<fill/></fills>")
    assert read_grid(data) == [["7", "007", "7.5", "1234"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<c r="B1" s="1"><v>7</v></c>', "007"),
        ('<c r="B1" s="1"><v>7.0</v></c>', "007"),
        ('<c r="B1" s="1"><v>0.7E1</v></c>', "007"),
        ('<c r="B1" s="1"><v>-7</v></c>', "-7"),
        ('<c r="B1" s="1"><f>3+4</f><v>7</v></c>', "007"),
        ('<c r="B1"><v>7</v></c><!-- <c r="B1" s="1"><v>9</v></c> -->', "7"),
        ('<c s="1" r="B1"><v>7</v></c>', "007"),
        ("<c s='1'><v>7</v></c>", "007"),
        ('<c r="B1" s="1" t="b"><v>1</v></c>', "True"),
        ('<c r="B1" s="1" t="inlineStr"><is><t>7</t></is></c>', "7"),
    ],
)
def test_zero_padding_is_kept_however_an_xlsx_cell_is_written(cell, expected):
    workbook = openpyxl.Workbook()
    workbook.active.append([5, 6, 8])
    for styled_cell in workbook.active[1]:
        styled_cell.number_format = "000"
    original = '<c r="B1" s="1" t="n"><v>6</v></c>'
    data = edit_member(save_workbook(workbook), "xl/worksheets/sheet1.xml", original, cell)
    assert read_grid(data) == [["005", expected, "008"]]


def test_zero_padding_is_kept_in_xls_and_ods():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    sheet.write(0, 0, 7)
    sheet.write(0, 1, 7, xlwt.easyxf(num_format_str="000"))
    number = 'value-type="float" office:value="7"'
    ods = edit_member(make_ods([["7", "007"]]), "content.xml", 'value-type="string"', number)
    assert read_grid(save_workbook(workbook)) == read_grid(ods) == [["7", "007"]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("><f>1+1</f><v></v>", UNCALCULATED_FORMULA),
        ("><f>1+1</f><v/>", UNCALCULATED_FORMULA),
        (' t="str"><f>1+1</f>', UNCALCULATED_FORMULA),
        ('><f t="shared" si="0"/>', UNCALCULATED_FORMULA),
        ("><f>1+1</f><v>0</v>", UNCALCULATED_FORMULA),
        ("><f>1+1</f><v>2</v>", "2"),
        (' t="str"><f>""</f><v></v>', ""),
    ],
)
def test_an_xlsx_formula_without_a_stored_value_is_marked(cell, expected):
    data = make_xlsx([["a", "b"], ["x", "=1+1"]])
    data = edit_member(data, SHEET_XML, '<c r="B2">.*?</c>', f'<c r="B2"{cell}</c>')
    assert read_grid(data)[1] == ["x", expected]


def test_a_calculated_zero_is_a_value():
    data = edit_member(make_xlsx([["a", "=1-1"]]), SHEET_XML, "<v ?/>|<v></v>", "<v>0</v>")
    data = edit_member(data, "xl/workbook.xml", 'fullCalcOnLoad="1"', "")
    assert read_grid(data) == [["a", "0"]]


def test_formulas_outside_the_range_of_values_keep_their_addresses():
    book = make_book(make_xlsx([["=1", "a", "=2"], [], [None, "=3"]]))
    formula = UNCALCULATED_FORMULA
    assert get_first_grid(book) == [[formula, "a", formula], ["", formula, ""]]
    assert book.sheets[0].get_address(1, 1) == "B3"


def test_formulas_without_a_value_are_marked_in_xls_ods_and_xml():
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Data")
    sheet.write(0, 0, "a")
    sheet.write(0, 1, xlwt.Formula("1+1"))
    text_cell = 'office:value-type="string"><text:p>b</text:p>'
    ods = edit_member(make_ods([["a", "b"]]), "content.xml", text_cell, 'table:formula="of:=1+1">')
    xml = make_xml([["a", "b"]]).replace(b'><Data ss:Type="String">b</Data>', b' ss:Formula="=1">')
    grids = [read_grid(data) for data in (save_workbook(workbook), ods, xml)]
    assert grids == [[["a", UNCALCULATED_FORMULA]]] * 3


def test_every_format_reports_its_hidden_rows():
    xls = xlwt.Workbook()
    sheet = xls.add_sheet("Data")
    for row in range(3):
        sheet.write(row, 0, "a")
    sheet.row(1).hidden = True
    second_row = r"(</table:table-row><table:table-row)(?=>(?:(?!<table:table-row).)*007)"
    files = [
        save_workbook(xls),
        edit_member(make_xlsx(ROWS), SHEET_XML, '<row r="2"', '<row hidden="1" r="2"'),
        edit_member(make_xlsx(ROWS), SHEET_XML, '<row r="2"', "<row r='2' hidden='true'"),
        edit_member(make_xlsx(ROWS), SHEET_XML, '<row r="2"', '<row hidden="1"'),
        edit_member(make_ods(ROWS), "content.xml", second_row, r'\1 table:visibility="filter"'),
        make_xml(ROWS).replace(b"</Row><Row>", b'</Row><Row ss:Hidden="1">', 1),
        make_html(ROWS).replace(b"</tr><tr>", b'</tr><tr style="display: none">', 1),
    ]
    assert [make_book(data).sheets[0].hidden_rows for data in files] == [(1,)] * len(files)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<table><tr><td>4</td></tr></table>", "4"),
        ("<table><tr><td><table><tr><td>4<td><img></table></table>", "4"),
        ("<table><tr><td>a<td>b<tr><td>c<td>d</table>", "a b c d"),
        ('<input value="4"><input type="hidden" value="9"><input type="button" value="Save">', "4"),
        ('<input type="radio" value="5"><input type="radio" value="4" checked>', "4"),
        ('<input type="checkbox" checked>', "√"),
        ("<select><option>5<option selected>4</select>", "4"),
        ("<textarea>4</textarea>", "4"),
    ],
)
def test_an_html_cell_is_the_text_that_a_browser_shows(cell, expected):
    page = f"<table><tr><th>id<th>mark<th>note<tr><td>1<td>{cell}<td>x<tr><td>2<td>5<td>y</table>"
    assert read_grid(page) == [["id", "mark", "note"], ["1", expected, "x"], ["2", "5", "y"]]


@pytest.mark.parametrize("sidebar", ["", "<td>Menu"])
def test_a_table_inside_a_layout_table_keeps_its_rows(sidebar):
    table = make_html(ROWS, "utf-8").decode().removeprefix("<html><body>").partition("</body>")[0]
    assert read_grid(f"<table><tr>{sidebar}<td>{table}</td></tr></table>")[:3] == ROWS


def test_a_rowspan_ends_with_its_table():
    page = "<table><tr><td rowspan=3>a<td>b</table><table><tr><td>c<td>d</table>"
    assert read_grid(page) == [["a", "b"], ["c", "d"]]


@pytest.mark.parametrize(
    "hidden", ["<span style='display: none'>5</span>", "<input value=5 hidden>"]
)
def test_hidden_content_of_an_html_cell_is_not_read(hidden):
    page = f"<html><table><tr><td>id<td>mark<tr><td>1<td>8{hidden}</table></html>"
    assert read_grid(page.encode()) == [["id", "mark"], ["1", "8"]]


def test_rows_that_arrive_out_of_order_keep_their_indexes():
    encoder = CellEncoder()
    sheet = encoder.build_sheet("Data", [(index, [f"row {index}"]) for index in (0, 2, 1, 3)])
    assert [encoder.texts[code] for code in sheet.codes[:, 0]] == [f"row {n}" for n in range(4)]
