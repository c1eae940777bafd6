"""Issuing certificates, and looking them up."""

import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse

from core.campus.models import Course, Institution, User
from grading.models import Certificate
from grading.services import certificates
from tests.grading.helpers import decide_grade
from tests.support.helpers import get_text
from tests.support.ratings import make_responses, publish_round, upload_ratings

ISSUE_URL = reverse("grading:issue-certificates")


@pytest.fixture
def round_(office, users):
    Institution.objects.create(pk=1, name="Made-up University")
    round_ = upload_ratings(
        office,
        make_responses("teacher", [4] * 5, comment="A remark"),
        make_responses("other_teacher", [5] * 5),
    )
    publish_round(round_, users.office)
    return round_


def issue(client, applicants, language="en"):
    data = {"applicants": applicants, "years": ["2026-2027"], "language": language}
    return client.post(ISSUE_URL, data, follow=True)


def test_a_certificate_states_published_results_only(office, round_):
    upload_ratings(office, make_responses("teacher", [5] * 5), term="2026-2027-2")
    decide_grade(office, round_, "teacher", "fail")
    Course.objects.update_or_create(code="K-teacher", defaults={"name": "Optics"})
    text = get_text(issue(office, "teacher"))
    certificate = Certificate.objects.get()
    assert "2026-2027-1 Optics 80.00 2 / 2 University Good Scores are" in text
    assert "Made-up University" in text
    assert certificate.serial in text
    assert "A remark" not in str(certificate.content)


def test_the_lookup_shows_the_issued_content_and_later_corrections(office, users, round_):
    issue(office, "teacher")
    issue(office, "other_teacher")
    unchanged, corrected = Certificate.objects.all()
    decide_grade(office, round_, "teacher", "fail")
    assert office.get(corrected.get_absolute_url()).context["corrections"] == []
    publish_round(round_, users.office, "A teaching incident")
    Institution.objects.update(name="Renamed University")
    text = get_text(office.get(corrected.get_absolute_url()))
    assert "80.00 (2 / 2) Good → 80.00 (2 / 2) Fail" in text
    assert "Made-up University Certificate" in text
    assert office.get(unchanged.get_absolute_url()).context["corrections"] == []
    for text in (corrected.serial, "编号：" + corrected.serial.replace("-", " － ")):
        table = office.get(reverse("grading:certificates"), {"q": text}).context["table"]
        assert list(table.data) == [corrected]


def test_a_pasted_list_gives_each_applicant_one_certificate_once(office, users, round_):
    User.objects.filter(pk=users.teacher.pk).update(name="张某")
    for _ in range(2):
        response = issue(office, "OTHER_TEACHER\r\nteacher\t张某\r\n\r\n张某")
        issued = [certificate for certificate, _is_compact in response.context["sheets"]]
        assert [certificate.teacher for certificate in issued] == [
            users.other_teacher,
            users.teacher,
        ]
    assert Certificate.objects.count() == 2


@pytest.mark.parametrize(
    ("applicants", "expected"),
    [
        ("teacher\nnobody", "several people: nobody."),
        ("teacher\tExpert", "several people: teacher Expert."),
        ("teacher\nexpert", "No result is published in these years for: Expert (expert)."),
        ("teacher\n" * 201, "at most 200"),
        ("，", "required"),
    ],
    ids=["unknown", "conflicting", "no-result", "too-many", "blank"],
)
def test_a_bad_list_issues_nothing(office, round_, applicants, expected):
    assert expected in get_text(issue(office, applicants))
    assert not Certificate.objects.exists()


def test_issuing_needs_the_office_and_the_name_of_the_university(office, users, round_):
    with pytest.raises(PermissionDenied):
        certificates.issue_certificates([users.teacher], ["2026-2027"], "en", users.college)
    Institution.objects.all().delete()
    assert issue(office, "teacher").context["form"].non_field_errors()
    assert not Certificate.objects.exists()
