from itertools import combinations

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from core.identifiers import (
    find_duplicate_pairs,
    match_identifier,
    normalize_identifier,
    resolve_identifiers,
)

STORED = {"00123": "Ann", "T002": "Bo", "T1002": "Cai", "X77": ""}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("123", "00123"),
        ("t002", "T002"),
        ("T1002.", "T1002"),
        ("Ｔ１００２。", "T1002"),
        (" T 1002\u200b", "T1002"),
        ("'0123", "#123"),
        ("000", "0"),
    ],
)
def test_spellings_of_one_id_share_a_key(first, second):
    assert normalize_identifier(first) == normalize_identifier(second)


def test_different_ids_have_different_keys():
    ids = ["T2", "T002", "2", "20", "1-23", "12-3", "123", ".", "-", ""]
    assert len(set(map(normalize_identifier, ids))) == len(ids)


def test_an_exact_match_wins_and_an_ambiguous_spelling_matches_nothing():
    stored = ["123", "00123", "T2"]
    matches = [match_identifier(text, stored) for text in ("123", "00123", "0123", "t2", "9")]
    assert matches == ["123", "00123", None, "T2", None]


def test_another_spelling_with_no_conflicting_name_is_the_stored_person():
    resolution = resolve_identifiers({"123": "ann", "t002": "", "x77.": "Di"}, STORED, {})
    assert resolution.resolved == {"123": "00123", "t002": "T002", "x77.": "X77"}
    assert resolution.questions == {}


@pytest.mark.parametrize(
    ("file_id", "name", "candidate"),
    [
        ("T1020", "Cai", "T1002"),
        ("T1003", "Cai", "T1002"),
        ("T10022", "Cai", "T1002"),
        ("1002", "Cai", "T1002"),
        ("T2", "Bo", "T002"),
        ("123", "Somebody Else", "00123"),
    ],
)
def test_a_doubtful_id_is_a_question_until_it_is_answered(file_id, name, candidate):
    def resolve(answer):
        resolution = resolve_identifiers({file_id: name}, STORED, {file_id: answer})
        assert resolution.questions == {file_id: [candidate]}
        return resolution.resolved.get(file_id)

    answers = ["", "X77", candidate, file_id]
    assert list(map(resolve, answers)) == [None, None, candidate, file_id]


def test_a_similar_id_or_an_equal_name_alone_is_a_new_person():
    resolution = resolve_identifiers({"T1003": "Di", "T9876": "Cai"}, STORED, {})
    assert resolution.resolved == {"T1003": "T1003", "T9876": "T9876"}


def test_namesakes_whom_one_list_names_side_by_side_are_two_people():
    names = {"T1002": "Cai", "T1003": "Cai"}
    assert resolve_identifiers(names, STORED, {}, one_row_per_person=True).questions == {}
    assert resolve_identifiers(names, STORED, {}).questions == {"T1003": ["T1002"]}


def test_stored_people_with_one_key_are_told_apart_by_spelling_then_by_name():
    stored = {"123": "Ann", "00123": "Bo"}
    resolution = resolve_identifiers({"123": "", "00123": "", "0123": "Bo", "123.": ""}, stored, {})
    assert resolution.resolved == {"123": "123", "00123": "00123", "0123": "00123"}
    assert resolution.questions == {"123.": ["00123", "123"]}


def test_new_spellings_in_one_file_are_one_person_unless_their_names_differ():
    names = {"45": "Di", "0045": "Di", "n7.": "Ed", "N7": "", "9": "Flo", "09": "Gil", "K1.": "Hu"}
    assert resolve_identifiers(names, {}, {}).resolved == {
        "45": "0045",
        "0045": "0045",
        "n7.": "N7",
        "N7": "N7",
        "9": "9",
        "09": "09",
        "K1.": "K1",
    }


NAMES_BY_ID = st.dictionaries(st.text("01tT.", min_size=1, max_size=3), st.sampled_from("AB"))


@given(NAMES_BY_ID, NAMES_BY_ID)
def test_no_id_is_read_as_a_person_with_another_name_without_asking(file_names, stored_names):
    resolution = resolve_identifiers(file_names, stored_names, {})
    assert resolution.resolved.keys() | resolution.questions.keys() == file_names.keys()
    names = dict(stored_names)
    for file_id, resolved_id in resolution.resolved.items():
        if file_id in stored_names:
            assert resolved_id == file_id
        else:
            assert names.setdefault(resolved_id, file_names[file_id]) == file_names[file_id]


@given(
    st.dictionaries(
        st.text("012t٣.", min_size=1, max_size=6) | st.text("01", min_size=40, max_size=42),
        st.sampled_from(["Ann", "a nn", "Bo", ""]),
    )
)
@example({"20240017": "Ann", "20240071": "Ann", "2024007": "Ann", "S20240017": "Bo"})
@example({"1" * 40: "Ann", "1" * 39: "Ann", "1" * 45: "Bo", "t" + "1" * 45: "Bo"})
def test_duplicate_pairs_are_the_ids_that_an_upload_would_match_or_ask_about(names):
    def is_similar(first, second):
        resolution = resolve_identifiers({first: names[first]}, {second: names[second]}, {})
        return bool(resolution.questions) or resolution.resolved[first] == second

    expected = [pair for pair in combinations(sorted(names), 2) if is_similar(*pair)]
    assert sorted(find_duplicate_pairs(names)) == expected
