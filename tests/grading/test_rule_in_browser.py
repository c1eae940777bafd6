"""The rule page in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.grading.helpers import build_url
from tests.support.ratings import make_responses, upload_ratings


@pytest.fixture
def round_(office):
    return upload_ratings(office, make_responses("T1", [5] * 5))


def test_on_a_phone_settings_appear_as_they_apply(round_, office, live_server, page):
    cookie = {"name": "sessionid", "value": office.cookies["sessionid"].value}
    page.context.add_cookies([cookie | {"url": live_server.url}])
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(live_server.url + build_url("rule", round_))
    conditional_fields = [
        page.get_by_label("Rounding of share limits"),
        page.get_by_label("Minimum weight present"),
        page.locator("#id_types-0-weight_1"),
    ]
    for field in conditional_fields:
        expect(field).to_be_hidden()
    page.get_by_label("Share limit (%) 1").fill("20")
    page.get_by_label("Weight (%) 1").fill("70")
    page.get_by_label("Rated by 2").fill("学院")
    page.get_by_label("Weight (%) 2").fill("30")
    for field in conditional_fields:
        expect(field).to_be_visible()
    page.get_by_label("Course type 1").fill("个别课")
    page.get_by_label("学院").first.fill("100")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    page.keyboard.press("Enter")
    expect(page.get_by_text("Working out who would change grade")).to_be_visible()
