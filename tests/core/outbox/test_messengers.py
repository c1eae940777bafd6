"""Sending through 企业微信 and 钉钉, against local fakes, and passing on to the next channel."""

import logging
from collections import deque
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.urls import reverse

from core.accounts.services import request_password_reset
from core.accounts.students.services import request_link
from core.campus.models import Student
from core.outbox.messengers import transport
from core.outbox.models import Delivery, MessengerSettings, Notification
from core.outbox.services import decisions, failover, queueing
from core.outbox.services.staff import notify_staff
from tests.core.outbox.helpers import count_statuses, list_statuses, queue_messages
from tests.support.helpers import get_text, submit_form
from tests.support.messengers import (
    each_messenger,
    enable_channels,
    list_arrivals,
    run_worker,
    server,
)
from tests.support.query_cost import count_sqlite_steps, needs_sqlite
from tools.fault_injection.messenger_server import SECRET
from xuejian.log_formatting import RedactingFormatter

__all__ = ["run_worker", "server"]


@pytest.fixture
def short_timeout(monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 1)


@each_messenger
def test_a_student_with_no_address_is_reached_once_after_the_token_expires(
    server, smtp, queue_warning, run_worker, channel
):
    enable_channels("email", channel)
    for _index in range(2):
        queue_warning(listed_address="")
        run_worker()
        server.tokens.clear()
    assert (list_arrivals(server), smtp.received) == ([(channel, "s1")] * 2, [])
    assert list_statuses() == ["sent", "sent"]


@each_messenger
def test_the_demo_sends_nothing_through_a_messenger_with_a_valid_secret(
    server, queue_warning, run_worker, office, settings, channel
):
    enable_channels(channel)
    settings.DEMO = True
    queue_warning()
    run_worker()
    submit_form(office, reverse("outbox:messenger", args=[channel]), "test")
    assert (list_arrivals(server), list(server.tokens), list_statuses()) == ([], [], ["waiting"])


def test_each_kind_has_its_own_order_and_parents_get_only_mail(
    server, smtp, queue_warning, run_worker, office, users
):
    enable_channels("email", "wecom", "dingtalk")
    submit_form(
        office,
        reverse("outbox:channels"),
        **{"route-warning": "dingtalk email", "route-": "wecom email"},
    )
    queue_warning(kind="warning")
    queue_warning(kind="encouragement")
    Student.objects.update(parent_email="parent@example.edu")
    queueing.queue_notifications(
        [Notification(student=Student.objects.get(), author=users.counsellor, subject="Hello")]
    )
    run_worker()
    assert (sorted(list_arrivals(server), reverse=True), len(smtp.received)) == (
        [("wecom", "s1"), ("dingtalk", "s1")],
        1,
    )


@pytest.mark.parametrize(
    ("channel", "attribute", "value"),
    [
        ("wecom", "invalid_users", {("wecom", "s1")}),
        ("wecom", "unlicensed_users", {"s1"}),
        ("wecom", "faults", deque([40003] * 9)),
        ("dingtalk", "invalid_users", {("dingtalk", "s1")}),
        ("dingtalk", "dingtalk_daily_limit", 0),
    ],
)
def test_a_refused_or_dropped_message_goes_by_the_next_channel(
    server, smtp, queue_warning, run_worker, channel, attribute, value
):
    enable_channels(channel, "email")
    setattr(server, attribute, value)
    queue_warning(text="A private link", is_secret=True)
    run_worker()
    assert (server.received, smtp.get_text_for("s1@example.edu").strip()) == ([], "A private link")
    assert list(Notification.objects.values_list("status", "text", "encrypted_text")) == [
        ("sent", "", b"")
    ]


@each_messenger
def test_a_timeout_is_unknown_and_uses_no_other_channel(
    server, smtp, queue_warning, run_worker, users, short_timeout, channel
):
    enable_channels(channel, "email")
    server.faults += ["timeout", 45009] if channel == "wecom" else ["timeout"]
    notification = queue_warning()
    run_worker(6, seconds=600)
    assert list_statuses() == ["unknown"]
    assert decisions.resend_notification(notification, users.office, 1)
    run_worker()
    assert (list_statuses(), list_arrivals(server), smtp.received) == (
        ["sent"],
        [(channel, "s1")],
        [],
    )


@pytest.mark.parametrize(
    ("channel", "fault"), [("wecom", 45009), ("dingtalk", 90002), ("dingtalk", "html")]
)
def test_a_rate_limit_pauses_the_messenger_and_loses_nothing(
    server, smtp, queue_warning, run_worker, channel, fault
):
    enable_channels(channel, "email")
    server.faults.append(fault)
    queue_warning("s1")
    queue_warning("s2")
    run_worker(2, seconds=1)
    assert (server.received, count_statuses()) == ([], {"waiting": 2})
    run_worker(4)
    assert (len(server.received), smtp.received, count_statuses()) == (2, [], {"sent": 2})


def test_wecom_is_never_sent_more_than_it_would_deliver_to_one_person(server, users, run_worker):
    enable_channels("wecom")
    notify_staff("results", [(users.teacher, "Hello", "Text")] * 32)
    run_worker(3, seconds=61)
    assert (len(server.received), count_statuses()) == (32, {"sent": 32})


def test_a_dingtalk_message_with_no_result_ends_as_unknown(server, smtp, queue_warning, run_worker):
    enable_channels("dingtalk", "email")
    server.withholds_results = True
    queue_warning()
    run_worker()
    assert list_statuses() == ["sending"]
    run_worker(2, seconds=timedelta(hours=25))
    assert (list_statuses(), len(server.received), smtp.received) == (["unknown"], 1, [])


@each_messenger
@pytest.mark.parametrize("cause", ["secret", "outage"])
def test_a_lasting_failure_passes_messages_on_and_stores_no_secret(
    server, smtp, queue_warning, run_worker, office, channel, cause
):
    enable_channels(channel, "email", secret="made-up-wrong" if cause == "secret" else SECRET)
    if cause == "outage":
        server.stop()
    queue_warning()
    run_worker(3, seconds=70)
    assert smtp.received == []
    run_worker(3, seconds=70)
    assert (len(smtp.received), list_statuses()) == (1, ["sent"])
    errors = [
        MessengerSettings.objects.get().last_error,
        Delivery.objects.get(channel=channel).error,
    ]
    assert all(errors)
    assert "made-up" not in str(errors)
    assert "The messenger" in get_text(office.get("/"))


@needs_sqlite
def test_the_cost_of_looking_for_a_next_channel_grows_linearly(server):
    enable_channels("wecom", "dingtalk")
    for messenger in MessengerSettings.objects.all():
        messenger.failure_count = failover.MIN_FAILURE_COUNT
        messenger.save()
        messenger.pause_sending(transport.INVALID_USER, timedelta(hours=1))
    step_counts = []
    for added_count in (50, 150):
        queue_messages(2 * added_count)
        Delivery.objects.all().delete()
        # Half of the notifications wait with no next channel, and the others have one on standby.
        Delivery.objects.bulk_create(
            Delivery(notification_id=pk, channel="wecom", status=("waiting", "standby")[pk % 2])
            for pk in Notification.objects.values_list("pk", flat=True)
        )
        with count_sqlite_steps() as steps:
            failover.fail_over_unavailable_channels()
        step_counts.append(steps.count)
    assert Delivery.objects.filter(status="waiting").count() == 200
    assert step_counts[1] < 5 * step_counts[0]


def test_logged_requests_show_no_secret_or_token(server, queue_warning, run_worker, caplog):
    enable_channels("wecom")
    queue_warning()
    with caplog.at_level(logging.DEBUG, "urllib3"):
        run_worker(1)
    log = "\n".join(map(RedactingFormatter().format, caplog.records))
    assert (log.count("=[hidden]"), SECRET in log, "made-up-token" in log) == (2, False, False)


@each_messenger
def test_holds_hours_and_opt_outs_apply(server, queue_warning, run_worker, clock, users, channel):
    enable_channels(channel)
    clock.shift(timedelta(hours=12))
    queue_warning("held", holds=[{}])
    decisions.record_opt_out(queue_warning("opted").student, "warning", None)
    queue_warning("late")
    run_worker(1, seconds=timedelta(hours=12))
    assert server.received == []
    run_worker()
    assert (list_arrivals(server), list_statuses()) == (
        [(channel, "late")],
        ["held", "withdrawn", "sent"],
    )


def test_an_id_that_may_reach_someone_else_gets_nothing(server, queue_warning, run_worker, users):
    enable_channels("wecom")
    Student.objects.create(number="unlisted", counsellor=users.counsellor, is_confirmed=False)
    for number in ("TEACHER", "@all", "a|b", "unlisted"):
        queue_warning(number)
    assert notify_staff("results", [(users.teacher, "Hello", "Text")]) == []
    queue_warning("s1")
    Student.objects.filter(number="s1").update(number="s2")
    run_worker()
    assert (server.received, count_statuses()) == ([], {"failed": 5})


def test_private_links_reach_people_with_no_address(server, run_worker, users):
    enable_channels("wecom", student_id_pattern="s{number}")
    users.teacher.set_password("a made-up password")
    users.teacher.email = ""
    users.teacher.save()
    Student.objects.create(number="001")
    request_password_reset("teacher")
    request_link("001", "127.0.0.1")
    run_worker(1)
    assert list_arrivals(server) == [("wecom", "teacher"), ("wecom", "s001")]
    assert all("http" in message.text for message in server.received)
    assert set(Notification.objects.values_list("text", "encrypted_text")) == {("", b"")}


@each_messenger
def test_a_long_text_keeps_its_link_and_reply_address(
    server, queue_warning, run_worker, settings, channel
):
    enable_channels(channel)
    link = f"{settings.SITE_URL}/mail/stop/abc/"
    queue_warning(text="很长的一行。\n" * 500 + link, reply_to="teacher@example.edu")
    run_worker()
    assert link in server.received[0].text
    assert "teacher@example.edu" in server.received[0].text


@each_messenger
def test_the_office_sets_up_a_messenger_and_lists_an_id(server, office, channel):
    url, ids_url = (
        reverse(name, args=[channel]) for name in ("outbox:messenger", "outbox:messenger-ids")
    )
    refused = office.post(ids_url, {"person_field": "user", "lines": "office\tok\nteacher\t@all"})
    assert "Line 2" in refused.context["form"].errors["lines"][0]
    office.post(ids_url, {"person_field": "user", "lines": "office\topaque01\n"})
    shared = office.post(ids_url, {"person_field": "user", "lines": "college a\nteacher OPAQUE01"})
    assert shared.context["form"].errors == {"lines": ["Line 2: another person has this user ID."]}
    values = {"is_enabled": "on", "client_id": "made-up", "agent_id": 1, "test": ""}
    assert list(office.post(url, values).context["form"].errors) == ["secret"]
    page = office.post(url, values | {"secret": SECRET}, follow=True)
    assert list_arrivals(server) == [(channel, "opaque01")]
    assert SECRET not in page.text
    assert SECRET.encode() not in bytes(MessengerSettings.objects.get().encrypted_secret)


def test_the_command_sends_through_every_channel_and_lists_each_notification_once(
    server, smtp, queue_warning, capsys
):
    enable_channels("wecom", "email")
    server.invalid_users.add(("wecom", "s1"))
    queue_warning("s1")
    queue_warning("s2")
    call_command("outbox", send_now=True)
    rows = [line.split(",")[1:4:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [["s1@example.edu", "sent"], ["s2", "sent"]]


def test_messages_written_before_any_channel_go_by_a_messenger_that_is_set_up_later(
    server, queue_warning, run_worker, users
):
    queue_warning("s1")
    queue_warning("a|b")
    enable_channels("wecom")
    run_worker()
    assert list_statuses() == ["held", "held"]
    decisions.approve_notifications(Notification.objects.all(), users.office)
    run_worker()
    assert (list_arrivals(server), list_statuses()) == ([("wecom", "s1")], ["sent", "failed"])


def test_a_letter_to_a_parent_waits_for_a_mail_server_although_a_messenger_is_set_up(
    server, run_worker, users, office
):
    enable_channels("wecom")
    student = Student.objects.create(number="s1", parent_email="parent@example.edu")
    letter = Notification(student=student, author=users.counsellor, subject="Hello")
    queueing.queue_notifications([letter])
    assert list_statuses() == ["held"]
    decisions.approve_notifications(Notification.objects.all(), users.office)
    run_worker()
    assert (server.received, list_statuses()) == ([], ["waiting"])
    assert office.get(letter.get_absolute_url()).context["is_server_missing"]


def test_the_outbox_lists_the_channel_in_use_and_hides_user_ids_from_teachers(
    server, smtp, queue_warning, run_worker, office, users, client
):
    enable_channels("wecom", "email", student_id_pattern="id-{number}")
    server.invalid_users.add(("wecom", "id-s2"))
    queue_warning("s1", listed_address="not an address")
    queue_warning("s2")
    run_worker()

    def list_addresses(viewer, **query):
        rows = viewer.get(reverse("outbox:messages"), query).context["table"].rows
        return [row.get_cell("address") for row in rows]

    assert list_addresses(office) == ["s2@example.edu", "WeCom · id-s1"]
    assert list_addresses(office, q="id-s1") == ["WeCom · id-s1"]
    client.force_login(users.teacher)
    assert list_addresses(client) == ["s2@example.edu", "WeCom · As on the roster"]
    assert list_addresses(client, q="id-s1") == []


def test_the_outbox_names_a_member_of_staff(server, office, users):
    enable_channels("wecom")
    notify_staff("results", [(users.teacher, "Hello", "Text")])
    [row] = office.get(reverse("outbox:messages")).context["table"].rows
    assert row.get_cell("name") == users.teacher.name


def test_the_outbox_and_the_status_page_name_a_failing_messenger(
    server, queue_warning, run_worker, office
):
    enable_channels("wecom", secret="made-up-wrong")
    queue_warning()
    run_worker(1)
    for name in ("outbox:messages", "status:status"):
        text = get_text(office.get(reverse(name)))
        assert ("WeCom · The messenger refused" in text, "No mail server" in text) == (True, False)
