"""Sending queued notifications through a real SMTP server."""

from datetime import timedelta

import pytest

from core.campus.models import Student
from core.i18n import TranslatableText
from core.jobs import registry
from core.jobs.models import LEASE_DURATION, Job
from core.outbox import smtp as smtp_client
from core.outbox import tasks
from core.outbox.email_transport import MAX_IDENTICAL_REFUSALS
from core.outbox.models import NOTIFICATION_LIFETIME, Delivery, MailSettings, Notification
from core.outbox.notices import get_notices
from core.outbox.services import queueing, staff
from core.outbox.services.attempts import INITIAL_BACKOFF, MAX_BACKOFF
from core.outbox.services.transitions import update_delivery
from core.ui.templatetags import render_message
from tests.core.outbox.helpers import (
    count_statuses,
    get_last_error,
    queue_messages,
    update_mail_settings,
)
from tests.support.mail import MORNING, run_jobs_concurrently, send_due_mail

pytestmark = pytest.mark.usefixtures("clock")


def get_reason(address):
    return render_message(Notification.objects.get(deliveries__address=address).reason)


def test_twenty_bad_addresses_among_350_delay_no_other_message(smtp):
    update_mail_settings(per_minute=0)
    invalid_addresses = ["", "nobody", "a b@c", "a@b\nBcc: c", "@"]
    queueing.queue_notifications(
        Notification(listed_address=address, subject="Hello") for address in invalid_addresses
    )
    addresses = queue_messages(345)
    smtp.recipient_replies = dict.fromkeys(addresses[:15], "550 Mailbox not found")
    send_due_mail()
    assert smtp.recipients == addresses[15:]
    assert (count_statuses(), len(smtp.peers)) == ({"sent": 330, "failed": 20}, 1)


def test_an_unreachable_server_is_retried_with_exponential_backoff(smtp, clock):
    addresses = queue_messages(3)
    smtp.stop()
    for backoff_seconds in (15, 30, 60):
        send_due_mail()
        clock.shift(backoff_seconds - 2)
        assert MailSettings.load().is_paused
        clock.shift(2)
    smtp.start()
    send_due_mail()
    assert (smtp.recipients, get_last_error()) == (addresses, None)


@pytest.mark.parametrize(
    "reply",
    [
        "451 Try later",
        "550 Denied",
        "554 Transaction failed",
        "550 Mailbox unavailable or access denied",
    ],
)
def test_a_temporary_or_unrecognized_reply_delays_only_its_message(smtp, clock, reply):
    addresses = queue_messages(3)
    smtp.data_replies = ["250 OK", reply]
    send_due_mail()
    assert get_reason(addresses[1]) == f"The mail server answered: {reply}"
    assert (smtp.recipients, get_last_error()) == (addresses[::2], None)
    clock.shift(INITIAL_BACKOFF)
    send_due_mail()
    assert (smtp.recipients, count_statuses()) == (addresses, {"sent": 3})


@pytest.mark.parametrize("command", ["RCPT", "DATA"])
@pytest.mark.parametrize(
    "reply",
    [
        "421 Closing",
        "432 4.3.2 Concurrent connections limit exceeded",
        "550 Connection frequency limited",
        "550 RP:TRC",
        "550 5.2.251 Sending is blocked for this mailbox",
        "554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException",
        "554 5.2.2 mailbox full",
        "554 5.7.1 Relay access denied",
        "554 DT:SPM",
    ],
)
def test_a_fault_of_the_sender_pauses_all_mail_and_tells_the_office(
    smtp, clock, users, command, reply
):
    addresses = queue_messages(3)
    if command == "RCPT":
        smtp.recipient_replies = dict.fromkeys(addresses, reply)
    else:
        smtp.data_replies = [reply]
    for _ in range(2):
        send_due_mail()
    assert count_statuses() == {"waiting": 3}
    assert sorted(Delivery.objects.values_list("attempt_count", flat=True)) == [0, 0, 1]
    assert [(notice.text, notice.urgent) for notice in get_notices(users.office)] == [
        (f"The mail server answered: {reply}", True)
    ]
    smtp.recipient_replies = {}
    clock.shift(INITIAL_BACKOFF)
    send_due_mail()
    assert (smtp.recipients, get_last_error()) == (addresses, None)


@pytest.mark.parametrize(
    ("attribute", "reply"),
    [("sender_reply", "550 User not found"), ("ehlo_reply", "504 5.5.2 Bad hostname")],
)
def test_a_refusal_before_the_recipient_is_named_pauses_all_mail(smtp, attribute, reply):
    queue_messages(2)
    setattr(smtp, attribute, reply)
    send_due_mail()
    assert (count_statuses(), get_last_error().endswith(reply)) == ({"waiting": 2}, True)


def test_a_message_that_always_pauses_the_server_does_not_block_the_others(smtp, clock, users):
    staff.notify_staff("news", [(users.teacher, "Hello", "Text")])
    addresses = queue_messages(2)
    smtp.recipient_replies = {users.teacher.email: "554 DT:SPM"}
    for _ in range(2):
        send_due_mail()
        clock.shift(INITIAL_BACKOFF)
    assert smtp.recipients == addresses


@pytest.mark.parametrize(
    ("refusal_count", "sent_count"), [(MAX_IDENTICAL_REFUSALS - 1, 3), (MAX_IDENTICAL_REFUSALS, 0)]
)
def test_the_same_unrecognized_refusal_in_a_row_pauses_all_mail(smtp, refusal_count, sent_count):
    addresses = queue_messages(5)
    smtp.recipient_replies = {
        address: f"554 Refused <{address}> id=q{index}"
        for index, address in enumerate(addresses[:refusal_count])
    }
    send_due_mail()
    assert (len(smtp.received), MailSettings.load().is_paused) == (sent_count, not sent_count)
    assert count_statuses()["failed"] == 0


def test_retries_of_refused_messages_do_not_pause_mail_again(smtp, clock):
    addresses = queue_messages(MAX_IDENTICAL_REFUSALS)
    smtp.recipient_replies = dict.fromkeys(addresses, "554 Refused")
    send_due_mail()
    clock.shift(MAX_BACKOFF)
    send_due_mail()
    assert set(Delivery.objects.values_list("attempt_count", flat=True)) == {2}
    assert not MailSettings.load().is_paused


def test_a_reply_in_gbk_is_decoded_and_classified(smtp):
    addresses = queue_messages(2)
    smtp.recipient_replies = {addresses[0]: "550 用户不存在".encode("gbk")}
    send_due_mail()
    assert get_reason(addresses[0]) == "The mail server answered: 550 用户不存在"
    assert count_statuses() == {"failed": 1, "sent": 1}


@pytest.mark.parametrize("reply", ["450 RP:DRC", None])
def test_a_limit_per_connection_causes_a_reconnection_and_no_pause(smtp, reply):
    addresses = queue_messages(5)
    smtp.messages_per_connection, smtp.connection_limit_reply = 2, reply
    send_due_mail()
    assert (smtp.recipients, len(smtp.peers), get_last_error()) == (addresses, 3, None)


def test_a_connection_that_accepts_nothing_pauses_mail_instead_of_looping(smtp):
    queue_messages(2)
    smtp.messages_per_connection, smtp.connection_limit_reply = 0, "450 RP:DRC"
    send_due_mail()
    assert (len(smtp.ehlo_names), MailSettings.load().is_paused) == (1, True)


def test_a_disconnection_before_the_354_reply_is_retried(smtp, clock):
    addresses = queue_messages(2)
    smtp.disconnects_at_data = 1
    send_due_mail()
    assert count_statuses() == {"waiting": 2}
    clock.shift(INITIAL_BACKOFF)
    send_due_mail()
    assert (smtp.recipients, count_statuses()) == (addresses, {"sent": 2})


def test_the_final_reply_may_take_longer_than_the_command_timeout(smtp, monkeypatch):
    queue_messages(1)
    monkeypatch.setattr(smtp_client, "COMMAND_TIMEOUT_SECONDS", 2)
    smtp.final_reply_delay = 2.5
    send_due_mail()
    assert count_statuses() == {"sent": 1}


def test_a_disconnection_after_the_final_dot_is_unknown_and_never_retried(smtp, clock):
    addresses = queue_messages(2)
    smtp.data_replies = [None]
    for _ in range(2):
        send_due_mail()
        clock.shift(MAX_BACKOFF)
    assert (smtp.recipients, count_statuses()) == (addresses, {"unknown": 1, "sent": 1})


def test_a_worker_killed_while_sending_leaves_that_message_unknown(smtp, clock, monkeypatch):
    addresses, send_message = queue_messages(3), smtp_client.send_message

    def send_and_exit(*arguments):
        send_message(*arguments)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(smtp_client, "send_message", send_and_exit)
        send_due_mail()
    tasks.dispatch_due_emails()
    assert count_statuses() == {"sending": 1, "waiting": 2}
    clock.shift(LEASE_DURATION)
    registry.run_job(Job.objects.get().pk)
    tasks.dispatch_due_emails()
    assert (smtp.recipients, count_statuses()) == (addresses, {"unknown": 1, "sent": 2})


@pytest.mark.django_db(transaction=True)
def test_concurrent_workers_send_each_message_once(smtp):
    addresses = queue_messages(60)
    run_jobs_concurrently(
        *(tasks.send_emails.enqueue(ignore_sending_hours=value) for value in (True, False))
    )
    assert (smtp.recipients, count_statuses()) == (addresses, {"sent": 60})


@pytest.mark.parametrize(("limit", "window_seconds"), [("per_minute", 60), ("per_day", 86_400)])
def test_a_rate_limit_spreads_mail_over_its_windows(smtp, clock, limit, window_seconds):
    update_mail_settings(**{limit: 2})
    queue_messages(5)
    received_counts = []
    for seconds in (window_seconds - 5, 6, window_seconds + 1, 0):
        send_due_mail()
        received_counts.append(len(smtp.received))
        clock.shift(seconds)
    assert received_counts == [2, 2, 4, 5]


def test_sending_now_stops_at_the_daily_limit_and_the_office_is_told(smtp, users):
    update_mail_settings(per_day=2)
    queue_messages(3)
    tasks.send_emails_now()
    assert count_statuses() == {"sent": 2, "waiting": 1}
    assert [notice.text for notice in get_notices(users.office)] == [
        "The limit on messages in 24 hours is reached, so mail waits."
    ]


@pytest.mark.parametrize(
    ("hour", "minute", "sent_count"), [(7, 59, 0), (8, 0, 1), (20, 59, 1), (21, 0, 0)]
)
def test_sending_hours_apply_to_students_but_not_to_staff(
    smtp, clock, users, hour, minute, sent_count
):
    clock.move_to(MORNING.replace(hour=hour, minute=minute).timestamp())
    addresses = queue_messages(1)
    staff.notify_staff("news", [(users.teacher, "Hello", "Text")])
    send_due_mail()
    assert smtp.recipients == [*addresses[:sent_count], users.teacher.email]


@pytest.mark.parametrize(("seconds_left", "status"), [(60, "sent"), (0, "expired")])
def test_unsent_mail_expires_after_seven_days(smtp, clock, seconds_left, status):
    queue_messages(1)
    clock.shift(NOTIFICATION_LIFETIME - timedelta(seconds=seconds_left))
    send_due_mail()
    assert count_statuses() == {status: 1}


def test_a_message_withdrawn_while_being_sent_is_not_retried(smtp):
    queue_messages(1)
    delivery = Delivery.objects.get()
    update_delivery(delivery, {"status": "sending"})
    queueing.withdraw_notifications(Notification.objects.all(), TranslatableText("Wrong."))
    update_delivery(delivery, {"status": "waiting"})
    send_due_mail()
    assert (smtp.received, count_statuses()) == ([], {"expired": 1})
    assert Delivery.objects.get().status == "cancelled"


def test_a_notification_is_sent_once_any_channel_has_sent_it(smtp):
    queue_messages(1)
    notification = Notification.objects.get()
    other_delivery = notification.deliveries.create(channel="other", address="s000")
    update_delivery(other_delivery, {"status": "failed"})
    assert count_statuses() == {"waiting": 1}
    send_due_mail()
    notification.refresh_from_db()
    assert (notification.status, notification.sent_at) == (
        "sent",
        notification.email_delivery.attempted_at,
    )
    assert len(smtp.received) == 1


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"status": "毕业"}, "withdrawn"),
        ({"status": "休学期满已复学"}, "sent"),
        ({"email": "new@example.edu"}, "failed"),
    ],
)
def test_the_roster_is_checked_again_before_sending(smtp, queue_warning, change, status):
    queue_warning()
    Student.objects.update(**change)
    send_due_mail()
    assert (count_statuses(), len(smtp.received)) == ({status: 1}, status == "sent")


def test_a_secret_text_is_encrypted_while_waiting_and_erased_once_sent(smtp, users):
    users.peer.email = ""
    messages = [(user, "Hello", "private link") for user in (users.expert, users.peer)]
    staff.notify_staff("invitation", messages, secret=True)
    waiting = Notification.objects.get()
    assert (waiting.text, b"private" in bytes(waiting.encrypted_text)) == ("", False)
    send_due_mail()
    assert smtp.get_text_for(users.expert.email) == "private link"
    sent = Notification.objects.get()
    assert (sent.status, sent.text, bytes(sent.encrypted_text)) == ("sent", "", b"")


def test_a_secret_text_under_a_lost_key_fails_alone(smtp, users, settings):
    staff.notify_staff("invitation", [(users.expert, "Hello", "private link")], secret=True)
    addresses = queue_messages(1)
    settings.ENCRYPTION_SECRET = "another key"
    send_due_mail()
    assert (smtp.recipients, count_statuses()) == (addresses, {"failed": 1, "sent": 1})


def test_the_demo_sends_nothing(smtp, settings):
    settings.DEMO = True
    queue_messages(1)
    send_due_mail()
    tasks.send_emails_now()
    assert (smtp.received, count_statuses()) == ([], {"waiting": 1})


def test_sending_now_ends_the_delay_but_approves_nothing(smtp, clock, queue_warning):
    clock.shift(timedelta(hours=13))
    addresses = queue_messages(1, due=MORNING + timedelta(days=1))
    queue_warning(holds=[{}])
    tasks.send_emails_now()
    assert (smtp.recipients, count_statuses()) == (addresses, {"sent": 1, "held": 1})


def test_the_result_of_notifying_says_who_will_really_be_mailed(smtp, users, settings):
    users.peer.email, users.expert.email = "", "not an address"
    people = [users.teacher, users.peer, users.expert]
    result = staff.notify_with_link("news", people, "Hello", "Text", "/")
    assert (result.mailed, result.not_mailed) == (people[:1], people[1:])
    assert result.describe() == (
        "People who will be notified: 1. "
        "People who cannot be notified, for lack of a valid address: 2."
    )
    settings.EMAIL_URL = ""
    result = staff.notify_with_link("news", people, "Hello", "Text", "/")
    assert (result.mailed, result.describe()) == (
        [],
        "No mail server is set, so nobody is told by mail.",
    )
