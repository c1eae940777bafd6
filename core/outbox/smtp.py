"""The SMTP client.

Django's SMTP backend is configured in the settings file, and does not report at which command a
message failed. That command decides whether the message can be retried without a duplicate.
"""

import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urlsplit

from core.i18n import N_, TranslatableText
from core.outbox.addresses import encode_address
from core.outbox.config import SmtpConfig, get_site_url
from core.outbox.models import SmtpSecurity
from core.outbox.oauth import fetch_access_token
from core.outbox.smtp_replies import ADDRESS_PATTERN, SmtpFailureType, classify_reply, decode_reply

COMMAND_TIMEOUT_SECONDS: float = 30
FINAL_REPLY_TIMEOUT_SECONDS: float = 600  # RFC 5321, section 4.5.3.2.6
_START_MAIL_INPUT = 354
_MAX_CAUSE_LENGTH = 300
_DOMAIN_NAME = re.compile(r"([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z]([a-z0-9-]*[a-z0-9])?")

_REFUSED = N_("The mail server answered: %(cause)s")
_UNUSABLE = N_("The mail server could not be used: %(cause)s")
_NO_FINAL_REPLY = N_("The connection broke before the server said whether it took this: %(cause)s")
UNDECRYPTABLE_PASSWORD_MESSAGE = TranslatableText(
    N_(
        "The stored mail password cannot be decrypted with this installation's key. Enter it "
        "again under Mail settings."
    )
)


class DeliveryError(Exception):
    def __init__(self, failure_type: SmtpFailureType, reason: TranslatableText) -> None:
        super().__init__(reason.render())
        self.failure_type = failure_type
        self.reason = reason


@contextmanager
def open_connection(config: SmtpConfig) -> Iterator[smtplib.SMTP]:
    """Connect and authenticate. Raise `DeliveryError` of type SERVER if either fails."""
    if config.password is None:
        raise DeliveryError(SmtpFailureType.SERVER, UNDECRYPTABLE_PASSWORD_MESSAGE)
    with ExitStack() as stack:
        try:
            encode_address(config.sender_address)  # an invalid sender would fail every message
            connection = stack.enter_context(closing(_connect(config)))
            connection.local_hostname = _get_ehlo_name(connection)
            if config.security == SmtpSecurity.STARTTLS:
                connection.starttls(context=create_tls_context(config.ca_certificate))
            connection.ehlo_or_helo_if_needed()
            _authenticate(connection, config)
        except (OSError, UnicodeError) as error:
            raise _build_error(SmtpFailureType.SERVER, _UNUSABLE, error) from error
        yield connection
        with suppress(OSError):
            connection.quit()


def send_message(connection: smtplib.SMTP, sender: str, recipient: str, content: bytes) -> None:
    """Send `content`, whose lines end in CRLF. Raise `DeliveryError` unless it is accepted."""
    try:
        _check_reply(connection, connection.mail(encode_address(sender)), is_about_sender=True)
        _check_reply(connection, connection.rcpt(encode_address(recipient)))
        # SMTP.data() raises the same error for a disconnection before and after the final dot.
        if (reply := connection.docmd("DATA"))[0] != _START_MAIL_INPUT:
            raise _handle_refusal(connection, reply)
        connection.send(re.sub(rb"(?m)^\.", b"..", content).removesuffix(b"\r\n") + b"\r\n.\r\n")
    except OSError as error:  # the final dot was not sent, so the server discards the message
        raise _build_error(SmtpFailureType.RECONNECT, _UNUSABLE, error) from error
    _check_reply(connection, _read_final_reply(connection))


def create_tls_context(ca_certificate: str) -> ssl.SSLContext:
    """Return a verifying context that also trusts `ca_certificate` (PEM), if given."""
    context = ssl.create_default_context()
    # Some Chinese providers offer only RSA key exchange, which Python's default list omits.
    default_ciphers = ":".join(cipher["name"] for cipher in context.get_ciphers())
    context.set_ciphers(f"@SECLEVEL=2:{default_ciphers}:kRSA+AESGCM:kRSA+AES")
    if ca_certificate:
        context.load_verify_locations(cadata=ca_certificate)
        # Strict mode rejects a CA without a key usage extension, as `openssl req -x509` makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _connect(config: SmtpConfig) -> smtplib.SMTP:
    # Any local_hostname avoids smtplib's DNS lookup. The real one depends on the open socket.
    arguments = config.host, config.port, "localhost"
    if config.security == SmtpSecurity.SSL:
        context = create_tls_context(config.ca_certificate)
        return smtplib.SMTP_SSL(*arguments, timeout=COMMAND_TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(*arguments, timeout=COMMAND_TIMEOUT_SECONDS)


def _get_ehlo_name(connection: smtplib.SMTP) -> str:
    """Return the site's domain name, or else an address literal (RFC 5321, section 4.1.4)."""
    site_host = urlsplit(get_site_url()).hostname or ""
    if _DOMAIN_NAME.fullmatch(site_host):
        return site_host
    assert connection.sock
    local_address = connection.sock.getsockname()[0]
    return f"[IPv6:{local_address}]" if ":" in local_address else f"[{local_address}]"


def _authenticate(connection: smtplib.SMTP, config: SmtpConfig) -> None:
    if config.oauth_client_id:
        response = f"user={config.username}\x01auth=Bearer {fetch_access_token(config)}\x01\x01"
        # A challenge carries the server's error details, and must be answered with an empty line.
        connection.auth("XOAUTH2", lambda challenge=None: response if challenge is None else "")
    elif config.username and config.password:
        connection.login(config.username, config.password)


def _read_final_reply(connection: smtplib.SMTP) -> tuple[int, bytes]:
    assert connection.sock
    try:
        connection.sock.settimeout(FINAL_REPLY_TIMEOUT_SECONDS)
        code, text = connection.getreply()
    except OSError as error:
        raise _build_error(SmtpFailureType.UNKNOWN, _NO_FINAL_REPLY, error) from error
    connection.sock.settimeout(COMMAND_TIMEOUT_SECONDS)
    if code < 0:  # smtplib's code for a malformed reply, which may have been an acceptance
        raise _build_error(SmtpFailureType.UNKNOWN, _REFUSED, decode_reply(text))
    return code, text


def _check_reply(
    connection: smtplib.SMTP, reply: tuple[int, bytes], *, is_about_sender: bool = False
) -> None:
    if reply[0] // 100 != 2:
        raise _handle_refusal(connection, reply, is_about_sender=is_about_sender)


def _handle_refusal(
    connection: smtplib.SMTP, reply: tuple[int, bytes], *, is_about_sender: bool = False
) -> DeliveryError:
    """Reset the mail transaction and return the error for `reply`."""
    with suppress(OSError):
        connection.rset()
    code, text = reply[0], decode_reply(reply[1])
    failure_type = classify_reply(code, text)
    if is_about_sender and failure_type != SmtpFailureType.RECONNECT:
        failure_type = SmtpFailureType.SERVER
    return _build_error(failure_type, _REFUSED, f"{code} {text}")


def _build_error(failure_type: SmtpFailureType, msgid: str, cause: object) -> DeliveryError:
    if isinstance(cause, smtplib.SMTPResponseException):
        cause = f"{cause.smtp_code} {decode_reply(cause.smtp_error)}"
    printable = "".join(char if char.isprintable() else " " for char in str(cause))
    # Servers echo the recipient's address, which some readers of the reason may not see.
    redacted = ADDRESS_PATTERN.sub("…", printable)[:_MAX_CAUSE_LENGTH]
    return DeliveryError(failure_type, TranslatableText(msgid, {"cause": redacted}))
