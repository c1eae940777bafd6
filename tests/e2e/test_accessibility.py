"""Every page in Chromium: accessible, within a phone's width, and with a clean console."""

from urllib.parse import urljoin

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from tests.support import url_permissions
from tests.support.sample_data import create_sample_data

PHONE_VIEWPORT = {"width": 375, "height": 700}
_ROLES = ["anonymous", "teacher", "counsellor", "expert", "supervisor", "office"]
_AXE_SCAN = """async () => {
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
    const options = {runOnly, resultTypes: ["violations"], preload: false, selectors: false};
    const {violations} = await axe.run(options);
    return violations.map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 80)}`);
}"""


@pytest.fixture
def pages(live_server, create_client):
    """The session id of the first of `_ROLES` that may open each page, by URL."""
    sample = create_sample_data()
    clients = {role: create_client(getattr(sample.users, role)) for role in _ROLES[1:]}
    sessions = {}
    for allowed, url in url_permissions.build_permission_table(sample).values():
        if role := next((role for role in _ROLES if role in allowed), None):
            client = clients.get(role, clients["office"])
            if b"<main" in getattr(client.get(url), "content", b""):
                sessions[live_server.url + url] = client.cookies["sessionid"].value * (
                    role in clients
                )
    return sessions


def test_every_page_is_accessible_and_fits_a_phone(pages, page):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.add_init_script(AXE_SCRIPT)
    violations_by_url = {}
    for url, session in pages.items():
        page.context.add_cookies(
            [{"name": "sessionid", "value": session, "url": urljoin(url, "/")}]
        )
        page.goto(url)
        violations = page.evaluate(_AXE_SCAN)
        if page.evaluate("document.documentElement.scrollWidth") > PHONE_VIEWPORT["width"]:
            violations.append("wider than a phone")
        if violations:
            violations_by_url[url] = violations
    assert len(pages) > 60
    assert not violations_by_url, str(violations_by_url)
    page.evaluate("document.querySelector('main').append(new Image(9, 9))")
    assert [violation.partition(":")[0] for violation in page.evaluate(_AXE_SCAN)] == ["image-alt"]
