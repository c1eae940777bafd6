from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import reverse

from core.campus.models import Student
from core.outbox.config import get_site_url
from core.outbox.models import Exclusion, OptOut
from core.outbox.notices import get_notices
from core.outbox.services import staff
from core.outbox.services.attempts import MAX_BACKOFF
from core.outbox.services.transitions import update_delivery
from tests.core.outbox.helpers import list_statuses
from tests.support.helpers import get_text, read_workbook_rows, submit_form
from tests.support.mail import send_due_mail
from tests.support.smtp_server import LocalSmtpServer

pytestmark = pytest.mark.usefixtures("clock")
OUTBOX_URL, SETTINGS_URL = reverse("outbox:messages"), reverse("outbox:settings")


@pytest.fixture
def teacher(users, create_client):
    return create_client(users.teacher)


def test_mail_queued_before_a_server_was_set_needs_approval(users, office, teacher, queue_warning):
    queue_warning()
    queue_warning("s2", needs_review=True)
    with LocalSmtpServer() as smtp:
        server = {"host": smtp.host, "port": smtp.port, "security": "none"}
        page = submit_form(office, SETTINGS_URL, "test", sender="o@example.edu", **server)
        assert f"took a test message for {users.office.email}" in get_text(page)
        send_due_mail()
        assert [notice.text for notice in get_notices(users.teacher)] == [
            "Messages awaiting approval: 2"
        ]
        submit_form(teacher, OUTBOX_URL, "approve")
        send_due_mail()
    assert smtp.recipients == [users.office.email, "s1@example.edu"]
    assert list_statuses() == ["sent", "held"]


def test_bulk_approval_skips_messages_queued_after_the_page_was_loaded(teacher, queue_warning):
    displayed = queue_warning()
    queue_warning("s2")
    teacher.post(OUTBOX_URL, {"approve": displayed.pk})
    assert list_statuses() == ["waiting", "held"]


def test_a_cancelled_message_cannot_be_approved(office, teacher, queue_warning):
    url = queue_warning().get_absolute_url()
    submit_form(teacher, url, "cancel")
    page = office.post(url, {"approve": ""}, follow=True)
    assert (list_statuses(), "has changed since" in get_text(page)) == (["cancelled"], True)


def test_a_teacher_is_offered_neither_an_opt_out_nor_a_managers_approval(
    office, teacher, queue_warning
):
    url = queue_warning(holds=[{"needs_manager": True}]).get_absolute_url()
    for button in ("Approve and send", "Record an opt-out"):
        assert button in get_text(office.get(url))
        assert button not in get_text(teacher.get(url)) + get_text(teacher.get(OUTBOX_URL))
    assert teacher.post(url, {"opt_out": ""}).status_code == 403
    teacher.post(url, {"approve": ""})
    assert list_statuses() == ["held"]


@pytest.mark.parametrize("role", ["teacher", "college", "counsellor"])
def test_users_outside_the_scope_see_and_change_nothing(users, create_client, queue_warning, role):
    notification, outsider = queue_warning(), create_client(getattr(users, f"other_{role}"))
    address = notification.email_address
    assert address in get_text(create_client(getattr(users, role)).get(OUTBOX_URL))
    assert address not in get_text(outsider.get(OUTBOX_URL))
    outsider.post(OUTBOX_URL, {"cancel": notification.pk})
    assert outsider.post(notification.get_absolute_url(), {"cancel": ""}).status_code == 404
    assert list_statuses() == ["held"]


def test_the_list_and_its_bulk_actions_follow_the_filters(teacher, teaching_class, queue_warning):
    queue_warning("held")
    last_id = queue_warning("failed", listed_address="").pk

    def list_numbers(**query):
        rows = read_workbook_rows(teacher.get(OUTBOX_URL, query | {"download": "xlsx"}))
        return [row[rows[0].index("Student number")] for row in rows[1:]]

    assert list_numbers(teaching_class=teaching_class.pk) == ["failed", "held"]
    assert list_numbers(status="held") == list_numbers(q="held@") == ["held"]
    for invalid in ({"status": "x"}, {"teaching_class": "x"}, {"teaching_class": "9" * 30}):
        assert list_numbers(**invalid) == []
    for status in ("x", "failed"):
        teacher.post(f"{OUTBOX_URL}?status={status}", {"cancel": last_id})
    assert list_statuses() == ["held", "cancelled"]


def test_resending_uses_the_corrected_address_once(smtp, teacher, queue_warning):
    url = queue_warning(listed_address="").get_absolute_url()
    assert "There is no address" in get_text(submit_form(teacher, url, "resend"))
    Student.objects.update(email="new@example.edu")
    smtp.data_replies = [None]
    for _ in range(2):
        teacher.post(url, {"resend": 0})
        send_due_mail()
    assert (smtp.recipients, list_statuses()) == (["new@example.edu"], ["unknown"])


def test_bulk_resending_covers_failed_but_not_unknown_messages(
    smtp, users, create_client, teacher, queue_warning
):
    *_, unknown = (
        queue_warning(number, listed_address="") for number in ("fixed", "blank", "unknown")
    )
    update_delivery(unknown.email_delivery, {"status": "unknown"})
    for number in ("fixed", "unknown"):
        Student.objects.filter(number=number).update(email=f"{number}@example.edu")
    create_client(users.other_teacher).post(OUTBOX_URL, {"resend": unknown.pk})
    assert list_statuses() == ["failed", "failed", "unknown"]
    assert "queued again: 1." in get_text(submit_form(teacher, OUTBOX_URL, "resend"))
    send_due_mail()
    assert smtp.recipients == ["fixed@example.edu"]
    assert list_statuses() == ["sent", "failed", "unknown"]


def test_a_pause_is_shown_only_while_it_delays_the_message(smtp, clock, teacher, queue_warning):
    urls = [queue_warning(number).get_absolute_url() for number in ("unknown", "waiting")]
    smtp.data_replies = [None]
    send_due_mail()
    assert ["Sending is paused" in get_text(teacher.get(url)) for url in urls] == [False, True]
    clock.shift(MAX_BACKOFF)
    assert "Sending is paused" not in get_text(teacher.get(urls[1]))


def test_opting_out_needs_a_confirmation_and_covers_only_its_topic(smtp, queue_warning):
    url = reverse("outbox:opt-out", args=[queue_warning().token])
    queue_warning(topic="encouragement", subject="Well done")
    student = Client(enforce_csrf_checks=True)
    student.get(url)
    student.post(url)
    assert not OptOut.objects.exists()
    assert "no more messages" in get_text(submit_form(student, url, "stop"))
    queue_warning()
    send_due_mail()
    assert [message["Subject"] for message in smtp.received] == ["Well done"]


def test_one_click_unsubscribe_needs_no_cookie_and_does_not_redirect(smtp, queue_warning):
    queue_warning()
    send_due_mail()
    (message,) = smtp.received
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    response = Client(enforce_csrf_checks=True).post(
        urlsplit(message["List-Unsubscribe"].strip("<>")).path,
        message["List-Unsubscribe-Post"],
        content_type="application/x-www-form-urlencoded",
    )
    assert response.status_code == 200
    assert list(OptOut.objects.values_list("student__number", "topic")) == [("s1", "warning")]


def test_an_exclusion_stops_later_mail_until_it_is_removed(smtp, teacher, queue_warning):
    submit_form(teacher, queue_warning().get_absolute_url(), "exclude")
    queue_warning()
    send_due_mail()
    assert (smtp.received, list_statuses()) == ([], ["withdrawn", "waiting"])
    submit_form(teacher, reverse("outbox:stopped"))
    assert not Exclusion.objects.exists()


def test_a_secret_text_is_on_no_page_and_in_no_download(users, office):
    (notification,) = staff.notify_staff(
        "invitation", [(users.teacher, "Welcome", "s3cret")], secret=True
    )
    urls = (OUTBOX_URL, notification.get_absolute_url())
    contents = [office.get(url).content.decode() for url in urls]
    contents.append(str(read_workbook_rows(office.get(OUTBOX_URL, {"download": "xlsx"}))))
    assert [("Welcome" in text, "s3cret" in text) for text in contents] == [(True, False)] * 3


def test_the_site_url_in_the_environment_overrides_the_pages(office, settings):
    assert "works only on this computer" in get_text(office.get(SETTINGS_URL))
    submit_form(office, SETTINGS_URL, site_url="https://page.example.edu/")
    assert get_site_url() == "https://page.example.edu"
    settings.SITE_URL = "https://environment.example.edu"
    settings.SITE_URL_IS_FIXED = True
    assert get_site_url() == "https://environment.example.edu"
