"""The start-up time of commands and of the demo."""

import json
import time
from collections.abc import Iterator
from operator import attrgetter

import numpy as np
import pandas as pd

from grading.models import Result
from predictor.models import GradebookRow
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.installation import BenchmarkInstallation, ProcessResult
from tools.benchmarks.timing import Timing


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    site, items = context.create_installation(), 15 if context.is_large else 3
    weights = np.random.default_rng(context.seed).uniform(1, 9, items)
    names, path = [f"指标{index}" for index in range(items)], site.directory / "matrix.csv"
    pd.DataFrame(np.divide.outer(weights, weights), names, names).to_csv(path)
    result = _run_best_of_three(site, "weights", path)
    actual = list(json.loads(result.output)["weights"].values())
    assert np.allclose(actual, weights / weights.sum(), atol=0.005)
    yield Timing(f"`weights`, {items} items", result.seconds, target_seconds=1)
    if not context.is_large:
        yield from _time_commands_without_input(site)


def _time_commands_without_input(site: BenchmarkInstallation) -> Iterator[Timing]:
    help_result = _run_best_of_three(site, "--help")
    assert "weights" in help_result.output
    yield Timing("`--help`", help_result.seconds, target_seconds=1)
    yield Timing("`outbox`, which first makes the database", site.run_command("outbox").seconds)
    yield Timing("`outbox` again", _run_best_of_three(site, "outbox").seconds)
    start = time.perf_counter()
    with site.run_demo_server():
        seconds = time.perf_counter() - start
    with site.use_database():
        assert Result.objects.exists()
        assert GradebookRow.objects.exclude(predicted=None).exists()
    yield Timing("`serve --demo`, until it is full", seconds, target_seconds=20)


def _run_best_of_three(site: BenchmarkInstallation, *arguments: object) -> ProcessResult:
    return min((site.run_command(*arguments) for _ in range(3)), key=attrgetter("seconds"))
