"""Reports and certificates as Chromium prints them, and the report on a phone."""

import re
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest
from django.contrib.staticfiles import finders
from django.urls import reverse

from core.campus.models import Institution, User
from grading.calculation.certificate_layout import MAX_COMPACT_LINES, MAX_REGULAR_LINES
from grading.models import Certificate
from grading.services import certificates, comments
from tests.grading.helpers import build_url
from tests.support.ratings import make_responses, publish_round, upload_ratings
from tests.support.skip_markers import skip_missing_program

COMMENT_COUNT = 60


@pytest.fixture
def round_(office, users):
    responses = [
        make_responses(number, [4, 5, 3] * (COMMENT_COUNT // 3)) for number in ("T1", "T2")
    ]
    for rows in responses:
        for index, row in enumerate(rows):
            row[-1] = f"start{index} {'the lectures were well paced ' * (2 + index % 9)}end{index}"
    round_ = upload_ratings(office, *responses)
    User.objects.filter(username="T1").update(name='First "</style>')
    comments.release_comments(round_, users.office)
    publish_round(round_, users.office)
    return round_


@pytest.fixture
def open_page(office, request):
    """Return a function that fetches pages with the test client, and shows each in Chromium."""

    def open_pages(*urls):
        bodies = [office.get(url).content for url in urls]  # Playwright's loop bars the ORM
        page = request.getfixturevalue("page")
        for body in bodies:

            def respond(route, _request, body=body):
                path = urlsplit(route.request.url).path
                if path.startswith("/static/"):
                    route.fulfill(path=finders.find(path.removeprefix("/static/")))
                else:
                    route.fulfill(body=body, content_type="text/html")

            page.route("**/*", respond)
            page.goto("http://localhost/")
            yield page

    return open_pages


def print_sheets(page, path):
    """Return the text of each printed sheet."""
    if not shutil.which("pdftotext"):
        skip_missing_program("pdftotext")
    page.pdf(path=path, prefer_css_page_size=True)
    text = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
    return text.stdout.decode().split("\f")[:-1]


def test_printed_reports_name_their_teacher_and_keep_each_comment_whole(
    round_, open_page, tmp_path
):
    pages = open_page(
        build_url("printout", round_) + "?college=null",
        build_url("report", round_, User.objects.get(username="T2").pk),
    )
    sheets = print_sheets(next(pages), tmp_path / "batch.pdf")
    footers = [re.search(r"(T\d) · 2026.* (\d+)\s*$", sheet).groups() for sheet in sheets]
    sheet_count = len(sheets) // 2
    assert sheet_count > 2
    assert footers == [
        (number, str(index + 1)) for number in ("T1", "T2") for index in range(sheet_count)
    ]
    for sheet in sheets:
        assert re.findall(r"start(\d+)", sheet) == re.findall(r"end(\d+)", sheet)
    assert len(re.findall(r"start\d", "".join(sheets))) == 2 * COMMENT_COUNT

    page = next(pages)
    assert re.search(r"T2 · 2026.* 2\s*$", print_sheets(page, tmp_path / "report.pdf")[1])
    page.set_viewport_size({"width": 360, "height": 740})
    bar = page.locator(".answers-cell .answers").first.bounding_box()
    assert bar["width"] > 250
    assert bar["x"] + bar["width"] <= 360
    page.screenshot(path=tmp_path / "phone.png", full_page=True)


def test_the_longest_certificates_take_one_sheet_each(round_, users, open_page, tmp_path):
    Institution.objects.create(pk=1, name="示例大学")
    teacher = User.objects.get(username="T2")
    (issued,) = certificates.issue_certificates([teacher], ["2026-2027"], "zh-hans", users.office)
    row = issued.content["rows"][0] | {"courses": "课" * 24, "group": "示例信息工程学院"}
    for count in (MAX_REGULAR_LINES, MAX_COMPACT_LINES):
        content = issued.content | {"rows": [row] * count, "college": row["group"]}
        Certificate.objects.create(
            serial=count, teacher=teacher, language="zh-hans", content=content, issuer=users.office
        )
    serials = " ".join(Certificate.objects.values_list("serial", flat=True))
    (page,) = open_page(reverse("grading:print-certificates", query={"serials": serials}))
    assert len(print_sheets(page, tmp_path / "certificates.pdf")) == 3


def test_teachers_with_no_college_have_a_batch(office, users):
    round_ = upload_ratings(
        office, make_responses("T1", [5] * 5), make_responses("teacher", [4] * 5)
    )
    reports = office.get(build_url("printout", round_), {"college": "null"}).context["reports"]
    assert [report.result.teacher.username for report in reports] == ["T1"]
