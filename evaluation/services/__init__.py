"""Transactions that write schemes, rounds and observations."""
