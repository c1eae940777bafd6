import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.exceptions import InvalidValueError
from core.spreadsheets import cells, normalization


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("5", 5),
        ("５", 5),
        ("5分", 5),
        ("4,0", 4),
        ("4．5", 4.5),
        (".5", 0.5),
        ("-3", -3),
        ("8.5E+1", 85),
    ],
)
def test_numbers_as_people_type_them(text, value):
    assert cells.parse_number(text) == value


@pytest.mark.parametrize(
    "text", ["", "nan", "inf", "1e999", "4 5", "4,5,6", "3-4", "about 4", "9" * 400]
)
def test_what_only_resembles_a_number_is_none(text):
    assert cells.parse_number(text) is None


@pytest.mark.parametrize(
    "text", ["2024001", "２０２４００１", "2024 001", "2024001.0", "2,024,001", "2.024001E+06"]
)
def test_an_id_is_the_same_however_it_was_formatted(text):
    assert cells.parse_identifier(text) == "2024001"


@given(st.from_regex(r"[A-Z]?0*[0-9]{1,18}", fullmatch=True))
def test_a_plain_id_is_never_changed(text):
    assert cells.parse_identifier(text) == text


@pytest.mark.parametrize("text", ["2.02401E+11", "2E+11", "1.10101199001011e+17"])
def test_a_rounded_id_is_refused(text):
    with pytest.raises(InvalidValueError, match="lost digits"):
        cells.parse_identifier(text)


@pytest.mark.parametrize("text", ["10231、10232", "10231,10232", "#N/A", "about 10231"])
def test_a_cell_that_is_not_one_id_is_refused(text):
    with pytest.raises(InvalidValueError, match="not one id"):
        cells.parse_identifier(text)


@pytest.mark.parametrize(
    ("texts", "points"),
    [
        ("非常满意 满意 一般 不满意 非常不满意", [100, 80, 60, 40, 20]),
        ("完全同意 同意 一般 不同意 完全不同意", [100, 80, 60, 40, 20]),
        ("A b Ｃ D E", [100, 80, 60, 40, 20]),
        ("A.很满意 2、满意 一般(3分) (D)不满意 1很不满意", [100, 80, 60, 40, 20]),
        ("优秀 良好 中等 合格 不合格", [95, 85, 75, 65, 50]),
        ("优 Good 中 及格 不及格", [95, 85, 75, 65, 50]),
    ],
)
def test_words_have_their_points(texts, points):
    assert [cells.parse_scale_word(text).points for text in texts.split()] == points


def test_missing_values_tell_not_done_from_excused():
    not_done = ["", "-", "--", "（跳过）", "(空)", "未交", "缺考", "作弊", "取消", "N/A"]
    excused = ["未批改", "请假", "缓考", "免修", "EX"]
    assert all(map(cells.is_missing, not_done + excused))
    assert [text for text in not_done + excused if cells.is_excused(text)] == excused
    assert not any(map(cells.is_missing, ["0", "#N/A", "×"]))


@pytest.mark.parametrize(
    "header",
    [
        "启发 思维",
        "启发\n思维：",
        "8、启发思维",
        "（8）启发思维",
        "⑧启发思维",
        "3.2 启发思维",
        "8启发思维",
        "Q8_启发思维",
        "第8题：启发思维",
        "2、请评价：—启发思维",
        "启发思维得分",
        "启发思维（10分）均分",
        "启发思维 10%",
        "Assignment: 启发思维 (Real)",
        "*启发思维 (150834)",
    ],
)
def test_a_decorated_header_still_matches_its_name(header):
    assert "启发思维" in normalization.list_name_variants((header,))


def test_different_numbers_make_different_names():
    assert (
        len({normalization.normalize_name(header) for header in ["作业1", "作业11", "作业1-1"]})
        == 3
    )


@pytest.mark.parametrize(
    ("path", "top"),
    [
        (("作业（满分40分）",), 40),
        (("作业(20分)",), 20),
        (("Essay /25",), 25),
        (("Quiz [Total Pts: 15 Score] |8812",), 15),
        (("作业(20分)", "得分"), 20),
        (("平时(40分)", "作业"), None),
        (("平时(30%)",), None),
        (("作业 (150834)",), None),
        (("9/14",), None),
    ],
)
def test_full_marks_are_read_only_where_a_header_states_them(path, top):
    assert normalization.parse_full_marks(path, or_points=True) == top
