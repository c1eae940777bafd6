from email import message_from_bytes, policy

from hypothesis import example, given
from hypothesis import strategies as st

from core.campus.models import Institution
from core.outbox.addresses import encode_address, get_address_error
from core.outbox.config import SmtpConfig
from core.outbox.emails import build_opt_out_url, serialize_email
from core.outbox.models import Notification
from core.outbox.services.queueing import collapse_whitespace
from tests.core.outbox.helpers import queue_messages
from tests.support.mail import send_due_mail

CONFIG = SmtpConfig("host", 25, "none", "", "", "教务处 <office@例.cn>")


def test_line_breaks_and_markup_stay_text(smtp, clock):
    text = "<b>Wang</b> http://elsewhere.example/\n.\nhttp://127.0.0.1:8000/mail/"
    (address,) = queue_messages(
        1, subject="王\r\nBcc: x@example.edu", text=text, reply_to="a@b\nBcc: c"
    )
    send_due_mail()
    (message,) = smtp.received
    assert (message["Subject"], message["Bcc"]) == ("王 Bcc: x@example.edu", None)
    assert smtp.get_text_for(address) == text
    assert message.get_body(["html"]).get_content().rstrip() == (
        "<p>&lt;b&gt;Wang&lt;/b&gt; http://elsewhere.example/<br>.<br>"
        '<a href="http://127.0.0.1:8000/mail/">http://127.0.0.1:8000/mail/</a></p>'
    )


def test_the_university_is_the_senders_display_name(smtp, clock):
    Institution.objects.create(pk=1, name="示例大学")
    queue_messages(1)
    send_due_mail()
    assert smtp.received[0]["From"].addresses[0].display_name == "示例大学"


@given(st.emails() | st.from_regex(r'"?[ab.ſ\\ =?]{1,4}"?@[a例ß.-]{1,4}\.cn', fullmatch=True))
@example("a@" + "例" * 60 + ".cn")
@example("=?utf-8?q?a=0D=0Ab?=@example.edu")
def test_every_valid_address_can_be_serialized(address):
    if not get_address_error(address):
        headers = serialize_email(Notification(), address, CONFIG, "").split(b"\r\n\r\n")[0]
        assert headers.isascii()
        assert encode_address(address).encode("ascii") in headers


@example("=?utf-8?q?a=0D=0ABcc:_x?=")
@example("很长的课程名称" * 20)
@given(
    st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1).map(collapse_whitespace)
)
def test_the_subject_sender_and_a_long_link_survive_serialization(subject):
    notification = Notification(subject=subject, text=subject * 100, topic="warning")
    site_url = "http://" + "x" * 80
    content = serialize_email(notification, "a@example.edu", CONFIG, site_url)
    parsed = message_from_bytes(content, policy=policy.default)
    assert (parsed["Subject"], parsed["From"]) == (subject, "教务处 <office@xn--fsq.cn>")
    assert parsed.get_body(["plain"]).get_content().strip() == notification.text
    assert f"<{build_opt_out_url(site_url, notification)}>".encode() in content
    assert content.isascii()
    assert b"\n" not in content.replace(b"\r\n", b"")
    assert max(map(len, content.split(b"\r\n"))) <= 998
