"""Scores and grades as pure functions. They need no database, so `xuejian grade` uses them."""
