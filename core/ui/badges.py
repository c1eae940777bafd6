"""Status badges."""

from django.utils.html import format_html
from django.utils.safestring import SafeString


def render_badge(text: object, tone: str) -> SafeString:
    """Return `text` on the colour of `tone`: good, info, warn, bad or plain."""
    return format_html('<span class="tag tag-{}">{}</span>', tone, text)
