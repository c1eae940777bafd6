"""Home-page items. Each app yields its own from `get_notices` in its `notices` module."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    text: str
    action: str
    url: str
    urgent: bool = False
