"""The scripts of the matrix editor and the staff picker."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from evaluation.services import schemes
from tests.evaluation.factories import build_url


@pytest.fixture
def open_page(users, office, live_server):
    pk, session = schemes.get_builtin_scheme().pk, office.cookies["sessionid"].value

    def open_page(page, name, **query):
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
        page.goto(live_server.url + build_url(name, pk, **query))

    return open_page


def test_on_a_phone_selects_cells_and_hints_stay_in_sync(open_page, page):
    page.set_viewport_size({"width": 375, "height": 700})
    open_page(page, "scheme-matrix", group="1")
    selects, cells = page.get_by_role("combobox"), page.get_by_role("textbox")
    selects.first.select_option(label="(3) Well prepared matters a little more")
    expect(cells.first).to_have_value("3")
    expect(page.locator("#reciprocal-cell-0-1")).to_have_text("1/3")
    cells.nth(1).fill("1/5")
    page.keyboard.press("Enter")
    page.keyboard.type("3")
    expect(selects.nth(1)).to_have_value("1/5")
    expect(page.locator("#sticky-cr")).to_contain_text("Inconsistent")
    expect(cells.nth(1)).to_contain_class("flagged")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []
    page.get_by_role("button", name="Use 9").click()
    expect(page.locator("#sticky-cr")).to_have_text("CR 0.000 Consistent")
    page.get_by_role("button", name="Adopt these weights").click()
    page.locator(".chart").get_by_text("Well prepared 20.8%").wait_for()  # 9/13 of 30%

    open_page(page, "scheme-ask")
    page.get_by_role("searchbox").fill("arts")
    expect(page.locator(".staff-choices  label")).to_have_count(1)
    page.get_by_role("button", name="Tick all shown").click()
    page.get_by_role("searchbox").fill("expert")
    expect(page.locator(".staff-choices  label")).to_have_text(
        ["Other_Expert · other_expert · Arts", "Expert · expert · Science"]
    )
    page.get_by_role("button", name="Send the requests").click()
    expect(page.locator(".rows .tag")).to_have_text(["Other_Expert · Not answered"] * 5)
