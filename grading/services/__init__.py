"""Transactions that change rules, decisions, results, comments and appeals."""
