"""Indicator schemes, judgment matrices, rounds and the ratings given in them."""
