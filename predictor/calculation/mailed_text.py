"""Detecting gradebook text that reads as a message rather than as a header or a name."""

import re
import unicodedata
from collections.abc import Iterable

MAX_LABEL_BYTES = 120  # in UTF-8: 120 Latin or 40 Chinese characters

_CONTACT_PATTERN = re.compile(
    r"""
    :// | www\. | [a-z0-9]\.(?:com|net|org|edu|gov|cn|io|cc|co|me|ly|top|xyz|vip|info)(?![a-z])
    | [a-z0-9]\.[a-z]{2,}/      # a URL in any other top-level domain
    | \w@[\w-]+\.[a-z]          # an email address
    | \d{9}                     # a date such as 20261012 has only 8 digits
    | \d{3}[ -]\d{3,4}[ -]\d{4} # a telephone number in groups
    """,
    re.VERBOSE | re.IGNORECASE,
)


def find_suspicious_text(texts: Iterable[str]) -> str | None:
    """Return the first of `texts` that has contact details or exceeds `MAX_LABEL_BYTES`."""
    for text in texts:
        is_too_long = len(text.encode()) > MAX_LABEL_BYTES
        if is_too_long or _CONTACT_PATTERN.search(unicodedata.normalize("NFKC", text)):
            return text
    return None
