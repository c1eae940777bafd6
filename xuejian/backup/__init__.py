"""Backups: one file that any later release can restore into SQLite or PostgreSQL."""
