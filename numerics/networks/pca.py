"""Improved PCA: components of indicators that are divided by their means, not standardised."""

import numpy as np

from numerics.arrays import Floats


def compute_loadings(inputs: Floats, variance: float) -> Floats:
    """Return a column of loadings for each of the fewest components that keep `variance`.

    Dividing by the mean removes an indicator's unit and keeps its relative variance, so one on
    which teachers differ widely gets more weight. The mean of absolute values is used, which is
    safe for a column centred on zero.
    """
    means = np.abs(inputs).mean(axis=0)
    means[means == 0] = 1
    relative = (inputs - inputs.mean(axis=0)) / means
    eigenvalues, eigenvectors = np.linalg.eigh(relative.T @ relative)
    eigenvalues, eigenvectors = eigenvalues[::-1], eigenvectors[:, ::-1]
    # The 1e-12 keeps rounding error from adding a component.
    component_count = 1 + np.searchsorted(
        eigenvalues.clip(0).cumsum(), variance * eigenvalues.sum() * (1 - 1e-12)
    )
    eigenvectors = eigenvectors[:, :component_count]
    # An eigenvector's sign is arbitrary and differs between LAPACK builds.
    signs = np.sign(eigenvectors[np.abs(eigenvectors).argmax(axis=0), np.arange(component_count)])
    loadings: Floats = eigenvectors * signs / means[:, None]
    return loadings
