"""Errors that are shown to users. This module needs no Django."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from core.i18n import N_, TranslatableText, Translate, join_sentences


@dataclass(frozen=True)
class Problem:
    """One fault in a user's input. For a file, it may name the sheet, cell and value."""

    message: TranslatableText
    remedy: TranslatableText | None = None
    sheet: str = ""
    cell: str = ""
    value: str = ""

    def render(self, translate: Translate = N_) -> str:
        """Return the address, the value, the message and the remedy as one line."""
        address = "!".join(filter(None, [self.sheet, self.cell]))
        subject = f'{address} "{self.value}"'.strip() if self.value else address
        return ": ".join(filter(None, [subject, self.explain(translate)]))

    def explain(self, translate: Translate = N_) -> str:
        """Return the message and the remedy, without the address."""
        parts = filter(None, (self.message, self.remedy))
        return join_sentences(part.render(translate) for part in parts)

    def to_json(self) -> dict[str, Any]:
        remedy = self.remedy.to_json() if self.remedy else None
        return vars(self) | {"message": self.message.to_json(), "remedy": remedy}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        remedy = TranslatableText.from_json(stored["remedy"]) if stored["remedy"] else None
        message = TranslatableText.from_json(stored["message"])
        return cls(message, remedy, stored["sheet"], stored["cell"], stored["value"])


class InputError(Exception):
    """A user's input is invalid. `count` includes any problems that are too many to list."""

    def __init__(self, problems: Iterable[Problem], count: int = 0) -> None:
        self.problems = tuple(problems)
        self.count = max(count, len(self.problems))
        super().__init__(self.problems, self.count)

    def __str__(self) -> str:
        return "\n".join(problem.render() for problem in self.problems)

    def group_by_cause(self) -> list[list[Problem]]:
        """Return the problems in groups of equal message and remedy, in order of appearance."""
        groups = defaultdict(list)
        for problem in self.problems:
            groups[problem.message, problem.remedy].append(problem)
        return list(groups.values())


class InvalidValueError(ValueError):
    """One value cannot be parsed. The caller, which knows its cell or field, reports it."""

    def __init__(self, message: TranslatableText, remedy: TranslatableText | None = None) -> None:
        super().__init__(message.render())
        self.message = message
        self.remedy = remedy


class ActionNotAllowedError(Exception):
    """An action is refused. The text, already translated, gives the reason and the next step."""
