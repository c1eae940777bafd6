"""Backing up a whole university, and restoring it."""

from collections.abc import Iterator

from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM
from tools.benchmarks.timing import Timing


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    site, empty, path = (
        context.forecast_site.site,
        context.create_installation(),
        context.directory / "backup.zip",
    )
    saved, restored = site.run_command("backup", path), empty.run_command("restore", path)
    before, after = (
        item.run_command("export", "results", "--term", TERM) for item in (site, empty)
    )
    assert before.rows == after.rows
    workload = f"five terms of {context.university.response_count:,} responses"
    sizes = [item.stat().st_size / 2**20 for item in (path, site.database)]
    note = "a file of {:.0f} MB, from a database of {:.0f} MB".format(*sizes)
    yield Timing(f"`backup`, {workload}", saved.seconds, note=note)
    yield Timing(f"`restore`, {workload}", restored.seconds, note=f"{restored.megabytes:.0f} MB")
