"""System checks of the settings. `serve`, `worker`, `check` and the status page report them."""

import re
import sys
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core import checks
from django.db import connection
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.accounts.sign_on.config import is_base_url
from core.exceptions import InputError, Problem
from core.i18n import TranslatableText
from xuejian import data_directory
from xuejian.proxy import parse_trusted_proxies
lazy from core.jobs import broker  # these two need the apps loaded
lazy from core.outbox.config import parse_smtp_url

INSTALLATION_TAG = "installation"
SITE_TAG = "site"
"""The tag of the checks that apply only to a machine that serves pages."""

MIN_KEY_LENGTH = 50  # the minimum of Django's check security.W009
_KEY_HINT = _("Set SECRET_KEY to the same 50 or more random characters on every machine.")

type _Predicate = Callable[[], object]


def run_deployment_checks(*tags: str) -> list[checks.CheckMessage]:
    messages = checks.run_checks(tags=list(tags), include_deployment_checks=True)
    return sorted(messages, key=lambda message: str(message.id))


def report_deployment_checks(*tags: str) -> None:
    """Print the warnings of the checks with `tags`, or raise `InputError` for their errors."""
    messages = run_deployment_checks(*tags)
    if errors := [message for message in messages if message.is_serious()]:
        raise InputError(
            Problem(TranslatableText(error.msg), TranslatableText(str(error.hint)))
            for error in errors
        )
    for warning in messages:
        print(f"{warning.id}: {warning.msg} {warning.hint}", file=sys.stderr, flush=True)


def _register_check(
    code: str, description: StrOrPromise, hint: StrOrPromise, tag: str = INSTALLATION_TAG
) -> Callable[[_Predicate], _Predicate]:
    """Register a check that fails if the predicate is true. A warning is a deployment check."""
    level = checks.ERROR if code.startswith("E") else checks.WARNING

    def decorate(predicate: _Predicate) -> _Predicate:
        def run_check(**_: Any) -> list[checks.CheckMessage]:
            message = checks.CheckMessage(level, str(description), str(hint), id=f"xuejian.{code}")
            return [message] if predicate() else []

        checks.register(run_check, tag, deploy=level == checks.WARNING)
        return predicate

    return decorate


def _is_malformed(pattern: str, url: str) -> bool:
    return bool(url) and not re.fullmatch(pattern, url)


@_register_check(
    "E001",
    _("SITE_URL is not a site's address."),
    _("Write it like https://xuejian.example.edu, with no path."),
)
def _site_url_is_malformed() -> bool:
    return _is_malformed(r"https?://[^/?#@\s]+", settings.SITE_URL)


@_register_check(
    "E002",
    _("REDIS_URL is not the address of a Redis server."),
    _("Write it like redis://:password@host:6379/0, and percent-encode the password."),
)
def _redis_url_is_malformed() -> bool:
    server = r"rediss?://([^/?#@]*@)?([\w.-]+|\[[\da-f:]+\])(:\d+)?(/\d*)?(\?.*)?"
    return _is_malformed(rf"{server}|redis\+socket://.+", settings.REDIS_URL)


@_register_check(
    "E003",
    _("EMAIL_URL is not the address of a mail server."),
    _("Start it with smtp://, smtp+tls:// or smtp+ssl://, and percent-encode the password."),
)
def _email_url_is_malformed() -> bool:
    return bool(settings.EMAIL_URL) and parse_smtp_url(settings.EMAIL_URL) is None


@_register_check(
    "E004",
    _("TRUSTED_PROXY is not a list of addresses."),
    _("Write IP addresses or ranges with commas between them, such as localhost, 10.0.0.0/24."),
    SITE_TAG,
)
def _trusted_proxy_is_malformed() -> bool:
    try:
        parse_trusted_proxies(settings.TRUSTED_PROXY)
    except ValueError:
        return True
    return False


@_register_check(
    "E005",
    _("CAS_SERVER_URL or OIDC_ISSUER is not the address of a sign-in service."),
    _("Write it like https://sso.example.edu/cas, with no query."),
)
def _sign_on_url_is_malformed() -> bool:
    return any(
        url and not is_base_url(url) for url in (settings.CAS_SERVER_URL, settings.OIDC_ISSUER)
    )


@_register_check(
    "W001",
    _("Other users of this machine can look into the data folder."),
    _("Set XUEJIAN_DATA_DIR to a folder that holds nothing else and that this user owns."),
)
def _data_directory_is_shared() -> bool:
    return not data_directory.is_private(settings.DATA_DIR)


@_register_check(
    "W002",
    _(
        "The secret key exists only here, so no other machine can read uploads, the mail "
        "password, sign-ins or password links."
    ),
    _KEY_HINT,
)
def _key_is_local() -> bool:
    return connection.vendor != "sqlite" and not settings.SECRET_KEY_IS_FIXED


@_register_check(
    "W003",
    _("SECRET_KEY is short enough to guess, and password links are made with it."),
    _KEY_HINT,
    SITE_TAG,
)
def _key_is_short() -> bool:
    return len(settings.SECRET_KEY) < MIN_KEY_LENGTH


@_register_check(
    "W004",
    _("Passwords and marks cross the network unencrypted."),
    _("Put the site behind an HTTPS proxy, and start SITE_URL with https://."),
    SITE_TAG,
)
def _site_is_unencrypted() -> bool:
    return not (settings.SITE_IS_LOOPBACK or settings.SITE_IS_HTTPS)


@_register_check(
    "W005",
    _("Workers that run apart from the site do not know its address, which links in mail need."),
    _("Set SITE_URL on every machine."),
)
def _workers_lack_site_url() -> bool:
    return bool(settings.REDIS_URL) and not settings.SITE_URL_IS_FIXED


@_register_check(
    "W006",
    _("REDIS_URL is set, but the database is a file that only this machine can reach."),
    _("Set DATABASE_URL to a PostgreSQL database, or leave REDIS_URL out."),
)
def _database_is_local() -> bool:
    return bool(settings.REDIS_URL) and connection.vendor == "sqlite"


@_register_check(
    "W007",
    _("Redis does not answer, so jobs are waiting. None is lost."),
    _("Start Redis, or correct REDIS_URL."),
)
def _redis_is_unreachable() -> bool:
    if not settings.REDIS_URL or _redis_url_is_malformed():
        return False
    return not broker.is_reachable()
