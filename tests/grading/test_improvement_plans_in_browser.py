from axe_playwright_python.sync_playwright import Axe
from django.utils import timezone
from playwright.sync_api import expect

from core.campus.terms import get_term_code
from evaluation.models import Round
from tests.evaluation.factories import create_class, store_ratings
from tests.grading.helpers import build_url
from tests.support.ratings import make_ratings_table, make_responses, publish_round


def store_answers(term, answer):
    store_ratings(make_ratings_table(make_responses("teacher", [answer] * 5)), term)
    return Round.objects.get(term__code=term)


def test_a_low_result_leads_to_a_closed_plan(users, create_client, live_server, page, monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop
    main = page.locator("main")

    def open_as(user, path="/"):
        session = create_client(user).cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + path)

    def click(*names):
        for name in names:
            button, link = (
                main.get_by_role(role, name=name, exact=True) for role in ("button", "link")
            )
            button.or_(link).first.click()

    def open_notice(user, text):
        open_as(user)
        main.locator("li", has_text=text).get_by_role("link").first.click()

    def save_text(label, text):
        page.get_by_label(label).fill(text)
        click("Save")

    previous_term, term = (get_term_code(timezone.localdate(), offset) for offset in (1, 0))
    create_class(users.teacher, term)
    open_as(users.office, build_url("publish", store_answers(previous_term, 2)))
    main.locator("button.btn-primary").click()
    page.wait_for_load_state()

    open_notice(users.college, "Improvement plans to confirm: 1.")
    main.locator("tbody").get_by_role("link").click()
    click("Confirm the plan", "Record the talk")
    save_text("What was discussed", "The pace is too fast.")
    expect(main).to_contain_text("Talks with the teacher")
    plan_path = page.url.removeprefix(live_server.url)
    click("Arrange a visit", "Optics 1班")
    page.get_by_label("Observer").select_option(label="Leader · leader")
    click("Save")
    expect(main).to_contain_text("The visit is arranged.")

    open_notice(users.teacher, "Your own improvement plan is due")
    click("Submit my plan")
    save_text("What you will change", "One worked example in each lesson.")
    expect(main).to_contain_text("First submitted on")

    open_notice(users.leader, "Observations waiting for you: 1.")
    main.locator("tbody").get_by_role("link").click()
    save_text("Advice for the teacher", "The examples help.")
    expect(main).to_contain_text("The visit is saved.")

    publish_round(store_answers(term, 4), users.office)
    open_as(users.college, plan_path)
    click("Close the plan")
    page.get_by_label("Conclusion of the plan").fill("The teaching has improved.")
    click("Close the plan")
    expect(main.locator(".lead-in .tag")).to_have_text("Closed")

    open_as(users.teacher, plan_path)
    expect(main.locator("dd")).to_contain_text(["40.00", "80.00", "+40.00"])
    expect(main.locator(".typed")).to_have_text(
        [
            "The pace is too fast.",
            "One worked example in each lesson.",
            "The examples help.",
            "The teaching has improved.",
        ]
    )
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
