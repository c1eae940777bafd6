"""A credit warning in Chromium, from the college's confirmation to the student's receipt."""

from playwright.sync_api import expect

from core.campus.models import Student
from predictor.models import CreditWarning
from predictor.services.credit_warnings import request_warning_list
from tests.support.helpers import run_queued_jobs, upload_file
from tests.support.users import create_student_client


def test_a_college_confirms_and_prints_and_the_student_acknowledges(
    live_server, users, office, create_client, monkeypatch, request
):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs a loop
    student = Student.objects.create(number="S1", name="Ann", college=users.science)
    rows = [["学号", "学期", "课程名称", "学分", "成绩"], ["S1", "2025-2026-1", "Algebra", 6, 41]]
    upload_file(office, "transcripts", rows)
    request_warning_list(users.office)
    run_queued_jobs()
    page = request.getfixturevalue("page")
    for client in (create_client(users.college), create_student_client(student)):
        for name, cookie in client.cookies.items():
            page.context.add_cookies(
                [{"name": name, "value": cookie.value, "url": live_server.url}]
            )

    page.goto(f"{live_server.url}/credit-warnings/")
    page.get_by_role("button", name="Confirm warnings: 1").click()
    page.get_by_role("button", name="Print").click()
    page.get_by_role("link", name="Notice to parents").click()
    expect(page.locator(".sheet")).to_contain_text("Algebra")

    page.goto(f"{live_server.url}/my/")
    page.get_by_role("link", name="Orange warning").click()
    page.get_by_role("button", name="I have read this notice").click()
    expect(page.get_by_role("button", name="I have read this notice")).to_have_count(0)
    assert CreditWarning.objects.get().received
