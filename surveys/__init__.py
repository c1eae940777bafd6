"""Collecting students' ratings online, anonymously."""
