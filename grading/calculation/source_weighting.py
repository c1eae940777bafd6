"""Combining each teacher's scores from several sources."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.calculation.sources import SELF, sort_sources
from numerics.arrays import Floats
from numerics.grades import FLOAT_TOLERANCE


@dataclass(frozen=True)
class WeightedSources:
    score: Floats
    shares: dict[str, Floats]
    """Each source's effective weight for each teacher, renormalized over the available sources."""
    incomplete: np.ndarray
    """A mask of the teachers who lack a source that has weight."""


def list_recipients(source: str, if_missing: Mapping[str, str]) -> list[str]:
    """Return `source` and then its chain of fallbacks, which ends before any source repeats."""
    chain = [source]
    while (target := if_missing.get(chain[-1])) and target not in chain:
        chain.append(target)
    return chain


def weight_sources(
    scores: Mapping[str, Floats],
    weights: Mapping[str, float],
    if_missing: Mapping[str, str] | None = None,
    *,
    min_weight_share: float = 0,
    required: Collection[str] = (),
) -> WeightedSources:
    """Return the weighted mean of `scores`, in which NaN marks a source that a teacher lacks.

    Each weight goes to the first of its `list_recipients` that has a score, and the weights that
    reach none are left out. The mean is NaN if one of those is `required`, if less than
    `min_weight_share` of the weight remains, or if only self-assessment does.
    """
    weights = {source: weights[source] for source in sort_sources(weights) if weights[source] > 0}
    has_score = {source: ~np.isnan(values) for source, values in scores.items()}
    received: dict[str, Floats] = {}
    lacks_required = np.zeros_like(next(iter(has_score.values())))
    for source, weight in weights.items():
        is_pending = np.ones_like(lacks_required)
        for target in list_recipients(source, if_missing or {}):
            received[target] = received.get(target, 0.0) + weight * (is_pending & has_score[target])
            is_pending &= ~has_score[target]
        lacks_required |= is_pending & (source in required)
    available_weight = np.sum(list(received.values()), axis=0)
    is_scorable = (
        (available_weight >= min_weight_share * sum(weights.values()) - FLOAT_TOLERANCE)
        & (available_weight > received.get(SELF, 0))
        & ~lacks_required
    )
    shares = {
        source: received[source] / np.where(is_scorable, available_weight, np.nan)
        for source in sort_sources(received)
    }
    score = np.sum(
        [share * np.nan_to_num(scores[source]) for source, share in shares.items()], axis=0
    )
    return WeightedSources(score, shares, ~np.all([has_score[name] for name in weights], axis=0))


def average_weighted_sources(
    parts: Sequence[WeightedSources], fractions: Sequence[Floats]
) -> WeightedSources:
    """Return the mean of `parts` by `fractions`, which add up to 1 for each teacher."""

    def average(values: Sequence[Floats | float]) -> Floats:
        pairs = zip(values, fractions, strict=True)
        terms = [np.where(fraction > 0, fraction * value, 0) for value, fraction in pairs]
        return np.asarray(np.sum(terms, axis=0))

    shares = {
        source: average([part.shares.get(source, 0.0) for part in parts])
        for source in sort_sources(source for part in parts for source in part.shares)
    }
    incomplete = average([part.incomplete for part in parts]) > 0
    return WeightedSources(average([part.score for part in parts]), shares, incomplete)
