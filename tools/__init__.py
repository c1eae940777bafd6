"""Benchmarks and the fault drill. They are for developers, and are not in the wheel."""
