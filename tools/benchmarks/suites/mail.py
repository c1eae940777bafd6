"""Messages to a local SMTP server with STARTTLS, beside a loop over `send_mail`."""

import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from django.core.mail import send_mail
from django.test import override_settings

from core.outbox import emails
from core.outbox.models import MailSettings, Notification
from core.outbox.services import queueing
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.timing import Timing, measure_seconds

_HOST, _SENDER = "127.0.0.1", "office@example.edu"
_PEER_SAMPLE_STEP = 10  # it connects anew for each message, so one in ten tells the time of all


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    count = 100 * context.size
    with _run_smtp_server(context.directory) as port:
        site = context.create_installation(
            EMAIL_URL=f"smtp+tls://{_HOST}:{port}", DEFAULT_FROM_EMAIL=_SENDER
        )
        with site.use_database():
            MailSettings.load()
            MailSettings.objects.update(per_minute=0)
            mails = queueing.store_notifications(
                _generate_messages(count, random.Random(context.seed))
            )
        sent = site.run_command("outbox", "--send-now")
        assert [row["status"] for row in sent.rows] == ["sent"] * count, site.log_path.read_text()
        peer_seconds = _PEER_SAMPLE_STEP * measure_seconds(
            partial(_send_in_loop, mails[::_PEER_SAMPLE_STEP], port)
        )
    label, note = f"`outbox --send-now`, {count:,} messages", "the loop is timed on a tenth"
    yield Timing(
        label,
        sent.seconds,
        "a loop over `send_mail`",
        peer_seconds,
        context.get_target(2),
        note=note,
    )


def _generate_messages(count: int, rng: random.Random) -> Iterator[Notification]:
    for number in range(count):
        text = "\n".join(f"- 作业{index}: {rng.randrange(101)} / 100" for index in range(20))
        yield Notification(
            listed_address=f"s{number}@example.edu", subject="示例课程：学习提醒", text=text
        )


def _send_in_loop(mails: list[Notification], port: int) -> None:
    server = {"host": _HOST, "port": port, "use_tls": True}
    with override_settings(MAILERS={"default": {"OPTIONS": server}}):
        for mail in mails:
            html = emails.render_html(mail.text, "http://localhost")
            assert send_mail(
                mail.subject, mail.text, _SENDER, [mail.listed_address], html_message=html
            )


@contextmanager
def _run_smtp_server(directory: Path) -> Iterator[int]:
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=IP:{_HOST}"
    files = ["-out", str(certificate), "-keyout", str(key)]
    subprocess.run(["openssl", *request.split(), *files], check=True, capture_output=True)
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    serve = f"-m aiosmtpd -n -l {_HOST}:{port} -c aiosmtpd.handlers.Sink"
    tls = ["--tlscert", str(certificate), "--tlskey", str(key)]
    with (
        subprocess.Popen([sys.executable, *serve.split(), *tls]) as server,
        # Trusting one certificate, not the system's hundreds, makes the peer's connections cheap.
        mock.patch.dict(os.environ, SSL_CERT_FILE=str(certificate)),
    ):
        try:
            while server.poll() is None and not _is_listening(port):
                time.sleep(0.05)
            yield port
        finally:
            server.terminate()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
