import pytest
from django.urls import reverse
from playwright.sync_api import expect


@pytest.fixture
def session_id(live_server, office):
    return office.cookies["sessionid"].value


def test_a_download_shows_the_busy_indicator_until_it_arrives(session_id, live_server, page):
    page.context.add_cookies([{"name": "sessionid", "value": session_id, "url": live_server.url}])
    page.goto(live_server.url + reverse("roster:people"))
    page.get_by_role("button", name="中文").click()
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    page.wait_for_load_state()  # a click before the script has loaded is a plain download
    visible_during_request = []

    def record_visibility(route):
        visible_during_request.append(page.locator("#working").is_visible())
        route.continue_()

    page.route("**/*download=*", record_visibility)
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    assert visible_during_request == [True]
    expect(page.locator("#working")).to_be_hidden()
    assert download.value.suggested_filename == f"{page.locator('h1').inner_text()}.xlsx"
    assert download.value.path().read_bytes().startswith(b"PK")
