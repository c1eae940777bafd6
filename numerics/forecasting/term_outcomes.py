"""Joint outcomes of one student's courses in a term, by a one-factor Gaussian copula.

A course's latent value is sqrt(ρ) × the student's shock + sqrt(1 - ρ) × its own. The course is
failed if that is below the normal quantile of its probability of failing.
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp, ndtri
lazy from scipy.stats import qmc

from numerics.arrays import Floats, Indexes, Mask
from numerics.forecasting.intervals import COVERAGE

DRAW_COUNT = 512
MAX_CORRELATION = 0.9
MIN_FAILURES = 30
DEFAULT_CORRELATION = 0.5
"""Used with fewer than MIN_FAILURES failures, which cannot show how they go together."""
_QUADRATURE_NODE_COUNT = 20


def fit_failure_correlation(groups: Indexes, probabilities: Floats, failed: Mask) -> float:
    """Return the maximum-likelihood ρ. Rows with equal `groups` are one student's term."""
    _keys, indexes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if failed[sizes[indexes] > 1].sum() < MIN_FAILURES:
        return DEFAULT_CORRELATION
    summation = sparse.csr_array((np.ones(len(groups)), (indexes, np.arange(len(groups)))))
    shocks, weights = hermegauss(_QUADRATURE_NODE_COUNT)
    thresholds = ndtri(np.clip(probabilities, 1e-9, 1 - 1e-9))[:, None]
    signs = np.where(failed, 1, -1)[:, None]

    def compute_loss(correlation: float) -> float:
        scores = (thresholds - correlation**0.5 * shocks) / (1 - correlation) ** 0.5
        return -float(logsumexp(summation @ log_ndtr(signs * scores), axis=1, b=weights).sum())

    bounds = (0, MAX_CORRELATION)
    return float(minimize_scalar(compute_loss, bounds=bounds, options={"xatol": 0.005}).x)


def draw_latents(course_count: int, correlation: float) -> Floats:
    """Return standard normal draws of shape (course_count, DRAW_COUNT), correlated between rows.

    They are quasi-random and fixed, so that equal students get equal probabilities.
    """
    uniforms = qmc.Sobol(course_count + 1, rng=np.random.default_rng(0)).random(DRAW_COUNT).T
    normals = ndtri(np.clip(uniforms, 1e-9, 1 - 1e-9))
    return np.asarray(correlation**0.5 * normals[0] + (1 - correlation) ** 0.5 * normals[1:])


def simulate_marks(
    latents: Floats, predicted: Floats, low: Floats, high: Floats, fail_probability: Floats
) -> tuple[Floats, Mask]:
    """Return the mark for each of `latents`, and whether it fails. The arguments broadcast."""
    bound = ndtri((1 + COVERAGE) / 2)
    slopes = np.where(latents < 0, (predicted - low) / bound, (high - predicted) / bound)
    return predicted + slopes * latents, latents < ndtri(fail_probability)
