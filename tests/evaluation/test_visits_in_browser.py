"""The script that keeps a draft of the visit form."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from evaluation.services import rounds, scheme_assignments, schemes
from tests.evaluation.factories import TERM, build_url, create_class


def test_a_draft_on_a_phone_survives_a_lost_connection_and_is_deleted_once_saved(
    users, create_client, live_server, page, monkeypatch
):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop
    version = schemes.get_builtin_scheme().latest
    scheme_assignments.assign_scheme(rounds.open_round(TERM), "supervisor", version, users.office)
    create_class(users.teacher)
    session = create_client(users.supervisor).cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(live_server.url + build_url("visit-classes", term=TERM))
    page.get_by_role("link", name="Optics").click()
    page.wait_for_load_state()
    form_url, advice = page.url, page.get_by_label("Advice for the teacher")
    page.context.set_offline(True)
    page.get_by_label("Room").fill("A101")
    page.get_by_label("Good", exact=True).first.check()
    advice.fill("Face the class.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no connection.")

    page.context.set_offline(False)
    page.goto("about:blank")
    page.goto(form_url)
    expect(advice).to_have_value("Face the class.")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("The visit is saved.")
    page.wait_for_load_state()
    assert page.evaluate("localStorage.length") == 0
    page.goto(form_url)
    advice.fill("Another draft")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Password").wait_for()
    assert page.evaluate("localStorage.length") == 0
