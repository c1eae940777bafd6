"""Results, decisions and appeals after two accounts of one teacher are merged."""

import pytest

from core.campus.models import User
from core.uploads.models import Upload
from evaluation.models import Comment
from grading.models import Appeal, Result
from roster.services.merging import merge_staff
from tests.grading.helpers import OWN_REPORT_URL, build_url, decide_grade, get_stages, undo_upload
from tests.support.helpers import run_queued_jobs
from tests.support.ratings import get_results, make_responses, publish_round, upload_ratings


@pytest.fixture
def duplicate(users):
    return User.objects.create(username="X9", name="Duplicate", college=users.science)


def merge_into_teacher(duplicate, users):
    merge_staff(duplicate, users.teacher, users.office)
    run_queued_jobs()


def get_published_rows():
    return list(Result.objects.exclude(version__published=None).order_by("pk").values())


def test_a_result_with_its_override_and_appeal_follows_without_a_correction(
    office, teacher, users, duplicate, create_client
):
    round_ = upload_ratings(office, make_responses("X9", [4] * 5))
    decide_grade(office, round_, "X9", "excellent")
    publish_round(round_, users.office)
    create_client(duplicate).post(build_url("new-appeal", round_), {"grounds": "Wrong class"})
    (published_row,) = get_published_rows()
    merge_into_teacher(duplicate, users)
    assert get_published_rows() == [published_row | {"teacher_id": users.teacher.pk}]
    assert get_stages(round_) == ["published"]
    context = teacher.get(OWN_REPORT_URL).context
    assert (context["report"].result.grade, len(context["appeals"])) == ("excellent", 1)


def test_a_version_with_both_accounts_stays_as_published_and_gets_a_correction(
    office, teacher, users, duplicate, create_client
):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("X9", [4] * 5)
    )
    publish_round(round_, users.office)
    create_client(duplicate).post(build_url("new-appeal", round_), {"grounds": "This is me"})
    published_rows = get_published_rows()
    merge_into_teacher(duplicate, users)
    assert get_published_rows() == published_rows
    assert get_results(round_, "score", "version__stage") == {"teacher": (90, "draft")}
    causes = office.get(build_url("results", round_)).context["changes"].causes
    assert causes == ["Duplicate accounts that were merged: 1."]
    assert list(teacher.get(OWN_REPORT_URL).context["appeals"]) == [Appeal.objects.get()]


def test_an_exemption_of_the_duplicate_does_not_exempt_the_teacher(office, users, duplicate):
    round_ = upload_ratings(
        office, make_responses("teacher", [5] * 5), make_responses("X9", [4] * 5)
    )
    decide_grade(office, round_, "X9", "exempt")
    merge_into_teacher(duplicate, users)
    assert get_results(round_, "score", "grade") == {"teacher": (90, "excellent")}
    assert round_.decisions.get().status == "withdrawn"


def test_the_published_comments_of_an_undone_upload_survive_a_merge(office, users, duplicate):
    upload_ratings(office, make_responses("teacher", [4] * 5))
    responses = make_responses("teacher", [5] * 5, comment="Kind")
    publish_round(upload_ratings(office, responses), users.office)
    undo_upload(office, Upload.objects.latest("pk"))
    merge_into_teacher(duplicate, users)
    assert set(Comment.objects.values_list("text", flat=True)) == {"Kind"}
