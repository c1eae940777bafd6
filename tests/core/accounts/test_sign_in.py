from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth import get_user
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from core.accounts import first_run
from core.campus.models import AuditEvent, User
from tests.support.accounts import (
    PASSWORD,
    build_password_data,
    run_concurrently,
    set_password,
    sign_in,
)
from tests.support.helpers import get_text, submit_form

pytestmark = pytest.mark.django_db


def submit_setup(link, username="A1", password=PASSWORD):
    client = Client()
    client.post(link, {"username": username, "name": "Ann"} | build_password_data(password))
    return client


def test_the_setup_link_creates_one_administrator_and_signs_them_in():
    link = first_run.get_setup_link()
    assert get_user(submit_setup(link)).roles == {"office"}
    assert first_run.get_setup_link() is None
    assert "This link no longer works" in get_text(submit_setup(link, "A2").get(link))
    assert list(User.objects.values_list("username", "name")) == [("A1", "Ann")]


def test_a_wrong_link_or_a_weak_password_creates_nobody():
    submit_setup(reverse("accounts:setup", args=["0" * 32]))
    submit_setup(first_run.get_setup_link(), password="12345678")
    submit_setup(first_run.get_setup_link(), username="zhangsanfeng", password="zhangsanfeng1")
    assert not User.objects.exists()


def test_setting_up_takes_over_a_user_from_a_file(users):
    assert get_user(submit_setup(first_run.get_setup_link(), "teacher")).roles == {
        "office",
        "teacher",
    }


def test_a_used_setup_link_stays_invalid_when_the_office_is_empty_again():
    used_link = first_run.get_setup_link()
    submit_setup(used_link)
    User.objects.update(is_active=False)
    assert [Client().get(link).status_code for link in (used_link, first_run.get_setup_link())] == [
        404,
        200,
    ]


@pytest.mark.django_db(transaction=True)
def test_racing_uses_of_the_setup_link_make_one_administrator():
    link = first_run.get_setup_link()
    run_concurrently(lambda: submit_setup(link, "A1"), lambda: submit_setup(link, "A2"))
    assert User.objects.count() == 1


def test_five_wrong_passwords_lock_that_user_out_for_15_minutes(users):
    set_password(users.teacher, users.peer)
    for _ in range(4):
        assert sign_in("teacher", "wrong").status_code == 200
    assert "Try again in 15 minutes" in get_text(sign_in("teacher", "wrong"))
    assert sign_in("teacher").status_code == 429
    assert sign_in("peer").status_code == 302  # from the same address
    with time_machine.travel(timezone.now() + timedelta(minutes=16)):
        assert sign_in("teacher").status_code == 302


def test_changing_a_password_ends_the_other_sessions(users, create_client):
    set_password(users.teacher)
    current, other = create_client(users.teacher), create_client(users.teacher)
    submit_form(
        current,
        reverse("accounts:password"),
        old_password=PASSWORD,
        **build_password_data("a new long phrase"),
    )
    assert [get_user(client).is_authenticated for client in (current, other)] == [True, False]
    assert sign_in("teacher", "a new long phrase").status_code == 302


def test_the_sign_in_page_points_to_the_setup_link_until_it_is_used(client):
    def shows_hint():
        return "no administrator yet" in get_text(client.get(reverse("accounts:sign-in")))

    assert shows_hint()
    submit_setup(first_run.get_setup_link())
    assert not shows_hint()


def test_a_weak_password_is_refused_wholly_in_chinese(client):
    data = {"username": "A1", "name": "Ann"} | build_password_data("123")
    page = client.post(first_run.get_setup_link(), data, headers={"accept-language": "zh-CN"})
    errors = page.context["form"].errors["new_password2"]
    assert [error.isascii() for error in errors] == [False] * 3


def test_tries_during_a_lockout_do_not_extend_it(users):
    set_password(users.teacher)
    start = timezone.now()
    for _ in range(5):
        sign_in("teacher", "wrong")
    with time_machine.travel(start + timedelta(minutes=14)):
        assert [sign_in("teacher", word).status_code for word in ("wrong", PASSWORD)] == [429] * 2
    with time_machine.travel(start + timedelta(minutes=16)):
        assert sign_in("teacher").status_code == 302


def get_signed_in_username(typed_number, password=PASSWORD):
    return get_user(sign_in(typed_number, password).client).username


def test_any_spelling_of_a_staff_number_signs_in_and_a_pending_duplicate_does_not_shadow_it():
    set_password(User(username="00123"), User(username="T002"))
    User.objects.create(username="123")
    usernames = [get_signed_in_username(number) for number in ("123", "t002", "Ｔ002.", "T2")]
    assert usernames == ["00123", "T002", "T002", ""]


def test_two_accounts_with_one_key_each_sign_in_with_their_exact_number():
    set_password(User(username="00123"), User(username="123"))
    usernames = [get_signed_in_username(number) for number in ("123", "00123", "0123")]
    assert usernames == ["123", "00123", ""]


@pytest.mark.parametrize("is_stored", [True, False])
def test_all_spellings_of_a_number_share_one_lockout(is_stored):
    if is_stored:
        set_password(User(username="T002"))
    spellings = ["T002", "t002", "T002.", "t002..", "'T002"]
    assert [sign_in(number, "wrong").status_code for number in spellings] == [200] * 4 + [429]
    assert sign_in("t002,").status_code == 429


def test_a_used_setup_link_stays_invalid_without_the_audit_log():
    used_link = first_run.get_setup_link()
    submit_setup(used_link)
    AuditEvent.objects.all().delete()
    User.objects.update(is_active=False)
    assert Client().get(used_link).status_code == 404


def test_createsuperuser_creates_an_administrator_but_no_duplicate(monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", PASSWORD)
    call_command("createsuperuser", "--noinput", username="A1")
    assert get_user(sign_in("A1").client).roles == {"office"}
    assert first_run.get_setup_link() is None
    assert str(AuditEvent.objects.get()) == "Created the administrator A1."
    with pytest.raises(CommandError, match="already taken"):
        call_command("createsuperuser", "--noinput", username="a1")
