"""Concurrent requests to real processes, in the embedded and the campus set-up."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.skip_markers import skip_missing_program
from tools.fault_injection.http_client import HttpClient
from tools.fault_injection.installation import SETUPS, create_installation
from tools.fault_injection.ratings_file import GeneratedRatingsFile
from tools.fault_injection.servers import PostgresServer, RedisServer, find_program, wait_until

PREVIEWED_TEXT, STORED_TEXT = "What confirming will do", "Undo this upload"


@pytest.fixture(scope="module", params=SETUPS)
def site(request):
    for server in (PostgresServer, RedisServer) if request.param == "campus" else ():
        if not find_program(server.required_program):
            skip_missing_program(server.required_program)
    with create_installation(request.param) as site:
        site.clients = [site.create_office_client(), HttpClient(site.url)]
        site.clients[1].sign_in()
        yield site


def submit_concurrently(site, pages, button=""):
    with ThreadPoolExecutor() as executor:
        return list(executor.map(HttpClient.submit_form, site.clients, pages, [button] * 2))


def upload_ratings(site, seed, name):
    return site.clients[0].upload_ratings(GeneratedRatingsFile(seed, 5, 20).to_csv(), name).url


def count_audit_events(site, text):
    return site.clients[0].fetch_page("/audit/").text.count(text)


def test_the_second_of_two_concurrent_confirmations_or_publications_is_told(site):
    url = upload_ratings(site, 1, "one.csv")
    pages = submit_concurrently(
        site, [client.wait_for_text(url, PREVIEWED_TEXT) for client in site.clients], "confirm"
    )
    were_told = sorted("Someone has already dealt with this." in page.text for page in pages)
    (results,) = (
        site.clients[0].wait_for_text(url, STORED_TEXT).main.xpath(".//a[.='Continue']/@href")
    )
    assert (were_told, count_audit_events(site, "Uploaded one.csv")) == ([False, True], 1)

    forms = [
        client.wait_for_text(f"{results}publish/", "will see their own") for client in site.clients
    ]
    messages = ("The results are published.", "These results are published already.")
    matches = [
        [message in page.text for message in messages] for page in submit_concurrently(site, forms)
    ]
    assert (sorted(matches), count_audit_events(site, "Published ")) == (
        [[False, True], [True, False]],
        1,
    )


def test_one_file_confirmed_in_two_uploads_at_once_is_stored_once(site):
    urls, office = [upload_ratings(site, 2, "two.csv") for _ in site.clients], site.clients[0]
    pages = [
        client.wait_for_text(url, PREVIEWED_TEXT)
        for client, url in zip(site.clients, urls, strict=True)
    ]
    submit_concurrently(site, pages, "confirm")
    wait_until(lambda: all("Being stored" not in office.fetch_page(url).text for url in urls))
    loser, winner = sorted(
        (office.fetch_page(url).text for url in urls), key=lambda text: STORED_TEXT in text
    )
    assert "The stored data changed after your preview, so nothing was stored." in loser
    assert (STORED_TEXT in winner, count_audit_events(site, "Uploaded two.csv")) == (True, 1)


@pytest.mark.parametrize("site", ["campus"], indirect=True)
def test_pages_work_while_redis_is_down_and_jobs_resume_after_both_servers_restart(site):
    office = site.clients[0]
    wait_until(office.is_site_healthy)
    site.redis.stop()
    url = upload_ratings(site, 3, "three.csv")
    assert "(waiting for a worker)" in office.fetch_page(url).text
    assert "Redis does not answer" in office.fetch_page("/status/").text
    site.postgres.stop()
    assert not office.is_site_healthy()
    site.postgres.start()
    site.redis.start()
    office.submit_form(office.wait_for_text(url, PREVIEWED_TEXT), "confirm")
    assert "Responses: 100, in classes: 5" in office.wait_for_text(url, STORED_TEXT).text

    logs = "".join(process.log.read_text() for process in site.processes)
    assert "OperationalError" in logs
    assert [
        password for password in (site.redis.password, site.postgres.password) if password in logs
    ] == []
    assert len({process.data for process in site.processes}) == len(site.processes)
