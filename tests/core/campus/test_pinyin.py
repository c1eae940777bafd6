import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.campus.bulk import insert_rows
from core.campus.models import College, Course, Student
from tests.support.helpers import upload_file


def build_key(model, name):
    return model._meta.get_field("pinyin").build_key(name)


@pytest.mark.parametrize(
    ("model", "name", "expected"),
    [
        (Student, "张三", "zhang1san1 zhangsan zs"),
        (Student, "曾小单", "zeng1xiao3dan1 zengxiaodan zxd"),
        (Student, "单某", "shan4mou3 shanmou sm"),
        (Student, "尉迟某", "yu4chi2mou3 yuchimou ycm"),
        (Student, "吕 某", "lv3mou3 lvmou lm"),
        (Student, "Made Up", "madeup madeup mu"),
        (Student, "", ""),
        (Course, "会计学（A）", "kuai4ji4xue2a kuaijixuea kjxa"),
        (College, "音乐学院", "yin1yue4xue2yuan4 yinyuexueyuan yyxy"),
    ],
)
def test_a_key_holds_the_reading_and_the_initials(model, name, expected):
    assert build_key(model, name) == expected


@given(st.sampled_from([Student, Course]), st.text())
def test_any_name_has_a_key_of_at_most_three_words(model, name):
    assert len(build_key(model, name).split(" ")) <= 3


def test_a_bulk_rename_updates_the_key(db):
    for name in ("张某", "李某"):
        rows = [{"number": "1", "name": name}]
        insert_rows(Student, rows, unique_fields=["number"], update_fields=["name"])
    assert Student.objects.get().pinyin == "li3mou3 limou lm"


def test_a_list_sorts_by_pinyin_and_finds_initials(office):
    upload_file(office, "students", "学号,姓名\n1,张某\n2,曾某\n3,安某\n4,陈某\n".encode())

    def list_names(**parameters):
        table = office.get("/roster/students/", parameters).context["table"]
        return [student.name for student in table.data]

    assert list_names(sort="name") == ["安某", "陈某", "曾某", "张某"]
    assert list_names(sort="-name", q="ZM") == ["张某", "曾某"]
    assert list_names(q="chen") == ["陈某"]
