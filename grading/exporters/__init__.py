"""Workbooks and command-line tables of results."""
