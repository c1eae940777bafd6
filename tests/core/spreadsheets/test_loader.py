import struct
import subprocess
import sys
from contextlib import suppress
from datetime import date
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.exceptions import InputError
from core.spreadsheets import limits, load_book, loader
from tests.core.spreadsheets.factories import (
    LEFT,
    MERGING_FORMATS,
    UP,
    catch_input_error,
    get_first_grid,
    make_book,
    make_csv,
    make_html,
    make_ods,
    make_xls,
    make_xlsx,
)

ROWS = [["学号", "姓名", "作业"], ["007", "示例甲", 4.5], ["008", "示例乙", 5]]
TEXTS = [["学号", "姓名", "作业"], ["007", "示例甲", "4.5"], ["008", "示例乙", "5"]]


def make_xlsx_with_distant_cell(cell):
    workbook, file = openpyxl.load_workbook(BytesIO(make_xlsx(ROWS))), BytesIO()
    workbook.active[cell] = "x"
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize("make", MERGING_FORMATS)
def test_every_format_gives_the_same_cells_at_their_real_addresses(make):
    rows = [[], [None, "态度", LEFT, "教师"], [None, "007", 4.5, UP], [], [None, 5, None, "甲"]]
    book = load_book(make(rows))
    assert get_first_grid(book) == [
        ["态度", "态度", "教师"],
        ["007", "4.5", "教师"],
        ["5", "", "甲"],
    ]
    assert book.sheets[0].get_address(2, 2) == "D5"


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "gb18030", "utf-16"])
def test_text_is_read_whatever_its_delimiter_and_encoding(delimiter, encoding):
    assert get_first_grid(load_book(make_csv(ROWS, delimiter, encoding))) == TEXTS


def test_commas_in_a_title_and_in_decimals_do_not_hide_the_delimiter():
    book = make_book("Marks, spring\nid;a,b;c\n1;4,0;3,5\n2;4,5;3,0\n")
    assert get_first_grid(book)[2] == ["1", "4,0", "3,5"]


def test_cells_lose_their_padding_and_escapes_but_not_their_meaning():
    rows = [["\u3000甲\u200b ", "'007", True, 1, "#N/A", date(2026, 1, 3), 0.1 + 0.2, 2024e8]]
    assert get_first_grid(make_book(make_xlsx(rows))) == [
        ["甲", "007", "True", "1", "#N/A", "2026-01-03", "0.3", "202400000000"]
    ]
    assert get_first_grid(make_book('="0071",\'=1+1,"很好"的老师\n')) == [
        ["0071", "=1+1", "很好的老师"]
    ]


def test_zeros_that_only_a_format_shows_are_part_of_an_id():
    workbook, file = openpyxl.Workbook(), BytesIO()
    workbook.active["B2"], workbook.active["C2"] = 101, 101
    workbook.active["C2"].number_format = "00000"
    workbook.save(file)
    assert get_first_grid(make_book(file.getvalue())) == [["101", "00101"]]


def test_lines_in_a_web_pages_cell_stay_apart():
    assert get_first_grid(make_book("<table><tr><td>101<br>102<td><b>1</b>03</table>")) == [
        ["101 102", "103"]
    ]


def test_an_unclosed_quote_is_refused_rather_than_consuming_rows():
    [problem] = catch_input_error(make_book, 'id,note\n1,"open\n2,fine\n3,fine\n').problems
    assert (problem.cell, "damaged" in problem.message.render()) == ("A2", True)


@pytest.mark.parametrize(
    "data", [b"", b" \r\n,,\r\n", b"\xef\xbb\xbf", make_xlsx([[]])], ids=range(4)
)
def test_a_file_with_nothing_in_it_is_empty(data):
    assert "empty" in str(catch_input_error(make_book, data))


@pytest.mark.parametrize("make", MERGING_FORMATS)
def test_a_file_that_was_cut_off_is_damaged(make):
    data = make(ROWS * 40)
    assert "damaged" in str(catch_input_error(load_book, data[: len(data) // 2]))


def make_encrypted_xls():
    data = make_xls(ROWS)
    second_record = data.index(b"\xe1\x00\x02\x00")
    return data[:second_record] + b"\x2f\x00\x02\x00\x01\x00" + data[second_record + 6 :]


def make_encrypted_xlsx():
    """Return a compound file whose only stream is named as in an encrypted workbook."""
    plain, secret = (name.encode("utf-16-le") for name in ("Workbook", "EncryptedPackage"))
    return make_xls(ROWS).replace(
        plain.ljust(64, b"\0") + b"\x12", secret.ljust(64, b"\0") + b"\x22"
    )


def make_encrypted_ods():
    return make_ods(ROWS, "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>")


@pytest.mark.parametrize("make", [make_encrypted_xls, make_encrypted_xlsx, make_encrypted_ods])
def test_a_password_is_named(make):
    assert "password" in str(catch_input_error(make_book, make()))


@pytest.mark.parametrize("cell", ["CQ1048576", "XFD1048576"])
def test_a_cell_too_far_away_is_named(cell):
    [problem] = catch_input_error(load_book, make_xlsx_with_distant_cell(cell)).problems
    assert (problem.cell, "too large" in problem.message.render()) == (cell, True)


def test_a_far_cell_within_the_limit_keeps_its_address():
    [sheet] = load_book(make_xlsx_with_distant_cell("C1048576")).sheets
    assert (sheet.codes.shape, sheet.get_address(3, 2)) == ((4, 3), "C1048576")


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unread():
    data = bytearray(make_xlsx(ROWS))
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, limits.MAX_UNPACKED_BYTES)
    assert "unpacked, it is over the limit of 2 GB" in str(
        catch_input_error(load_book, bytes(data))
    )


def test_the_upload_limit_is_exact(monkeypatch):
    data = make_csv(ROWS)
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", len(data))
    assert get_first_grid(load_book(data)) == TEXTS
    assert "larger than the limit" in str(catch_input_error(load_book, data + b"\n"))


@pytest.mark.parametrize("make", [make_csv, make_html])
@pytest.mark.parametrize(
    ("limit", "size", "words"),
    [("MAX_ROWS", 3, "3 rows"), ("MAX_COLUMNS", 3, "3 filled columns"), ("MAX_CELLS", 9, "memory")],
)
def test_the_limits_on_a_table_are_exact(monkeypatch, make, limit, size, words):
    monkeypatch.setattr(limits, limit, size)
    assert get_first_grid(make_book(make(ROWS))) == TEXTS
    assert words in str(catch_input_error(make_book, make([*ROWS, [1, 2, 3, 4]])))


def test_a_parser_that_exceeds_its_timeout_is_killed(monkeypatch):
    monkeypatch.setattr(loader, "BASE_TIMEOUT_SECONDS", 0)
    assert "time limit" in str(catch_input_error(load_book, make_xlsx(ROWS)))


@settings(max_examples=6)
@given(st.sampled_from(MERGING_FORMATS), st.integers(0, 10**6), st.binary(min_size=1, max_size=30))
def test_a_corrupted_file_is_read_or_refused(make, position, noise):
    data = make(ROWS)
    index = position % len(data)
    with suppress(InputError):
        assert load_book(data[:index] + noise + data[index + len(noise) :]).sheets


def test_the_readers_load_no_heavy_library_until_a_file_needs_it():
    script = (
        "import sys, evaluation.parsers.matrices, evaluation.parsers.ratings, roster.parsers,"
        "predictor.parsers.gradebook;"
        "print({'django', 'openpyxl', 'pandas', 'lxml', 'scipy', 'sklearn'} & set(sys.modules))"
    )
    root = Path(__file__).parents[3]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"


def test_each_sheet_of_a_workbook_keeps_its_own_merged_cells():
    wide = [["a", *[LEFT] * 27], list(range(1, 29))]
    book = load_book(make_xlsx(甲=[["a", "b"], [None, "c"]], 乙=wide, 丙=[["a", "b"], [UP, "c"]]))
    assert [book.get_text_grid(sheet, slice(2)) for sheet in book.sheets] == [
        [["a", "b"], ["", "c"]],
        [["a"] * 28, list(map(str, range(1, 29)))],
        [["a", "b"], ["a", "c"]],
    ]


def test_a_sheet_of_only_uncalculated_formulas_is_dropped():
    book = make_book(make_xlsx(数据=ROWS, 汇总=[["=1+1", "=2+2"]]))
    assert [sheet.name for sheet in book.sheets] == ["数据"]
