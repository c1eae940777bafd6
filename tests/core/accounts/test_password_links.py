import re
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth import get_user
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from core.accounts.services import MAX_RESETS_PER_DAY
from core.campus.models import AuditEvent, User
from core.outbox.models import Notification
from tests.support.accounts import (
    PASSWORD,
    build_password_data,
    run_concurrently,
    set_password,
    sign_in,
)
from tests.support.helpers import get_text, read_workbook_rows, submit_form
from tests.support.mail import send_due_mail
from tests.support.smtp_server import LocalSmtpServer

INVITATIONS = reverse("roster:invitations")


@pytest.fixture
def office(users, create_client):
    set_password(users.office)
    return create_client(users.office)


@pytest.fixture
def mail_server(db, settings):
    with LocalSmtpServer() as server:
        settings.EMAIL_URL = server.url
        settings.DEFAULT_FROM_EMAIL = "office@example.edu"
        yield server


def extract_link(text):
    return re.search(r"http://\S+", text)[0]


def press_account_button(user, office, button):
    return get_text(submit_form(office, reverse("roster:person", args=[user.pk]), button))


def redeem_link(link, password=PASSWORD):
    """Choose a password through `link`, and return the username that is then signed in."""
    client = Client()
    client.post(link, build_password_data(password))
    return get_user(client).username


def is_link_valid(link, **delay):
    with time_machine.travel(timezone.now() + timedelta(**delay)):
        return Client().get(link).status_code == 200


def request_reset(username):
    return get_text(submit_form(Client(), reverse("accounts:reset"), username=username))


def test_an_invitation_works_once_for_a_week_and_for_one_person(users, office):
    link = extract_link(press_account_button(users.teacher, office, "link"))
    assert [is_link_valid(link, days=6.9), is_link_valid(link, days=7.1)] == [True, False]
    assert not is_link_valid(link.replace(f"/{users.teacher.pk}/", f"/{users.peer.pk}/"))
    assert [
        redeem_link(link, "short"),
        redeem_link(link),
        redeem_link(link, "a second long one"),
    ] == ["", "teacher", ""]
    assert sign_in("teacher").status_code == 302
    assert link.split("/")[-2] not in str(list(AuditEvent.objects.values()))


@pytest.mark.django_db(transaction=True)
def test_only_one_of_two_concurrent_uses_of_a_link_succeeds(users, office):
    link = extract_link(press_account_button(users.teacher, office, "link"))
    assert sorted(
        run_concurrently(lambda: redeem_link(link), lambda: redeem_link(link, "a second long one"))
    ) == [
        "",
        "teacher",
    ]


def test_a_link_expires_when_the_address_is_corrected(users, office):
    link = extract_link(press_account_button(users.teacher, office, "link"))
    submit_form(
        office, reverse("roster:person", args=[users.teacher.pk]), email="right@example.edu"
    )
    assert not is_link_valid(link)


def test_the_download_has_links_for_those_listed_who_have_no_password(users, office):
    set_password(users.peer)
    User.objects.filter(username="expert").update(is_active=False)
    _, *rows = read_workbook_rows(
        submit_form(office, f"{INVITATIONS}?college={users.science.pk}", "links")
    )
    invited = ["college", "counsellor", "leader", "supervisor", "teacher"]
    assert [(row[0], redeem_link(row[-1])) for row in rows] == [(name, name) for name in invited]


def test_a_double_click_mails_one_invitation(users, office, mail_server):
    User.objects.filter(username="other_teacher").update(email="")
    pages = [get_text(submit_form(office, f"{INVITATIONS}?role=teacher", "mail")) for _ in range(2)]
    assert ["on their way: 1" in page for page in pages] == [True, False]
    send_due_mail()
    assert is_link_valid(extract_link(mail_server.get_text_for("teacher@example.edu")))
    assert Notification.objects.get().text == ""
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        assert "on their way: 1" in press_account_button(users.teacher, office, "mail")


def test_a_reset_answers_everyone_alike_and_mails_only_an_account(users, mail_server):
    set_password(users.teacher, users.peer)
    User.objects.filter(username="peer").update(is_active=False)
    assert len({request_reset(name) for name in ("teacher", "peer", "expert", "nobody")}) == 1
    send_due_mail()
    link = extract_link(mail_server.get_text_for("teacher@example.edu"))
    assert [is_link_valid(link, hours=1.9), is_link_valid(link, hours=2.1)] == [True, False]
    assert Notification.objects.count() == 1


def test_resets_cannot_flood_anyone(users, mail_server):
    set_password(users.teacher)
    assert len({request_reset("teacher") for _ in range(MAX_RESETS_PER_DAY + 2)}) == 1
    assert Notification.objects.count() == MAX_RESETS_PER_DAY
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        request_reset("teacher")
    assert Notification.objects.count() == MAX_RESETS_PER_DAY + 1


def test_a_reset_ends_a_lockout_and_old_sessions(users, mail_server, create_client):
    set_password(users.teacher)
    old_session = create_client(users.teacher)
    assert [sign_in("teacher", "wrong").status_code for _ in range(5)][-1] == 429
    request_reset("teacher")
    send_due_mail()
    redeem_link(extract_link(mail_server.get_text_for("teacher@example.edu")), "a new long phrase")
    assert sign_in("teacher", "a new long phrase").status_code == 302
    assert get_user(old_session).is_anonymous


def test_with_no_mail_the_reset_page_names_a_command_that_works(users, monkeypatch):
    assert "xuejian changepassword" in get_text(Client().get(reverse("accounts:reset")))
    monkeypatch.setattr("getpass.getpass", lambda prompt: PASSWORD)
    call_command("changepassword", "office")
    assert sign_in("office").status_code == 302


def test_deactivation_ends_sessions_and_links_permanently(users, office, create_client):
    set_password(users.teacher)
    session = create_client(users.teacher)
    link = extract_link(press_account_button(users.teacher, office, "link"))
    for button in ("deactivate", "reactivate"):
        press_account_button(users.teacher, office, button)
        assert (is_link_valid(link), sign_in("teacher").status_code) == (False, 200)
    assert get_user(session).is_anonymous
    assert (
        redeem_link(extract_link(press_account_button(users.teacher, office, "link"))) == "teacher"
    )


def test_a_link_activates_an_account_and_deactivation_makes_it_pending(users, office):
    def get_state():
        return User.objects.get(username="teacher").account_state

    link = extract_link(press_account_button(users.teacher, office, "link"))
    states = [get_state()]
    redeem_link(link)
    states.append(get_state())
    press_account_button(users.teacher, office, "deactivate")
    assert [*states, get_state()] == ["pending", "activated", "pending"]


def test_a_reset_accepts_another_spelling_of_the_staff_number(users, mail_server):
    set_password(users.teacher)
    request_reset("TEACHER.")
    assert Notification.objects.get().addressee == users.teacher


def test_with_no_mail_server_no_invitation_is_said_to_be_mailed(users, office):
    page = get_text(office.post(INVITATIONS, {"mail": ""}, follow=True))
    assert ("on their way" in page, "Not sent" in page) == (False, False)
    assert not Notification.objects.exists()
