"""Publishing, correcting, appealing, and releasing comments."""

from datetime import datetime

import pytest
import time_machine
from django.urls import reverse
from django.utils import timezone

from core.campus.models import User
from core.outbox.models import Notification
from evaluation.models import Comment
from grading.models import Appeal
from tests.grading.helpers import (
    OWN_REPORT_URL,
    build_url,
    travel_days,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form, upload_file
from tests.support.ratings import (
    TERM,
    get_results,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)


@pytest.fixture
def round_(office):
    return upload_ratings(
        office, make_responses("teacher", [5, 4, 4, 4, 4]), make_responses("other_teacher", [3] * 5)
    )


def travel_to(local_time):
    return time_machine.travel(timezone.make_aware(datetime.fromisoformat(local_time)).timestamp())


def get_mailed_addresses():
    return sorted(Notification.objects.values_list("deliveries__address", flat=True))


def test_a_teacher_sees_nothing_until_publication_and_then_only_their_own(
    office, round_, teacher, users
):
    own_url, other_url = (
        build_url("report", round_, user.pk) for user in (users.teacher, users.other_teacher)
    )
    office.post(build_url("review", round_))
    assert "No result of yours is published" in get_text(teacher.get(OWN_REPORT_URL))
    assert teacher.get(own_url).status_code == 404
    assert get_mailed_addresses() == ["college@example.edu", "other_college@example.edu"]
    Notification.objects.all().delete()
    submit_form(office, build_url("publish", round_))
    assert "Grade Good" in get_text(teacher.get(OWN_REPORT_URL))
    assert "Score 84.00" in get_text(teacher.get(own_url))
    assert teacher.get(other_url).status_code == 404
    assert get_mailed_addresses() == ["other_teacher@example.edu", "teacher@example.edu"]


def test_college_staff_see_their_own_college_in_the_page_and_its_download(
    round_, users, create_client
):
    college_staff = create_client(users.college)
    page = get_text(college_staff.get(build_url("results", round_), {"college": users.arts.pk}))
    assert "teacher Teacher Science" in page
    assert "Other_Teacher" not in page + get_text(college_staff.get(build_url("printout", round_)))


def test_what_is_published_is_what_the_office_looked_at(office, round_):
    seen_digest = round_.result_versions.get().digest
    upload_ratings(office, make_responses("teacher", [5] * 5))
    response = office.post(build_url("publish", round_), {"digest": seen_digest}, follow=True)
    round_.refresh_from_db()
    assert "have changed since you opened them" in get_text(response)
    assert (round_.result_versions.get().stage, round_.has_been_published) == ("draft", False)


def test_publishing_twice_at_once_publishes_and_mails_once(office, round_):
    form = {"digest": round_.result_versions.get().digest}
    office.post(build_url("publish", round_), form)
    assert "published already" in get_text(
        office.post(build_url("publish", round_), form, follow=True)
    )
    assert len(get_mailed_addresses()) == 2


def test_a_published_result_changes_only_through_a_new_version_with_a_reason(
    office, round_, teacher, users
):
    publish_round(round_, users.office)
    Notification.objects.all().delete()
    upload_ratings(office, make_responses("teacher", [5] * 5))
    assert "Score 84.00" in get_text(teacher.get(OWN_REPORT_URL))
    assert "This field is required" in get_text(submit_form(office, build_url("publish", round_)))
    submit_form(office, build_url("publish", round_), reason="Late forms")
    assert "a correction: Late forms Grade Excellent" in get_text(teacher.get(OWN_REPORT_URL))
    assert round_.result_versions.get(number=1).results.get(teacher=users.teacher).score == 84
    assert get_mailed_addresses() == ["teacher@example.edu"]


def test_a_change_that_is_undone_leaves_no_correction_to_publish(office, round_, users):
    publish_round(round_, users.office)
    late = upload_file(
        office, "ratings", make_ratings_table(make_responses("teacher", [5] * 5)), term=TERM
    )
    office.post(reverse("uploads:undo", args=[late.pk]))
    assert "out of date" in get_text(office.get(build_url("results", round_)))
    run_queued_jobs()
    assert [
        (version.number, version.stage, version.is_stale)
        for version in round_.result_versions.model.objects.all()
    ] == [(1, "published", False)]


@pytest.mark.parametrize(
    ("appeal_time", "appeal_count"), [("2027-01-17 23:59:00", 1), ("2027-01-18 00:00:00", 0)]
)
def test_a_teacher_may_appeal_once_until_the_end_of_the_last_day(
    round_, users, create_client, appeal_time, appeal_count
):
    with travel_to("2027-01-10 00:30:00"):
        publish_round(round_, users.office)
    with travel_to(appeal_time):
        for _ in range(2):
            client = create_client(users.teacher)
            client.post(build_url("new-appeal", round_), {"grounds": "Wrong class"})
    assert Appeal.objects.count() == appeal_count


def test_no_page_promises_mail_without_a_server(office, round_, teacher):
    publish_url = build_url("publish", round_)
    responses = [
        office.post(build_url("review", round_), follow=True),
        office.get(publish_url),
        teacher.get(OWN_REPORT_URL),
        submit_form(office, publish_url),
        teacher.get(build_url("new-appeal", round_)),
    ]
    texts = [get_text(response) for response in responses]
    assert ["No mail server is set" in text for text in texts] == [True, True, False, True, False]
    assert not any("notified" in text for text in texts)


def test_publishing_counts_only_teachers_with_an_address_as_told(office, round_, users, smtp):
    User.objects.filter(pk=users.other_teacher.pk).update(email="")
    url = build_url("publish", round_)
    assert "their own report: 2. Of these, notified: 1." in get_text(office.get(url))
    assert "will be notified: 1. People who cannot" in get_text(submit_form(office, url))


def test_results_become_final_once_appeals_are_closed_and_answered(
    office, round_, teacher, users, create_client
):
    def make_final(days):
        with travel_days(days):
            return get_text(
                create_client(users.other_office).post(build_url("make-final", round_), follow=True)
            )

    publish_round(round_, users.office)
    teacher.post(build_url("new-appeal", round_), {"grounds": "Wrong class"})
    assert "may still appeal" in make_final(1)
    assert "Answer every appeal first." in make_final(8)
    submit_form(
        office, reverse("grading:appeal", args=[Appeal.objects.get().pk]), answer="We checked."
    )
    assert "The results are final." in make_final(8)
    assert "We checked." in get_text(teacher.get(OWN_REPORT_URL))
    assert get_mailed_addresses().count("teacher@example.edu") == 2


def test_nobody_answers_their_own_appeal(office, users, create_client):
    round_ = upload_ratings(create_client(users.other_office), make_responses("office", [5] * 5))
    publish_round(round_, users.office)
    office.post(build_url("new-appeal", round_), {"grounds": "Too low"})
    response = submit_form(
        office, reverse("grading:appeal", args=[Appeal.objects.get().pk]), answer="Agreed"
    )
    assert "their own appeal" in get_text(response)


def test_comments_reach_a_teacher_only_when_released_and_not_hidden(office, teacher, users):
    kind, rude = (
        make_responses("teacher", [5] * 5, comment="Kind"),
        make_responses("teacher", [1] * 5, "2"),
    )
    rude[0][-1] = "Rude"
    round_ = upload_ratings(office, kind, rude)
    publish_round(round_, users.office)
    hide = build_url("hide-comment", round_, Comment.objects.get(text="Rude").pk)
    office.post(hide, {"hide": ""})
    submit_form(office, build_url("comments", round_), "release")
    assert "Kind" not in get_text(teacher.get(OWN_REPORT_URL))
    submit_form(office, build_url("comments", round_), "release", marks_are_in="on")
    page = get_text(teacher.get(OWN_REPORT_URL))
    assert (page.count("Kind × 5"), page.count("Rude")) == (1, 0)
    assert get_results(round_, "responses") == {"teacher": 10}


def test_nobody_reads_or_releases_their_own_comments(office, users, create_client):
    round_ = upload_ratings(
        create_client(users.other_office),
        make_responses("office", [5] * 5, comment="Mine"),
        make_responses("T2", [5] * 5, comment="Theirs"),
    )
    page = get_text(
        submit_form(office, build_url("comments", round_), "release", marks_are_in="on")
    )
    assert "Mine" not in page
    assert set(Comment.objects.filter(released=True).values_list("text", flat=True)) == {"Theirs"}


def test_review_is_asked_only_of_colleges_that_have_results(office):
    round_ = upload_ratings(office, make_responses("teacher", [4] * 5))
    office.post(build_url("review", round_))
    office.post(build_url("review", round_))
    assert get_mailed_addresses() == ["college@example.edu"]
    assert build_url("results", round_) in Notification.objects.get().text


def test_a_proposal_is_pointed_out_before_publication_until_it_is_declined(
    office, round_, users, create_client
):
    decide = build_url("decide", round_, users.teacher.pk)
    submit_form(create_client(users.college), decide, reason="On leave")
    assert "so do not apply: 1." in get_text(office.get(build_url("publish", round_)))
    submit_form(office, build_url("decisions", round_), "withdraw")
    assert "so do not apply" not in get_text(office.get(build_url("publish", round_)))


def test_an_override_whose_grade_was_forgotten_exempts_nobody(office, round_, users):
    decide = build_url("decide", round_, users.teacher.pk)
    page = get_text(submit_form(office, decide, reason="Observed again"))
    assert "The present grade is Good." in page
    assert not round_.decisions.exists()
