"""The API's reference page in Chromium. The `page` fixture fails on any blocked request."""

from playwright.sync_api import expect


def test_the_reference_page_loads_from_this_site_alone(monkeypatch, live_server, request):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright runs an event loop
    page, urls = request.getfixturevalue("page"), []
    page.on("request", lambda sent: urls.append(sent.url))
    page.goto(f"{live_server.url}/api/v1/docs")
    expect(page.get_by_text("List Results")).to_be_visible()
    assert [url for url in urls if not url.startswith(live_server.url)] == []
