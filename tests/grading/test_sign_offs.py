"""A college's sign-off of its part of a draft."""

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from grading.models import SignOff
from grading.queries.sign_offs import get_sign_off_statuses
from grading.services import publication, sign_offs
from tests.grading.helpers import build_url, decide_grade
from tests.support.helpers import get_text, submit_form
from tests.support.ratings import make_responses, publish_round, upload_ratings


@pytest.fixture
def round_(office):
    return upload_ratings(
        office, make_responses("teacher", [4] * 5), make_responses("other_teacher", [5, 3, 3, 3, 3])
    )


@pytest.fixture
def sign_off(round_, create_client):
    return lambda user: submit_form(create_client(user), build_url("results", round_), "sign")


def get_signed_colleges(version):
    return [status.college.name for status in get_sign_off_statuses(version) if status.is_signed]


def test_a_change_voids_only_the_sign_off_of_its_college(office, users, round_, sign_off):
    sign_off(users.college)
    sign_off(users.other_college)
    assert get_signed_colleges(round_.result_versions.get()) == ["Arts", "Science"]
    upload_ratings(office, make_responses("other_teacher", [5] * 5))  # reranks both teachers
    assert get_signed_colleges(round_.result_versions.get()) == ["Science"]
    assert office.get(build_url("publish", round_)).context["warnings"] == [
        "Colleges that have not signed off these results: Arts."
    ]
    upload_ratings(
        office, make_responses("other_teacher", [5, 3, 3, 3, 3])
    )  # the signed figures again
    assert get_signed_colleges(round_.result_versions.get()) == ["Science"]
    sign_off(users.other_college)
    assert office.get(build_url("publish", round_)).context["warnings"] == []


def test_a_published_version_keeps_the_sign_off_that_a_correction_voids(
    office, users, round_, sign_off
):
    sign_off(users.college)
    publish_round(round_, users.office)
    decide_grade(office, round_, "teacher", "fail")
    draft, published = round_.result_versions.all()
    assert (get_signed_colleges(published), get_signed_colleges(draft)) == (["Science"], [])


def test_a_stale_or_repeated_form_signs_nothing(office, users, round_, create_client):
    college, url = create_client(users.college), build_url("sign-off", round_)

    def read_form():
        (status,) = college.get(build_url("results", round_)).context["sign_offs"]
        return {"digest": status.digest}

    stale_form = read_form()
    decide_grade(office, round_, "teacher", "fail")
    assert "have changed" in get_text(college.post(url, stale_form, follow=True))
    form = read_form()
    college.post(url, form)
    assert "already dealt" in get_text(college.post(url, form, follow=True))
    assert SignOff.objects.count() == 1
    with pytest.raises(PermissionDenied):
        sign_offs.sign_off_results(round_, users.office, form["digest"])


def test_the_review_notice_ends_with_the_sign_off(office, users, round_, sign_off, create_client):
    def has_notice():
        return "asks you to review" in get_text(create_client(users.college).get(reverse("home")))

    publication.send_for_review(round_, users.office)
    assert has_notice()
    sign_off(users.college)
    assert not has_notice()
    decide_grade(office, round_, "teacher", "fail")
    assert has_notice()
