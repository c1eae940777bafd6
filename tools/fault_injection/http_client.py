"""A minimal HTTP client that fills in the site's forms."""

import re
from collections.abc import Mapping
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode, urljoin

from django.core.files.base import ContentFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from lxml import html

from tools.fault_injection.servers import wait_until

USERNAME, PASSWORD = "clerk", "a made-up passphrase"


class HtmlPage:
    def __init__(self, url: str, source: bytes) -> None:
        self.url = url
        self.main = html.fromstring(source.decode()).get_element_by_id("main")
        self.text = re.sub(r"\s+", " ", self.main.text_content())

    def find_form(self, button: str = "") -> Any:
        """Return the first form with the named `button`, or the first POST form."""
        condition = f".//button[@name='{button}']" if button else "@method='post'"
        if not (forms := self.main.xpath(f".//form[{condition}]")):
            raise LookupError(f"{self.url} has no such form: {self.text}")
        return forms[0]


class HttpClient:
    def __init__(self, site: str, *handlers: request.BaseHandler) -> None:
        self.site = site
        self.opener = request.build_opener(
            request.ProxyHandler({}), request.HTTPCookieProcessor(), *handlers
        )
        self.opener.addheaders = [("Accept-Language", "en"), ("Origin", site)]

    def fetch_page(self, path: str, data: bytes | None = None, content_type: str = "") -> HtmlPage:
        headers = {"Content-Type": content_type} if content_type else {}
        http_request = request.Request(urljoin(self.site, path), data, headers)
        with self.opener.open(http_request, timeout=120) as response:
            return HtmlPage(response.url, response.read())

    def submit_form(self, page: HtmlPage, button: str = "", **values: str) -> HtmlPage:
        form = page.find_form(button)
        fields = dict(form.form_values()) | values | ({button: ""} if button else {})
        return self.fetch_page(form.get("action") or page.url, urlencode(fields).encode())

    def wait_for_text(self, path: str, text: str) -> HtmlPage:
        return wait_until(lambda: page if text in (page := self.fetch_page(path)).text else None)

    def is_site_healthy(self) -> bool:
        try:
            self.opener.open(f"{self.site}/healthz").close()
        except HTTPError:
            return False
        return True

    def upload_ratings(self, content: bytes, name: str, values: Mapping[str, str] = {}) -> HtmlPage:
        page = self.fetch_page("/uploads/new/ratings/")
        fields = {
            **dict(page.find_form().form_values()),
            **values,
            "file": ContentFile(content, name),
        }
        return self.fetch_page(page.url, encode_multipart(BOUNDARY, fields), MULTIPART_CONTENT)

    def create_administrator(self, link: str) -> HtmlPage:
        passwords = {"new_password1": PASSWORD, "new_password2": PASSWORD}
        return self.submit_form(
            self.fetch_page(link), username=USERNAME, name="Made-up Clerk", **passwords
        )

    def sign_in(self, password: str = PASSWORD) -> HtmlPage:
        return self.submit_form(self.fetch_page("/sign-in/"), username=USERNAME, password=password)
