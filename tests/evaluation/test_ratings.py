"""Storing ratings: replacing, adding and undoing."""

import pytest

from core.campus.models import Course, TeachingClass, User
from evaluation.models import ClassRatings, Comment, Round
from evaluation.services import rounds, schemes
from grading.services import rules
from tests.evaluation.factories import add_ratings, get_upload_text, store_ratings, undo_upload
from tests.support.helpers import (
    preview_upload,
    submit_preview,
    to_csv,
    upload_file,
)
from tests.support.ratings import (
    HEADER,
    LEAVES,
    TERM,
    get_results,
    make_ratings_table,
    make_responses,
)

FIVES, THREES = make_responses("T1", [5] * 5), make_responses("T1", [3] * 5)


def upload_ratings(client, *classes, term=TERM, **target):
    """Upload `classes` through the pages, which the shared helper of this name bypasses."""
    upload_file(client, "ratings", make_ratings_table(*classes), term=term, **target)
    return Round.objects.get(term__code=term)


def test_replacing_is_preselected_and_touches_only_the_classes_in_the_file(office):
    store_ratings(make_ratings_table(FIVES, make_responses("T2", [4] * 5)))
    assert get_results(upload_ratings(office, THREES), "score") == {"T1": 60, "T2": 80}


def test_added_responses_join_the_stored_ones_once(office):
    round_ = upload_ratings(office, FIVES)
    add_ratings(office, THREES)
    repeated = preview_upload(office, "ratings", make_ratings_table(THREES), term=TERM)
    assert get_results(round_, "score", "responses") == {"T1": (80, 10)}
    assert repeated.changes == []


def test_a_cumulative_export_cannot_be_added(office):
    store_ratings(make_ratings_table(FIVES))
    assert "count them twice" in get_upload_text(
        office, add_ratings(office, make_responses("T1", [5] * 5 + [3] * 2))
    )


@pytest.mark.parametrize(("undone", "score"), [([2], 80), ([2, 1], 100), ([1], 60), ([1, 2], 100)])
def test_undo_restores_what_was_there_in_any_order(office, undone, score):
    upload = [
        store_ratings(make_ratings_table(make_responses("T1", [count] * 5))) for count in (5, 4, 3)
    ]
    for index in undone:
        undo_upload(office, upload[index])
    assert get_results(Round.objects.get(), "score") == {"T1": score}


def test_undo_deletes_the_round_that_the_upload_opened_and_no_other(office):
    upload = upload_file(office, "ratings", make_ratings_table(FIVES), term=TERM)
    others = [rounds.open_round(TERM, name) for name in ("期中", "期末")]
    undo_upload(office, upload)
    assert list(Round.objects.order_by("pk")) == others
    assert not User.objects.filter(username="T1").exists()
    assert "Undone" in get_upload_text(office, upload)


def test_a_round_whose_rule_was_set_since_survives_its_upload_but_has_no_results(office):
    upload = upload_file(office, "ratings", make_ratings_table(FIVES), term=TERM)
    rules.set_trim(Round.objects.get(), 0.2)
    undo_upload(office, upload)
    assert not Round.objects.get().result_versions.exists()


def test_the_stored_order_is_the_same_whoever_gave_which_response(office):
    for term, answers in (("2025-2026-2", [1, 5, 3, 2, 4]), (TERM, [4, 2, 5, 1, 3])):
        upload_ratings(office, make_responses("T1", answers), term=term)
    first, second = ClassRatings.objects.values_list("answers", flat=True)
    assert bytes(first) == bytes(second)


def test_co_teachers_are_rated_separately(office):
    other = [[row[0], "T2", *row[2:]] for row in THREES]
    assert get_results(upload_ratings(office, FIVES, other), "score") == {"T1": 100, "T2": 60}
    assert TeachingClass.objects.get().teachers.count() == 2


def test_college_staff_upload_only_for_their_own_teachers(office, users, create_client):
    secretary = create_client(users.college)
    assert "has not opened" in get_upload_text(
        secretary, preview_upload(secretary, "ratings", make_ratings_table(FIVES), term=TERM)
    )
    store_ratings(make_ratings_table(make_responses("other_teacher", [5] * 5)))
    refused = preview_upload(
        secretary,
        "ratings",
        make_ratings_table(make_responses("other_teacher", [1] * 5)),
        term=TERM,
    )
    assert "not in your college" in get_upload_text(secretary, refused)
    round_ = upload_ratings(secretary, FIVES, make_responses("teacher", [4] * 5))
    assert get_results(round_, "college__name") == {
        "T1": "Science",
        "teacher": "Science",
        "other_teacher": "Arts",
    }


def test_a_name_alone_is_matched_where_unique_and_asked_about_where_not(office):
    for number, name in (("N1", "Ann Example"), ("N2", "Bo Example"), ("N3", "Bo Example")):
        User.objects.create(username=number, name=name)
    rows = make_ratings_table(
        make_responses("a", [5] * 5, name="Ann Example"),
        make_responses("b", [4] * 5, name="Bo Example"),
    )
    upload = preview_upload(office, "ratings", [[row[0], *row[2:]] for row in rows], term=TERM)
    assert "Several members of staff have this name." in get_upload_text(office, upload)
    submit_preview(office, upload, "again", **{"namesake-0": "N3"})
    submit_preview(office, upload, "confirm")
    assert get_results(Round.objects.get(), "score") == {"N1": 100, "N3": 80}


def test_columns_that_match_no_scheme_can_become_one(office):
    rows = [["Teacher ID", "The pace suited me", "The notes helped"], *[["T1", 5, 4]] * 5]
    upload = preview_upload(office, "ratings", rows, "Lab survey.csv", term=TERM)
    assert "have a new one made from its columns" in get_upload_text(office, upload)
    assert "Problems to settle: 1 " in get_upload_text(office, upload)
    submit_preview(office, upload, "again", scheme="columns")
    submit_preview(office, upload, "confirm")
    round_ = Round.objects.get()
    assert (get_results(round_, "score"), round_.assignments.get().version.name) == (
        {"T1": 90},
        "Lab survey",
    )


def test_each_type_of_course_is_rated_by_its_own_scheme(office):
    round_, flipped = upload_ratings(office, THREES), schemes.get_builtin_scheme("flipped").latest
    round_.assignments.create(source="student", course_type="Flipped", version=flipped)
    Course.objects.create(code="F1", kind="Flipped")
    leaves = [leaf.name for leaf in flipped.tree.leaves]
    wrong = preview_upload(
        office, "ratings", [HEADER, ["S1", "T1", "", "F1", "1", *[5] * 10]], term=TERM
    )
    upload_file(
        office,
        "ratings",
        [["工号", "课程代码", *leaves], *[["T1", "F1", *[5] * 36]] * 15],
        term=TERM,
    )
    assert "rates this type of course by another scheme" in get_upload_text(office, wrong)
    assert get_results(round_, "score", "classes") == {"T1": ((60 * 5 + 100 * 15) / 20, 2)}


def test_class_means_are_scored_with_no_interval(office):
    rows = [
        ["工号", "教学班", "参评人数", *LEAVES],
        ["T1", "1", 30, *[4.5] * 10],
        ["T1", "2", 4, *[1.5] * 10],
    ]
    upload_file(office, "ratings", rows, term=TERM)
    assert get_results(Round.objects.get(), "score", "responses", "low") == {"T1": (90, 30, None)}


def test_a_staff_number_that_is_also_a_header_word_is_a_teacher(office):
    rows = [["工号", *LEAVES], *[["teacher", *[5] * 10]] * 5, *[["T2", *[4] * 10]] * 5]
    upload_file(office, "ratings", rows, term=TERM)
    assert get_results(Round.objects.get(), "responses") == {"teacher": 5, "T2": 5}


def test_a_file_that_was_added_cannot_be_added_again_inside_a_longer_one(office):
    store_ratings(make_ratings_table(make_responses("T1", [5] * 9)))
    add_ratings(office, THREES)
    assert "count them twice" in get_upload_text(
        office, add_ratings(office, make_responses("T1", [3] * 5 + [2]))
    )


@pytest.mark.parametrize(("distinct_count", "status"), [(9, "stored"), (10, "refused")])
def test_one_class_of_varied_responses_shows_that_an_export_is_cumulative(
    office, distinct_count, status
):
    earlier = [[4] * count + [5] * (10 - count) for count in range(distinct_count)]
    store_ratings(make_ratings_table(make_responses("T1", earlier), make_responses("T2", [5] * 40)))
    assert (
        add_ratings(office, make_responses("T1", [*earlier, 3]), make_responses("T2", [4])).status
        == status
    )


def test_adding_says_which_classes_it_leaves_out_as_stored_already(office):
    round_ = upload_ratings(office, make_responses("T1", [5] * 9), make_responses("T2", [5] * 20))
    add_ratings(office, THREES, make_responses("T2", [5] + [4] * 19))
    upload = add_ratings(office, THREES, make_responses("T2", [2]))
    assert "because just these responses are stored already: 1" in get_upload_text(office, upload)
    assert get_results(round_, "responses") == {"T1": 14, "T2": 41}


def test_the_same_responses_without_their_class_names_are_not_counted_twice(office):
    store_ratings(make_ratings_table(FIVES))
    upload = preview_upload(
        office, "ratings", [row[:4] + row[5:] for row in make_ratings_table(FIVES)], term=TERM
    )
    assert "could be counted twice" in get_upload_text(office, upload)


def test_rows_that_name_a_teacher_and_rows_that_number_them_both_count(office):
    User.objects.create(username="T1", name="Ann Example")
    named = [[f"N{row[0]}", "", "Ann Example", *row[3:]] for row in THREES]
    assert get_results(upload_ratings(office, FIVES, named), "score", "responses") == {
        "T1": (80, 10)
    }


def test_a_comment_stays_hidden_or_released_when_a_longer_export_replaces_its_class(office):
    first_export = (
        make_responses("T1", [5] * 3, comment="Kind")
        + make_responses("T1", [1] * 5, comment="Rude")[3:]
    )
    store_ratings(make_ratings_table(first_export))
    Comment.objects.filter(text="Rude").update(hidden=True)
    Comment.objects.update(released=True)
    store_ratings(
        make_ratings_table(first_export + make_responses("T1", [4] * 6, comment="Late")[5:])
    )
    current = Comment.objects.filter(ratings__in=ClassRatings.objects.filter_current())
    assert set(current.values_list("text", "hidden", "released")) == {
        ("Kind", False, True),
        ("Rude", True, True),
        ("Late", False, False),
    }


def test_undo_deletes_the_teachers_classes_and_scheme_that_a_wrong_file_created(office, users):
    def get_state():
        models = (User, Course, TeachingClass)
        return [
            list(model.objects.all()) for model in models
        ], Round.objects.get().assignments.get().version

    rounds.open_round(TERM)
    before = get_state()
    flipped = schemes.get_builtin_scheme("flipped")
    header = ["工号", "课程代码", "教学班", *(leaf.name for leaf in flipped.latest.tree.leaves)]
    rows = [
        header,
        *([teacher, "F1", "1", *[5] * 36] for teacher in ("T1", "teacher") for _ in range(5)),
    ]
    undo_upload(office, upload_file(office, "ratings", rows, term=TERM, scheme=flipped.pk))
    assert get_state() == before


def test_undo_keeps_a_teacher_and_a_class_that_have_been_filled_in_since(office):
    upload = upload_file(
        office, "ratings", make_ratings_table(FIVES, make_responses("T2", [4] * 5)), term=TERM
    )
    User.objects.filter(username="T1").update(email="t1@example.edu")
    TeachingClass.objects.filter(course__code="K-T2").update(enrolment=30)
    undo_upload(office, upload)
    assert list(TeachingClass.objects.values_list("course__code", "teachers__username")) == [
        ("K-T2", "T2")
    ]
    assert User.objects.filter(username="T1").exists()


def test_teachers_given_by_name_alone_load_into_an_empty_installation(installation):
    rows = make_ratings_table(
        make_responses("a", [5] * 5, name="示例甲"), make_responses("b", [4] * 5, name="示例乙")
    )
    (installation.directory / "r.csv").write_bytes(to_csv([row[0], *row[2:]] for row in rows))
    load = ("load", "ratings", "r.csv", "--term", TERM)
    assert "no member of staff has: 2, such as" in installation.run(*load).stderr
    exported = installation.read_table("export", "results", "--term", TERM)
    assert exported == installation.read_table("grade", "r.csv")


def test_a_teacher_known_by_name_alone_is_not_doubled_by_a_file_with_their_number(office):
    rows = make_ratings_table(make_responses("T1", [5] * 5, name="Ann Example"))
    upload_file(office, "ratings", [[row[0], *row[2:]] for row in rows], term=TERM)
    assert store_ratings([[row[0], *row[2:]] for row in rows]).status != "stored"
    numbered = upload_file(office, "ratings", rows, term=TERM)
    assert get_results(Round.objects.get(), "responses") == {"T1": 5}
    undo_upload(office, numbered)
    assert get_results(Round.objects.get(), "responses") == {"Ann Example": 5}
