"""A log formatter that omits personal data and secrets.

An exception's message may quote a row, a cell or a statement, so only its type and code are logged.
"""

import copy
import logging
import re
import traceback
from collections.abc import Iterator
from typing import Any

_SECRET_PATTERN = re.compile(
    r"[0-9a-f]{32,}"  # the token of any one-time link
    r"|(?<=://)[^/\s]+(?=@)"  # the credentials in a URL
    r"|(?:(?<=access_token=)|(?<=corpsecret=))[^&\s]+"  # urllib3 logs the messengers' URLs
)
_ERROR_CODE_ATTRIBUTES = ("sqlstate", "sqlite_errorname", "errno")


class RedactingFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record = copy.copy(record)
        record.exc_text = None  # another handler may have left the full text there
        record.msg = _redact_exception(record.msg)
        if isinstance(record.args, tuple):
            record.args = tuple(map(_redact_exception, record.args))
        return _SECRET_PATTERN.sub("[hidden]", super().format(record))

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return "\nwhich led to:\n".join(
            map(_format_traceback, reversed(list(_iter_exception_chain(ei[1]))))
        )


def _iter_exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    seen_ids = set()
    while error is not None and id(error) not in seen_ids:
        seen_ids.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _format_traceback(error: BaseException) -> str:
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"Traceback (most recent call last):\n{frames}{_describe_exception(error)}"


def _redact_exception(value: object) -> object:
    return _describe_exception(value) if isinstance(value, BaseException) else value


def _describe_exception(error: BaseException) -> str:
    error_type = type(error)
    codes = [
        f"{name}={code}" for name in _ERROR_CODE_ATTRIBUTES if (code := getattr(error, name, None))
    ]
    return " ".join(
        [f"{error_type.__module__}.{error_type.__name__}".removeprefix("builtins."), *codes]
    )
