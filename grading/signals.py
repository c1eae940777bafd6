"""Signals by which services request jobs without importing the tasks that call them."""

from django.dispatch import Signal

rule_proposed = Signal()
"""The proposed rule of `round_` needs a preview."""

results_published = Signal()
"""`user` published the `ResultVersion` `version`, of a term's round or of a year.

It is sent for corrections too, inside the publishing transaction.
"""
