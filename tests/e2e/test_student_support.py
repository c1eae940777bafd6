"""A counsellor on a phone, from a student's file to a closed case."""

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.predictor.helpers import upsert_student


@pytest.fixture
def session_id(live_server, users, create_client):
    upsert_student("ann", name="Ann", counsellor=users.counsellor)
    return create_client(users.counsellor).cookies["sessionid"].value


def test_a_counsellor_opens_a_case_records_a_talk_and_closes_it(session_id, live_server, page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.context.add_cookies([{"name": "sessionid", "value": session_id, "url": live_server.url}])
    page.goto(live_server.url + reverse("predictor:student-files"))
    main = page.locator("main")
    main.get_by_role("link", name="ann", exact=True).click()
    main.get_by_role("link", name="Open a case").click()
    main.get_by_label("Reason").fill("Absent")
    page.keyboard.press("Enter")
    expect(main).to_contain_text("Awaiting follow-up")
    main.get_by_role("link", name="Record a talk").click()
    main.get_by_label("What was discussed").fill("Homework")
    main.get_by_role("button", name="Save").click()
    expect(main).to_contain_text("With the counsellor")
    main.get_by_role("button", name="Close the case").click()
    main.get_by_role("link", name="Completion by counsellor").click()
    expect(main.locator("tbody td").last).to_have_text("100")
