"""Matching the rules against the terms that a comment contains."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from evaluation.calculation.comments import context
from evaluation.calculation.comments.grammar import Gap, Rule, load_grammar
from evaluation.calculation.comments.matching import TermMatch, TermTrie
from evaluation.calculation.comments.text import CLAUSE_BREAK, normalize_comment

type _Span = tuple[int, int]

_GAP_UNIT = re.compile(r"[a-z]+|\d+|[^ ,]")
_FREQUENT_WORDS = (
    "老师,他,她,你,我们,自己,学生,同学,就是,都,能,让,给,要,把,说,想,过,上课,分,成绩,题,话,内容,问题,"
    "一样,he,she,you,me,us,is,his,her,class,student"
)
_MAX_UNIT_LENGTH = 12
_MAX_SPANS_PER_SLOT = 20  # bounds the combinations that a repetitive comment causes


class RuleEngine:
    def __init__(self, words_by_key: Mapping[str, Sequence[str]]) -> None:
        grammar = load_grammar()
        self._ignored_mask = grammar.get_mask("@ignored")
        self._trie = TermTrie()
        for mask, terms in grammar.terms_by_mask.items():
            self._trie.add_terms(terms, mask)
        first_bit = len(grammar.terms_by_mask)
        self.list_masks = {key: 1 << bit for bit, key in enumerate(words_by_key, first_bit)}
        for key, words in words_by_key.items():
            self._trie.add_terms(map(normalize_comment, words), self.list_masks[key])
        self._exception_mask = self.list_masks["exception"]
        self._all_lists_mask = sum(self.list_masks.values())
        # A rule is tried only if its trigger is present: a slot without frequent words, if any.
        _, frequent_mask = self.find_terms(_FREQUENT_WORDS)
        self._rules_by_trigger: dict[int, list[Rule]] = {}
        self._trigger_mask = 0
        for rule in grammar.rules:
            trigger = min(reversed(rule.slots), key=lambda slot: bool(slot & frequent_mask))
            self._rules_by_trigger.setdefault(trigger.bit_length() - 1, []).append(rule)
            self._trigger_mask |= trigger

    def find_terms(self, text: str) -> tuple[list[TermMatch], int]:
        """Return the matches in the normalised `text`, and the union of their masks."""
        matches = self._trie.find_terms(text)
        return matches, _merge_masks(matches)

    def remove_harmless_phrases(self, text: str, matches: list[TermMatch], found_mask: int) -> str:
        """Return `text` with spaces in place of the phrases of the list "exception"."""
        if found_mask & self._exception_mask:
            for start, end, mask in matches:
                if mask & self._exception_mask:
                    text = text[:start] + " " * (end - start) + text[end:]
        return text

    def remove_ignored_terms(
        self, matches: list[TermMatch], found_mask: int
    ) -> tuple[list[TermMatch], int]:
        """Drop matches inside a harmless phrase. `@ignored` applies to rules, and not to lists."""
        harmless_mask = self._exception_mask | self._ignored_mask
        if not found_mask & harmless_mask:
            return matches, found_mask
        phrases = [match for match in matches if match[2] & harmless_mask]
        kept = []
        for start, end, mask in matches:
            for phrase_start, phrase_end, phrase_mask in phrases:
                if start < phrase_end and phrase_start < end:
                    if phrase_mask & self._exception_mask:
                        break
                    if phrase_start < start or end < phrase_end:
                        mask &= self._all_lists_mask
            else:
                kept.append((start, end, mask))
        return kept, _merge_masks(kept)

    def find_matching_rules(
        self, text: str, matches: list[TermMatch], found_mask: int
    ) -> Iterator[Rule]:
        remaining_mask = found_mask & self._trigger_mask
        while remaining_mask:
            bit_index = remaining_mask.bit_length() - 1
            remaining_mask ^= 1 << bit_index
            for rule in self._rules_by_trigger[bit_index]:
                if (
                    found_mask & rule.required_mask == rule.required_mask
                    and not found_mask & rule.excluded_mask
                    and _matches_rule(rule, text, matches)
                ):
                    yield rule


def _merge_masks(matches: list[TermMatch]) -> int:
    merged_mask = 0
    for match in matches:
        merged_mask |= match[2]
    return merged_mask


def _matches_rule(rule: Rule, text: str, matches: list[TermMatch]) -> bool:
    paths = [[span] for span in _get_spans(rule.slots[0], text, matches)]
    for slot, gap in zip(rule.slots[1:], rule.gaps, strict=True):
        spans = _get_spans(slot, text, matches)
        paths = [
            [*path, span]
            for path in paths
            for span in spans
            if _fits_gap(gap, text, path[-1], span)
        ]
    return any(_passes_guards(rule.section, text, sorted(path)) for path in paths)


def _get_spans(slot: int, text: str, matches: list[TermMatch]) -> list[_Span]:
    return [
        (start, end)
        for start, end, mask in matches
        if mask & slot and CLAUSE_BREAK not in text[start:end]
    ][:_MAX_SPANS_PER_SLOT]


def _fits_gap(gap: Gap, text: str, first: _Span, second: _Span) -> bool:
    if gap.is_unordered and second < first:
        first, second = second, first
    if not 0 <= second[0] - first[1] <= gap.max_length * _MAX_UNIT_LENGTH + 1:
        return False
    between = text[first[1] : second[0]]
    if CLAUSE_BREAK in between and not gap.crosses_clauses:
        return False
    return len(_GAP_UNIT.findall(between)) <= gap.max_length


def _passes_guards(section: str, text: str, spans: list[_Span]) -> bool:
    start, end = spans[0][0], spans[-1][1]
    if section == "abuse":
        return (
            context.is_about_others(text, start, end)
            and not any(context.names_thing(text, a[1], b[0]) for a, b in pairwise(spans))
            and not any(context.is_negated(text, span[0]) for span in spans)
        )
    if context.is_subject_matter(text, start, end):
        return False
    if section == "exchange":
        return not context.is_denied(text, start)
    return not any(context.is_negated(text, span[0]) for span in spans)
