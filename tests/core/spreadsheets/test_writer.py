import json
import tempfile
from datetime import UTC, datetime
from decimal import Decimal
from io import BytesIO

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import write_csv, write_xlsx
from core.spreadsheets.writer import MAX_CELL_LENGTH
from tests.core.spreadsheets.factories import make_book

RISKY = ["=1+1", "+86", "-x", "@sum", "#N/A", "007"]


def test_text_stays_text_and_numbers_stay_numbers_in_a_workbook():
    noon = datetime(2026, 1, 3, 12, tzinfo=UTC)
    row = [*RISKY, "bell\x07", np.int64(3), Decimal("1.5"), None, float("nan"), noon]
    data = write_xlsx(["=h"] * len(row), [row], title="T")
    header, cells = openpyxl.load_workbook(BytesIO(data)).active.rows
    assert [cell.value for cell in cells] == [
        *RISKY,
        *["bell", 3, 1.5, None, None, noon.replace(tzinfo=None)],
    ]
    assert {cell.data_type for cell in (*header, *cells[:7])} == {"s"}


def test_a_workbook_has_a_frozen_header_filters_and_fitted_columns():
    rows = iter([["一二三四五六七八九十", 1], ["x", 2]])
    about = [("Method", "=trimmed mean")]
    data = write_xlsx(["Name", "N"], rows, title="2026/27: all", about=about, about_title="About")
    table, notes = openpyxl.load_workbook(BytesIO(data))
    assert (table.title, table.freeze_panes, table.auto_filter.ref) == (
        "2026 27  all",
        "A2",
        "A1:B3",
    )
    assert [table.column_dimensions[name].width for name in "AB"] == [22, 8]
    assert (notes.title, list(notes.values)) == ("About", about)


def test_csv_escapes_formulas_but_not_negative_numbers():
    data = write_csv(["=h", "名"], [[" =1", -2.5], ["@a,b", None]], bom=False)
    assert data.decode() == "'=h,名\r\n'=1,-2.5\r\n\"'@a,b\",\r\n"
    assert write_csv(["a"], [], bom=True) == b"\xef\xbb\xbfa\r\n"


@given(st.lists(st.text('=+-@#,;"\n a0中', min_size=1).map(str.strip), min_size=2, max_size=2))
def test_what_is_written_reads_back(row):
    rows = [["id", "a", "b"], ["1", *(text.replace('="', "=") for text in row)]]
    for data in (write_csv(rows[0], rows[1:], bom=True), write_xlsx(rows[0], rows[1:], title="T")):
        book = make_book(data)
        assert book.get_text_grid(book.sheets[0], slice(None)) == rows


def test_a_stored_problem_is_translated_when_it_is_read():
    message = TranslatableText(
        N_("No %(role)s in %(n)s."), {"role": TranslatableText(N_("name")), "n": 2}
    )
    problem = Problem(message, None, "Data", "B2", "100%")
    stored = Problem.from_json(json.loads(json.dumps(problem.to_json())))
    chinese = {"No %(role)s in %(n)s.": "%(n)s 行缺少%(role)s。", "name": "姓名"}
    assert {stored} == {problem}
    assert stored.render(chinese.get) == 'Data!B2 "100%": 2 行缺少姓名。'


@pytest.mark.parametrize(
    "text", ["长" * (MAX_CELL_LENGTH + 1), "=😀" * 40_000], ids=["bmp", "emoji"]
)
def test_text_too_long_for_a_cell_is_continued_on_another_sheet(text):
    data = write_xlsx(["a", "b"], [["x" * MAX_CELL_LENGTH, text]], title="T")
    table, continued = openpyxl.load_workbook(BytesIO(data))
    start, _, reference = table["B2"].value.partition(" […→ ")
    [rest] = continued.values
    assert (start + "".join(rest), reference) == (text, f"{continued.title}!A1]")
    assert max(len(part.encode("utf-16-le")) for part in (start, *rest)) < 2 * MAX_CELL_LENGTH
    assert table["A2"].value == "x" * MAX_CELL_LENGTH


def test_writing_a_workbook_creates_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    files_seen = []

    def generate_rows():
        for number in range(300):
            files_seen.extend(tmp_path.iterdir())
            yield [number]

    data = write_xlsx(["n"], generate_rows(), title="T")
    assert (files_seen, openpyxl.load_workbook(BytesIO(data)).active.max_row) == ([], 301)
