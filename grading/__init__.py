"""Grading rules, results, publication, appeals and reports."""
