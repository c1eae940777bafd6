"""Column keys: the names that identify one piece of work across the files of different terms."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from core.spreadsheets import cells
from core.spreadsheets.normalization import (
    HeaderPath,
    normalize_name,
    normalize_text,
    strip_annotations,
    strip_generic_levels,
    strip_numbering,
    strip_suffix,
)

_PLATFORM_ANNOTATION = re.compile(
    r"\((?:real|percentage|letter|实数|真实|百分比|分数|\d{3,}|百分制)?\s*\)|(?:\[[^\]]*\]\s*)?\|\d+$"
)
_ORDINAL = re.compile(r"第?[\d.一二三四五六七八九十]+[次周章节讲]?")
# 作业1, 作业一 and 第一次作业 are one piece of work. The 一 of 一般 is not a numeral.
_DIGITS = "〇一二三四五六七八九"
_NUMERAL = re.compile(rf"(?:[{_DIGITS}]?十[{_DIGITS}]?|[{_DIGITS}])(?=[次周章节讲]|$)")
_ORDINAL_PREFIX = re.compile(r"^第(\d+)次(\D+)$")
# In "HW1 Recursion" the code is only numbering, but in "HW1 (out of 20)" it is the name.
_CODE_ONLY = re.compile(r"([a-z]{1,2}\d+(?:\.\d+)*|(?:问题|题目?)\d+)(?:points|pts|marks)?")
_ACADEMIC_YEAR_FIRST_MONTH = 8


def normalize_header(text: str) -> str:
    """Return a header cell's name without its numbering, annotations and suffix."""
    if code := _CODE_ONLY.fullmatch(strip_suffix(_normalize_unannotated(normalize_text(text)))):
        return code[1]
    name = _normalize_unannotated(strip_numbering(text))
    name = _NUMERAL.sub(_convert_numeral, strip_suffix(name) or name)
    return _ORDINAL_PREFIX.sub(r"\2\1", name)


def is_ordinal(text: str) -> bool:
    """Return whether a header cell is only a serial number, such as 第1次."""
    return bool(_ORDINAL.fullmatch(normalize_header(text)))


def build_column_keys(paths: Sequence[HeaderPath], *, has_id_suffixes: bool) -> list[str]:
    """Return the shortest key that distinguishes each header. Equal headers get equal keys.

    With `has_id_suffixes`, a trailing number in brackets is a platform's id, as in Canvas.
    """
    paths = [strip_generic_levels(path) for path in paths]
    if has_id_suffixes:
        paths = [(*path[:-1], re.sub(r"\s*\(\d+\)$", "", path[-1])) for path in paths]
    keys = [_build_short_key(path) for path in paths]
    for index, key in _number_dated_columns(paths).items():
        keys[index] = key
    for normalize in (normalize_header, normalize_name):
        key_counts = Counter(keys)
        keys = [
            key if key_counts[key] == 1 else "".join(map(normalize, path))
            for key, path in zip(keys, paths, strict=True)
        ]
    return keys


def _normalize_unannotated(text: str) -> str:
    return normalize_name(strip_annotations(_PLATFORM_ANNOTATION.sub("", text)))


def _convert_numeral(numeral: re.Match[str]) -> str:
    tens, ten, units = numeral[0].rpartition("十")
    return str((10 * _DIGITS.index(tens or "一") if ten else 0) + _DIGITS.index(units))


def _build_short_key(path: HeaderPath) -> str:
    name = normalize_header(path[-1])
    is_ordinal_only = len(path) > 1 and is_ordinal(path[-1])
    return _build_short_key(path[:-1]) + name if is_ordinal_only else name


def _number_dated_columns(paths: Sequence[HeaderPath]) -> dict[int, str]:
    """Return keys, by index, for the headers that are dates: only their order recurs each term."""
    dates_by_group = defaultdict(list)
    for index, path in enumerate(paths):
        short = re.fullmatch(r"(\d\d?)[/-](\d\d?)", path[-1]) if len(path) == 1 else None
        if date := cells.parse_month_day(path[-1]) or (short and (int(short[1]), int(short[2]))):
            month, day = date
            dates_by_group[path[:-1]].append(
                ((month - _ACADEMIC_YEAR_FIRST_MONTH) % 12, day, index)
            )
    return {
        index: f"{_build_short_key(group) if group else 'date'}#{number}"
        for group, dates in dates_by_group.items()
        for number, (_, _, index) in enumerate(sorted(dates), start=1)
    }
