"""Normalising comments and the entries of word lists."""

import re
import unicodedata
from functools import cached_property

lazy import opencc

CLAUSE_BREAK = ","
_LEET_LETTERS = str.maketrans("013457@$!", "oieastasi")

_WORD_SEPARATOR = re.compile(r"[,，、;；\r\n]+")
_LETTER = re.compile("[a-z]")
_SINGLE_CHARACTER = re.compile("[ ,][一-鿿][ ,]")
_LEET = re.compile(r"(?<=[a-z])[013457@$!]{1,2}(?=[a-z])|(?<=a)\$\$")
_CLAUSE_PUNCTUATION = re.compile(r"[,.;:!?。、\n][\W_]*")
_OTHER_SEPARATORS = re.compile(r"[^\w,]+|_+")
_SPACED_LETTERS = re.compile(r"(?<![a-z])[a-z](?:[ ,]+[a-z](?![a-z])){2,}")
_ISOLATED_CHARACTER = re.compile(
    r"(?:^|[ ,]+)([一-鿿])(?=[ ,]|$)[ ,]*?(?=[ ,][一-鿿](?:[ ,]|$)|[^ ,]|$)"
)
_SPACE_IN_CHINESE = re.compile(r" (?:(?=[一-鿿])|(?<=[一-鿿] ))")


def fold_characters(text: str) -> str:
    """Return `text` in lower case, half width and simplified Chinese, with its punctuation."""
    text = text.replace("，", ",")  # most comments then pass the quick check of NFKC
    return unicodedata.normalize("NFKC", text).lower().translate(_CHARACTER_TABLE)


def normalize_separators(folded_text: str) -> str:
    """Reduce punctuation to `CLAUSE_BREAK` and spaces, and rejoin words that were spelled out."""
    text = folded_text
    if has_letters := _LETTER.search(text):
        text = _LEET.sub(lambda match: match[0].translate(_LEET_LETTERS), text)
    text = _OTHER_SEPARATORS.sub(" ", _CLAUSE_PUNCTUATION.sub(CLAUSE_BREAK, text))
    text = text.replace(" ,", CLAUSE_BREAK).strip(" ,")
    if has_letters:
        text = _SPACED_LETTERS.sub(lambda match: remove_separators(match[0]), text)
    if _SINGLE_CHARACTER.search(f",{text},"):
        text = _ISOLATED_CHARACTER.sub(r"\1", text)
    return _SPACE_IN_CHINESE.sub("", text) if " " in text else text


def normalize_comment(text: str) -> str:
    return normalize_separators(fold_characters(text))


def remove_separators(text: str) -> str:
    return text.replace(" ", "").replace(CLAUSE_BREAK, "")


def get_word_key(word: str) -> str:
    """Return the characters of `word` that are matched. It is empty for mere punctuation."""
    return remove_separators(normalize_comment(word))


def split_words(text: str) -> list[str]:
    """Return the distinct entries of a list that is separated by commas or line breaks."""
    return list(dict.fromkeys(filter(None, map(str.strip, _WORD_SEPARATOR.split(text)))))


class _CharacterTable(dict[int, str]):
    """A table for `str.translate` that asks OpenCC once for each character's simplified form."""

    # Converting each of 100,000 comments with OpenCC takes 3.2 s more than this table.
    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = self._converter.convert(character) if "一" <= character <= "鿿" else character
        return self[code]

    @cached_property
    def _converter(self) -> opencc.OpenCC:
        return opencc.OpenCC("t2s")


_CHARACTER_TABLE = _CharacterTable(
    str.maketrans(
        dict.fromkeys("'’\u00ad\u200b\u200c\u200d\u2060\ufeff\ufe0f\u20e3", "")
        | {
            "妳": "你",
            "🤡": "小丑",
            "🐖": "猪",
            "🐕": "狗",
            "🐎": "马",
            "🐢": "王八",
            "🐷": "猪",
            "🐶": "狗",
            "🐴": "马",
            "💩": "屎",
            "🧧": "红包",
            "🖕": " fuck ",
        }
    )
)
