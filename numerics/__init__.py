"""Weights, scores, networks and forecasts. This package does not use Django."""

# Importing scikit-learn takes a second, so the estimators load on first use.
lazy from numerics.networks.estimators import AlgebraicRegressor, BPRegressor, PSOBPRegressor

__all__ = ["AlgebraicRegressor", "BPRegressor", "PSOBPRegressor"]
