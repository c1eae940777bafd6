"""The stored key by which Chinese names are sorted, and found by their pinyin or its initials."""

import re
from functools import cache
from typing import Any

from django.db import models
lazy import pypinyin

_SURNAME_READINGS = {
    "万俟": "mo4 qi2",
    "尉迟": "yu4 chi2",
    "长孙": "zhang3 sun1",
    "曾": "zeng1",
    "单": "shan4",
    "解": "xie4",
    "仇": "qiu2",
    "查": "zha1",
    "区": "ou1",
    "朴": "piao2",
    "翟": "zhai2",
    "盖": "ge3",
    "缪": "miao4",
    "覃": "qin2",
    "乐": "yue4",
    "员": "yun4",
    "种": "chong2",
    "召": "shao4",
}
"""Surnames that are not read as their characters usually are."""
_CHINESE_CHARACTER = r"[\u3400-\u9fff\U00020000-\U0003ffff]"
_TOKEN_PATTERN = re.compile(rf"{_CHINESE_CHARACTER}|(?:(?!{_CHINESE_CHARACTER})[^\W_])+")
_TONES = "1234"


class PinyinField(models.TextField[str, str]):
    """The key of the model's `name`: 张三 gives "zhang1san1 zhangsan zs".

    `save`, `bulk_create` and `core.campus.bulk.insert_rows` fill it. `update` does not.
    """

    def __init__(self, *, is_person: bool = False, **options: Any) -> None:
        self.is_person = is_person
        super().__init__(**{"default": "", "editable": False, **options})

    def deconstruct(self) -> tuple[str, str, Any, dict[str, Any]]:
        name, path, arguments, options = super().deconstruct()
        return name, path, arguments, options | {"is_person": self.is_person}

    def pre_save(self, model_instance: Any, add: bool) -> str:
        key = self.build_key(model_instance.name)
        setattr(model_instance, self.attname, key)
        return key

    def build_key(self, name: str) -> str:
        if name.isascii():
            syllables = name.lower().split()
        else:
            syllables = _read_person_name(name) if self.is_person else _read_phrase(name)
        toneless = "".join([syllable.rstrip(_TONES) for syllable in syllables])
        initials = "".join([syllable[0] for syllable in syllables])
        return f"{''.join(syllables)} {toneless} {initials}".strip()


def _read_person_name(name: str) -> list[str]:
    surname = name[:2] if name[:2] in _SURNAME_READINGS else name[0]
    if reading := _SURNAME_READINGS.get(surname, ""):
        name = name.removeprefix(surname)
    return [*reading.split(), *map(_read_token, _TOKEN_PATTERN.findall(name))]


@cache
def _read_token(token: str) -> str:
    return "".join(_read_phrase(token)) or token


def _read_phrase(text: str) -> list[str]:
    """Return a syllable with its tone per Chinese character, reading each in its context."""
    chunks = pypinyin.lazy_pinyin(text, style=pypinyin.Style.TONE3)
    return [token.lower() for chunk in chunks for token in _TOKEN_PATTERN.findall(chunk)]
