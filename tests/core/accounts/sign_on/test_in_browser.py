"""Sign-on in Chromium, through a real django-cas-server and a real oidc-provider."""

import re
import socket
from types import SimpleNamespace

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from core.accounts.models import SignOnProvider
from core.accounts.sign_on import base
from core.campus.models import Student
from tests.support.accounts import PASSWORD, set_password
from tests.support.providers import processes

REJECTED = "was already used or is not valid"


@pytest.fixture(autouse=True)
def allow_queries_beside_playwright(monkeypatch):
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")


@pytest.fixture
def provider(request, tmp_path, live_server, settings):
    """Start a provider. `fields` holds the values for its form on the settings page."""
    settings.SITE_URL = live_server.url
    if request.param == "cas":
        server, fields = processes.run_cas_server(tmp_path), {}
    else:
        server = processes.run_oidc_server(tmp_path, f"{live_server.url}/login/oidc/callback/")
        fields = {
            "client_id": processes.OIDC_CLIENT_ID,
            "client_secret": processes.OIDC_CLIENT_SECRET,
        }
    with server as url:
        yield SimpleNamespace(protocol=request.param, url=url, fields=fields | {"url": url})


class SignOnBrowser:
    def __init__(self, page, site_url, protocol):
        self.page, self.site_url, self.protocol = page, site_url, protocol

    def open(self, path):
        self.page.goto(self.site_url + path)

    def expect_path(self, path):
        expect(self.page).to_have_url(self.site_url + path)

    def expect_text(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def sign_in_with_password(self, username):
        self.page.get_by_label("Staff number").fill(username)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.page.get_by_role("button", name="Sign in").click()

    def sign_out(self):
        self.page.locator("form[action$='/sign-out/']").evaluate("form => form.submit()")
        self.page.wait_for_url("**/sign-in/")

    def save_settings(self, **fields):
        form = self.page.locator(f"form[aria-labelledby={self.protocol}-heading]")
        form.locator("details").evaluate("details => details.open = true")
        for name, value in fields.items():
            form.locator(f"[name={self.protocol}-{name}]").fill(value)
        with self.page.expect_navigation():
            form.get_by_role("button").click()

    def sign_on(self, username, link="Sign in with your campus account"):
        """Follow `link`, log in at the provider, and return the URL of the callback."""
        self.page.get_by_role("link", name=link).click()
        self.page.wait_for_url("http://127.0.0.1:*/**")
        self.page.locator("[name=username]").evaluate("(box, name) => box.value = name", username)
        self.page.locator("[name=password]").fill("campus")
        with self.page.expect_request(lambda request: "/callback/?" in request.url) as callback:
            self.page.get_by_role("button", name="Log in").click()
        self.page.wait_for_url(f"{self.site_url}/**")
        return callback.value.url

    def start_attempt(self):
        """Return the provider's URL for a new attempt, and its state, without following it."""
        url = f"{self.site_url}/login/{self.protocol}/"
        location = self.page.request.get(url, max_redirects=0).headers["location"]
        return location, re.search(r"state(?:=|%3D)(\w+)", location)[1]

    def expect_rejection(self, url):
        self.page.goto(url)
        self.expect_text(REJECTED)
        self.open("/")
        self.expect_path("/sign-in/?next=/")
        self.page.context.clear_cookies(name="force_login")


@pytest.mark.parametrize("provider", ["cas", "oidc"], indirect=True)
def test_sign_on_from_the_settings_page_to_a_provider_outage(
    transactional_db, users, provider, live_server, page, monkeypatch
):
    set_password(users.office)
    Student.objects.bulk_create(Student(number=number) for number in ("2026001", "expert"))
    browser = SignOnBrowser(page, live_server.url, provider.protocol)
    browser.open(reverse("accounts:sign-on-settings"))
    browser.sign_in_with_password("office")
    if provider.protocol == "oidc":
        browser.save_settings(**provider.fields | {"client_secret": "wrong"})
        browser.expect_text("rejected this site's client ID or secret")
    browser.save_settings(**provider.fields | {"url": f"{provider.url}/missing"})
    browser.expect_text("did not give a valid answer")
    browser.save_settings(**provider.fields)
    browser.expect_text("The connection works.")
    browser.expect_text("both a student and a member of staff: 1")
    browser.sign_on("teacher", "Trial sign-in")
    browser.expect_text("opens the staff account of Teacher (teacher)")
    expect(page.get_by_role("banner")).to_contain_text("Office")
    browser.sign_out()

    check_staff_and_students(browser)
    check_invalid_callbacks(browser)
    check_attributes(browser, provider)

    monkeypatch.setattr(base, "TIMEOUT_SECONDS", 0.2)
    _location, state = browser.start_attempt()
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        SignOnProvider.objects.update(url=f"http://127.0.0.1:{silent_server.getsockname()[1]}")
        browser.open(f"/login/{provider.protocol}/callback/?state={state}&ticket=ST-1&code=1")
    browser.expect_text("did not answer within")
    browser.sign_in_with_password("office")
    browser.expect_path("/")


def check_staff_and_students(browser):
    browser.open("/uploads/?q=a%26b")
    browser.sign_on("teacher")
    browser.expect_path("/uploads/?q=a%26b")
    expect(browser.page.get_by_role("banner")).to_contain_text("Teacher")
    browser.sign_out()
    browser.sign_on("stranger")  # the provider asks again, although its session is still open
    browser.expect_text("stranger is not on this site's roster")
    browser.sign_on("expert")
    browser.expect_text("More than one person has the number expert")
    browser.open("/my/")
    browser.sign_on("2026001")
    browser.expect_path("/my/")


def check_invalid_callbacks(browser):
    browser.open("/sign-in/")
    browser.page.context.clear_cookies()
    used_callback = browser.sign_on("teacher")
    browser.page.context.clear_cookies(name="sessionid")  # the provider's session stays open
    browser.expect_rejection(used_callback)
    _location, state = browser.start_attempt()
    browser.expect_rejection(re.sub(r"state=\w+", f"state={state}", used_callback))
    location, state = browser.start_attempt()
    browser.expect_rejection(location.replace(state, "0" * len(state)))
    if browser.protocol == "oidc":
        location, _state = browser.start_attempt()
        browser.expect_rejection(re.sub(r"nonce=\w+", "nonce=wrong", location))
    location, _state = browser.start_attempt()
    browser.page.goto(location)  # unaltered, the same request succeeds
    browser.expect_path("/")
    browser.sign_out()


def check_attributes(browser, provider):
    SignOnProvider.objects.update(
        id_attribute="number", type_attribute="type", staff_types="教职工", student_types="学生"
    )
    browser.sign_on("expert.学生")
    browser.expect_path("/my/")
    browser.sign_out()
    if provider.protocol == "cas":
        SignOnProvider.objects.update(url=provider.url.replace("/cas", "/v2/"))
    browser.sign_on("expert.教职工")
    browser.expect_path("/")
    expect(browser.page.get_by_role("banner")).to_contain_text("Expert")
    browser.sign_out()
