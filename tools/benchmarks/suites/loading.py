"""From a ratings workbook to stored results, beside polars only reading it."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

lazy import polars

from core.campus.models import Student, TeachingClass, User
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM
from tools.benchmarks.installation import ProcessResult
from tools.benchmarks.timing import Timing, format_duration, measure_seconds
from tools.benchmarks.university import SyntheticUniversity
from tools.benchmarks.workbooks import write_workbook

_POLARS_SCRIPT = "import sys, polars; polars.read_excel(sys.argv[1])"
_PAIR_COUNT = 11  # on a shared host, one pair's ratio varies by a quarter
_MAX_POLARS_MULTIPLE = 1.6
_MAX_GROWTH = 6
_MAX_MEGABYTES = 2048


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    whole = context.university
    part = replace(whole, classes=whole.classes // 5, teachers=whole.teachers // 5)
    path = write_workbook(context.directory / "ratings.xlsx", part.build_ratings_table())
    peer_site = context.create_installation()
    peer_command = [sys.executable, "-c", _POLARS_SCRIPT, str(path)]
    pairs = [
        (*_load_ratings(context, part, path), peer_site.time_process(peer_command).seconds)
        for _ in range(_PAIR_COUNT)
    ]
    pairs.sort(key=lambda pair: pair[2] / pair[0].seconds)
    loaded, results, peer_seconds = pairs[_PAIR_COUNT // 2]
    peer = "a script that calls `polars.read_excel`", peer_seconds
    call_seconds = measure_seconds(lambda: polars.read_excel(path), repeats=2)
    label = f"`load ratings`, {part.response_count:,} × 16"
    yield Timing(
        label,
        loaded.seconds,
        *peer,
        context.get_target(1 / _MAX_POLARS_MULTIPLE),
        note=f"{loaded.megabytes:.0f} MB; the call alone takes {format_duration(call_seconds)}",
    )

    graded = context.create_installation().run_command("grade", path)
    assert graded.rows == results
    yield Timing(f"`grade`, {part.response_count:,} × 16", graded.seconds, *peer)

    large, _ = _load_ratings(context, whole, write_workbook(path, whole.build_ratings_table()))
    targets = {
        f"{_MAX_GROWTH} times a fifth's": large.seconds <= _MAX_GROWTH * loaded.seconds,
        f"{_MAX_MEGABYTES} MB": large.megabytes <= _MAX_MEGABYTES,
    }
    note = f"{large.seconds / loaded.seconds:.1f} times a fifth's; {large.megabytes:.0f} MB"
    label = f"`load ratings`, {whole.response_count:,} × 16"
    yield Timing(label, large.seconds, other_targets=context.get_target(targets) or {}, note=note)
    yield from _time_roster_files(context)


def _time_roster_files(context: BenchmarkContext) -> Iterator[Timing]:
    site, university = context.create_migrated_installation(), context.university
    for kind, table, model, options in (
        ("staff", university.build_staff_table(), User, []),
        ("students", university.build_student_table(), Student, []),
        ("classes", university.build_class_table(), TeachingClass, ["--term", TERM]),
    ):
        path = write_workbook(context.directory / f"{kind}.xlsx", table.reset_index(drop=True))
        loaded = site.run_command("load", kind, path, *options)
        with site.use_database():
            assert model.objects.count() >= len(table)
        yield Timing(f"`load {kind}`, {len(table):,} rows", loaded.seconds)


def _load_ratings(
    context: BenchmarkContext, university: SyntheticUniversity, path: Path
) -> tuple[ProcessResult, list[dict[str, str]]]:
    """Load into an empty database, so that the time includes creating every teacher."""
    site = context.create_migrated_installation()
    loaded = site.run_command("load", "ratings", path, "--term", TERM)
    results = site.run_command("export", "results", "--term", TERM).rows
    assert len(results) == university.teachers
    assert sum(int(row["responses"]) for row in results) == university.response_count
    return loaded, results
