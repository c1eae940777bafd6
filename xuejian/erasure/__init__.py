"""Erasing personal data: expired terms, one student on request, and old sign-in records."""
