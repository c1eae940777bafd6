"""Term codes such as 2026-2027-1, and their default dates."""

import re
from datetime import date

_TERM_CODE = re.compile(r"(20[0-9]{2})-(20[0-9]{2})-([12])")
_FIRST_TERM_MONTH, _SECOND_TERM_MONTH = 8, 2


def get_default_dates(code: str) -> tuple[date, date]:
    """Return a term's first and last day. Raises `ValueError` if `code` is not a term code."""
    match = _TERM_CODE.fullmatch(code)
    if not match or int(match[2]) != int(match[1]) + 1:
        raise ValueError(f"code must be written like 2026-2027-1, not {code!r}")
    year = int(match[1])
    if match[3] == "1":
        return date(year, _FIRST_TERM_MONTH, 1), date(year + 1, 1, 31)
    return date(year + 1, _SECOND_TERM_MONTH, 1), date(year + 1, 7, 31)


def get_term_code(day: date, terms_ago: int = 0) -> str:
    """Return the code of the term that is `terms_ago` terms before the one that includes `day`."""
    started_terms = (day.month >= _SECOND_TERM_MONTH) + (day.month >= _FIRST_TERM_MONTH)
    year, half = divmod(2 * (day.year - 1) + started_terms - terms_ago, 2)
    return f"{year}-{year + 1}-{half + 1}"
