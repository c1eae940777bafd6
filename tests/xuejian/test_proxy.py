import pytest

from xuejian.proxy import apply_proxy_headers

CLIENT = "192.0.2.7"


@pytest.mark.parametrize(
    ("setting", "peer", "is_trusted"),
    [
        ("127.0.0.1", "127.0.0.1", True),
        ("127.0.0.1", "127.0.0.2", False),
        ("localhost", "127.0.0.1", True),
        ("Localhost", "::1", True),
        ("localhost", "10.0.0.1", False),
        ("10.0.0.0/24", "10.0.0.200", True),
        ("10.0.0.0/24", "10.0.1.1", False),
        ("localhost, 172.16.0.1/12", "172.18.0.3", True),
        ("*", "198.51.100.1", True),
    ],
)
def test_proxy_headers_apply_only_from_a_trusted_peer(setting, peer, is_trusted):
    def echo_client(environ, start_response):
        return environ["REMOTE_ADDR"], environ["wsgi.url_scheme"]

    environ = {
        "REMOTE_ADDR": peer,
        "SERVER_PORT": "8000",
        "wsgi.url_scheme": "http",
        "HTTP_X_FORWARDED_FOR": f"203.0.113.9, {CLIENT}",
        "HTTP_X_FORWARDED_PROTO": "https",
    }
    expected = (CLIENT, "https") if is_trusted else (peer, "http")
    assert apply_proxy_headers(echo_client, setting)(environ, None) == expected
