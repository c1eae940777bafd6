"""Each suite's `run_suite(context)` yields timings, and asserts the result of the timed work."""
