"""Normalizes headers and names, and parses the annotations in them."""

import re
import unicodedata
from collections.abc import Sequence

type HeaderPath = tuple[str, ...]
"""A column's header cells, from the top row down."""

_MAX_FRAGMENTS = 10  # of one header; with no limit, a long cell would take quadratic time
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
_BARE_NUMBER = re.compile(r"^[a-z]?\d{1,2}(?:\.\d+)*(?=[一-鿿]{2})")
_PREFIX = re.compile(
    r"^(?:(?:assignment|quiz|test|exam|lesson|forum|workshop|attendance|作业|测验|考试)\s*:\s*(?=\S)"
    r"|(?:请(?:输入|选择|填写|问))?(?:[您你]的)?)"
)
_QUESTION_ENDING = re.compile(r"[是为](?:多少|什么|谁)?\W*$")
BRACKETS = re.compile(r"[(\[【〔][^()\[\]【】〔〕]*[)\]】〕]|\|\d+$")
_NUMBER = r"(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?)"
_FULL_MARKS = re.compile(
    r"(?:满分值?|总分值?|out of|total (?:pts|points)|(?:points|pts) possible|full marks?"
    rf"|max(?:imum|\.)?(?: ?(?:points|pts|score|marks?))?)\s*[为:=]?\s*(?:up to )?{_NUMBER}\s*分?"
    r"|(?<!\d)(\d+)\s*分(?:制|满分)|(?<![\d/])/\s*(\d+)\s*\)?$"
)
# A platform's description of the column, as in "Quiz Points Grade <Numeric MaxPoints:20>".
_PLATFORM_ANNOTATION = re.compile(
    r"(?<=\S) (?:(?:points|weighted) grade|scheme symbol)(?= ?<|$)|<[a-z][^<>]*>"
    r"|\[total pts[^\[\]]*\](?: ?\|\d+$)?"
)
_WEIGHTED_GRADE = re.compile(rf"weighted grade ?<[^<>]*?(?<!category)weight: ?{_NUMBER}")
_POINTS_UNIT = r"(?:分|pts?|points?|marks?)"
_POINTS = re.compile(
    rf"[(\[【{{<]\s*共?(\d+(?:\.\d+)?)\s*{_POINTS_UNIT}(?: max| possible)?\s*[)\]】}}>]"
    rf"|[(\[【]\s*(?:{_POINTS_UNIT} ?:|/)\s*(\d+(?:\.\d+)?)\s*[)\]】]"
    rf"|(?<=\w)(?: ?共| - | )(\d+(?:\.\d+)?) ?(?:分|pts|points)$"
)
_WEIGHT_WITHOUT_SIGN = re.compile(
    r"(?:权重|占比|weight) ?:? ?(\d+(?:\.\d+)?)|[(\[](0\.\d+)[)\]]"
    r"|(?:[*×]|(?<![a-z])x) ?(0\.\d+)"
)
_WEIGHT = re.compile(r"(?:占比?|权重)?\s*(?<!\d)(\d+(?:\.\d+)?)\s*%")
_SUFFIX = re.compile(r"(?:平均得?分|平均值|均分|均值|得分|评分|分数|成绩|score|mark|mean|average)$")
_STEM_SEPARATOR = re.compile(r"[—–―:?_-]")
_BILINGUAL = re.compile(r"([一-鿿]+)([a-z]{2,})|([a-z]{2,})([一-鿿]+)")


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
    for pattern in (_PLATFORM_ANNOTATION, _POINTS, _FULL_MARKS, _WEIGHT):
        text = pattern.sub("", text)
    return text


def strip_suffix(name: str) -> str:
    return _SUFFIX.sub("", name)


def is_generic(text: str) -> bool:
    """Return whether a header cell, such as 得分 or (10分), has no name of its own."""
    name = strip_suffix(normalize_name(BRACKETS.sub("", strip_annotations(normalize_text(text)))))
    return name in {"", "grade", "points", "分", "分值"} or bool(re.fullmatch(r"\d+分", name))


def parse_full_marks(path: HeaderPath, *, or_points: bool) -> float | None:
    """Return the full marks that a header states. A bare (10分) counts only with `or_points`."""
    for text in _list_own_levels(path):
        match = _WEIGHTED_GRADE.search(text) or _FULL_MARKS.search(text)
        if match := match or (_POINTS.search(text) if or_points else None):
            return float(next(filter(None, match.groups())).replace(",", "")) or None
        if "百分制" in text:
            return 100
    return None


def parse_weight(path: HeaderPath) -> float | None:
    """Return 60 for 期末(60%), 期末(权重60), 期末(0.6) or 期末*0.6. Several weights give None."""
    text = " ".join(_list_own_levels(path))
    if weights := _WEIGHT.findall(text):
        return float(weights[0]) if len(weights) == 1 else None
    if match := _WEIGHT_WITHOUT_SIGN.search(text):
        weight = float(match[1] or match[2] or match[3])
        return round(100 * weight, 6) if weight <= 1 else weight
    return None


def _list_own_levels(path: HeaderPath) -> list[str]:
    """Return the normalized cell that names a column and those below it, without its groups."""
    return [normalize_text(text) for text in path[len(strip_generic_levels(path)) - 1 :]]


def strip_generic_levels(path: HeaderPath) -> HeaderPath:
    while len(path) > 1 and is_generic(path[-1]):
        path = path[:-1]
    return path


def list_name_variants(path: HeaderPath) -> list[str]:
    """Return the keys of the names that a header may stand for, the most literal first."""
    parts = strip_generic_levels(path)
    bare = [BRACKETS.sub("", strip_numbering(part)) for part in parts]
    joined = [
        normalize_name("".join(words[start:]))
        for start in range(len(parts) - 1)
        for words in (parts, bare)
    ]
    return [name for name in dict.fromkeys([*joined, *_list_cell_variants(parts[-1])]) if name]


def _list_cell_variants(text: str) -> list[str]:
    unnumbered = strip_numbering(text)
    bare = BRACKETS.sub("", strip_annotations(unnumbered))
    notes = BRACKETS.findall(unnumbered)[:_MAX_FRAGMENTS]
    # "Student #" is the student's number, and "Student" is the name.
    variants = [re.sub(r"[#＃]\s*$", "number", text)]
    variants += [text, unnumbered, strip_annotations(unnumbered)]
    variants += [note + bare for note in notes]  # 邮箱(家长) is 家长邮箱
    variants += [bare, _BARE_NUMBER.sub("", bare)]
    variants += [strip_numbering(bare.rpartition("—")[2]), _QUESTION_ENDING.sub("", bare)]
    if (numbering := _NUMBERING.match(normalize_text(text))) and numbering["code"]:
        variants.append(numbering["code"])
    return [
        name
        for variant in map(normalize_name, variants)
        for name in (variant, strip_suffix(variant))
    ]


def list_question_variants(text: str) -> list[str]:
    """Return the keys of what may follow a survey's stem: after a separator, or in brackets."""
    text = normalize_text(text)
    separators = list(_STEM_SEPARATOR.finditer(text))[-_MAX_FRAGMENTS:]
    tails = [text[separator.end() :] for separator in separators]
    notes = [note[1:-1] for note in BRACKETS.findall(text)[-_MAX_FRAGMENTS:]]
    return [name for variant in (*tails, *notes) for name in _list_cell_variants(variant)]


def split_bilingual_name(text: str) -> Sequence[str]:
    """Return the two halves of a bilingual header such as 学号 Student ID, or []."""
    halves = _BILINGUAL.fullmatch(normalize_name(text))
    return [half for half in halves.groups() if half] if halves else []
