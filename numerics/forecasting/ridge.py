"""Bayesian ridge regression, with the penalty averaged over its marginal likelihood."""

import numpy as np
import scipy

from numerics.arrays import Floats
from numerics.networks.layers import NetworkShape, flatten_weights
from numerics.networks.network import Network
from numerics.networks.scaling import InputScaler, TargetScaler

PENALTIES = np.logspace(-4, 4, 33)[:, None]  # from negligible to dominant, at unit variance
SHARED_SLOPE = 2.0
"""Marks correlate positively, so a slope common to all inputs is penalised less."""


def fit_ridge(features: Floats, targets: Floats) -> Network:
    """Return the fitted linear model, as a network of one linear unit."""
    centre, target_mean, varies = (
        features.mean(axis=0),
        targets.mean(),
        np.ptp(features, axis=0) > 0,
    )
    # A constant feature carries no information, so it is left out of the shared slope.
    shared = SHARED_SLOPE * varies / max(varies.sum(), 1)
    basis = np.column_stack([np.diag(varies), shared])
    slopes = basis @ _estimate_slopes((features - centre) @ basis, targets - target_mean)
    return Network(
        InputScaler(centre, np.ones_like(centre)),
        NetworkShape(len(centre), 1, 1, activation="linear"),
        flatten_weights(np.append(slopes, 0), np.array([1.0, 0.0])),
        TargetScaler(np.array([target_mean]), np.ones(1)),
    )


def _estimate_slopes(features: Floats, targets: Floats) -> Floats:
    """Return ridge slopes for centred data, averaged over `PENALTIES` by their evidence."""
    left, singular_values, right = np.linalg.svd(features, full_matrices=False)
    projections = left.T @ targets
    shrinkage = PENALTIES / (singular_values**2 + PENALTIES)
    unexplained = np.sum((targets - left @ projections) ** 2) + shrinkage @ projections**2
    # The marginal likelihood of a Gaussian prior on the slopes, with the noise integrated out.
    log_noise = np.log(np.maximum(unexplained, np.finfo(float).tiny))
    log_evidence = (np.log(shrinkage).sum(axis=1) - (len(targets) - 1) * log_noise) / 2
    evidence = scipy.special.softmax(log_evidence)
    return np.asarray(
        right.T @ (evidence @ (shrinkage / PENALTIES) * singular_values * projections)
    )
