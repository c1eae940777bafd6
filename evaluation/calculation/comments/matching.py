"""Finding the terms of all word lists and rules in one pass over a comment."""

import re
from collections.abc import Iterable
from typing import Any

from evaluation.calculation.comments.text import CLAUSE_BREAK

type TermMatch = tuple[int, int, int]
"""The start index, the end index and the bit mask of the term sets that contain the term."""

_MASK_KEY = ""
_SEPARATORS = " " + CLAUSE_BREAK
_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyz")
_MIN_INFLECTED_LENGTH = 4
_LETTER = re.compile("[a-z]")
_INFLECTION = re.compile(r"(?:e?[sd]|ing)(?![a-z])")
_SPACE_OUTSIDE_ENGLISH = re.compile(r"(?<![a-z]) | (?![a-z])")
_FUNCTION_WORD = re.compile(
    r"\b(?:[ai]|a[mnst]|[bhmw]e|[dgnst]o|i[fnst]|o[fnr]|my|u[ps]|the|who|too|was|has|his|her|for)\b"
)


class TermTrie:
    """A trie of terms. A match may contain separators, and English matches whole words."""

    def __init__(self) -> None:
        self._root: dict[str, Any] = {}

    def add_terms(self, terms: Iterable[str], mask: int) -> None:
        """Add the normalised `terms` to the term set whose bit is `mask`."""
        for term in filter(None, terms):
            spaced = _SPACE_OUTSIDE_ENGLISH.sub("", term.replace(CLAUSE_BREAK, " "))
            for key in {spaced, spaced.replace(" ", "")}:
                node = self._root
                for character in key:
                    node = node.setdefault(character, {})
                node[_MASK_KEY] = node.get(_MASK_KEY, 0) | mask

    def find_terms(self, text: str) -> list[TermMatch]:
        """Return all matches in the normalised `text`, overlapping ones too, by start index."""
        matches = []
        has_letters = _LETTER.search(text) is not None
        # `is_split` marks a separator that the term lacks. With a function word, as in "who re",
        # the pieces are neighbouring words and not an evasion.
        text += "\n\n"  # a sentinel that replaces bounds checks, also for index -1
        for start, node in enumerate(map(self._root.get, text)):
            if node is None or (
                has_letters and text[start - 1] in _LETTERS and text[start] in _LETTERS
            ):
                continue
            end, is_split = start + 1, False
            while node is not None:
                character = text[end]
                if _MASK_KEY in node:
                    if not (has_letters and character in _LETTERS and text[end - 1] in _LETTERS):
                        if not (is_split and _FUNCTION_WORD.search(text, start, end)):
                            matches.append((start, end, node[_MASK_KEY]))
                    elif (
                        not is_split
                        and end - start >= _MIN_INFLECTED_LENGTH
                        and (inflection := _INFLECTION.match(text, end))
                    ):
                        matches.append((start, inflection.end(), node[_MASK_KEY]))
                if character in _SEPARATORS and character not in node:
                    is_split = True
                    end += 1
                    character = text[end]
                node = node.get(character)
                end += 1
        return matches
