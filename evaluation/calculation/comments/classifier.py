"""A logistic regression that holds the phrasings that no word list or rule describes.

`python -m tools.train_comment_classifier` writes its weights.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat
from math import sqrt
from operator import add

from evaluation.calculation.comments.grammar import load_grammar

WEIGHTS_FILE_NAME = "classifier_weights.tsv"
BIAS_FEATURE = "#bias"
HOLD_THRESHOLD = 1.25
"""The log-odds above which a comment is held."""

_TOKEN = re.compile(r"[a-z]+|\d+|[^ ]")
_NEEDS_TOKENIZING = re.compile(r"[a-z\d ]")
_NGRAM_SCALE = 3.0
_MIN_NGRAM_COUNT = 20  # keeps one word of a very short comment from deciding alone
_CUE_SCALE = 0.3
_TOTAL_SCALE = 0.5
_TOTAL_FEATURE = "#total"
_MIN_CUE_TOTAL = 3  # without such cues, style alone must not hold a comment


def extract_features(text: str, found_mask: int) -> dict[str, float]:
    """Return the feature values of the normalised `text`, whose terms have `found_mask`."""
    ngrams = _extract_ngrams(text)
    features = dict.fromkeys(ngrams, _compute_ngram_value(ngrams))
    return (
        features | _extract_cue_features(found_mask & load_grammar().cue_mask) | {BIAS_FEATURE: 1.0}
    )


def classify_comment(text: str, found_mask: int) -> str | None:
    """Return "abuse" or "allegation" for a comment to hold, and otherwise None."""
    cue_features = _extract_cue_features(found_mask & load_grammar().cue_mask)
    if cue_features[_TOTAL_FEATURE] < _MIN_CUE_TOTAL * _TOTAL_SCALE:
        return None
    hold_weights, abuse_weights = _load_weights()
    if _compute_log_odds(hold_weights, text, cue_features) <= HOLD_THRESHOLD:
        return None
    return "abuse" if _compute_log_odds(abuse_weights, text, cue_features) > 0 else "allegation"


def _compute_log_odds(
    weights: Mapping[str, float], text: str, cue_features: Mapping[str, float]
) -> float:
    ngrams = _extract_ngrams(text)
    log_odds = sum(map(weights.get, ngrams, repeat(0.0))) * _compute_ngram_value(ngrams)
    for feature, value in cue_features.items():
        log_odds += weights.get(feature, 0.0) * value
    return log_odds + weights[BIAS_FEATURE]


def _extract_ngrams(text: str) -> set[str]:
    tokens: Sequence[str] = _TOKEN.findall(text) if _NEEDS_TOKENIZING.search(text) else text
    return {*tokens, *map(add, tokens, tokens[1:], strict=False)}


def _compute_ngram_value(ngrams: set[str]) -> float:
    return _NGRAM_SCALE / sqrt(max(len(ngrams), _MIN_NGRAM_COUNT))


@lru_cache(maxsize=20_000)
def _extract_cue_features(cue_mask: int) -> dict[str, float]:
    """Return a feature for each cue that is present, and the highest total of a section."""
    grammar = load_grammar()
    features, totals = {}, {"abuse": 0, "allegation": 0}
    remaining_mask = cue_mask
    while remaining_mask:
        cue = grammar.cues_by_bit_length[remaining_mask.bit_length()]
        remaining_mask ^= cue.mask
        features[cue.name] = _CUE_SCALE
        totals[cue.section] += cue.weight
    features[_TOTAL_FEATURE] = max(0, *totals.values()) * _TOTAL_SCALE
    return features


@cache
def _load_weights() -> tuple[dict[str, float], dict[str, float]]:
    """Return the weights of holding against not, and of abuse against allegation."""
    source = files(__package__).joinpath(WEIGHTS_FILE_NAME).read_text("utf-8")
    rows = [line.split("\t") for line in source.splitlines()]
    return {row[0]: float(row[1]) for row in rows}, {row[0]: float(row[2]) for row in rows}
