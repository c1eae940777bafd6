import pytest
from django.core import serializers
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from core.campus.models import AuditEvent, Course, Student, TeachingClass, Term, User
from core.exceptions import InputError
from core.spreadsheets import ParseOptions, load_book
from core.uploads.models import PendingFile, Upload
from evaluation.models import ClassEffect
from evaluation.parsers.mark_pairs import build_template, read_mark_pairs
from tests.evaluation.factories import TERM, build_url, undo_upload
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    submit_preview,
    to_csv,
    upload_file,
)

MARKS = [["学号", "姓名", "期中", "期末"], ["S9001", "甲某", 85, 92.5], ["S9002", "乙某", 91, 80]]


def parse_pairs(rows):
    parsed = read_mark_pairs(load_book(to_csv(rows)), ParseOptions())
    return sorted(
        zip(parsed.earlier.round(6).tolist(), parsed.later.round(6).tolist(), strict=True)
    )


@pytest.mark.parametrize(
    "rows",
    [
        [["学号", "期末", "期中"], ["S1", 90, 70]],
        [["学号", "本学期期中", "上学期期末"], ["S1", 90, 70]],
        [["姓名", "性别", "Test A", "Test B", "备注"], ["甲", "女", 70, 90, "转入"]],
        [["序号", "后测成绩", "作业", "前测成绩"], [1, 90, 55, 70], ["平均分", 90, 55, 70]],
        [["前测", "后测"], [70, 90]],
        [["学号", "考勤", "期中", "期末"], ["S1", "√", 70, "90(补交)"]],
        [["学号", "期中(满分150)", "期末"], ["S1", 105, "90%"], ["S2", "缺考", 60]],
        [["学号", "期中", "期末"], ["Points Possible", 50, 10], ["S1", 35, 9], ["S1", 35, 9]],
        [["学号", "期中", "期末"], ["S1", 0.7, "18/20"]],
    ],
)
def test_ordinary_layouts_give_the_same_pair(rows):
    assert parse_pairs(rows) == [(70, 90)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([["学号", "期末"], ["S1", 90]], "two columns of marks"),
        ([*MARKS, ["S9003", "丙某", 100.5, 80]], 'C4 "100.5": This mark is outside 0 to 100'),
        ([*MARKS, ["S9001", "甲某", 85, 60]], "listed more than once"),
        ([*MARKS, ["S9003", "丙某", 0.85, 80]], "may be a percentage"),
        ([*MARKS, ["满分", "", 100, 100], ["满分", "", 100, 150]], "different full marks"),
        ([["学号", "前测", "后测"], ["S1", 20, 90]], "No mark in this column is above 20"),
        ([["学号", "前测", "后测"], ["S1", 21, ""], ["S2", "", 90]], "^No student has both"),
        ([["学号", "教学班", "前测", "后测"], ["S1", "A", 70, 90], ["S2", "B", 70, 90]], "several"),
    ],
)
def test_an_ambiguous_file_is_refused_by_its_cause(rows, cause):
    with pytest.raises(InputError, match=cause):
        parse_pairs(rows)


@given(
    st.lists(st.tuples(st.integers(21, 100), st.integers(21, 100)), min_size=1, max_size=8),
    st.permutations(range(4)),
)
def test_the_order_of_columns_changes_nothing(marks, order):
    rows = [build_template()[0], *([f"S{index}", "某", *pair] for index, pair in enumerate(marks))]
    assert parse_pairs([[row[column] for column in order] for row in rows]) == sorted(marks)


@pytest.fixture
def teaching_class(users):
    course = Course.objects.create(code="C1", name="Algebra", college=users.science)
    teaching_class = TeachingClass.objects.create(
        term=Term.objects.get_or_create_by_code(TERM), course=course, name="A"
    )
    teaching_class.teachers.add(users.teacher)
    return teaching_class


def test_the_effect_is_shown_with_its_transitions_and_no_student_is_stored(
    users, create_client, teaching_class
):
    teacher = create_client(users.teacher)
    upload_file(teacher, "mark-pairs", MARKS, teaching_class=teaching_class.pk)
    page = get_text(teacher.get(build_url("effect", teaching_class.pk)))
    assert "It never enters a grade." in page
    assert "Effect score 85.00" in page  # the two swap places, so half settle at each level
    assert "≥ 90 0 1 0 0 0 80–89 1 0 0 0 0 70–79 0 0 0 0 0" in page
    stored_rows = [
        row for model in (Upload, ClassEffect, AuditEvent) for row in model.objects.all()
    ]
    dump = serializers.serialize("json", stored_rows)
    assert [trace for trace in ("S9001", "甲某", "92.5") if trace in dump] == []
    assert not PendingFile.objects.exists()
    assert not Student.objects.exists()


def test_among_more_than_two_columns_the_user_picks_and_undo_restores_the_previous(
    office, teaching_class
):
    def get_listed_rows():
        return read_workbook_rows(office.get(build_url("effects", download="xlsx")))[1:]

    upload_file(office, "mark-pairs", MARKS, teaching_class=teaching_class.pk)
    assert (
        preview_upload(office, "mark-pairs", MARKS, teaching_class=teaching_class.pk).changes == []
    )
    rows = [[*row, extra] for row, extra in zip(MARKS, ["月考", 65, 61], strict=True)]
    upload = preview_upload(office, "mark-pairs", rows, teaching_class=teaching_class.pk)
    assert "marks: 期中, 期末, 月考." in get_text(office.get(upload.get_absolute_url()))
    submit_preview(office, upload, "again", **{"layout-2": "earlier", "layout-4": "later"})
    submit_preview(office, upload, "confirm")
    assert get_listed_rows() == [["Algebra A", 60, TERM, "C1", "Teacher"]]
    undo_upload(office, upload)
    assert get_listed_rows() == [["Algebra A", 85, TERM, "C1", "Teacher"]]


def test_only_the_class_s_teachers_and_managers_reach_it(users, create_client, teaching_class):
    assert "Algebra A" in get_text(create_client(users.teacher).get(build_url("effects")))
    assert "Algebra A" not in get_text(create_client(users.college).get(build_url("effects")))
    assert "Algebra A" in get_text(create_client(users.college).get(build_url("effects", q="C1")))
    for outsider in map(create_client, (users.other_teacher, users.other_college)):
        assert outsider.get(build_url("effect", teaching_class.pk)).status_code == 404
        assert "Algebra" not in get_text(outsider.get(build_url("effects", q="C1")))
        response = outsider.post("/uploads/new/mark-pairs/", {"teaching_class": teaching_class.pk})
        assert "Select a valid choice" in get_text(response)


def test_only_a_user_who_still_has_the_class_can_undo_its_effect(
    users, create_client, teaching_class
):
    secretary = create_client(users.college)
    upload = upload_file(secretary, "mark-pairs", MARKS, teaching_class=teaching_class.pk)
    User.objects.filter(pk=users.college.pk).update(college=users.arts)
    assert "may no longer change" in undo_upload(secretary, upload)
    User.objects.filter(pk=users.college.pk).update(college=users.science)
    undo_upload(secretary, upload)
    assert not ClassEffect.objects.exists()


def test_an_empty_list_has_the_search_that_finds_a_first_class(office):
    page = html.fromstring(office.get(build_url("effects")).text)
    assert page.xpath("//main//input[@type='search']/@name") == ["q"]
