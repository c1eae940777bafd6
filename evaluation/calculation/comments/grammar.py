"""Parsing the files in `rules`, whose syntax `rules/README.md` describes."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_FILE_NAMES = (
    "classes",
    "abuse",
    "abuse_english",
    "allegation",
    "allegation_english",
    "abuse_cues",
    "allegation_cues",
)
_BRACES = re.compile(r"\{([^{}]*)\}")
_GAP = re.compile(r"(~?)(\d+)(,?)")


class Gap(NamedTuple):
    """The most Chinese characters or English words between two neighbouring terms."""

    max_length: int
    is_unordered: bool
    crosses_clauses: bool


class Rule(NamedTuple):
    """A sequence of term sets. Each term set is a bit mask."""

    section: str
    slots: tuple[int, ...]
    gaps: tuple[Gap, ...]
    required_mask: int
    excluded_mask: int


class Cue(NamedTuple):
    """A term set that is a feature of the classifier."""

    name: str
    section: str
    weight: int
    mask: int


class Grammar:
    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.terms_by_mask: dict[int, set[str]] = {}
        self.cues_by_bit_length: dict[int, Cue] = {}
        self.cue_mask = 0
        self._masks: dict[str, int] = {}
        self._classes: dict[str, set[str]] = {}

    def get_mask(self, slot: str) -> int:
        """Return the bit of the term set `slot`, such as `@person|他们`, allocating it if new."""
        if slot not in self._masks:
            self._masks[slot] = 1 << len(self._masks)
            self.terms_by_mask[self._masks[slot]] = self._resolve_terms(slot.split("|"))
        return self._masks[slot]

    def parse_file(self, source: str) -> None:
        section, exclusions = "", list[str]()
        for line in source.splitlines():
            match line.partition("#")[0].split():
                case []:
                    continue
                case [name, "=", *terms]:
                    self._classes.setdefault(name, set()).update(self._resolve_terms(terms))
                case ["section", section, *exclusions]:
                    continue
                case ["cue", weight, *terms]:
                    mask = self.get_mask("|".join(terms))
                    cue = Cue(f"#{section}:{terms[0]}", section, int(weight), mask)
                    self.cues_by_bit_length[mask.bit_length()] = cue
                    self.cue_mask |= mask
                case fields:
                    self.rules.append(self._parse_rule(section, fields + exclusions))

    def _parse_rule(self, section: str, fields: list[str]) -> Rule:
        sequence = [field for field in fields if not field.startswith("!")]
        excluded = {self.get_mask(field[1:]) for field in fields if field.startswith("!")}
        slots = tuple(map(self.get_mask, sequence[::2]))
        gaps = tuple(map(_parse_gap, sequence[1::2]))
        return Rule(section, slots, gaps, sum(set(slots)), sum(excluded))

    def _resolve_terms(self, fields: list[str]) -> set[str]:
        return {
            term
            for field in fields
            for term in (self._classes[field] if field[0] == "@" else _expand_braces(field))
        }


@cache
def load_grammar() -> Grammar:
    grammar = Grammar()
    for name in _FILE_NAMES:
        grammar.parse_file(files(__package__).joinpath("rules", f"{name}.txt").read_text("utf-8"))
    return grammar


def _parse_gap(field: str) -> Gap:
    if not (match := _GAP.fullmatch(field)):
        raise ValueError(f"Expected a gap such as 4, 4, or ~4 between two slots, got {field!r}.")
    return Gap(int(match[2]), is_unordered=bool(match[1]), crosses_clauses=bool(match[3]))


def _expand_braces(field: str) -> Iterator[str]:
    if not (match := _BRACES.search(field)):
        yield field.replace("_", " ")
        return
    for alternative in match[1].split(","):
        yield from _expand_braces(field[: match.start()] + alternative + field[match.end() :])
