"""Parsers for the text of one cell: numbers, ids, names, scale words and missing values."""

import math
import re
import unicodedata
from typing import NamedTuple

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets.book import UNCALCULATED_FORMULA
from core.spreadsheets.normalization import normalize_text

UNCALCULATED_FORMULA_ERROR = (
    TranslatableText(N_("This cell has a formula but no stored value.")),
    TranslatableText(
        N_("Open the file in Excel or WPS, press F9 to calculate it, save it and use it again.")
    ),
)


def split_words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_NO_VALUE = split_words(
    "无 暂无 空 跳过 未填 未填写 未答 未作答 未评 未评价 不适用 n/a na null none nan skipped "
    "未交 未提交 缺交 未做 未完成 未参加 未考 缺考 旷考 作弊 违纪 取消 取消资格 missing "
    "无法评价 无法判断 notapplicable"
)
_EXCUSED = split_words(
    "未批改 待批改 未批阅 待批阅 未批 待批 未评分 待评分 请假 病假 事假 公假 假 缓考 免考 免交 "
    "免修 休学 退课 退学 批改中 评分中 进行中 需要评分 "
    "ex excused exempt ungraded notgraded needsgrading needsmarking inprogress"
)
_PROVISIONAL_MARK = re.compile(r"\([\d.,]+$")  # as in Needs Grading(85.00)
_FORMULA = re.compile(r"=[\w(+\-$']")
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]?")
_PLACEHOLDER_MARKS = " ()[]-—–―−_/\\.·"
_NUMBER = re.compile(
    r"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d{1,2})?) ?(?:分|星|pts?|points?)?"
)
_DIGIT_GROUPS = re.compile(r"[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*(?:\.0+)?")
_LETTERED_SERIAL = re.compile("[A-Za-z]{1,2}[0-9]{4,20}")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)e\+?|e\+)(\d{1,2})", re.IGNORECASE)
_ID = re.compile(r"(?!.*[a-z]{2} )[\w\-./@() ]+")
_DATE = re.compile(r"\d{4}([-/])(\d\d?)\1(\d\d?)(?: [\d:]+)?|(?:\d{4}年)?(\d\d?)月(\d\d?)[日号]?")
_SPACE_IN_CHINESE = re.compile(r"(?<=[一-鿿·]) (?=[一-鿿·])")


class VerbalScaleOption(NamedTuple):
    """An option of a verbal scale. `level` 0 is the best of five."""

    label: str
    level: int
    points: float


def _build_scale(points: tuple[int, ...], *levels: str) -> dict[str, VerbalScaleOption]:
    return {
        spelling: VerbalScaleOption(spellings.split()[0].upper(), level, points[level])
        for level, spellings in enumerate(levels)
        for spelling in spellings.split()
    }


_LIKERT_POINTS = (100, 80, 60, 40, 20)
_NEUTRAL = VerbalScaleOption("一般", 2, _LIKERT_POINTS[2])
_GRADE_WORDS = _build_scale(
    (95, 85, 75, 65, 50),
    "优秀 优 excellent",
    "良好 良 good",
    "中等 中 average",
    "合格 及格 pass",
    "不合格 不及格 差 fail",
)
_LISTED_WORDS = _GRADE_WORDS | _build_scale(_LIKERT_POINTS, *"abcde")
# A Likert word is a degree, a negation and a stem. Each stem maps to the stem of its label,
# which scoring rules refer to. Only stems that are favourable in themselves can be listed.
_STEMS = {
    stem: stem
    for stem in split_words(
        "满意 同意 符合 认同 赞同 赞成 认可 支持 喜欢 欢迎 清楚 清晰 认真 负责 合理 恰当 合适 适合 "
        "充分 熟练 有效 有用 有帮助 有收获 有启发 感兴趣 愿意 推荐 滿意 認同 贊同 贊成 認可 "
        "重要 生动 丰富 及时 准确 公平 公正 实用 有趣"
    )
} | {
    "agree": "同意",
    "satisfied": "满意",
    "satisfactory": "满意",
    "helpful": "有帮助",
    "useful": "有用",
    "effective": "有效",
    "clear": "清楚",
}
_LIKERT_WORD = re.compile(
    "(?:(?P<strong>非常|很|十分|完全|极其?|极为|极度|特别|强烈|高度|绝对|根本|毫|一点[也都]?"
    "|strongly|very|extremely|completely|totally|highly|fully|definitely)"
    "|比较|较为?|基本上?|大致|大体上?|有点儿?|有些|somewhat|mostly|fairly|rather|tendto)?"
    "(?P<negation>不(?:太|大|很|是很|够|甚|怎么|完全)?|没(?:有(?!帮|收|启|效|用))?"
    "|(?P<absolute>notatall)|not(?:very)?|dis|un|in)?"
    f"(?P<stem>{'|'.join(_STEMS)})"
)
_NEUTRAL_WORD = re.compile(
    "一般(?:满意|同意|符合|认同|赞同)?|中立|普通|不确定|说不清|说不准|不好说|既不.+也不.+"
    "|无意见|没意见|neutral|undecided|neither(?:.+nor.+)?"
)
# Other word orders, as (pattern, replacement) pairs that give degree, negation and stem.
_LIKERT_REWRITES = (
    (re.compile("反对"), "不同意"),
    (re.compile("(?:没有?|无)(?:什么)?(?=帮助|收获|启发)"), "没有"),
    (re.compile("^not(.+)atall$"), r"notatall\1"),
    (re.compile("^(.+)(strongly|completely|somewhat)$"), r"\2\1"),
)
_QUALITY_STEMS = {"好": "满意", "差": "不满意", "good": "满意", "poor": "不满意", "fair": "一般"}
_QUALITY_WORD = re.compile(f"(.*?)({'|'.join(_QUALITY_STEMS)})")
# A survey's option may carry its letter or number: A.满意, 4-满意, 满意(4分).
_OPTION = re.compile(
    r"(?:\(?(?:[a-e]|\d+分?)[.、:)(=\-]+|(?:[a-e]|\d+分?)(?=[一-鿿]))?"
    r"([^\W\d]+)\)?(?:\((?:[a-e]|[\d.~\-]+分?)\))?"
)


def _strip_placeholder_marks(text: str) -> str:
    return normalize_text(text).replace(" ", "").strip(_PLACEHOLDER_MARKS)


def is_blank(text: str) -> bool:
    """Return whether `text` is empty or a placeholder. Unlike `is_missing`, it keeps statuses."""
    return _strip_placeholder_marks(text) in {"", "空", "跳过", "无", "null", "n/a"}


def is_missing(text: str) -> bool:
    stripped = _strip_placeholder_marks(text)
    return not stripped or stripped in _NO_VALUE or _PROVISIONAL_MARK.sub("", stripped) in _EXCUSED


def is_excused(text: str) -> bool:
    """Return whether `text` says that a mark is missing through no fault of the student."""
    return _PROVISIONAL_MARK.sub("", _strip_placeholder_marks(text)) in _EXCUSED


def is_formula(text: str) -> bool:
    """Return whether `text` is a formula with no value, in a workbook or typed into text."""
    return text == UNCALCULATED_FORMULA or bool(_FORMULA.match(text))


def parse_number(text: str) -> float | None:
    """Return the number, or None. A comma is a decimal mark, since no mark reaches 1,000."""
    match = _NUMBER.fullmatch(normalize_text(text).replace("。", ".").replace("−", "-"))
    number = float(match[1].replace(",", ".")) + 0.0 if match else math.inf  # -0.0 + 0.0 is 0.0
    return number if math.isfinite(number) else None


def parse_percentage(text: str) -> float | None:
    text = normalize_text(text)
    return parse_number(text[:-1].strip()) if text.endswith("%") else None


def parse_fraction(text: str) -> tuple[float, float] | None:
    numerator, _, denominator = normalize_text(text).replace("⁄", "/").partition("/")
    part, whole = parse_number(numerator), parse_number(denominator)
    return (part, whole) if part is not None and whole else None


def parse_month_day(text: str) -> tuple[int, int] | None:
    match = _DATE.fullmatch(normalize_text(text))
    return (int(match[2] or match[4]), int(match[3] or match[5])) if match else None


def _strip_thousands_separators(text: str) -> str:
    return re.sub("[,' ]", "", text) if _DIGIT_GROUPS.fullmatch(text) else text


def parse_quantity(text: str) -> float | None:
    """Return a count that may have thousands separators and a unit, or None."""
    digits = re.sub(r" ?(?:人次|人|份|次|个|节|排|条|分钟)$", "", normalize_text(text))
    return parse_number(_strip_thousands_separators(digits))


def parse_head_count(text: str) -> int | None:
    if is_missing(text):
        return None
    value = parse_quantity(text)
    if value is None or not 0 <= value < 2**31 or not value.is_integer():
        raise InvalidValueError(
            TranslatableText(N_("A number of people must be a whole number, 0 or more."))
        )
    return int(value)


def extract_option_word(text: str) -> str:
    """Return the word of a survey option without its letter or number, or "" if it has none."""
    option = _OPTION.fullmatch(normalize_text(text).replace(" ", "").removesuffix("。"))
    return option[1] if option else ""


def parse_scale_word(text: str) -> VerbalScaleOption | None:
    word = extract_option_word(text)
    return _LISTED_WORDS.get(word) or _parse_likert_word(word)


def parse_quality_word(text: str) -> VerbalScaleOption | None:
    """Return the option of a word such as 很好, 较差 or "very poor".

    差 and "good" are also grades, with other points, so the caller decides which scale applies.
    """
    match = _QUALITY_WORD.fullmatch(extract_option_word(text))
    option = _parse_likert_word(match[1] + _QUALITY_STEMS[match[2]]) if match else None
    return option._replace(label=option.label.replace("满意", "好")) if option else None


def _parse_likert_word(word: str) -> VerbalScaleOption | None:
    if _NEUTRAL_WORD.fullmatch(word):
        return _NEUTRAL
    for pattern, replacement in _LIKERT_REWRITES:
        word = pattern.sub(replacement, word)
    match = _LIKERT_WORD.fullmatch(word)
    if match is None:
        return None
    stem, is_strong = _STEMS[match["stem"]], bool(match["strong"] or match["absolute"])
    negation = ("没" if stem.startswith("有") else "不") if match["negation"] else ""
    degree = ("完全" if stem in ("同意", "符合") else "非常") if is_strong else ""
    level = 3 + is_strong if negation else 1 - is_strong
    return VerbalScaleOption(degree + negation + stem, level, _LIKERT_POINTS[level])


def is_grade(word: VerbalScaleOption) -> bool:
    return word in _GRADE_WORDS.values()


def to_grade(word: VerbalScaleOption) -> VerbalScaleOption:
    """Return `word` as read among grades such as 优秀 and 良好, where 一般 means 中等."""
    return _GRADE_WORDS["中等"] if word.label == "一般" else word


def is_serial_number(text: str) -> bool:
    """Return whether `text` is an id like 20240101 or B20240101, which needs no other check."""
    return text.isdigit() or bool(_LETTERED_SERIAL.fullmatch(text))


def parse_identifier(text: str) -> str:
    """Return an id as text with its leading zeros, or "" if it is missing."""
    if text.isascii() and is_serial_number(text):
        return text
    if is_missing(text):
        return ""
    text = " ".join(unicodedata.normalize("NFKC", text).split()).strip("'`‘’")
    if not _FORMULA_ERROR.fullmatch(text) or any(map(str.isdigit, text)):
        text = text.removeprefix("#")  # some platforms add it to keep leading zeros
    if scientific := _SCIENTIFIC.fullmatch(text):
        return _expand_scientific_id(scientific[1] + (scientific[2] or ""), int(scientific[3]))
    text = _strip_thousands_separators(text)
    if re.fullmatch(r"[1-9]\d{0,2}(?:\.\d{3})+", text):
        return text.replace(".", "")
    if not _ID.fullmatch(text):
        remedy = TranslatableText(N_("Put a single id in the cell."))
        raise InvalidValueError(TranslatableText(N_("This is not one id.")), remedy)
    return re.sub(r"^(\d+)\.00?$", r"\1", text.replace(" ", ""))


def parse_course_code(text: str) -> str:
    """Return a course code, or the title that some files put under the header "Course"."""
    name = parse_label(text)
    return parse_identifier(name) if _ID.fullmatch(name) or _SCIENTIFIC.fullmatch(name) else name


def _expand_scientific_id(digits: str, exponent: int) -> str:
    if len(digits) == exponent + 1:
        return digits
    remedy = N_(
        "Export the file again and use it without opening it, or set the column's format to "
        "Text before the ids are entered."
    )
    message = TranslatableText(N_("This id was rounded by a spreadsheet and has lost digits."))
    raise InvalidValueError(message, TranslatableText(remedy))


def parse_text(text: str) -> str:
    """Return `text` on one line, or "" if it is blank."""
    if "\ufffd" in text or "锟斤拷" in text:
        raise InvalidValueError(
            TranslatableText(N_("This text is garbled: it was saved in the wrong encoding.")),
            TranslatableText(N_("Type it again, or export the file again as .xlsx.")),
        )
    if _FORMULA_ERROR.fullmatch(text):
        raise InvalidValueError(
            TranslatableText(N_("This cell holds a formula's error instead of a value.")),
            TranslatableText(N_("Correct the formula or type the value.")),
        )
    return "" if is_blank(text) else " ".join(text.split())


def parse_label(text: str) -> str:
    """Return a name with normalized brackets and spaces, so that other files match it."""
    return _SPACE_IN_CHINESE.sub("", unicodedata.normalize("NFKC", parse_text(text)))


def parse_email(text: str) -> str:
    """Return a normalized address. It is not validated, so that a bad one blocks no import."""
    return "" if is_missing(text) else normalize_text(text).removeprefix("mailto:").strip("<>;, ")
