"""Holding, folding, filtering and exporting comments, the allegation queue and the word lists."""

import csv
import io

import pytest
from django.core.management import call_command
from django.db import connection
from django.urls import reverse

from core.campus import bulk
from core.campus.models import AuditEvent, Role
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import AllegationRecord, Comment, CommentWordList, RatingBatch
from grading import notices, tasks
from grading.models import Result
from grading.queries import comment_topics
from grading.queries.comments import (
    compute_allegation_key,
    fold_allegations,
    fold_comments,
    get_allegations,
    get_reviewable_comments,
    list_folded_ids,
)
from tests.grading.helpers import OWN_REPORT_URL, build_url, get_table_rows, undo_upload
from tests.support.helpers import (
    get_text,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    upload_file,
)
from tests.support.query_cost import count_sqlite_steps, needs_sqlite
from tests.support.ratings import (
    TERM,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)

INSULT, PHONE, BRIBE = "老师是混 蛋", "电话１３８１２３４０００１", "他收了红包才给高分"
CRITICISM, HOMEWORK, FILLER = "课件太垃圾", "作业太多", "很好"


def make_class(texts, class_name="1", answer=4, teacher="teacher"):
    responses = make_responses(teacher, [answer] * max(5, len(texts)), class_name)
    for response, text in zip(responses, texts, strict=False):
        response[-1] = text
    return responses


def make_classes(answer=4):
    first = [INSULT, PHONE, BRIBE, CRITICISM, HOMEWORK, HOMEWORK, FILLER]
    return make_class(first, answer=answer), make_class([HOMEWORK], "2", answer=5)


@pytest.fixture
def round_(office, users):
    round_ = upload_ratings(office, *make_classes())
    publish_round(round_, users.office)
    return round_


def list_texts(client, round_, **filters):
    table = client.get(build_url("comments", round_), filters).context["table"]
    texts = [comment.text for comment in table.data]
    assert table.paginator.count == len(texts)
    return set(texts)


def get_visible_texts(teacher):
    return set(teacher.get(OWN_REPORT_URL).context["report"].comments)


def release_comments(client, round_):
    submit_form(client, build_url("comments", round_), "release", marks_are_in="on")


def apply_action(client, round_, action, *texts):
    ids = [Comment.objects.filter(text=text).first().pk for text in texts]
    return client.post(build_url("review-comments", round_), {"action": action, "selected": ids})


def get_allegation_url(round_, text=BRIBE):
    key = compute_allegation_key(Comment.objects.filter(text=text).first().pk)
    return build_url("allegation", round_, key)


def export_comments(capsys):
    capsys.readouterr()
    call_command("export", "comments", term=TERM)
    return list(csv.reader(io.StringIO(capsys.readouterr().out)))


def save_words(office, key, words):
    response = office.post(reverse("grading:word-list", args=[key]), {"words": words})
    run_queued_jobs()
    return response


def test_a_release_leaves_out_held_comments_until_each_is_allowed(office, teacher, round_):
    release_comments(office, round_)
    assert get_visible_texts(teacher) == {CRITICISM, HOMEWORK, FILLER}
    apply_action(office, round_, "show", PHONE, BRIBE)
    assert PHONE not in get_visible_texts(teacher)
    release_comments(office, round_)
    assert get_visible_texts(teacher) == {CRITICISM, HOMEWORK, FILLER, PHONE}


def test_the_export_folds_a_courses_classes_and_counts_one_version(office, round_, capsys):
    apply_action(office, round_, "hide", CRITICISM)
    upload_ratings(office, *make_classes(answer=5))
    header, *rows = export_comments(capsys)
    assert header == ["teacher_id", "course", "comment", "count", "status", "flags", "topics"]
    assert rows == sorted(
        ["teacher", "K-teacher", *row]
        for row in [
            (INSULT, "1", "held", "abuse", ""),
            (PHONE, "1", "held", "contact", ""),
            (BRIBE, "1", "held", "allegation", "marking"),
            (CRITICISM, "1", "hidden", "", "slides"),
            (HOMEWORK, "3", "pending", "", "homework"),
            (FILLER, "1", "pending", "filler", ""),
        ]
    )


def test_folded_ids_are_those_of_the_folded_rows_for_any_limit(office, users):
    texts = [HOMEWORK] * 6 + [CRITICISM]
    round_ = upload_ratings(office, make_class(texts), make_class([*texts, PHONE], "2", 5))
    comments = get_reviewable_comments(round_, users.office)
    expected = [comment.pk for comment in fold_comments(round_, comments)]
    assert len(expected) == 3
    for limit in range(1, 5):
        assert list_folded_ids(comments, limit) == expected[:limit]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="the plan is PostgreSQL's")
def test_reviewable_comments_are_selected_without_a_join(round_, users):
    plan = get_reviewable_comments(round_, users.office).explain()
    assert (plan.count("hashed SubPlan"), "Join" in plan, "Loop" in plan) == (2, False, False)


@needs_sqlite
def test_the_cost_of_folding_allegations_grows_linearly(office, users):
    classes = [make_class([BRIBE], answer=5, teacher=f"T{index:04}") for index in range(80)]
    round_ = upload_ratings(office, *classes)
    Comment.objects.filter(pk__in=Comment.objects.all()[:60]).update(flags=0)
    step_counts = []
    for expected_count in (20, 80):
        with count_sqlite_steps() as steps:
            assert len(fold_allegations(round_, get_allegations(round_, None))) == expected_count
        step_counts.append(steps.count)
        Comment.objects.update(flags=CommentFlag.ALLEGATION.value)
    assert step_counts[1] < 5 * step_counts[0]


def test_each_filter_selects_its_comments(office, round_, users):
    listed = {INSULT, PHONE, CRITICISM, HOMEWORK}
    for filters, expected in [
        ({}, listed),
        ({"flag": "filler"}, {FILLER}),
        ({"flag": "contact"}, {PHONE}),
        ({"status": "held"}, {INSULT, PHONE}),
        ({"topic": "slides"}, {CRITICISM}),
        ({"college": users.science.pk, "teacher": "teacher", "course": "K-teacher"}, listed),
        ({"college": users.arts.pk}, set()),
        ({"teacher": "nobody"}, set()),
        ({"course": "K-other"}, set()),
        ({"q": "红包"}, set()),
    ]:
        assert list_texts(office, round_, **filters) == expected, filters


def test_what_a_college_has_read_stays_read_for_the_office_after_another_upload(
    office, round_, users, create_client
):
    apply_action(create_client(users.college), round_, "read", HOMEWORK)
    apply_action(create_client(users.other_college), round_, "read", CRITICISM)
    upload_ratings(office, *make_classes(answer=5))
    assert list_texts(office, round_, status="unread") == {INSULT, PHONE, CRITICISM}


def test_an_action_on_all_matching_rows_is_refused_after_new_comments(office, round_):
    url = build_url("review-comments", round_) + "?status=held"
    seen = office.get(build_url("comments", round_)).context["list_fingerprint"]
    upload_ratings(office, make_class(["Late"], "3"))
    office.post(url, {"action": "hide", "all_matching": seen})
    assert list_texts(office, round_, status="hidden") == set()
    seen = office.get(build_url("comments", round_)).context["list_fingerprint"]
    office.post(url, {"action": "hide", "all_matching": seen})
    assert list_texts(office, round_, status="hidden") == {INSULT, PHONE}


def test_a_college_can_neither_read_nor_allow_an_allegation(round_, users, create_client):
    college, allegation = create_client(users.college), Comment.objects.get(text=BRIBE)
    assert BRIBE not in list_texts(college, round_)
    assert "Allegations with no outcome" not in get_text(college.get("/"))
    response = college.post(build_url("hide-comment", round_, allegation.pk), {"show": ""})
    assert response.status_code == 403


def test_a_teacher_in_the_office_learns_nothing_of_an_allegation_about_themselves(
    office, round_, users, create_client
):
    users.teacher.set_roles([Role.TEACHER, Role.OFFICE])
    accused = create_client(users.teacher)
    assert "Allegations with no outcome" in get_text(office.get("/"))
    assert "Allegations with no outcome" not in get_text(accused.get("/"))
    assert list(accused.get(build_url("allegations", round_)).context["table"].data) == []
    assert accused.get(get_allegation_url(round_)).status_code == 404
    office.post(get_allegation_url(round_), {"outcome": "referred", "note": "To the committee"})
    assert AuditEvent.objects.first().hidden_from == users.teacher


def test_only_the_allegations_of_a_withheld_class_are_read(office, capsys):
    round_ = upload_ratings(office, make_class([BRIBE, BRIBE, INSULT, HOMEWORK])[:4])
    assert "Allegations with no outcome" in get_text(office.get("/"))
    table = office.get(build_url("allegations", round_)).context["table"]
    assert [(comment.text, comment.copy_count) for comment in table.data] == [(BRIBE, 2)]
    assert [row[2:5] for row in export_comments(capsys)[1:]] == [[BRIBE, "2", "held"]]
    office.post(get_allegation_url(round_), {"outcome": "dismissed", "note": "A quotation"})
    assert AllegationRecord.objects.get().outcome == "dismissed"
    assert list_texts(office, round_) == set()


def test_an_outcome_is_recorded_once_and_outlasts_another_upload(office, teacher, round_):
    url = get_allegation_url(round_)
    office.post(url, {"outcome": "referred", "note": "To the committee"})
    office.post(url, {"outcome": "dismissed", "note": "From a stale page"})
    upload = upload_file(office, "ratings", make_ratings_table(*make_classes(5)), term=TERM)
    table = office.get(build_url("allegations", round_)).context["table"]
    assert get_table_rows(table, "text", "outcome") == [(BRIBE, "Referred for investigation")]
    undo_upload(office, upload)
    submit_form(office, url, outcome="dismissed", note="It quotes a case of the course")
    release_comments(office, round_)
    assert BRIBE in get_visible_texts(teacher)
    outcomes = AllegationRecord.objects.values_list("outcome", flat=True)
    assert list(outcomes) == ["referred", "dismissed"]


def test_a_reported_comment_leaves_the_college_and_the_teacher_whatever_the_lists(
    office, teacher, round_, users, create_client
):
    college = create_client(users.college)
    release_comments(college, round_)
    apply_action(college, round_, "report", CRITICISM)
    save_words(office, "slides", "板书")
    assert CRITICISM not in list_texts(college, round_) | get_visible_texts(teacher)
    assert office.get(get_allegation_url(round_, CRITICISM)).status_code == 200


def test_stored_comments_are_screened_and_keep_their_decisions(office, teacher, round_, capsys):
    Comment.objects.update(digest=None, flags=0, topics="")
    RatingBatch.objects.update(screening_digest="")
    Comment.objects.filter(text=INSULT).update(released=True)
    Comment.objects.filter(text=HOMEWORK).update(hidden=True)
    assert list_texts(office, round_) == set()
    tasks.queue_comment_screening()
    run_queued_jobs()
    assert list_texts(office, round_, status="held") == {PHONE}
    assert list_texts(office, round_, status="hidden") == {HOMEWORK}
    assert get_visible_texts(teacher) == {INSULT}


def test_a_release_first_applies_a_changed_list(office, teacher, round_):
    office.post(reverse("grading:word-list", args=["abuse"]), {"words": "作 業，混蛋"})
    assert HOMEWORK not in list_texts(office, round_, status="held")
    page = office.get(build_url("comments", round_))
    office.post(page.request["PATH_INFO"], page.context["form"].initial | {"marks_are_in": "on"})
    assert get_visible_texts(teacher) == set()
    assert HOMEWORK in list_texts(office, round_, status="held")


def test_a_list_stores_only_its_changes_and_can_be_restored(office, round_):
    url = reverse("grading:word-list", args=["abuse"])
    words = office.get(url).context["form"].initial["words"].replace("混蛋, ", "", 1)
    save_words(office, "abuse", f"{words}\n新词")
    assert list(CommentWordList.objects.values_list("added", "removed")) == [(["新词"], ["混蛋"])]
    assert list_texts(office, round_, status="held") == {PHONE}
    assert "words" in save_words(office, "abuse", "...").context["form"].errors
    office.post(url, {"reset": ""})
    assert not CommentWordList.objects.exists()


def test_topics_are_counted_by_college_course_and_teacher(office, round_, users):
    office.post(reverse("grading:new-topic"), {"name": "负担", "words": "太多"})
    run_queued_jobs()
    version, expected = round_.result_versions.get(), {"Homework": 3, "Slides": 1, "负担": 3}
    assert comment_topics.count_topics_by_college(version) == {users.science.pk: expected}
    assert comment_topics.count_topics_by_course(version) == {"K-teacher": expected}
    assert comment_topics.count_topics_by_teacher(version, users.other_college) == {}
    table = office.get(build_url("comment-topics", round_), {"by": "teacher"}).context["table"]
    assert get_table_rows(table, "name", "topic2", "topic8") == [("teacher Teacher", 3, 3)]


def test_the_teacher_reads_folded_comments_by_course_and_topic(office, teacher, round_):
    release_comments(office, round_)
    assert teacher.get(OWN_REPORT_URL).context["report"].comments.topics_by_course == {
        "K-teacher": [
            ("Homework", {HOMEWORK: 3}),
            ("Slides", {CRITICISM: 1}),
            ("Brief remarks", {FILLER: 1}),
        ]
    }


def test_a_released_comment_is_held_once_a_word_list_makes_it_an_allegation(
    office, teacher, round_, capsys
):
    apply_action(office, round_, "show", HOMEWORK)
    release_comments(office, round_)
    save_words(office, "allegation", HOMEWORK)
    assert HOMEWORK not in get_visible_texts(teacher)
    assert [row[4] for row in export_comments(capsys) if row[2] == HOMEWORK] == ["held"]
    office.post(get_allegation_url(round_, HOMEWORK), {"outcome": "dismissed", "note": "Workload"})
    assert HOMEWORK in get_visible_texts(teacher)


def test_allowing_all_pages_reaches_held_comments_only_through_their_filter(office, round_):
    def allow_all_pages(query):
        fingerprint = office.get(build_url("comments", round_)).context["list_fingerprint"]
        url = f"{build_url('review-comments', round_)}?{query}"
        office.post(url, {"action": "show", "all_matching": fingerprint})

    apply_action(office, round_, "hide", CRITICISM)
    allow_all_pages("")
    assert list_texts(office, round_, status="held") == {INSULT, PHONE}
    assert list_texts(office, round_, status="hidden") == {CRITICISM}
    allow_all_pages("status=held")
    assert not list_texts(office, round_, status="held")


@pytest.mark.parametrize(("min_rows", "expected"), [(2, {Comment, Result}), (100, set())])
def test_only_a_large_import_refreshes_the_planners_statistics(
    office, monkeypatch, django_capture_on_commit_callbacks, min_rows, expected
):
    analyzed = set()
    monkeypatch.setattr(bulk, "MIN_ROWS_TO_ANALYZE", min_rows)
    monkeypatch.setattr(bulk, "analyze_tables", lambda *models: analyzed.update(models))
    with django_capture_on_commit_callbacks(execute=True):
        upload_ratings(office, *make_classes())
    assert analyzed & {Comment, Result} == expected


def test_no_allegation_about_a_teacher_with_a_withheld_class_names_its_course(office, capsys):
    seminar = [[*row[:3], "Seminar", *row[4:]] for row in make_class([BRIBE], answer=5)[:4]]
    classes = [make_class(["He takes bribes"], teacher=name) for name in ("teacher", "peer")]
    round_ = upload_ratings(office, seminar, *classes)
    url = build_url("allegations", round_)
    pages = [office.get(page_url).text for page_url in (url, get_allegation_url(round_))]
    assert get_allegation_url(round_) in pages[0]
    assert not any("Seminar" in page or "K-teacher" in page for page in pages)
    assert [row[1:3] for row in read_workbook_rows(office.get(url, {"download": "xlsx"}))[1:]] == [
        ["K-peer", "He takes bribes"],
        ["Not shown", "He takes bribes"],
        ["Not shown", BRIBE],
    ]
    assert [row[:3] for row in export_comments(capsys)[1:]] == [
        ["peer", "K-peer", "He takes bribes"],
        ["teacher", "", "He takes bribes"],
        ["teacher", "", BRIBE],
    ]


def test_the_home_page_counts_each_rounds_comments_up_to_a_limit(
    office, round_, users, monkeypatch
):
    upload_ratings(office, *make_classes(answer=5))  # a draft with a second copy of each
    earlier = upload_ratings(
        office,
        *(make_class([PHONE, PHONE], teacher=name) for name in ("teacher", "other_teacher")),
        make_class([INSULT], teacher="college"),
        make_class([INSULT], "2", answer=5)[:4],
        term="2025-2026-2",
    )
    monkeypatch.setattr(notices, "MAX_COMMENT_COUNT", 3)
    assert [notice.text for notice in notices.get_notices(users.office)][:3] == [
        f"Allegations with no outcome in {round_}: 1.",
        f"Comments held for a decision in {round_}: 2.",
        f"Comments held for a decision in {earlier}: 3+.",
    ]
    assert [notice.text for notice in notices.get_notices(users.college)] == [
        f"Comments held for a decision in {round_}: 2.",
        f"Comments held for a decision in {earlier}: 1.",
    ]
