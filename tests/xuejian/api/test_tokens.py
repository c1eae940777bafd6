from datetime import timedelta
from zipfile import ZipFile

import pytest
import time_machine
from django.test import Client
from django.utils import timezone

from core.accounts import api_tokens, services
from core.accounts.models import ApiToken
from core.campus.models import AuditEvent, User
from roster.services.merging import merge_staff
from tests.support.accounts import run_concurrently
from tests.support.api import ApiClient, get_error
from tests.support.helpers import submit_form
from xuejian.backup.dump import create_backup

URL = "/api/v1/token"


def send_token(token):
    return Client().get(URL, headers={"Authorization": f"Bearer {token}"})


def test_the_command_creates_lists_and_revokes_a_token(command, users):
    [token] = command.run("token", "create", "--user", "TEACHER", "--read-only").stdout.splitlines()
    info = send_token(token).json()
    assert (info["staff_number"], info["roles"], info["is_read_only"]) == (
        "teacher",
        ["teacher"],
        True,
    )
    [row] = command.read_table("token", "list")
    assert (row["user"], row["read_only"]) == ("teacher", "yes")
    assert token not in str([row, *ApiToken.objects.values(), *AuditEvent.objects.values()])
    command.run("token", "revoke", row["id"])
    assert get_error(send_token(token)) == (401, "invalid_token")
    assert "no token" in command.run("token", "revoke", row["id"], status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "Nobody has"),
        (["expert"], "deactivated"),
        (["office", "--days", "0"], "--days"),
    ],
)
def test_the_command_names_the_cause_of_a_refusal(command, users, arguments, cause):
    services.deactivate_user(users.expert, users.office)
    assert cause in command.run("token", "create", "--user", *arguments, status=1).stderr
    assert not ApiToken.objects.exists()


def test_the_page_shows_a_token_once_and_revokes_it(office):
    token = submit_form(office, "/api-tokens/", owner="college", lifetime_days=7).context["secret"]
    assert send_token(token).json()["staff_number"] == "college"
    assert token not in office.get("/api-tokens/").text
    assert "/api-tokens/" in [notice.url for notice in office.get("/").context["notices"]]
    submit_form(office, "/api-tokens/", "revoke")
    assert get_error(send_token(token)) == (401, "invalid_token")


def test_a_token_opens_no_page_and_a_session_no_route(users, office):
    assert ApiClient(users.office).get("/").status_code == 302
    response = office.get(URL)
    assert (get_error(response), response["WWW-Authenticate"]) == ((401, "invalid_token"), "Bearer")


def test_a_token_expires(users):
    client = ApiClient(users.office, lifetime_days=1)
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        assert get_error(client.get(URL)) == (401, "token_expired")


def test_a_token_follows_its_owners_roles(users):
    client = ApiClient(users.college)
    assert client.fetch_items("importers")
    users.college.set_roles([])
    assert get_error(client.get("/api/v1/importers")) == (403, "permission_denied")


def test_reactivation_or_a_merge_revives_no_token(users):
    duplicate = User.objects.create(username="T1")
    clients = [ApiClient(users.teacher), ApiClient(duplicate)]
    services.deactivate_user(users.teacher, users.office)
    services.reactivate_user(users.teacher, users.office)
    merge_staff(duplicate, users.other_office, users.office)
    assert [get_error(client.get(URL)) for client in clients] == [(401, "invalid_token")] * 2


def test_concurrent_requests_share_one_quota(transactional_db, users, monkeypatch):
    monkeypatch.setattr(api_tokens, "MAX_REQUESTS_PER_MINUTE", 3)
    token, other_token = (ApiClient(users.office).token for _ in range(2))
    with time_machine.travel(timezone.now().replace(second=45), tick=False) as clock:
        responses = run_concurrently(*[lambda: send_token(token)] * 6)
        assert sorted(response.status_code for response in responses) == [200] * 3 + [429] * 3
        response = send_token(token)
        assert (get_error(response), response["Retry-After"]) == ((429, "rate_limited"), "15")
        assert send_token(other_token).status_code == 200
        clock.shift(15)
        assert send_token(token).status_code == 200


def test_a_backup_holds_no_token(transactional_db, users, tmp_path):
    ApiClient(users.office)
    create_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        content = b"".join(map(backup.read, backup.namelist())).decode()
    assert "other_office" in content
    assert ApiToken.objects.get().digest not in content
