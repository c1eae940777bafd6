import pytest

from core.spreadsheets import ParseOptions, write_xlsx
from roster import parsers
from roster.parsers import ClassRow, StaffRow, StudentRow, read_classes, read_staff, read_students
from tests.core.spreadsheets.factories import (
    LEFT,
    UP,
    catch_input_error,
    list_notes,
    list_problems,
    make_book,
    make_xlsx,
)


def parse_file(reader, source):
    return reader(make_book(source), ParseOptions())


def test_a_column_that_the_file_lacks_is_none_and_a_blank_cell_is_empty():
    [row] = parse_file(
        read_students, "名单\n序号,学号,姓名,邮箱\n1,007,示例　甲,\n合计,1人,,\n"
    ).rows
    assert (row, row.cell) == (StudentRow("007", "示例甲", email=""), "B3")


def test_a_students_contacts_are_told_apart_by_their_groups():
    rows = [
        ["学号", "姓名", "辅导员", LEFT, LEFT, "邮箱（家长）", "E-mail"],
        [UP, UP, "工号", "姓名", "邮箱", UP, UP],
        [2024001, "示例甲", 9001, "示例师", "c@example.com", "p@example.com", "S＠example.com"],
    ]
    assert parse_file(read_students, make_xlsx(rows)).rows == [
        StudentRow(
            "2024001",
            "示例甲",
            email="s@example.com",
            counsellor_id="9001",
            counsellor_name="示例师",
            counsellor_email="c@example.com",
            parent_email="p@example.com",
        )
    ]


def test_a_bad_address_is_noted_and_blocks_no_row():
    students = parse_file(
        read_students, "学号,姓名,邮箱\n1,示例甲,a@example.com\n2,示例乙,b.example.com\n"
    )
    assert [row.email for row in students.rows] == ["a@example.com", "b.example.com"]
    assert list_notes(students) == ["Email addresses that look wrong: 1. The first is in C3."]


def test_repeated_rows_must_agree():
    text = "学号,姓名,班级\n1,示例甲,\n1,示例甲,一班\n"
    assert parse_file(read_students, text).rows == [StudentRow("1", "示例甲", class_name="一班")]
    error = catch_input_error(parse_file, read_students, text + "2,示例乙,\n2,示例丙,\n")
    assert [cell for cell, _ in list_problems(error)] == ["B4", "B5"]


def test_the_first_two_columns_are_required():
    assert "Student's name" in str(
        catch_input_error(parse_file, read_students, "学号,邮箱\n1,a@example.com\n")
    )
    error = catch_input_error(parse_file, read_students, "学号,姓名\n1,示例甲\n,示例乙\n3,\n")
    assert [cell for cell, _ in list_problems(error)] == ["A3", "B4"]
    assert "empty" in str(catch_input_error(parse_file, read_students, "学号,姓名\n"))


def test_staff_hold_every_role_that_their_rows_give():
    text = "职工号,姓名,角色\n01,示例甲,教师兼督导\n01,示例甲,院长、Expert\nadmin,示例乙,\n"
    assert parse_file(read_staff, text).rows == [
        StaffRow("01", "示例甲", roles=frozenset({"teacher", "supervisor", "college", "expert"})),
        StaffRow("admin", "示例乙", roles=frozenset()),
    ]
    error = catch_input_error(parse_file, read_staff, "工号,姓名,角色\n01,示例甲,门卫\n")
    assert list_problems(error) == [("C2", "This is not a known role.")]


def test_a_class_may_list_its_teachers_in_a_cell_or_in_rows():
    rows = [
        ["课程号", "教学班名称", "课程名称", "教师工号", "选课人数"],
        ["K1", "01", "写作：数据汇总", "101，102\n103", "45人"],
        [UP, UP, UP, 104, UP],
        ["K1", "02", "写作：数据汇总", None, None],
    ]
    assert parse_file(read_classes, make_xlsx(rows)).rows == [
        ClassRow(
            "K1", "01", "写作：数据汇总", teacher_ids=("101", "102", "103", "104"), enrolment=45
        ),
        ClassRow("K1", "02", "写作：数据汇总", teacher_ids=()),
    ]
    error = catch_input_error(
        parse_file, read_classes, "课程代码,教学班,工号,选课人数\nK1,01,1.1E+11,4.5\n"
    )
    assert [cell for cell, _ in list_problems(error)] == ["C2", "D2"]


@pytest.mark.parametrize("kind", ["students", "staff", "classes"])
def test_a_template_reads_back_with_every_column_understood(kind):
    data = write_xlsx(*getattr(parsers, kind).build_template(), title="T")
    [row] = parse_file(getattr(parsers, f"read_{kind}"), data).rows
    assert {name for name, value in vars(row).items() if not value} <= {"academic_year", "term"}


@pytest.mark.parametrize(
    ("cell", "ids"),
    [
        ("001/示例甲/讲师;002/示例乙/教授", ("001", "002")),
        ("示例甲[001]，示例乙（T2）", ("001", "T2")),
        ("001/002", ("001", "002")),
        ("10,231", ("10231",)),
        ("10\u00a0231", ("10231",)),
        ("101,102", ("101", "102")),
        ("待定", ()),
    ],
)
def test_names_and_titles_beside_a_teachers_id_are_no_teachers(cell, ids):
    [row] = parse_file(
        read_classes, [["课程代码", "教学班", "教师工号"], ["K1", "一班", cell]]
    ).rows
    assert row.teacher_ids == ids


def test_a_name_in_place_of_a_teachers_id_is_refused():
    error = catch_input_error(
        parse_file, read_classes, "课程代码,教学班,教师工号\nK1,一班,001、示例乙\n"
    )
    assert list_problems(error) == [("C2", "This is a name, not an id.")]


@pytest.mark.parametrize(
    ("cells", "is_noted"),
    [("甲--乙-", True), ("甲-乙-", False), ("-甲--乙", False), ("甲-甲--", False)],
)
def test_merged_cells_that_a_csv_has_lost_are_named_and_not_guessed(cells, is_noted):
    classes = [cell.strip("-") for cell in cells]
    lines = [f"{number},示例,{name}" for number, name in enumerate(classes, 1)]
    parsed = parse_file(read_students, "\n".join(["学号,姓名,班级", *lines]))
    assert [row.class_name for row in parsed.rows] == classes
    assert ["is blank in 3 rows" in note.render() for note in parsed.report.notes] == [
        True
    ] * is_noted


@pytest.mark.parametrize("reader", [read_staff, read_students])
@pytest.mark.parametrize(
    ("headers", "cells", "expected"),
    [
        (["First Name", "Last Name"], ["Ada", "Example"], "Ada Example"),
        (["Surname", "Given name"], ["Example", "Ada Mae"], "Ada Mae Example"),
        (["First Name", "Last Name"], ["示例", "欧阳"], "欧阳示例"),
        (["姓", "名"], ["张", "示例"], "张示例"),
        (["姓氏", "名字"], ["张", "示例"], "张示例"),
        (["first_name", "last_name"], ["Ada", ""], "Ada"),
        (["Name", "Surname"], ["Ada", "Example"], "Ada Example"),
        (["Name", "Surname"], ["Ada Example", "Example"], "Ada Example"),
        (["姓名", "First Name", "Last Name"], ["张示例", "Shili", "Zhang"], "张示例"),
    ],
)
def test_given_and_family_names_are_joined_in_the_order_of_their_script(
    reader, headers, cells, expected
):
    rows = [["ID", *headers], ["1001", *cells]]
    for source in (rows, make_xlsx(rows)):
        assert [row.name for row in parse_file(reader, source).rows] == [expected]


def test_split_names_are_required_and_must_agree():
    text = "学号,姓,名\n1,张,示例\n2,,\n1,李,示例\n"
    error = catch_input_error(parse_file, read_students, text)
    assert sorted(cell for cell, _ in list_problems(error)) == ["B3", "C2", "C4"]
    assert "only a part" in str(catch_input_error(parse_file, read_students, "学号,姓\n1,张\n"))
