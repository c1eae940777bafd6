"""User-facing text that is stored untranslated and translated on display. Needs no Django."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

type Translate = Callable[[str], str]


def N_(text: str) -> str:  # noqa: N802 - the name that xgettext looks for
    """Mark a literal for translation without translating it."""
    return text


@dataclass(frozen=True)
class TranslatableText:
    """An English msgid and the values of its placeholders, which may be tuples or such texts."""

    text: str
    params: Mapping[str, TextParameter] = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((self.text, frozenset(self.params.items())))

    def render(self, translate: Translate = N_) -> str:
        return translate(self.text) % {
            name: _render_parameter(value, translate) for name, value in self.params.items()
        }

    def to_json(self) -> dict[str, Any]:
        params = {name: _serialize_parameter(value) for name, value in self.params.items()}
        return {"text": self.text, "params": params}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            stored["text"],
            {name: _deserialize_parameter(value) for name, value in stored["params"].items()},
        )


type TextParameter = str | float | tuple[str, ...] | TranslatableText


def join_list(names: Iterable[str], translate: Translate = N_) -> str:
    return translate(N_(", ")).join(names)


def join_sentences(sentences: Iterable[str]) -> str:
    """Join `sentences` with spaces, except after Chinese end punctuation, which takes none."""
    return re.sub("(?<=[。？！]) ", "", " ".join(sentences))


def _render_parameter(value: TextParameter, translate: Translate) -> str | float:
    if isinstance(value, TranslatableText):
        return value.render(translate)
    return join_list(value, translate) if isinstance(value, tuple) else value


def _serialize_parameter(value: TextParameter) -> object:
    if isinstance(value, TranslatableText):
        return value.to_json()
    return list(value) if isinstance(value, tuple) else value


def _deserialize_parameter(stored: Any) -> TextParameter:
    if isinstance(stored, Mapping):
        return TranslatableText.from_json(stored)
    return tuple(stored) if isinstance(stored, list) else stored
