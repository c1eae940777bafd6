"""Giving a comment its flags and topics. They depend on its text and the word lists alone."""

import re
from collections.abc import Mapping, Sequence
from enum import IntFlag
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from evaluation.calculation.comments import context
from evaluation.calculation.comments.classifier import classify_comment
from evaluation.calculation.comments.contact import has_contact_details
from evaluation.calculation.comments.matching import TermMatch
from evaluation.calculation.comments.rule_engine import RuleEngine
from evaluation.calculation.comments.text import (
    fold_characters,
    get_word_key,
    normalize_separators,
    remove_separators,
    split_words,
)

PATTERN_VERSION = 4
"""Increment it with any change to a pattern, rule or weight, to screen stored comments again."""

FLAG_LIST_KEYS = ("abuse", "insult", "allegation", "contact", "exception", "filler")
TOPIC_KEYS = (
    "pace",
    "clarity",
    "homework",
    "slides",
    "interaction",
    "punctuality",
    "marking",
    "facilities",
)

_QUESTION_PREFIX = re.compile(r"\[[^\]]+\] ")  # a survey puts it before an open question's answer


class CommentFlag(IntFlag):
    """The values are stored."""

    CONTACT = 1
    ABUSE = 2
    ALLEGATION = 4
    FILLER = 8


_NO_FLAGS = CommentFlag(0)
_FLAGS_BY_SECTION = {
    "abuse": CommentFlag.ABUSE,
    "allegation": CommentFlag.ALLEGATION,
    "exchange": CommentFlag.ALLEGATION,
}
_LIST_CONDITIONS = (
    ("contact", CommentFlag.CONTACT, None),
    ("abuse", CommentFlag.ABUSE, context.is_about_others),
    ("insult", CommentFlag.ABUSE, context.is_aimed_at_person),
    ("allegation", CommentFlag.ALLEGATION, context.is_asserted),
)
HOLDING_FLAGS = CommentFlag.CONTACT | CommentFlag.ABUSE | CommentFlag.ALLEGATION


class ScreeningResult(NamedTuple):
    flags: CommentFlag
    topics: list[str]


@cache
def get_builtin_words(key: str) -> Sequence[str]:
    """Return the words that ship for the list `key`. A topic that the office added has none."""
    if key not in (*FLAG_LIST_KEYS, *TOPIC_KEYS):
        return ()
    return split_words(files(__package__).joinpath("words", f"{key}.txt").read_text("utf-8"))


class CommentScreener:
    def __init__(self, words_by_key: Mapping[str, Sequence[str]]) -> None:
        """`words_by_key` has each of `FLAG_LIST_KEYS`. Its other keys are topics."""
        self._engine = _build_engine(
            tuple((key, tuple(words)) for key, words in words_by_key.items() if key != "filler")
        )
        masks = self._engine.list_masks
        self._topic_masks = [item for item in masks.items() if item[0] not in FLAG_LIST_KEYS]
        filler_keys = sorted(map(get_word_key, words_by_key["filler"]), key=len, reverse=True)
        filler_parts = "|".join([r"(.)\1\1+", *filler_keys, r"\d"])
        self._filler = re.compile(f"(?:{filler_parts})*+[a-z]?")

    def screen_comment(self, comment: str) -> ScreeningResult:
        folded = fold_characters(comment)
        if prefix := _QUESTION_PREFIX.match(folded):
            answer = self._screen_text(folded[prefix.end() :])
            # A student may have typed the brackets, so their content can hold the comment too.
            holding_flags = self._screen_text(folded).flags & HOLDING_FLAGS
            return ScreeningResult(holding_flags or answer.flags, answer.topics)
        return self._screen_text(folded)

    def _screen_text(self, folded: str) -> ScreeningResult:
        text = normalize_separators(folded)
        matches, found_mask = self._engine.find_terms(text)
        topics = [key for key, mask in self._topic_masks if found_mask & mask]
        flags = CommentFlag.CONTACT if has_contact_details(folded) else _NO_FLAGS
        flags = self._add_holding_flags(flags, text, matches, found_mask)
        if not (topics or flags) and self._filler.fullmatch(remove_separators(text)):
            flags = CommentFlag.FILLER
        return ScreeningResult(flags, topics)

    def _add_holding_flags(
        self, flags: CommentFlag, text: str, matches: list[TermMatch], found_mask: int
    ) -> CommentFlag:
        engine = self._engine
        remaining_text = engine.remove_harmless_phrases(text, matches, found_mask)
        matches, found_mask = engine.remove_ignored_terms(matches, found_mask)
        for key, flag, condition in _LIST_CONDITIONS:
            list_mask = engine.list_masks[key]
            if found_mask & list_mask and any(
                mask & list_mask
                and not context.is_accidental(text, start, end)
                and (condition is None or condition(text, start, end))
                for start, end, mask in matches
            ):
                flags |= flag
        for rule in engine.find_matching_rules(text, matches, found_mask):
            flags |= _FLAGS_BY_SECTION[rule.section]
        # Reported insults (他叫我肥猪) match an abuse list, but must reach the office.
        if (not flags or flags is CommentFlag.ABUSE) and (
            section := classify_comment(remaining_text, found_mask)
        ):
            flags |= _FLAGS_BY_SECTION[section]
        return flags


@lru_cache(maxsize=1)
def _build_engine(word_lists: tuple[tuple[str, tuple[str, ...]], ...]) -> RuleEngine:
    return RuleEngine(dict(word_lists))
