"""Complete workflows, from an empty installation, in a browser against a real `xuejian serve`."""

from datetime import date

import pytest
from playwright.sync_api import expect

from core.campus.terms import get_term_code
from tests.predictor.helpers import build_class_rows, build_past_rows
from tests.support.browser import BrowserSession
from tests.support.ratings import make_ratings_table, make_responses, make_varied_classes
from tests.support.smtp_server import LocalSmtpServer
from tools.fault_injection.servers import wait_until

TEACHERS = [f"T{number:02}" for number in range(12)]
STAFF = [
    ["工号", "姓名", "学院", "角色"],
    *([number, f"Made Up {number}", "Science", "教师"] for number in TEACHERS),
]


@pytest.fixture
def session(page, installation):
    yield BrowserSession(page, installation)
    page.goto("about:blank")


def fill_judgments(session, *cells):
    for field, cell in zip(session.page.locator(".matrix input").all(), cells, strict=True):
        field.fill(cell)


def count_curve_segments(page):
    """Return the number of segments of the live error curve."""
    script = "() => document.querySelector('[data-live] .chart path')?.getAttribute('d')"
    return (page.evaluate(script) or "").count("L")


def test_the_office_publishes_results_and_a_teacher_gets_forecasts(session, page):
    session.expect_text("Getting started")
    session.upload_file("Staff", STAFF)
    link = session.download_invitation_links()["T00"]

    session.open_menu_entry("Schemes")
    session.click("Classroom teaching")
    page.locator("main a[href*='/matrix/']").first.click()
    fill_judgments(session, "1", "2", "4", "2", "4", "2")
    session.expect_text("CR 0.000")
    session.expect_text("36.36%")
    session.click("Adopt these weights")

    # Only attitude, which now weighs 4/11, gets full marks: 100 × 4/11 + 80 × 7/11.
    own_responses = make_responses("T00", [[5, 5, 5] + [4] * 7] * 8)
    session.preview_upload(
        "Ratings of teaching", make_ratings_table(own_responses, *make_varied_classes(TEACHERS[1:]))
    )
    session.expect_text("Responses: 272, in classes: 23, of teachers: 12.")
    session.click("Confirm")
    expect(page.get_by_role("progressbar")).to_be_visible()
    session.click("Continue", "Staff number")
    expect(page.locator(".table tbody tr").first).to_contain_text("Made Up T00")
    expect(page.locator(".chart rect")).to_have_count(5)
    header, first, *others = session.download_rows("Download Excel")
    assert (first[header.index("Score")], first[header.index("Grade")], len(others)) == (
        87.27,
        "Good",
        11,
    )

    session.fill({"Model reference score": "show"})
    session.click("Train a network")
    session.expect_text("Error during training")
    session.expect_text("PSO-BP · swarm")
    page.get_by_text("Advanced").click()
    session.fill({"Preset": "homework", "Most epochs": 100_000, "Goal error": 0})
    session.click("Train")
    first_count = wait_until(lambda: count_curve_segments(page))
    wait_until(lambda: count_curve_segments(page) > first_count)
    session.click("Cancel this run", "See its outputs")
    expect(page.get_by_role("columnheader", name="Model reference grade")).to_be_visible()
    session.click("Publish", "Publish")
    session.expect_text("The results are published.")

    with LocalSmtpServer() as smtp:
        session.open_menu_entry("Mail settings")
        server = {
            "Mail server": smtp.host,
            "Port": smtp.port,
            "Sender's address": "office@example.edu",
        }
        session.fill(
            server
            | {"Send from this hour": 0, "Send until this hour": 24, "Language of mail": "en"}
        )
        page.locator("[name=security]").select_option("none")
        session.click("Save")
        session.open_menu_entry("Alert rules")
        session.fill({"Waiting time in minutes": 0})
        session.click("Save")

        session.accept_invitation(link)
        session.open_menu_entry("My results")
        session.expect_text("87.27")
        expect(page.locator(".chart-legend li")).to_have_text(["This teacher", "Science"])
        assert "T01" not in page.content()
        assert page.request.get(f"{session.site}/rounds/1/").status == 403

        today = date.today()  # noqa: DTZ011 - the term is the same in any time zone
        session.upload_file(
            "Gradebook", build_past_rows(60), {"Term": get_term_code(today, 2), "Course code": "M1"}
        )
        session.upload_file(
            "Gradebook", build_class_rows({"low": 40, "high": 95}), {"Course code": "M1"}
        )
        expect(page.locator(".table tbody tr").first).to_contain_text("Warning")
        expect(page.locator("tbody tr").last).to_contain_text("Encouragement")
        session.expect_text("Its mail waits until the office")
        class_url = page.url
        session.sign_in_as("admin")
        page.goto(class_url)
        assert smtp.received == []
        session.click("Review and confirm", "Confirm the class")
        wait_until(lambda: len(smtp.received) == 2)
    assert smtp.recipients == ["high@example.edu", "low@example.edu"]
    assert "estimate" in smtp.get_text_for("low@example.edu")


def test_a_round_from_experts_matrices_to_an_answered_appeal(session, page):
    experts = [[number, f"Made Up {number}", "Science", "专家"] for number in ("E1", "E2")]
    session.upload_file("Staff", STAFF[:3] + experts)
    links = session.download_invitation_links()
    page.goto(f"{session.site}/schemes/1/experts/ask/")
    session.click("Tick all shown", "Send the requests")

    # The geometric mean of 1 and 9 is 3, so attitude will weigh a half.
    for expert, judgment in (("E1", "1"), ("E2", "9")):
        session.accept_invitation(links[expert])
        session.open_menu_entry("Asked of me")
        page.locator("main a[href*='/matrices/']").first.click()
        fill_judgments(session, judgment, judgment, judgment, "1", "1", "1")
        session.click("Save my judgments")

    session.sign_in_as("admin")
    page.goto(f"{session.site}/schemes/1/experts/weights/")
    session.expect_text("Combined — 0.000 50.00")
    session.click("Adopt the combined weights")
    ratings = make_ratings_table(
        make_responses("T00", [[5, 5, 5] + [3] * 7] * 5, comment="Slow down"),
        make_responses("T01", [5] * 5),
    )
    session.upload_file("Ratings of teaching", ratings)
    session.click("Send for review", "Comments")
    page.get_by_label("marks for this term are in").check()
    session.click("Release the comments", "Results", "Publish", "Publish")

    session.accept_invitation(links["T00"])
    session.click("Read the report")
    session.expect_text("80.00 → Good")
    session.expect_text("Slow down")
    session.click("Appeal")
    session.fill({"Grounds": "Two forms were meant for a colleague."})
    session.click("Send the appeal")

    session.sign_in_as("admin")
    session.expect_text("Appeals to answer")
    session.click("Open", "Made Up T00")
    session.fill({"The office's answer": "We checked, and they were yours."})
    session.click("Send the answer")

    session.sign_in_as("T00")
    session.open_menu_entry("My results")
    session.expect_text("We checked, and they were yours.")
