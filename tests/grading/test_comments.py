"""Reviewing comments, also after a published round's ratings are uploaded again."""

import pytest

from core.uploads.models import Upload
from evaluation.models import ClassRatings, Comment, Round
from evaluation.services.rounds import has_ratings
from tests.grading.helpers import (
    OWN_REPORT_URL,
    build_url,
    get_audit_log,
    get_stages,
    get_table_rows,
    move_teacher,
    undo_upload,
)
from tests.support.helpers import get_text, store_upload, submit_form
from tests.support.ratings import (
    TERM,
    apply_rule,
    get_results,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)

AWAITING_PUBLICATION = "Released, but visible only once the draft is published"


def upload_comments(office, answer, *texts):
    responses = make_responses("teacher", [answer] * 5)
    for response, text in zip(responses, texts, strict=False):
        response[-1] = text
    return store_upload(office, "ratings", make_ratings_table(responses), term=TERM)


def get_statuses(client, round_):
    table = client.get(build_url("comments", round_)).context["table"]
    return sorted(get_table_rows(table, "text", "status"))


def get_visible_comments(teacher):
    return sorted(teacher.get(OWN_REPORT_URL).context["report"].comments)


def press_comment_button(office, round_, text, button):
    listed = office.get(build_url("comments", round_)).context["table"].data
    (comment,) = [comment for comment in listed if comment.text == text]
    office.post(build_url("hide-comment", round_, comment.pk), {button: ""})


def release_comments(office, round_):
    return submit_form(office, build_url("comments", round_), "release", marks_are_in="on")


@pytest.fixture
def round_(office, users):
    upload_comments(office, 4, "Kind", "Rude")
    publish_round(Round.objects.get(), users.office)
    return Round.objects.get()


def test_a_review_after_a_second_upload_applies_to_the_published_report(office, teacher, round_):
    upload_comments(office, 5, "Kind", "Rude")
    release_comments(office, round_)
    assert get_visible_comments(teacher) == ["Kind", "Rude"]
    press_comment_button(office, round_, "Rude", "hide")
    assert get_statuses(office, round_) == [("Kind", "Released"), ("Rude", "Hidden")]
    assert get_visible_comments(teacher) == ["Kind"]


def test_a_review_survives_undoing_the_second_upload(office, teacher, round_):
    second_upload = upload_comments(office, 5, "Kind", "Rude")
    press_comment_button(office, round_, "Rude", "hide")
    release_comments(office, round_)
    undo_upload(office, second_upload)
    assert get_statuses(office, round_) == [("Kind", "Released"), ("Rude", "Hidden")]
    assert get_visible_comments(teacher) == ["Kind"]


def test_a_release_reaches_an_upload_that_neither_version_holds(office, round_):
    upload_comments(office, 5, "Late")
    third_upload = upload_comments(office, 3, "Late")
    release_comments(office, round_)
    undo_upload(office, third_upload)
    assert ("Late", AWAITING_PUBLICATION) in get_statuses(office, round_)


def test_a_published_comment_that_the_draft_lacks_can_be_hidden_for_good(
    office, teacher, round_, users
):
    release_comments(office, round_)
    upload_comments(office, 5, "Kind")
    press_comment_button(office, round_, "Rude", "hide")
    assert get_visible_comments(teacher) == ["Kind"]
    upload_comments(office, 3, "Kind", "Rude")
    assert get_statuses(office, round_) == [("Kind", "Released"), ("Rude", "Hidden")]
    publish_round(round_, users.office, "Late responses")
    assert get_visible_comments(teacher) == ["Kind"]


def test_a_comment_that_only_the_draft_has_is_shown_as_awaiting_publication(
    office, teacher, round_, users
):
    upload_comments(office, 5, "Kind", "Late")
    release_comments(office, round_)
    assert get_statuses(office, round_) == [
        ("Kind", "Released"),
        ("Late", AWAITING_PUBLICATION),
        ("Rude", "Released"),
    ]
    assert get_visible_comments(teacher) == ["Kind", "Rude"]
    publish_round(round_, users.office, "Late responses")
    assert get_visible_comments(teacher) == ["Kind", "Late"]


def test_a_comment_that_appeared_after_the_page_was_read_is_not_released(office):
    small_class = make_responses("teacher", [4] * 3, "small", "Unread")
    round_ = upload_ratings(office, small_class, make_responses("teacher", [4] * 5, comment="Read"))
    url = build_url("comments", round_)
    form_data = office.get(url).context["form"].initial | {"marks_are_in": "on"}
    apply_rule(round_, min_responses=3)
    assert "Read them again." in get_text(office.post(url, form_data, follow=True))
    assert not Comment.objects.filter(released=True).exists()


def test_hiding_and_unhiding_are_audited_without_the_text(office, round_):
    for button in ("hide", "hide", "show"):
        press_comment_button(office, round_, "Rude", button)
    assert get_audit_log()[-3:] == [
        f"Published {round_} v1.",
        f"Hid a comment about Teacher in {round_}.",
        f"Unhid a comment about Teacher in {round_}.",
    ]


def test_a_past_rounds_comments_stay_with_the_college_of_that_round(
    office, round_, users, create_client
):
    round_.result_versions.update(stage="final", appeals_until=None)
    move_teacher(users.teacher, users.arts)
    assert len(get_statuses(create_client(users.college), round_)) == 2
    assert get_statuses(create_client(users.other_college), round_) == []


def test_undoing_a_published_upload_changes_no_report_until_a_correction(
    office, teacher, round_, users
):
    press_comment_button(office, round_, "Rude", "hide")
    release_comments(office, round_)
    undo_upload(office, Upload.objects.get())
    assert get_visible_comments(teacher) == ["Kind"]
    assert get_statuses(office, round_) == [("Kind", "Released"), ("Rude", "Hidden")]
    assert not has_ratings(round_.assignments.get())
    assert list(ClassRatings.objects.values_list("response_count", flat=True)) == [0]
    upload_comments(office, 5, "Rude", "Late")
    release_comments(office, round_)
    publish_round(round_, users.office, "The right file")
    assert get_visible_comments(teacher) == ["Late"]


def test_undoing_a_published_replacement_restores_the_earlier_ratings(office, round_, users):
    second_upload = upload_comments(office, 5, "Late")
    publish_round(round_, users.office, "Late responses")
    undo_upload(office, second_upload)
    assert get_results(round_, "score") == {"teacher": 80}


def test_undoing_an_unpublished_upload_deletes_its_comments(office, round_):
    undo_upload(office, upload_comments(office, 5, "Late"))
    assert sorted(Comment.objects.values_list("text", flat=True)) == ["Kind", "Rude"]


def test_a_file_with_equal_scores_adds_comments_but_drops_none_without_a_correction(
    office, teacher, round_
):
    upload_comments(office, 4, "Kind", "Rude", "Late")
    release_comments(office, round_)
    assert get_stages(round_) == ["published"]
    upload_comments(office, 4)
    assert get_visible_comments(teacher) == ["Kind", "Late", "Rude"]
    assert "Some comments of the published version are not in this draft." in get_text(
        office.get(build_url("results", round_))
    )
