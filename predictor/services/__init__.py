"""Transactions that write: forecasts, alerts, corrections and cases."""
