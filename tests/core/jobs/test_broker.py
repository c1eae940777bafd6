"""The broker's configuration, against a real Redis server."""

import pytest
import redis

from core.jobs import broker
from core.jobs.models import Job, Queue
from tests.support.certificates import create_certificates
from tests.support.skip_markers import skip_missing_program
from tools.fault_injection.servers import HOST, RedisServer, find_free_port, find_program

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def require_redis():
    if not find_program("redis-server"):
        skip_missing_program("redis-server")


@pytest.fixture
def set_redis_url(settings):
    def set_url(url):
        settings.REDIS_URL = url
        broker.get_celery_app.cache_clear()

    yield set_url
    broker.get_celery_app.cache_clear()


def enable_tls(server, certificates):
    """Make `server` accept TLS on a second port, and return that port's URL."""
    port = find_free_port()
    with redis.Redis.from_url(server.url) as client:
        client.config_set("tls-auth-clients", "no")
        client.config_set("tls-cert-file", str(certificates.certificate))
        client.config_set("tls-key-file", str(certificates.key))
        client.config_set("tls-port", port)
    return f"rediss://:{server.password}@{HOST}:{port}/0"


def test_jobs_go_to_redis_url_under_prefixed_keys(set_redis_url, monkeypatch):
    with RedisServer() as server, redis.Redis.from_url(server.url) as client:
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
            monkeypatch.setenv(name, "memory://localhost")
        set_redis_url(server.url)
        broker.publish_job(Job(pk=1, queue=Queue.MAIL))
        assert client.llen("xuejian:mail") == 1
        assert [key for key in client.scan_iter() if not key.startswith(b"xuejian:")] == []


@pytest.mark.parametrize(("certified_address", "is_accepted"), [(HOST, True), ("192.0.2.1", False)])
def test_rediss_verifies_the_certificate_and_its_name(
    set_redis_url, tmp_path, certified_address, is_accepted
):
    certificates = create_certificates(tmp_path, certified_address, is_strict=True)
    with RedisServer() as server:
        url = enable_tls(server, certificates)
        set_redis_url(url)
        assert not broker.is_reachable()
        set_redis_url(f"{url}?ssl_ca_certs={certificates.ca}")
        assert broker.is_reachable() == is_accepted
