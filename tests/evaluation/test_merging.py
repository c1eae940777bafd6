"""Ratings, observations and matrices follow a merge of duplicate staff."""

from collections import Counter

import pytest
from django.utils import timezone
from lxml import html

from core.campus.models import TeachingClass, User
from core.exceptions import ActionNotAllowedError
from core.uploads.services import undo_upload
from evaluation.models import Comment, ExpertMatrix, Observation, Round
from evaluation.services import rounds, schemes
from roster.services.merging import merge_staff
from tests.evaluation.factories import TERM, store_ratings
from tests.support.helpers import preview_upload, run_queued_jobs, submit_preview
from tests.support.ratings import get_results, make_ratings_table, make_responses, publish_round


@pytest.fixture
def duplicate(users):
    return User.objects.create(username="duplicate")


@pytest.fixture
def peer_assignment(users):
    version = schemes.get_builtin_scheme().latest
    return rounds.open_round(TERM).assignments.create(source="peer", version=version)


def test_ratings_are_pooled_and_a_hidden_comment_is_hidden_in_both(users, duplicate):
    classes = [
        make_responses(teacher, [answer] * 5, comment="Rude")
        for teacher, answer in (("teacher", 5), ("duplicate", 3))
    ]
    store_ratings(make_ratings_table(*classes))
    Comment.objects.filter(ratings__teacher=duplicate).update(hidden=True)
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    assert get_results(Round.objects.get(), "score", "responses") == {"teacher": (80, 10)}
    assert set(Comment.objects.values_list("hidden", flat=True)) == {True}


def test_a_class_stored_under_both_records_counts_once(users, duplicate):
    rows = [[*row[:4], "", *row[5:]] for row in make_responses("teacher", [5] * 5)]
    store_ratings(make_ratings_table(rows))
    store_ratings(make_ratings_table([[row[0], "duplicate", *row[2:]] for row in rows]))
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    assert get_results(Round.objects.get(), "responses") == {"teacher": 5}


@pytest.mark.parametrize(
    ("answers", "enrolment", "expected"),
    [
        ([5] * 6, None, (100, 6)),
        ([3] * 4, 5, (100, 6)),
        ([3] * 4, 8, (100, 6)),
        ([3] * 4, 10, (84, 10)),
        pytest.param([3] * 4, 9, (84, 10), id="one late enrolment"),
        pytest.param([3] * 6, 10, (80, 12), id="a fifth more than the enrolment"),
    ],
)
def test_students_who_rated_both_records_count_once(users, duplicate, answers, enrolment, expected):
    copies = make_responses("teacher", answers, comment="Rude")
    copies = [[row[0], "duplicate", *row[2:]] for row in copies]
    store_ratings(make_ratings_table(make_responses("teacher", [5] * 6), copies))
    TeachingClass.objects.update(enrolment=enrolment)
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    round_ = Round.objects.get()
    assert get_results(round_, "score", "responses") == {"teacher": expected}
    commented = round_.result_versions.get().commented_ratings
    assert Comment.objects.filter(ratings__in=commented.all()).count() == len(answers)


def test_unanswered_duplicates_are_deleted_and_answers_move(users, duplicate, peer_assignment):
    create, now = peer_assignment.observations.create, timezone.now()
    create(teacher=users.teacher, rater=users.peer)
    create(teacher=users.teacher, rater=duplicate)
    observation = create(teacher=duplicate, rater=users.peer, points={"1.1": 95}, answered=now)
    matrices = schemes.get_builtin_scheme().matrices
    matrices.create(expert=users.teacher)
    matrix = matrices.create(expert=duplicate, answered=now)
    merge_staff(duplicate, users.teacher, users.office)
    assert list(Observation.objects.values_list("pk", "teacher")) == [
        (observation.pk, users.teacher.pk)
    ]
    assert list(ExpertMatrix.objects.values_list("pk", "expert")) == [(matrix.pk, users.teacher.pk)]


def test_two_answers_to_one_request_block_the_merge(users, duplicate, peer_assignment):
    for teacher in (users.teacher, duplicate):
        peer_assignment.observations.create(
            teacher=teacher, rater=users.peer, points={"1.1": 95}, answered=timezone.now()
        )
    with pytest.raises(ActionNotAllowedError, match="Withdraw it"):
        merge_staff(duplicate, users.teacher, users.office)
    assert Observation.objects.count() == 2


def test_a_class_taken_from_the_duplicate_does_not_hide_the_teacher_s_ratings(users, duplicate):
    def make_class(teacher, answer=5):
        return [[*row[:3], "K1", *row[4:]] for row in make_responses(teacher, [answer] * 5)]

    store_ratings(make_ratings_table(make_class("teacher"), make_class("duplicate", 4)))
    TeachingClass.objects.get().teachers.set([users.teacher, users.other_teacher])
    store_ratings(make_ratings_table(make_class("other_teacher")))
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    assert get_results(Round.objects.get(), "responses") == {"teacher": 10, "other_teacher": 5}


def test_a_file_with_the_merged_number_asks_before_it_creates_the_duplicate_again(
    users, office, duplicate
):
    store_ratings(make_ratings_table(make_responses("duplicate", [5] * 5)))
    merge_staff(duplicate, users.teacher, users.office)
    table = make_ratings_table(make_responses("duplicate", [3] * 5))
    upload = preview_upload(office, "ratings", table, term=TERM)
    assert (upload.status, upload.options["id_questions"]) == (
        "refused",
        {"duplicate": ["teacher"]},
    )
    page = html.fromstring(office.get(upload.get_absolute_url()).text)
    assert [button.get("name") for button in page.find_class("btn-primary")] == ["again"]
    submit_preview(office, upload, "again", **{"id-answer-duplicate": "teacher"})
    submit_preview(office, upload, "confirm")
    assert get_results(Round.objects.get(), "score") == {"teacher": 60}


def test_undoing_the_larger_set_restores_the_one_that_a_merge_dropped(users, duplicate):
    copies = [[row[0], "duplicate", *row[2:]] for row in make_responses("teacher", [3] * 5)]
    store_ratings(make_ratings_table(copies))
    upload = store_ratings(make_ratings_table(make_responses("teacher", [5] * 6)), mode="add")
    TeachingClass.objects.update(enrolment=8)
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    assert get_results(Round.objects.get(), "score", "responses") == {"teacher": (100, 6)}
    undo_upload(upload, users.office)
    run_queued_jobs()
    assert get_results(Round.objects.get(), "score", "responses") == {"teacher": (60, 5)}


def store_repeated_class(teacher, response_count, comment):
    """Store responses about `teacher` in the class of the user "teacher", which has 8 students."""
    rows = make_responses("teacher", [5] * response_count, comment=comment)
    table = make_ratings_table([[row[0], teacher, *row[2:]] for row in rows])
    upload = store_ratings(table, mode="add")
    TeachingClass.objects.update(enrolment=8)
    return upload


def count_comments_by_version():
    """Return the number of copies of each text in each version, latest first."""
    return [
        Counter(version.commented_ratings.values_list("comments__text", flat=True))
        for version in Round.objects.get().result_versions.all()
    ]


@pytest.mark.parametrize("is_published", [False, True])
def test_undoing_an_upload_removes_the_comments_that_a_merge_copied(users, duplicate, is_published):
    store_repeated_class("teacher", 6, "Kept")
    upload = store_repeated_class("duplicate", 5, "Copied")
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()
    if is_published:
        publish_round(Round.objects.get(), users.office)
    undo_upload(upload, users.office)
    run_queued_jobs()
    published = [{"Kept": 6, "Copied": 5}] if is_published else []
    assert count_comments_by_version() == [{"Kept": 6}, *published]


def test_an_undo_removes_the_comments_that_two_merges_copied(users, duplicate):
    third = User.objects.create(username="third")
    store_repeated_class("teacher", 7, "Kept")
    store_repeated_class("duplicate", 6, "Copied once")
    upload = store_repeated_class("third", 5, "Copied twice")
    merge_staff(third, duplicate, users.office)
    merge_staff(duplicate, users.teacher, users.office)
    undo_upload(upload, users.office)
    run_queued_jobs()
    assert count_comments_by_version() == [{"Kept": 7, "Copied once": 6}]
