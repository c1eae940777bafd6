"""A test client for the current installation, which measures server time alone."""

from typing import Any

from django.conf import settings
from django.test import Client
from lxml import html

from core.accounts.backends import STAFF_BACKEND
from core.campus.models import User


def create_client(user: User) -> Client:
    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(user, STAFF_BACKEND)
    return client


def create_session_cookie(user: User) -> tuple[str, str]:
    """Return the name and value of a session cookie for `user`."""
    return settings.SESSION_COOKIE_NAME, create_client(user).cookies[
        settings.SESSION_COOKIE_NAME
    ].value


def get_form_values(client: Client, url: str) -> dict[str, Any]:
    """Return the values that a browser would submit from the page's unchanged forms."""
    main = html.fromstring(client.get(url).content.decode()).get_element_by_id("main")
    return {name: value for form in main.forms for name, value in form.form_values()}
