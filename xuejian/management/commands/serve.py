import os
import socket
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import CommandParser
from django.http.request import split_domain_port

from core.accounts.first_run import get_setup_link
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.jobs.models import Queue
from xuejian import arguments, checks, progress, supervisor, terminal, web_server
from xuejian.management.base import DatabaseCommand
lazy from xuejian.demo.services import prepare_demo


class Command(DatabaseCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.allow_abbrev = False  # `xuejian.cli` looks for --demo before the settings load
        parser.add_argument("--demo", action="store_true", help="a made-up university, kept apart")
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument(
            "--port", type=arguments.parse_port, default=8000, help="default: %(default)s"
        )

    def handle(self, *, host: str, port: int, **options: Any) -> None:
        listener = _create_listener(host, port)
        if not settings.SITE_URL_IS_FIXED:
            _set_site_url(_get_listener_url(host, listener))
        checks.report_deployment_checks(checks.INSTALLATION_TAG, checks.SITE_TAG)
        queues = [] if settings.REDIS_URL else Queue.values
        messages = _prepare_first_sign_in()  # the demo's transaction would block running workers
        with suppress(KeyboardInterrupt), supervisor.supervise_workers(queues):
            if settings.REDIS_URL:
                text = N_("Jobs wait until you also start `xuejian worker`.")
                messages.append(TranslatableText(text))
            server = web_server.create_server(listener)
            with supervisor.supervise_web_servers(listener, web_server.get_process_count() - 1):
                text = N_("Xuejian is running at %(url)s/ (press Ctrl-C to stop).")
                for message in [TranslatableText(text, {"url": settings.SITE_URL}), *messages]:
                    print(message.render(terminal.translate_text), flush=True)
                server.run()


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        text = N_("Cannot listen on %(host)s, port %(port)s: %(cause)s")
        message = TranslatableText(text, {"host": host, "port": port, "cause": str(error.strerror)})
        remedy = TranslatableText(N_("Choose another with --host or --port."))
        raise InputError([Problem(message, remedy)]) from None


def _get_listener_url(host: str, listener: socket.socket) -> str:
    bound_address, port = listener.getsockname()[:2]
    if bound_address in {"0.0.0.0", "::"}:
        host = socket.gethostname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _set_site_url(url: str) -> None:
    """Replace the default SITE_URL, which is known only once the socket is bound."""
    os.environ["XUEJIAN_SERVED_URL"] = settings.SITE_URL = url  # for the child processes
    hostname, _port = split_domain_port(urlsplit(url).netloc)
    settings.SITE_IS_LOOPBACK = hostname in settings.LOOPBACK_HOSTS


def _prepare_first_sign_in() -> list[TranslatableText]:
    """Return how to sign in to the demo, or to an installation that has no administrator."""
    if settings.DEMO:
        with progress.show_progress(N_("Preparing the demo")):
            return prepare_demo()
    if link := get_setup_link():
        text = N_("Create the first administrator here. The link works once: %(link)s")
        return [TranslatableText(text, {"link": link})]
    return []
