"""Classification of an SMTP server's negative replies."""

import re
from enum import Enum, auto

ADDRESS_PATTERN = re.compile(r"[^\s<]+@[^\s>]*")


class SmtpFailureType(Enum):
    SERVER = auto()
    """The server, the account or its quota is at fault, so no message would be accepted."""
    RECONNECT = auto()
    """This connection accepts no more messages, but a new one may."""
    TEMPORARY = auto()
    """The recipient cannot receive mail at present."""
    PERMANENT = auto()
    """The recipient's address is refused."""
    UNRECOGNIZED = auto()
    """The reply does not show whether the sender or the recipient is at fault."""
    UNKNOWN = auto()
    """The whole message was transmitted, and no valid reply arrived."""


# 421: closing; 432: Exchange's concurrency limit; 530, 534, 535, 538: authentication.
_SERVER_CODES = {421, 432, 530, 534, 535, 538}
_CONNECTION_LIMIT = re.compile(
    r"\b(RP:DRC|RP:CCL|MI:DMC)\b"
    r"|(messages|mails|recipients).*\b(per|this|one) (connection|session)",
    re.IGNORECASE,
)
_SENDER_FAULT = re.compile(
    # Rate limits and quotas, which QQ Mail and NetEase report as 550.
    r"frequen|\brate\b|ratelimit|too (many|much|fast|quickly)|(daily|hourly|sending).*(limit|quota)"
    r"|频|发[信送].*(上限|限制|限额)"
    # Exchange Online. Its 554 5.2.2 means that the sender's own mailbox is full.
    r"|SubmissionQuota|SendAsDenied|OutboundSpam|^554 5\.2\.[02]\b|\b5\.2\.25\d\b"
    # NetEase's policy codes, such as DT:SPM and RP:TRC.
    r"|\b(DT|HL|MI|RP|WM):[A-Z]{3}\b"
    r"|\b5\.1\.[78]\b|\bsender\b|发[件信]人|\brelay(ing)?\b(?! recipient)|authenticat|\bhelo\b",
    re.IGNORECASE,
)
_TEMPORARY_AT_QQ = "mailbox unavailable or access denied"
_POLICY_REFUSAL = re.compile(r"\b5\.7\.\d+\b")
_RECIPIENT_FAULT = re.compile(
    r"\b5\.1\.([0-6]|10)\b|mailbox|no such|unknown (user|recipient|address)"
    r"|(bad|invalid) (user|rec|addr)|recipient (address )?rejected|not exist|non-?existent"
    r"|(user|recipient|address|account) (is |was )?(unknown|not found|disabled|suspended)"
    r"|不存在|无此用户|邮箱已满",
    re.IGNORECASE,
)


def classify_reply(code: int, text: str) -> SmtpFailureType:
    """Classify a negative reply to RCPT or DATA. Only one about the recipient is permanent."""
    reply = f"{code} {ADDRESS_PATTERN.sub('', text)}"
    if _CONNECTION_LIMIT.search(reply):
        return SmtpFailureType.RECONNECT
    if code in _SERVER_CODES or _SENDER_FAULT.search(reply):
        return SmtpFailureType.SERVER
    if _TEMPORARY_AT_QQ in reply.lower():
        return SmtpFailureType.TEMPORARY
    # Postfix words a policy refusal of the sender as "5.7.1 Recipient address rejected".
    if _POLICY_REFUSAL.search(reply) or not _RECIPIENT_FAULT.search(reply):
        return SmtpFailureType.UNRECOGNIZED
    return SmtpFailureType.TEMPORARY if code < 500 else SmtpFailureType.PERMANENT


def decode_reply(reply: bytes | str) -> str:
    """Decode a reply's text. SMTP declares no encoding, and Chinese servers also use GBK."""
    if isinstance(reply, str):
        return reply
    try:
        return reply.decode()
    except UnicodeDecodeError:
        return reply.decode("gb18030", errors="replace")
