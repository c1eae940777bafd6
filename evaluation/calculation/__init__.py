"""Indicator trees, AHP weights and rating arrays. Nothing here imports Django."""
