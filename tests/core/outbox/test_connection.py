"""Configuring the SMTP server, and connecting to it: TLS, EHLO and authentication."""

import json
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl
from zipfile import ZipFile

import pytest
from aiosmtpd.smtp import AuthResult
from django.urls import reverse

from core.outbox import oauth
from core.outbox.config import SmtpConfig, decrypt_password, get_smtp_config
from core.outbox.models import MailSettings
from core.outbox.notices import get_notices
from core.outbox.services.attempts import INITIAL_BACKOFF
from tests.core.outbox.helpers import count_statuses, get_last_error, queue_messages
from tests.support.certificates import create_certificates
from tests.support.helpers import get_text, submit_form
from tests.support.mail import send_due_mail
from tests.support.smtp_server import LocalSmtpServer
from xuejian.backup.dump import create_backup

pytestmark = [
    pytest.mark.usefixtures("clock"),
    pytest.mark.filterwarnings("ignore:Session.login_data"),
]
SETTINGS_URL = reverse("outbox:settings")


def save_server(office, server, security="none", **fields):
    address = {"host": server.host, "port": server.port, "security": security}
    return submit_form(office, SETTINGS_URL, sender="o@example.edu", **address | fields)


def create_server_context(certificates):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificates.certificate, certificates.key)
    return context


@pytest.fixture
def password_server():
    def check_password(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"s3cret", handled=False)

    with LocalSmtpServer(authenticator=check_password, auth_require_tls=False) as server:
        yield server


@pytest.fixture
def token_requests(monkeypatch):
    """Serve a local token endpoint, and return the list of its (path, form) requests."""
    requests = []

    class TokenHandler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            requests.append((self.path, form))
            is_valid = form["client_secret"] == "s3cret"
            body = {"access_token": "t0ken"} if is_valid else {"error_description": "Bad secret."}
            self.send_response(200 if is_valid else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with HTTPServer(("127.0.0.1", 0), TokenHandler) as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(oauth, "TOKEN_URL", f"http://127.0.0.1:{server.server_port}/{{tenant}}")
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield requests
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://h", ("h", 25, "none", "", "", "xuejian@h")),
        ("smtp+tls://a%40b.cn:p%2F@h", ("h", 587, "starttls", "a@b.cn", "p/", "a@b.cn")),
        ("smtp+ssl://a:p@h:994/", ("h", 994, "ssl", "a", "p", "xuejian@h")),
        ("smtps://h", ("h", 465, "ssl", "", "", "xuejian@h")),
        ("smtps://h:587", ("h", 587, "starttls", "", "", "xuejian@h")),
        (
            "smtp+tls://a@b.cn:p@h?oauth_tenant=t&oauth_client_id=c",
            ("h", 587, "starttls", "a@b.cn", "p", "a@b.cn", "t", "c"),
        ),
        ("smtp://h:99999", None),
        ("smtp://a:p[@h", None),
        ("smtp://a:12/34@h", None),
        ("smtp://a:12?34@h", None),
        ("smtp://a:12#34@h", None),
        ("consolemail://", None),
        ("smtp://", None),
        ("smtp://h:port", None),
    ],
)
def test_email_url_overrides_the_page_even_if_malformed(settings, url, expected):
    settings.EMAIL_URL = url
    config = get_smtp_config(MailSettings(host="page.invalid"))
    assert config == (expected and SmtpConfig(*expected))


@pytest.mark.parametrize(
    ("site_url", "expected"),
    [
        ("https://xuejian.example.edu:8443", "xuejian.example.edu"),
        ("http://office_pc:8000", "[127.0.0.1]"),
        ("http://10.0.0.8", "[127.0.0.1]"),
    ],
)
def test_the_ehlo_name_is_a_domain_or_an_address_literal(smtp, settings, site_url, expected):
    settings.SITE_URL = site_url
    queue_messages(1)
    send_due_mail()
    assert smtp.ehlo_names == [expected]


def test_a_wrong_password_loses_nothing(db, settings, clock, password_server):
    settings.EMAIL_URL = password_server.url.replace("//", "//me:wrong@")
    addresses = queue_messages(1)
    send_due_mail()
    assert "535" in get_last_error()
    settings.EMAIL_URL = password_server.url.replace("//", "//me:s3cret@")
    clock.shift(INITIAL_BACKOFF)
    send_due_mail()
    assert password_server.recipients == addresses


@pytest.mark.parametrize(
    ("security", "option"), [("ssl", "ssl_context"), ("starttls", "tls_context")]
)
def test_a_private_ca_is_trusted_only_after_it_is_entered(office, tmp_path, security, option):
    certificates = create_certificates(tmp_path)
    tls = {option: create_server_context(certificates), "require_starttls": security == "starttls"}
    with LocalSmtpServer(**tls) as server:
        save_server(office, server, security)
        addresses = queue_messages(1)
        send_due_mail()
        assert "CERTIFICATE_VERIFY_FAILED" in get_last_error()
        submit_form(office, SETTINGS_URL, ca_certificate=certificates.ca.read_text())
        send_due_mail()
    assert server.recipients == addresses


def test_a_private_ca_does_not_disable_the_hostname_check(office, tmp_path):
    certificates = create_certificates(tmp_path, server_address="192.0.2.1")
    with LocalSmtpServer(tls_context=create_server_context(certificates)) as server:
        save_server(office, server, "starttls", ca_certificate=certificates.ca.read_text())
        queue_messages(1)
        send_due_mail()
    assert (server.received, "mismatch" in get_last_error()) == ([], True)


def test_only_a_certificate_is_accepted_as_the_private_ca(office, tmp_path):
    certificates = create_certificates(tmp_path)
    for text in ("nonsense", "证书", certificates.ca.read_text() + certificates.key.read_text()):
        page = submit_form(office, SETTINGS_URL, ca_certificate=text)
        assert "Paste only a certificate" in get_text(page)
    assert MailSettings.load().ca_certificate == ""


@pytest.mark.parametrize("cipher", ["AES256-GCM-SHA384", "AES128-SHA"])
def test_a_server_with_only_rsa_key_exchange_works(office, tmp_path, cipher):
    certificates = create_certificates(tmp_path)
    context = create_server_context(certificates)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.set_ciphers(cipher)
    with LocalSmtpServer(tls_context=context, require_starttls=True) as server:
        save_server(office, server, "starttls", ca_certificate=certificates.ca.read_text())
        addresses = queue_messages(1)
        send_due_mail()
    assert server.recipients == addresses


@pytest.mark.parametrize(
    ("secret", "accepted_token", "error"),
    [("s3cret", "t0ken", None), ("wrong", "t0ken", "Bad secret."), ("s3cret", "other", "535")],
)
def test_xoauth2_signs_in_with_a_client_credentials_token(
    office, token_requests, secret, accepted_token, error
):
    account = {"username": "o@example.edu", "oauth_tenant": "school", "oauth_client_id": "app"}
    with LocalSmtpServer(auth_require_tls=False) as server:
        server.oauth_response = f"user=o@example.edu\x01auth=Bearer {accepted_token}\x01\x01"
        save_server(office, server, password=secret, **account)
        queue_messages(1)
        send_due_mail()
    assert count_statuses() == {"waiting" if error else "sent": 1}
    assert error is None or error in get_last_error()
    assert token_requests == [
        (
            "/school",
            {
                "grant_type": "client_credentials",
                "client_id": "app",
                "client_secret": secret,
                "scope": "https://outlook.office365.com/.default",
            },
        )
    ]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"provider": "exchange-online"}, ("smtp.office365.com", 587, "starttls", 30, 10_000)),
        ({"provider": "tencent"}, ("smtp.exmail.qq.com", 465, "ssl", 20, 1000)),
        ({"provider": "netease", "per_day": 50}, ("smtp.qiye.163.com", 465, "ssl", 20, 50)),
    ],
)
def test_a_preset_fills_the_fields_that_were_not_edited(office, fields, expected):
    submit_form(office, SETTINGS_URL, sender="o@example.edu", **fields)
    stored = MailSettings.objects.values_list("host", "port", "security", "per_minute", "per_day")
    assert stored.get() == expected


@pytest.mark.parametrize("change", [{"host": "two.invalid"}, {"provider": "tencent"}])
def test_the_password_is_never_displayed_or_reused_for_another_server(office, change):
    server = {"host": "one.invalid", "username": "me", "sender": "o@example.edu"}
    assert b"s3cret" not in submit_form(office, SETTINGS_URL, password="s3cret", **server).content
    submit_form(office, SETTINGS_URL, per_minute=7, password="")
    page = submit_form(office, SETTINGS_URL, password="", **change)
    assert "Enter the password again" in get_text(page)
    stored = MailSettings.load()
    assert (stored.host, decrypt_password(stored), stored.per_minute) == (
        "one.invalid",
        "s3cret",
        7,
    )


@pytest.mark.django_db(transaction=True)
def test_the_password_is_in_neither_the_database_nor_a_backup(office, password_server, tmp_path):
    save_server(office, password_server, username="me", password="s3cret")
    assert b"s3cret" not in bytes(MailSettings.load().encrypted_password)
    create_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        stored_row = backup.read("outbox.mailsettings.jsonl")
    assert (b"o@example.edu" in stored_row, b"s3cret" in stored_row) == (True, False)


def test_losing_the_key_costs_only_the_password(office, users, settings, password_server):
    save_server(office, password_server, username="me", password="s3cret")
    settings.ENCRYPTION_SECRET = "another key"
    (notice,) = get_notices(users.office)
    assert "cannot be decrypted" in notice.text
    addresses = queue_messages(1)
    send_due_mail()
    assert (count_statuses(), get_last_error()) == ({"waiting": 1}, notice.text)
    submit_form(office, SETTINGS_URL, password="s3cret")
    send_due_mail()
    assert password_server.recipients == addresses
