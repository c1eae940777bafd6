"""The scope, identity, term and size rules of ratings and supervisors' grades files."""

import pytest
from django.db import connection

from core.campus.models import AuditEvent, College, Course, TeachingClass, User
from core.exceptions import InputError
from core.spreadsheets import load_book
from core.uploads import pipeline
from core.uploads.models import Upload
from evaluation.importers import ratings as ratings_importer
from evaluation.models import ClassRatings, Comment, Round, SupervisorGrade
from evaluation.queries.ratings import load_rating_sets
from evaluation.services import rounds
from tests.evaluation.factories import add_ratings, get_upload_text, store_ratings, undo_upload
from tests.support.helpers import preview_upload, submit_preview, to_csv, upload_file
from tests.support.ratings import LEAVES, TERM, get_results, make_ratings_table, make_responses

GRADES = [["工号", "督导等级"], ["teacher", "良好"]]


def make_table(*classes):
    """Return five responses per (teacher, course code, course name, college, class name)."""
    header = ["教师工号", "课程代码", "课程名称", "开课学院", "教学班", *LEAVES]
    return [header, *([*fields, *[5] * len(LEAVES)] for fields in classes for _ in range(5))]


def make_shared_class(teacher, answer):
    """Return five responses for `teacher` in the class 1 of the course K1."""
    return [[*row[:3], "K1", *row[4:]] for row in make_responses(teacher, [answer] * 5)]


def get_scores():
    return get_results(Round.objects.get(), "score")


@pytest.fixture
def secretary(users, create_client):
    rounds.open_round(TERM)
    return create_client(users.college)


def test_a_secretary_creates_nothing_outside_their_college(users, secretary):
    Course.objects.create(code="A1", name="Poetry", college=users.arts)
    table = make_table(
        ("teacher", "A1", "Poetry", "", "1"),
        ("teacher", "A2", "Drama", "Arts", "1"),
        ("teacher", "X1", "Magic", "Invented", "1"),
    )
    upload = preview_upload(secretary, "ratings", table, term=TERM)
    assert "Courses outside your college: 3" in get_upload_text(secretary, upload)
    submit_preview(secretary, upload, "confirm")
    assert get_results(Round.objects.get(), "responses") == {"teacher": 15}
    assert list(Course.objects.values_list("code", flat=True)) == ["A1"]
    assert (TeachingClass.objects.count(), College.objects.count()) == (0, 2)


def test_a_secretary_does_not_rename_a_course_on_another_college_s_report(secretary):
    store_ratings(make_table(("other_teacher", "A1", "Poetry", "Arts", "1")))
    upload_file(secretary, "ratings", make_table(("teacher", "A1", "Rubbish", "", "2")), term=TERM)
    (rating_set,) = load_rating_sets(Round.objects.get())
    assert rating_set.course_names["other_teacher", "A1", "1"] == "Poetry"
    assert Course.objects.get().name == "Poetry"


def test_what_a_secretary_creates_is_in_their_college_and_accepts_their_next_file(users, secretary):
    for class_name in ("1", "2"):
        table = make_table(("T1", "S1", "Optics", "", class_name))
        upload_file(secretary, "ratings", table, term=TERM)
    assert User.objects.get(username="T1").college == Course.objects.get().college == users.science
    assert TeachingClass.objects.count() == 2


@pytest.mark.parametrize(
    ("kind", "rows", "model"),
    [
        ("ratings", make_table(("teacher", "S1", "Optics", "", "1")), ClassRatings),
        ("supervisor-grades", GRADES, SupervisorGrade),
    ],
)
@pytest.mark.parametrize("moved", ["college", "teacher"])
def test_undo_needs_the_teachers_in_the_secretary_s_current_college(
    users, secretary, kind, rows, model, moved
):
    upload = upload_file(secretary, kind, rows, term=TERM)
    User.objects.filter(username=moved).update(college=users.arts)
    assert "may no longer change" in undo_upload(secretary, upload)
    assert model.objects.count() == 1
    User.objects.filter(username=moved).update(college=users.science)
    undo_upload(secretary, upload)
    assert not model.objects.exists()


def test_a_secretary_who_left_the_office_cannot_undo_the_opening_of_a_round(users, create_client):
    users.college.set_roles(["college", "office"])
    client = create_client(users.college)
    upload = upload_file(client, "supervisor-grades", GRADES, term=TERM)
    users.college.set_roles(["college"])
    assert "may no longer change" in undo_upload(client, upload)
    assert Round.objects.exists()


def test_undo_deletes_the_colleges_that_a_file_created(office):
    table = make_table(("T1", "X1", "Magic", "Invented", "1"))
    undo_upload(office, upload_file(office, "ratings", table, term=TERM))
    assert list(College.objects.values_list("name", flat=True)) == ["Arts", "Science"]


@pytest.mark.parametrize(
    ("stored_id", "file_id"), [("00123", "123"), ("T002", "t002"), ("T1002", "T1002.")]
)
def test_another_spelling_of_a_staff_number_is_the_same_teacher(office, stored_id, file_id):
    User.objects.create(username=stored_id, name="Ann Example")
    user_count = User.objects.count()
    upload_file(office, "ratings", make_ratings_table(make_responses(file_id, [5] * 5)), term=TERM)
    upload_file(office, "supervisor-grades", [GRADES[0], [file_id, "良好"]], term=TERM)
    assert (get_scores(), User.objects.count()) == ({stored_id: 100}, user_count)
    assert SupervisorGrade.objects.get().teacher.username == stored_id


@pytest.mark.parametrize("answer", ["T1002", "T1020"])
def test_a_similar_id_with_the_same_name_is_asked_about(office, answer):
    User.objects.create(username="T1002", name="Ann Example")
    table = make_ratings_table(make_responses("T1020", [5] * 5, name="Ann Example"))
    upload = preview_upload(office, "ratings", table, term=TERM)
    assert upload.status == "refused"
    submit_preview(office, upload, "again", **{"id-answer-T1020": answer})
    submit_preview(office, upload, "confirm")
    assert get_scores() == {answer: 100}


def test_two_spellings_of_a_student_number_are_one_rater(office):
    rows = make_responses("T1", [5] * 7)
    rows[5][0], rows[6][0] = rows[0][0].lower(), f"{rows[1][0]}."
    upload_file(office, "ratings", make_ratings_table(rows), term=TERM)
    assert ClassRatings.objects.get().response_count == 5


@pytest.mark.parametrize(
    ("term_cell", "status"),
    [
        ("2026-2027-1", "previewed"),
        ("2026-2027学年第一学期", "previewed"),
        ("", "previewed"),
        ("2026-2027-2", "refused"),
        ("2025-2026学年第一学期", "refused"),
    ],
)
@pytest.mark.parametrize(
    ("kind", "rows"),
    [("ratings", make_table(("T1", "S1", "Optics", "", "1"))), ("supervisor-grades", GRADES)],
)
def test_a_file_that_names_another_term_is_refused(office, kind, rows, term_cell, status):
    table = [["学年学期", *rows[0]], *([term_cell, *row] for row in rows[1:])]
    upload = preview_upload(office, kind, table, term=TERM)
    is_explained = f"being uploaded to {TERM}" in get_upload_text(office, upload)
    assert (upload.status, is_explained) == (status, status == "refused")


def test_a_class_given_to_another_teacher_is_previewed_and_counts_once_until_undone(office):
    store_ratings(make_ratings_table(make_shared_class("T1", 5), make_responses("T3", [4] * 5)))
    upload = preview_upload(
        office, "ratings", make_ratings_table(make_shared_class("T2", 3)), term=TERM
    )
    assert "another teacher: 1, such as K1 1 (T1 → T2)" in get_upload_text(office, upload)
    submit_preview(office, upload, "confirm")
    assert get_scores() == {"T2": 60, "T3": 80}
    undo_upload(office, upload)
    assert get_scores() == {"T1": 100, "T3": 80}


def test_a_class_can_be_given_back_to_its_first_teacher(office):
    for teacher in ("T1", "T2", "T1"):
        store_ratings(make_ratings_table(make_shared_class(teacher, 5)))
    assert get_scores() == {"T1": 100}


def test_a_co_teacher_who_was_added_survives_later_files_of_the_other(office):
    store_ratings(make_ratings_table(make_shared_class("T1", 5)))
    add_ratings(office, make_shared_class("T2", 3))
    store_ratings(make_ratings_table(make_shared_class("T2", 4)))
    assert get_scores() == {"T1": 100, "T2": 80}


def test_co_teachers_whom_the_roster_lists_can_come_in_separate_files(users, secretary):
    store_ratings(make_ratings_table(make_shared_class("other_teacher", 5)))
    TeachingClass.objects.get().teachers.add(users.teacher)
    table = make_ratings_table(make_shared_class("teacher", 3))
    assert not upload_file(secretary, "ratings", table, term=TERM).overlaps
    assert get_scores() == {"other_teacher": 100, "teacher": 60}


def test_teachers_of_one_course_do_not_overlap_without_class_names(office):
    for teacher in ("T1", "T2"):
        store_ratings(make_table((teacher, "K1", "Optics", "", "")))
    assert get_scores() == {"T1": 100, "T2": 100}


def test_a_secretary_cannot_take_a_class_from_another_college_s_teacher(secretary):
    store_ratings(make_ratings_table(make_shared_class("other_teacher", 5)))
    rows = make_shared_class("teacher", 3)
    upload = preview_upload(secretary, "ratings", make_ratings_table(rows), term=TERM)
    assert "whose result you may not change" in get_upload_text(secretary, upload)
    add_ratings(secretary, rows)
    assert get_scores() == {"other_teacher": 100, "teacher": 60}


def test_an_officer_can_neither_give_away_their_own_class_nor_take_it_back(office, users):
    store_ratings(make_ratings_table(make_shared_class("other_office", 1)))
    table = make_ratings_table(make_shared_class("T2", 1))
    office.force_login(users.other_office)
    assert preview_upload(office, "ratings", table, term=TERM).status == "refused"
    assert "their own result" in undo_upload(office, store_ratings(table))


def test_a_file_does_not_replace_ratings_that_were_stored_after_its_preview(office):
    def make_rows(answer):
        return make_ratings_table(make_responses("T1", [answer] * 5))

    store_ratings(make_rows(5))
    upload = preview_upload(office, "ratings", make_rows(3), term=TERM)
    store_ratings(make_rows(4))
    assert submit_preview(office, upload, "confirm").status == "previewed"
    assert get_scores() == {"T1": 80}


def test_a_comment_inherits_the_review_of_a_replaced_copy_in_another_class(office):
    store_ratings(make_ratings_table(make_responses("T1", [5] * 5, comment="Rude")))
    Comment.objects.update(hidden=True)
    store_ratings(make_ratings_table(make_responses("T1", [4] * 5)))
    later = [make_responses(teacher, [5] * 5, "2", comment="Rude") for teacher in ("T1", "T2")]
    store_ratings(make_ratings_table(*later))
    current = Comment.objects.filter(ratings__in=ClassRatings.objects.filter_current())
    assert set(current.values_list("ratings__teacher__username", "hidden")) == {
        ("T1", True),
        ("T2", False),
    }


@pytest.mark.parametrize(("constant", "limit"), [("MAX_CLASSES", 2), ("MAX_COMMENTS", 10)])
def test_a_file_is_accepted_at_a_limit_and_refused_above_it(office, monkeypatch, constant, limit):
    table = make_ratings_table(*(make_responses("T1", [5] * 5, name, "Kind") for name in "AB"))
    monkeypatch.setattr(ratings_importer, constant, limit)
    assert preview_upload(office, "ratings", table, term=TERM).status == "previewed"
    monkeypatch.setattr(ratings_importer, constant, limit - 1)
    refused = preview_upload(office, "ratings", table, term=TERM)
    assert f"One file may have at most {limit - 1}." in get_upload_text(office, refused)


def test_responses_are_compared_before_the_write_transaction_begins(office, monkeypatch):
    def record_depth(*arguments):
        depths.append(len(connection.atomic_blocks))
        return find_overlap(*arguments)

    store_ratings(make_ratings_table(make_responses("T1", [5] * 5)))
    depths, find_overlap = [], ratings_importer.find_overlap
    monkeypatch.setattr(ratings_importer, "find_overlap", record_depth)
    table = make_ratings_table(make_responses("T1", [3] * 5), make_responses("T2", [5] * 5))
    upload_file(office, "ratings", table, term=TERM)
    assert depths == [len(connection.atomic_blocks)] * 2  # once each for the preview and the import


def test_a_command_must_be_told_what_to_do_with_another_teacher_s_ratings(db):
    def load(teacher, **options):
        upload = Upload(kind="ratings", file_name="file.csv", options={"term": TERM, **options})
        book = load_book(to_csv(make_ratings_table(make_shared_class(teacher, 5))))
        pipeline.commit_import(upload, pipeline.parse_upload(upload, book))

    load("T1")
    with pytest.raises(InputError, match="Give --replace or --add"):
        load("T2")
    load("T2", mode="replace")
    assert ClassRatings.objects.filter_current().get().teacher.username == "T2"


def get_class_teachers():
    return list(User.objects.filter(classes__name="1").values_list("username", flat=True))


def test_a_class_given_to_another_teacher_follows_in_the_roster_until_undone(office):
    store_ratings(make_ratings_table(make_shared_class("teacher", 5)))
    table = make_ratings_table(make_shared_class("T2", 3))
    upload = preview_upload(office, "ratings", table, term=TERM)
    assert "who can open their gradebook: 1, such as K1 1." in get_upload_text(office, upload)
    submit_preview(office, upload, "confirm")
    assert get_class_teachers() == ["T2"]
    undo_upload(office, upload)
    assert get_class_teachers() == ["teacher"]
    add_ratings(office, make_shared_class("T2", 3))
    assert get_class_teachers() == ["teacher"]


def test_undo_keeps_the_teachers_that_a_class_was_given_since(office, users):
    store_ratings(make_ratings_table(make_shared_class("teacher", 5)))
    upload = store_ratings(make_ratings_table(make_shared_class("T2", 3)))
    TeachingClass.objects.get().teachers.set([users.other_teacher])
    undo_upload(office, upload)
    assert get_class_teachers() == ["other_teacher"]


def test_a_secretary_changes_no_teacher_of_another_college_s_class(users, secretary):
    Course.objects.create(code="K1", college=users.arts)
    store_ratings(make_ratings_table(make_shared_class("teacher", 5)))
    upload_file(secretary, "ratings", make_ratings_table(make_shared_class("T2", 3)), term=TERM)
    assert (get_scores(), get_class_teachers()) == ({"T2": 60}, ["teacher"])


@pytest.mark.parametrize("last_teacher", ["T2", "T3"])
def test_an_undo_out_of_order_does_not_score_two_teachers_for_one_class(office, last_teacher):
    _first, second, third = (
        store_ratings(make_ratings_table(make_shared_class(teacher, answer)))
        for teacher, answer in (("T1", 5), ("T2", 4), (last_teacher, 3))
    )
    text = undo_upload(office, second)
    assert get_scores() == {last_teacher: 60}
    assert "Undo that one first" in text
    undo_upload(office, third)
    undo_upload(office, second)
    assert (get_scores(), get_class_teachers()) == ({"T1": 100}, ["T1"])


@pytest.mark.parametrize(("later_class", "expected"), [("2", []), ("1", ["teacher"])])
def test_undo_deletes_a_created_class_unless_a_later_upload_lists_it(office, later_class, expected):
    upload = store_ratings(make_ratings_table(make_shared_class("teacher", 5)))
    rows = [["课程代码", "教学班", "课程名称"], ["K1", later_class, "Optics"]]
    upload_file(office, "classes", rows, term=TERM)
    undo_upload(office, upload)
    assert get_class_teachers() == expected


def get_roles(username):
    return User.objects.get(username=username).roles


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("ratings", make_table(("expert", "S1", "Optics", "", "1"))),
        ("supervisor-grades", [GRADES[0], ["expert", "良好"]]),
    ],
)
def test_only_the_office_s_file_gives_the_teacher_role_and_undo_revokes_it(
    office, secretary, kind, rows
):
    upload = upload_file(secretary, kind, rows, term=TERM)
    assert get_roles("expert") == {"expert"}
    undo_upload(secretary, upload)

    upload = upload_file(office, kind, rows, term=TERM)
    assert get_roles("expert") == {"expert", "teacher"}
    assert "People who gain the role “Teacher”: 1." in get_upload_text(office, upload)
    assert "Gave expert the role “Teacher”." in map(str, AuditEvent.objects.all())
    undo_upload(office, upload)
    assert get_roles("expert") == {"expert"}


def test_undo_keeps_the_teacher_role_that_a_later_file_needs(office):
    first, _second = (
        store_ratings(make_table(("expert", code, code, "", ""))) for code in ("S1", "S2")
    )
    undo_upload(office, first)
    assert get_roles("expert") == {"expert", "teacher"}
