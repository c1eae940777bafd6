"""Every URL and HTTP method, for each role in the data's own college and in another."""

import io
import re
import zipfile
from types import SimpleNamespace
from urllib.parse import urljoin

import openpyxl
import pytest
from django.db import transaction
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from lxml import html

from core.campus.models import Student
from core.outbox import emails
from core.outbox.models import Notification
from tests.support import url_permissions
from tests.support.api import ApiClient
from tests.support.sample_data import MARKUP, create_sample_data
from tests.support.users import create_student_client
from xuejian import urls

pytestmark = pytest.mark.django_db

GET_ONLY_API_ROUTES = (
    *("token", "results", "yearly-results", "participation", "forecasts", "term-forecasts"),
    *("credit-warnings", "importers", "uploads", "upload", "error-report"),
)
POST_RESTRICTIONS = {
    **{f"api:{name}": url_permissions.NOBODY for name in GET_ONLY_API_ROUTES},
    "predictor:case": {"counsellor"},
    # The posted data records an opt-out, which a teacher may not do.
    "outbox:message": url_permissions.OWN_OVERSEERS | {"counsellor"},
    "predictor:stop-mail": url_permissions.OWN_OVERSEERS | {"counsellor"},
}
"""URLs that admit fewer users to a POST than the table lists."""


@pytest.fixture(scope="module")
def sample(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        yield create_sample_data()
        transaction.set_rollback(True)


@pytest.fixture
def clients(sample):
    # The other student's number is a staff number too, which must give no staff access.
    other_student = Student.objects.create(number="office", college=sample.users.arts)
    staff_clients = {}
    for name in url_permissions.STAFF:  # the pages read the session, and the API the token
        staff_clients[name] = ApiClient(
            user := getattr(sample.users, name), enforce_csrf_checks=False
        )
        staff_clients[name].force_login(user)
    return staff_clients | {
        "student": create_student_client(sample.student),
        "other_student": create_student_client(other_student),
    }


@pytest.fixture
def plain_error_pages(monkeypatch):
    """Skip the error templates, since rendering thousands would take most of the time."""

    def build_handler(status):
        return lambda request, exception: HttpResponse(status=status)

    for status in (403, 404):
        monkeypatch.setattr(urls, f"handler{status}", build_handler(status), raising=False)


def iter_url_names(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            inner = f"{pattern.namespace}:" if pattern.namespace else ""
            yield from iter_url_names(pattern.url_patterns, prefix + inner)
        else:
            yield f"{prefix}{pattern.name}"


def send_request(client, method, url, form_data=None):
    """Return the response, and roll back the request's changes to the database and cookies."""
    cookies = {name: morsel.value for name, morsel in client.cookies.items()}
    with transaction.atomic():
        if method == "post" and url.startswith("/api/v1/"):
            response = client.post(url, {}, "application/json")
        elif method == "post":
            response = client.post(url, form_data)
        else:
            response = client.get(url)
        transaction.set_rollback(True)
    client.cookies.clear()
    client.cookies.load(cookies)
    return response


def is_denied(response):
    location = response.get("Location", "")
    is_sign_in_redirect = location.startswith(
        tuple(f"{reverse(f'accounts:{name}')}?next=" for name in ("sign-in", "student-sign-in"))
    )
    is_unassigned_redirect = location == reverse("evaluation:requests")  # with an error message
    return (
        is_sign_in_redirect
        or is_unassigned_redirect
        or response.status_code in {401, 403, 404, 405}
    )


def fetch_with_downloads(client, url):
    """Yield the response for `url`, and then each workbook that the page links to."""
    response = send_request(client, "get", url)
    yield response
    if not response.streaming:
        for link in re.findall(r'href="(\?[^"]*download=[^"]*)"', response.text):
            yield send_request(client, "get", urljoin(url, link.replace("&amp;", "&")))


def read_cells(response):
    """Return a workbook's cells. For a Word file, return its charts' cells and one of its text."""
    files, cells = [response.getvalue()], []
    if ".toml" in response["Content-Disposition"]:
        return [SimpleNamespace(value=files[0].decode(), data_type="s")]
    if ".docx" in response["Content-Disposition"]:
        with zipfile.ZipFile(io.BytesIO(files[0])) as package:
            files = [package.read(name) for name in package.namelist() if name.endswith(".xlsx")]
            text = package.read("word/document.xml").decode()
        cells.append(SimpleNamespace(value=text, data_type="s"))
    workbooks = [openpyxl.load_workbook(io.BytesIO(file)) for file in files]
    return cells + [cell for book in workbooks for sheet in book for row in sheet for cell in row]


def test_the_table_lists_every_url(sample):
    table = url_permissions.build_permission_table(sample)
    assert sorted(table) == sorted(iter_url_names(get_resolver().url_patterns))


@pytest.mark.parametrize("method", ["get", "post"])
def test_each_method_admits_exactly_the_listed_users(method, sample, clients, plain_error_pages):
    mismatches = {}
    form_data = {"opt_out": "warning", "snapshot": sample.teaching_class.snapshots.latest("pk").pk}
    clients["anonymous"] = Client()
    for name, (allowed, url) in url_permissions.build_permission_table(sample).items():
        responses = {
            username: send_request(client, method, url, form_data)
            for username, client in clients.items()
        }
        admitted = {username for username, response in responses.items() if not is_denied(response)}
        if method == "post":
            allowed = POST_RESTRICTIONS.get(name, allowed)
        elif all(responses[username].status_code == 405 for username in allowed):
            allowed = set()  # a POST-only URL, whose users the other method's test checks
        if admitted != allowed:
            mismatches[name] = {"admitted": admitted - allowed, "denied": allowed - admitted}
    assert not mismatches, str(mismatches)


def test_pages_charts_and_downloads_leak_nothing_of_another_college(sample, clients):
    def find_leaks(username):
        return {
            name
            for name, (allowed, url) in url_permissions.build_permission_table(sample).items()
            if username in allowed and allowed != url_permissions.PUBLIC
            for response in fetch_with_downloads(clients[username], url)
            if "private"
            in (
                str([cell.value for cell in read_cells(response)])
                if response.streaming
                else response.text
            )
        }

    outsiders = {
        username
        for username in clients.keys() - url_permissions.OFFICE
        if username.startswith("other_")
    }
    assert {username: found for username in outsiders if (found := find_leaks(username))} == {}
    assert len(find_leaks("college")) > 10


def test_markup_and_formulas_in_names_stay_text_in_pages_charts_downloads_and_mail(sample, clients):
    pages = charts = workbooks = 0
    readers = {"office", "teacher", "counsellor", "expert", "supervisor", "student"}
    for name, (allowed, url) in url_permissions.build_permission_table(sample).items():
        for username in allowed & readers:
            for response in fetch_with_downloads(clients[username], url):
                if response.streaming:
                    cells = read_cells(response)
                    assert [cell.value for cell in cells if cell.data_type == "f"] == [], name
                    workbooks += any(MARKUP in str(cell.value) for cell in cells)
                elif "<main" in response.text:
                    page = html.fromstring(response.text)
                    assert page.xpath("//img[@src='x'] | //script[not(@src or @type)]") == [], name
                    assert "default-src 'self'" in response["Content-Security-Policy"]
                    pages += MARKUP in page.text_content()
                    charts += any(MARKUP in chart.text_content() for chart in page.iter("figure"))
    assert min(pages, charts, workbooks) > 3

    notifications = Notification.objects.filter(text__contains=MARKUP)
    assert notifications
    for mail in notifications:
        assert "<img" not in emails.render_html(mail.text, "")
