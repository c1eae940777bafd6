"""What sign-on does to accounts and sessions, and its settings. The CAS server's reply is fixed."""

from urllib.parse import parse_qs, urlsplit
from zipfile import ZipFile

import pytest
from django.contrib.auth import get_user
from django.test import Client
from django.urls import reverse

from core.accounts import services
from core.accounts.models import SignOnProvider
from core.accounts.sign_on.base import ProviderIdentity
from core.accounts.sign_on.cas_client import CasClient
from core.accounts.sign_on.config import get_provider_config
from core.accounts.sign_on.oidc_client import OidcClient
from core.campus.models import Student, User
from core.campus.queries import get_administrators
from core.exceptions import InputError
from core.outbox.models import Notification
from tests.support.accounts import build_password_data, set_password, sign_in
from xuejian.backup.dump import create_backup

SETTINGS_URL = "/sign-on/"
OIDC_DATA = {
    "oidc": "",
    "oidc-url": "https://sso.example.edu",
    "oidc-client_id": "xuejian",
    "oidc-client_secret": "made-up secret",
}


@pytest.fixture(autouse=True)
def stub_providers(settings, monkeypatch):
    """Treat each ticket as its owner's id. test_in_browser.py covers the real protocols."""
    settings.CAS_SERVER_URL = "https://sso.example.edu/cas/login"
    monkeypatch.setattr(
        CasClient, "_validate_ticket", lambda _self, ticket, _url: ProviderIdentity(ticket, {})
    )
    monkeypatch.setattr(OidcClient, "check_connection", lambda _self: None)


def sign_on(number, **query):
    """Return a new client that has signed on as `number`, and the URL of the final redirect."""
    client = Client()
    login_url = client.get("/login/cas/", query)["Location"]
    assert login_url.startswith("https://sso.example.edu/cas/login?")
    [service_url] = parse_qs(urlsplit(login_url).query)["service"]
    return client, client.get(f"{service_url}&ticket={number}")["Location"]


def test_sign_on_activates_a_pending_account_and_grants_nothing(users):
    user_count = User.objects.count()
    teacher = get_user(sign_on("teacher")[0])
    assert (teacher, teacher.is_activated, teacher.roles) == (users.teacher, True, {"teacher"})
    assert not teacher.has_usable_password()
    assert get_user(sign_on("stranger")[0]).is_anonymous
    assert (User.objects.count(), Student.objects.count()) == (user_count, 0)


@pytest.mark.parametrize(
    ("number", "next_path", "expected"),
    [
        ("teacher", "/uploads/?q=1", "/uploads/?q=1"),
        ("teacher", "/my/", "/"),
        ("teacher", "https://elsewhere.example/", "/"),
        ("teacher", "//elsewhere.example/", "/"),
        ("teacher", "/\\elsewhere.example/", "/"),
        ("teacher", "/\t/elsewhere.example/", "/"),
        ("teacher", "home", "/"),
        ("2026001", "/my/surveys/7/", "/my/surveys/7/"),
        ("2026001", "/uploads/", "/my/"),
        ("stranger", "/my/", "/my/sign-in/?next=%2Fmy%2F"),
    ],
)
def test_only_a_local_page_of_the_right_kind_is_followed(users, number, next_path, expected):
    Student.objects.create(number="2026001")
    assert sign_on(number, next=next_path)[1] == expected


def test_a_student_gets_a_student_session_only(db):
    student = Student.objects.create(number="2026001")
    client, _url = sign_on("2026001")
    assert client.get("/my/").wsgi_request.student == student
    assert get_user(client).is_anonymous


def test_only_the_office_gets_a_trial_report(users):
    assert sign_on("teacher", test="1")[1] == "/"


def test_a_password_lockout_does_not_block_sign_on(users):
    assert [sign_in("teacher", "wrong").status_code for _ in range(5)][-1] == 429
    assert get_user(sign_on("teacher")[0]) == users.teacher


def test_deactivation_ends_the_session_for_good(users):
    client, _url = sign_on("teacher")
    services.deactivate_user(users.teacher, users.office)
    assert get_user(sign_on("teacher")[0]).is_anonymous
    services.reactivate_user(users.teacher, users.office)
    assert client.get("/").status_code == 302


def test_the_last_administrator_with_a_password_stays(users):
    set_password(users.office)
    client, _url = sign_on("other_office")
    with pytest.raises(InputError):
        services.deactivate_user(users.office, users.other_office)
    assert "/password/" in [notice.url for notice in client.get("/").context["notices"]]
    client.post(reverse("accounts:password"), build_password_data())
    services.deactivate_user(users.office, users.other_office)
    assert list(get_administrators()) == [users.other_office]


def test_other_staff_cannot_give_themselves_a_password(users):
    client, _url = sign_on("teacher")
    client.post(reverse("accounts:password"), build_password_data())
    services.request_password_reset("teacher")
    assert not get_user(client).has_usable_password()
    assert not Notification.objects.exists()


def test_the_client_secret_is_in_no_page_or_backup(transactional_db, office, tmp_path, settings):
    assert "made-up secret" not in office.post(SETTINGS_URL, OIDC_DATA, follow=True).text
    assert get_provider_config("oidc").client_secret == "made-up secret"
    create_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        content = b"".join(map(backup.read, backup.namelist()))
    assert b"sso.example.edu" in content
    assert b"made-up secret" not in content

    settings.ENCRYPTION_SECRET = "another installation's key"
    assert "enter the client secret" in Client().get("/login/oidc/", follow=True).text


def test_a_stored_secret_is_not_sent_to_a_new_address(office):
    office.post(SETTINGS_URL, OIDC_DATA)
    unchanged_secret = OIDC_DATA | {"oidc-client_secret": ""}
    assert office.post(SETTINGS_URL, unchanged_secret).status_code == 302
    office.post(SETTINGS_URL, unchanged_secret | {"oidc-url": "https://elsewhere.example"})
    config = get_provider_config("oidc")
    assert (config.url, config.client_secret) == ("https://sso.example.edu", "made-up secret")


@pytest.mark.parametrize(
    ("changes", "invalid_field"),
    [
        ({"url": "sso.example.edu"}, "url"),
        ({"url": "https://sso.example.edu:x/"}, "url"),
        ({"url": "https://sso.example.edu/login?service=a"}, "url"),
        ({"client_id": ""}, "client_id"),
        ({"type_attribute": "type"}, "type_attribute"),
        ({"type_attribute": "type", "staff_types": "a,B", "student_types": "b"}, "student_types"),
    ],
)
def test_invalid_settings_are_not_stored(office, changes, invalid_field):
    data = OIDC_DATA | {f"oidc-{name}": value for name, value in changes.items()}
    form = office.post(SETTINGS_URL, data).context["panels"][1]["form"]
    assert list(form.errors) == [invalid_field]
    assert not SignOnProvider.objects.exists()


def test_the_environment_overrides_the_page_and_the_demo_has_no_provider(office, settings):
    settings.OIDC_CLIENT_SECRET = "from the environment"
    office.post(SETTINGS_URL, OIDC_DATA)
    assert get_provider_config("oidc").client_secret == "from the environment"
    assert not SignOnProvider.load("oidc").encrypted_client_secret
    settings.DEMO = True
    assert Client().get("/login/cas/").status_code == 404
