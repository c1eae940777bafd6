"""A frozen copy of `build_column_keys` and its helpers for migration 0009. Do not update it.

Django's migration loader skips modules whose name starts with an underscore.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

type HeaderPath = tuple[str, ...]

# Punctuation between digits is significant: 作业1-1 is not 作业11.
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\W_]+(?=\d)")
_PUNCTUATION = re.compile(r"[^\w\x00]|_")
_NUMBERING = re.compile(
    r"""^[\s*]*(?:
        \(\s*(?:\d+|[一二三四五六七八九十]+)\s*\)
      | 第\s*\d+\s*题 | [一二三四五六七八九十]+\s*[、.]
      | (?P<code>[a-z]{1,2}\d+(?:[._-]\d+)*|(?:指标|问题|题目?)\s*\d+)(?:\s*[、.:)_-]|\s)
      | \d+(?:[.-]\d+)*\s*[、.:)](?!\d) | \d{1,2}(?:\.\d+)*\s
    )[\s、.:]*(?=\S)""",
    re.VERBOSE,
)
_CIRCLED = re.compile("^[①-⑳]")
_PREFIX = re.compile(
    r"^(?:(?:assignment|quiz|test|exam|lesson|forum|workshop|attendance|作业|测验|考试)\s*:\s*(?=\S)"
    r"|(?:请(?:输入|选择|填写|问))?(?:[您你]的)?)"
)
BRACKETS = re.compile(r"[(\[【〔][^()\[\]【】〔〕]*[)\]】〕]|\|\d+$")
_NUMBER = r"(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)"
_FULL_MARKS = re.compile(
    r"(?:满分值?|总分值?|out of|total (?:pts|points)|(?:points|pts) possible|full marks?"
    rf"|max(?:imum|\.)?(?: ?(?:points|pts|score|marks?))?)\s*[为:=]?\s*(?:up to )?{_NUMBER}\s*分?"
    r"|(?<!\d)(\d+)\s*分(?:制|满分)|(?<![\d/])/\s*(\d+)\s*\)?$"
)
# A platform's description of the column, as in "Quiz Points Grade <Numeric MaxPoints:20>".
_PLATFORM_DESCRIPTION = re.compile(
    r"(?<=\S) (?:(?:points|weighted) grade|scheme symbol)(?= ?<|$)|<[a-z][^<>]*>"
    r"|\[total pts[^\[\]]*\](?: ?\|\d+$)?"
)
_POINTS_UNIT = r"(?:分|pts?|points?|marks?)"
_POINTS = re.compile(
    rf"[(\[【{{<]\s*共?(\d+(?:\.\d+)?)\s*{_POINTS_UNIT}(?: max| possible)?\s*[)\]】}}>]"
    rf"|[(\[【]\s*(?:{_POINTS_UNIT} ?:|/)\s*(\d+(?:\.\d+)?)\s*[)\]】]"
    rf"|(?<=\w)(?: ?共| - | )(\d+(?:\.\d+)?) ?(?:分|pts|points)$"
)
_WEIGHT = re.compile(r"(?:占比?|权重)?\s*(?<!\d)(\d+(?:\.\d+)?)\s*%")
_SUFFIX = re.compile(r"(?:平均得?分|平均值|均分|均值|得分|评分|分数|成绩|score|mark|mean|average)$")
_DATE = re.compile(r"\d{4}([-/])(\d\d?)\1(\d\d?)(?: [\d:]+)?|(?:\d{4}年)?(\d\d?)月(\d\d?)[日号]?")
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


def normalize_text(text: str) -> str:
    """Return `text` case-folded and NFKC-normalized, with white space collapsed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def normalize_name(text: str) -> str:
    """Return the comparison key of a name: its normalized letters and digits."""
    separated = _BETWEEN_DIGITS.sub("\x00", normalize_text(text))
    return _PUNCTUATION.sub("", separated).replace("\x00", ".")


def strip_numbering(text: str) -> str:
    """Return normalized `text` without a leading number or a platform's prefix."""
    return _PREFIX.sub("", _NUMBERING.sub("", normalize_text(_CIRCLED.sub("", text))))


def strip_annotations(text: str) -> str:
    """Return already normalized `text` without the full marks or weight that it states."""
    for pattern in (_PLATFORM_DESCRIPTION, _POINTS, _FULL_MARKS, _WEIGHT):
        text = pattern.sub("", text)
    return text


def strip_suffix(name: str) -> str:
    return _SUFFIX.sub("", name)


def is_generic(text: str) -> bool:
    """Return whether a header cell, such as 得分 or (10分), has no name of its own."""
    name = strip_suffix(normalize_name(BRACKETS.sub("", strip_annotations(normalize_text(text)))))
    return name in {"", "grade", "points", "分", "分值"} or bool(re.fullmatch(r"\d+分", name))


def strip_generic_levels(path: HeaderPath) -> HeaderPath:
    while len(path) > 1 and is_generic(path[-1]):
        path = path[:-1]
    return path


def parse_month_day(text: str) -> tuple[int, int] | None:
    match = _DATE.fullmatch(normalize_text(text))
    return (int(match[2] or match[4]), int(match[3] or match[5])) if match else None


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
        if date := parse_month_day(path[-1]) or (short and (int(short[1]), int(short[2]))):
            month, day = date
            dates_by_group[path[:-1]].append(
                ((month - _ACADEMIC_YEAR_FIRST_MONTH) % 12, day, index)
            )
    return {
        index: f"{_build_short_key(group) if group else 'date'}#{number}"
        for group, dates in dates_by_group.items()
        for number, (_, _, index) in enumerate(sorted(dates), start=1)
    }
