import pytest

from core.outbox.smtp_replies import SmtpFailureType, classify_reply

REPLIES = {
    SmtpFailureType.PERMANENT: [
        "550 5.1.1 <a@b>: Recipient address rejected: User unknown",
        "550 5.1.1 <a@b>: Recipient address rejected: User unknown in relay recipient table",
        "550 User not found: a@b",
        "550 <rate@b>: Recipient address rejected",
        "550 <sender@b>: no such user",
        "550 Invalid User",
        "552 5.2.2 Mailbox full",
        "553 Bad address syntax",
    ],
    SmtpFailureType.TEMPORARY: ["452 Mailbox full", "550 Mailbox unavailable or access denied"],
    SmtpFailureType.UNRECOGNIZED: [
        "451 Try later",
        "554 5.7.1 <a@b>: Recipient address rejected: Access denied",
        "552 Message too large",
    ],
    SmtpFailureType.SERVER: [
        "530 Authentication required",
        "550 5.7.1 Relaying denied",
        "550 Sender frequency limited",
        "550 Mailbox has exceeded its daily sending quota",
        "550 5.1.0 <a@b>: Sender address rejected: User unknown",
        "554 5.2.252 SendAsDenied",
        "451 MI:SFQ",
        "550 发信数量已达上限",
    ],
    SmtpFailureType.RECONNECT: [
        "450 RP:DRC",
        "451 MI:DMC",
        "421 Too many messages in this connection",
    ],
}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(reply, failure_type) for failure_type, replies in REPLIES.items() for reply in replies],
)
def test_only_a_reply_about_the_recipient_is_permanent(reply, expected):
    assert classify_reply(int(reply[:3]), reply[4:]) == expected
