"""Office and college staff who also teach have only a teacher's rights over their own result."""

import pytest
from django.urls import reverse

from core.campus.models import Role
from evaluation.models import Round
from grading.services import decisions
from tests.grading.helpers import (
    build_threshold_fields,
    build_url,
    decide_grade,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    store_upload,
    submit_form,
)
from tests.support.ratings import (
    TERM,
    get_results,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)

OWN_RESPONSES, OTHER_RESPONSES = (
    make_responses("college", [3] * 5),
    make_responses("teacher", [5, 4, 4, 4, 3]),
)


@pytest.fixture
def upload(office):
    return store_upload(
        office, "ratings", make_ratings_table(OWN_RESPONSES, OTHER_RESPONSES), term=TERM
    )


@pytest.fixture
def round_(upload):
    return Round.objects.get()


@pytest.fixture
def college_staff(users, create_client):
    return create_client(users.college)


@pytest.mark.parametrize(
    ("kind", "rows"),
    [
        ("ratings", make_ratings_table(make_responses("college", [5] * 5))),
        ("ratings", make_ratings_table(make_responses("college", [5] * 5, "invented"))),
        ("supervisor-grades", [["工号", "督导等级"], ["college", "优秀"]]),
    ],
)
def test_nobody_uploads_ratings_or_a_grade_of_themselves(round_, college_staff, kind, rows):
    refused = preview_upload(college_staff, kind, rows, term=TERM)
    assert "Nobody may change their own result" in get_text(
        college_staff.get(refused.get_absolute_url())
    )


def test_ones_own_rows_may_stay_in_a_file_that_leaves_them_as_they_are(round_, college_staff):
    upload_ratings(college_staff, OWN_RESPONSES, make_responses("teacher", [5] * 5))
    assert get_results(round_, "score") == {"college": 60, "teacher": 100}


def test_nobody_undoes_an_upload_that_rates_them(upload, round_, college_staff, users):
    users.college.set_roles([Role.OFFICE, Role.TEACHER])
    response = college_staff.post(reverse("uploads:undo", args=[upload.pk]), follow=True)
    run_queued_jobs()
    assert "Nobody may change their own result" in get_text(response)
    assert get_results(round_, "score") == {"college": 60, "teacher": 80}


def test_ones_own_result_is_on_no_page_until_it_is_published(round_, college_staff, users):
    def get_visible():
        rows = read_workbook_rows(
            college_staff.get(build_url("results", round_), {"download": "xlsx"})
        )[1:]
        return [row[1] for row in rows], "60.00" in get_text(
            college_staff.get(build_url("printout", round_))
        )

    decisions.create_decision(round_, users.college, "fail", "Complaints", users.office)
    run_queued_jobs()
    assert get_visible() == (["teacher"], False)
    assert "Your own result is left out" in get_text(
        college_staff.get(build_url("results", round_))
    )
    assert "Complaints" not in get_text(college_staff.get(build_url("decisions", round_)))
    publish_round(round_, users.office)
    assert get_visible() == (["teacher", "college"], True)
    assert "Your own result is left out" not in get_text(
        college_staff.get(build_url("results", round_))
    )


def test_trying_a_rule_does_not_show_ones_own_score(round_, college_staff, users):
    users.college.set_roles([Role.OFFICE, Role.TEACHER])
    submit_form(
        college_staff, build_url("rule", round_), "try", **build_threshold_fields(95, 85, 75, 65)
    )
    run_queued_jobs()
    rows = read_workbook_rows(college_staff.get(build_url("rule", round_), {"download": "xlsx"}))[
        1:
    ]
    assert [row[0] for row in rows] == ["teacher"]


def test_the_audit_log_does_not_show_a_decision_about_oneself(round_, college_staff, office, users):
    users.college.set_roles([Role.OFFICE, Role.TEACHER])
    decide_grade(office, round_, "college", "fail")
    pages = [get_text(client.get(reverse("roster:audit"))) for client in (office, college_staff)]
    assert ["from Pass to Fail" in page for page in pages] == [True, False]
