"""Students sign in by a link or a slip's code, apart from staff."""

import re
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from core.accounts.models import StudentToken
from core.accounts.students import services, sessions, tokens
from core.accounts.tasks import delete_expired_student_tokens
from core.campus.models import Student
from core.outbox.models import Notification
from tests.support.helpers import get_text
from tests.support.mail import clock, send_due_mail, smtp  # noqa: F401

SIGN_IN = "/my/sign-in/"


@pytest.fixture
def student(db):
    cache.clear()
    return Student.objects.create(number="S001", name="Made-up", email="s001@example.edu")


def get_expiry():
    return timezone.now() + timedelta(days=1)


def is_signed_in(client):
    return client.get("/my/").status_code == 200


def test_a_link_signs_in_only_by_post_survives_a_scanner_and_expires(student, client, clock):  # noqa: F811
    url = tokens.issue_links([student.pk], get_expiry(), "test")[student.pk]
    assert url.split("/")[-2] not in str(list(StudentToken.objects.values()))
    assert client.get(url).text.count("<button") == 1
    assert not is_signed_in(client)
    Client().post(url)
    assert client.post(url)["Location"] == "/my/"
    assert is_signed_in(client)

    clock.shift(timedelta(days=1, seconds=1))
    assert client.post(url).status_code == 404
    assert not is_signed_in(client)
    delete_expired_student_tokens()
    assert not StudentToken.objects.exists()


def test_the_reply_is_the_same_for_any_number_and_requests_are_throttled(student, client, smtp):  # noqa: F811
    replies = {
        get_text(client.post(SIGN_IN, {"number": number}, follow=True))
        for number in ["nobody", "ｓ００１ ", *["S001"] * 4]
    }
    assert len(replies) == 1
    assert Notification.objects.count() == services.MAX_LINKS_PER_DAY


def test_one_address_cannot_request_links_without_limit(student, client, smtp, monkeypatch, clock):  # noqa: F811
    monkeypatch.setattr(services, "MAX_HOURLY_REQUESTS_PER_ADDRESS", 2)
    for number in ("a", "b", "S001"):
        client.post(SIGN_IN, {"number": number})
    assert not Notification.objects.exists()


def test_a_requested_link_leads_to_the_requested_page_in_another_browser(student, client, smtp):  # noqa: F811
    client.post(f"{SIGN_IN}?next=/my/surveys/7/", {"number": "S001"})
    assert Notification.objects.get().text == ""
    send_due_mail()
    url = re.search(r"http\S+", smtp.get_text_for(student.email))[0]
    assert Client().post(url)["Location"] == "/my/surveys/7/"
    assert Client().post(url.split("?")[0] + "?next=//example.org/")["Location"] == "/my/"


def test_a_code_needs_its_own_student_number_and_tolerates_typing(student, client):
    Student.objects.create(number="S002")
    code = tokens.issue_codes([student.pk], get_expiry(), "test")[student.pk]
    for number, typed_code in (("S002", code), ("S001", "2222-2222-2222"), ("S001", "")):
        assert "is wrong" in get_text(client.post(SIGN_IN, {"number": number, "code": typed_code}))
    assert not is_signed_in(client)
    client.post(SIGN_IN, {"number": "s001", "code": code.lower().replace("-", " ")})
    assert is_signed_in(client)


def test_signing_out_revokes_the_session(student, client):
    client.post(tokens.issue_links([student.pk], get_expiry(), "test")[student.pk])
    token = client.cookies[sessions.SESSION_COOKIE].value
    client.post("/my/sign-out/")
    client.cookies[sessions.SESSION_COOKIE] = token
    assert not is_signed_in(client)
