"""Times Xuejian beside its peers. Run `python -m tools.benchmarks`."""
