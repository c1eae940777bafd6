"""From an unannounced visit to a printed certificate, in a browser against `xuejian serve`."""

from django.utils import timezone

from core.campus.terms import get_term_code
from tests.grading.test_printing import print_sheets
from tests.support.browser import BrowserSession
from tests.support.ratings import make_ratings_table, make_responses

TERM = get_term_code(timezone.localdate())
STAFF = [
    ["工号", "姓名", "学院", "角色"],
    ["T1", "Made Up One", "Science", "教师"],
    ["T2", "Made Up Two", "Science", "教师"],
    ["D1", "Made Up Observer", "Science", "督导"],
]
CLASSES = [
    ["课程代码", "课程名称", "教学班", "教师工号", "开课学院"],
    ["K-T1", "Optics", "1", "T1", "Science"],
    ["K-T2", "Mechanics", "1", "T2", "Science"],
]


def test_an_unannounced_visit_reaches_a_printed_certificate(page, installation, tmp_path):
    session = BrowserSession(page, installation)
    session.upload_file("Staff", STAFF)
    session.upload_file("Classes", CLASSES, {"Term": TERM})
    link = session.download_invitation_links()["D1"]
    ratings = make_ratings_table(make_responses("T1", [5] * 5), make_responses("T2", [4] * 5))
    session.upload_file("Ratings of teaching", ratings, {"Term": TERM})
    session.expect_text("Made Up One")
    results_url = page.url
    session.click("Rule")
    page.locator("[name=sources-0-weight]").fill("70")
    page.locator("[name=sources-1-name]").fill("督导")
    page.locator("[name=sources-1-weight]").fill("30")
    session.click("See who would change grade", "Adopt the rule below")

    session.accept_invitation(link)
    session.open_menu_entry("Classroom visits")
    session.click("Log a visit")
    page.get_by_role("link", name="Optics").click()
    session.fill({"Total": 80, "Advice for the teacher": "Face the class."})
    session.click("Save")
    session.expect_text("The visit is saved.")

    session.sign_in_as("admin")
    page.goto(results_url)
    session.expect_text("94.00")  # 100 × 70% + 80 × 30%
    session.click("Publish", "Publish")
    session.expect_text("The results are published.")
    session.open_menu_entry("Yearly assessment")
    session.click("Assess a year", "Compute a draft", "Publish", "Publish", "Made Up One")
    session.click(
        "Issue a certificate", "Enter the university's name first. A certificate needs it."
    )
    session.fill({"Name of the university": "Made-up University"})
    session.click("Save")
    session.open_menu_entry("Certificates")
    session.click("Issue certificates")
    session.fill({"Applicants": "T1", "Language of the certificate": "en"})
    session.click("Issue")
    session.expect_text("Certificate of Teaching Evaluation")
    (sheet,) = print_sheets(page, tmp_path / "certificate.pdf")
    text = " ".join(sheet.split())
    assert "Made-up University" in text
    assert f"{TERM} Optics 94.00 1 / 2 University Excellent" in text
    assert "Yearly assessment 94.00 1 / 2 University Excellent" in text
    assert "Face the class" not in text

    serial = text.split()[1]
    session.open_menu_entry("Certificates")
    session.click(serial)
    session.expect_text("agrees with the published results")
    page.goto("about:blank")
