"""Grouped, stratified splits: a group stays on one side, and each side spans the targets."""

import numpy as np

from numerics.arrays import Floats, Indexes, Mask

FOLD_COUNT = 3
"""Each fold is a fit for every size or model tried; more folds cost time and change little."""


def select_held_out(
    groups: Indexes, targets: Floats, share: float, rng: np.random.Generator
) -> Mask:
    """Return the mask of `share` of the groups, with one group from each stratum of targets."""
    ranked = _rank_groups(groups, targets, rng)
    strata = np.array_split(ranked, max(1, round(share * len(ranked))))
    return np.isin(groups, [stratum[rng.integers(len(stratum))] for stratum in strata])


def build_folds(groups: Indexes, targets: Floats, rng: np.random.Generator) -> list[Mask]:
    """Return each fold's test mask. Groups with adjacent targets go to different folds."""
    ranked = _rank_groups(groups, targets, rng)
    permutations = rng.permuted(
        np.tile(np.arange(FOLD_COUNT), (len(ranked) // FOLD_COUNT + 1, 1)), axis=1
    )
    fold_indexes = permutations.ravel()[: len(ranked)]
    return [np.isin(groups, ranked[fold_indexes == fold]) for fold in np.unique(fold_indexes)]


def _rank_groups(groups: Indexes, targets: Floats, rng: np.random.Generator) -> Indexes:
    """Return the groups sorted by mean target, with ties in random order."""
    labels, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.bincount(members, targets) / sizes
    return labels[np.lexsort((rng.random(len(labels)), means))]
