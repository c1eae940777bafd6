"""Flagging comments and tagging their topics, by word lists and patterns."""
