"""Parsers for ratings, schemes, judgment matrices, supervisors' grades and mark pairs."""
