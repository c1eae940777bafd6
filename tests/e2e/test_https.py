"""The site behind real nginx, with the example in deploy/ and a self-signed certificate."""

import socket
import ssl
import subprocess
from http.client import HTTPSConnection
from urllib.error import HTTPError
from urllib.request import HTTPSHandler

import pytest
from django.conf import settings

from tests.support.installation import ROOT
from tests.support.skip_markers import skip_missing_program
from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.ratings_file import GeneratedRatingsFile
from tools.fault_injection.servers import HOST, find_free_port, find_program, wait_until

HOSTNAME = "xuejian.example.edu"
SITE_URL = f"https://{HOSTNAME}"


class ProxyHttpsHandler(HTTPSHandler):
    """Connects from the loopback `address` to the test's nginx, whatever the URL's host is."""

    def __init__(self, address, port, directory):
        super().__init__()
        self.socket_arguments = (HOST, port), 60, (address, 0)
        self.ssl_context = ssl.create_default_context(cafile=directory / "certificate.pem")

    def https_open(self, request):
        return self.do_open(self.create_connection, request)

    def create_connection(self, host, **options):
        connection = HTTPSConnection(host, **options)
        connection.sock = self.ssl_context.wrap_socket(
            socket.create_connection(*self.socket_arguments), server_hostname=HOSTNAME
        )
        return connection


def configure_nginx(directory, port, upstream):
    subject = ["-subj", f"/CN={HOSTNAME}", "-addext", f"subjectAltName=DNS:{HOSTNAME}"]
    files = ["-nodes", "-keyout", "key.pem", "-out", "certificate.pem"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", *subject, *files]
    subprocess.run(command, cwd=directory, capture_output=True, check=True)
    example = (ROOT / "deploy" / "nginx.conf").read_text()
    for example_value, test_value in {
        "listen 80": f"listen {HOST}:{find_free_port()}",
        "listen 443": f"listen {HOST}:{port}",
        "127.0.0.1:8000": f"{HOST}:{upstream}",
        "/etc/ssl/xuejian": directory,
        "/var/log/nginx": directory,
    }.items():
        example = example.replace(example_value, str(test_value))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = "".join(f"{kind}_temp_path {directory}/{kind};" for kind in kinds)
    main = f"daemon off; pid {directory}/pid; events {{}} http {{ {temp_paths}\n{example} }}"
    (directory / "nginx.conf").write_text(main)


@pytest.fixture
def create_client_at(installation):
    if not (nginx := find_program("nginx")):
        skip_missing_program("nginx")
    directory, port, upstream = installation.directory, find_free_port(), find_free_port()
    configure_nginx(directory, port, upstream)
    installation.env["SITE_URL"] = SITE_URL
    installation.env["TRUSTED_PROXY"] = "localhost"
    installation.serve("--port", str(upstream))
    wait_until(HttpClient(f"http://{HOST}:{upstream}").is_site_healthy)
    with subprocess.Popen([nginx, "-e", "stderr", "-c", directory / "nginx.conf"]) as proxy:
        try:
            wait_until((directory / "pid").exists, 30)
            yield lambda address: HttpClient(SITE_URL, ProxyHttpsHandler(address, port, directory))
        finally:
            proxy.terminate()


def test_behind_nginx_the_site_is_secure_distinguishes_clients_and_logs_no_link(
    installation, create_client_at
):
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout
    office, link = (
        create_client_at("127.0.0.2"),
        installation.wait_for_output(r"(https\S+/setup/\S+)"),
    )
    office.create_administrator(link)
    assert "The site sees you at 127.0.0.2." in office.fetch_page("/status/").text
    headers = office.opener.open(f"{SITE_URL}/sign-in/").headers
    assert headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert "Secure" in headers["Set-Cookie"]
    url = office.upload_ratings(GeneratedRatingsFile(1, 10, 5000).to_csv(), "large.csv").url
    assert "Responses: 50000" in office.wait_for_text(url, "What confirming will do").text

    failing_client = create_client_at("127.0.0.3")
    for _ in range(settings.AXES_FAILURE_LIMIT - 1):
        failing_client.sign_in("not the password")
    with pytest.raises(HTTPError, match="429"):
        failing_client.sign_in("not the password")
    assert create_client_at("127.0.0.4").sign_in().url == f"{SITE_URL}/"

    access_log = (installation.directory / "xuejian.log").read_text()
    assert ("POST /setup/[hidden] 302" in access_log, link.split("/")[-2] in access_log) == (
        True,
        False,
    )
