"""Forecasts: one class from files, one class into the database, and a whole term by workers."""

import sys
from collections.abc import Iterator

import numpy as np

from core.training.models import TrainedModel
from predictor.models import GradebookRow
from tools.benchmarks import workers
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import EARLIER_TERMS, TERM, to_csv
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.timing import Timing
from tools.benchmarks.university import EXAM, GRADEBOOK_ROWS, SyntheticUniversity

_CLASS_COLUMNS = ["课程代码", "教学班"]


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    yield from _time_single_class(context, past_classes=25 if context.is_large else 2)
    university = context.university
    assert _count_forecasts(context.forecast_site.site) == university.classes // 5 * GRADEBOOK_ROWS
    models = _count_models(context.forecast_site.site) - _count_models(context.demo)
    reused = {"a model for each course": models == university.courses}
    yield Timing(
        _describe_workload(university), context.forecast_site.seconds, other_targets=reused
    )
    if context.is_large:
        yield _time_second_worker(context)


def _time_second_worker(context: BenchmarkContext) -> Timing:
    site, two_workers = context.loaded_site.copy(), context.forecast_site
    single_worker_seconds = workers.time_queue_drain(site, count=1)
    assert _count_forecasts(site) == _count_forecasts(two_workers.site)
    label = _describe_workload(context.university)
    return Timing(
        label, two_workers.seconds, "one worker", single_worker_seconds, 1.7, note="on SQLite"
    )


def _describe_workload(university: SyntheticUniversity) -> str:
    return (
        f"Two workers forecast {university.classes // 5:,} classes of {university.courses} courses"
    )


def _time_single_class(context: BenchmarkContext, past_classes: int) -> Iterator[Timing]:
    site, size = context.create_migrated_installation(), GRADEBOOK_ROWS
    gradebooks = context.university.build_gradebooks(past_classes + 1, finished=True)
    gradebooks = gradebooks.drop(columns=_CLASS_COLUMNS).assign(
        学号=[f"S{n:05}" for n in gradebooks.index]
    )
    past, current = site.directory / "past.csv", site.directory / "current.csv"
    past.write_bytes(to_csv(gradebooks[size:]))
    current.write_bytes(to_csv(gradebooks[:size].drop(columns=EXAM)))

    our_result = site.run_command("predict", current, "--history", past)
    script = [sys.executable, "-m", "tools.benchmarks.scripts.predict", str(current), str(past)]
    peer_result, exam = site.time_process(script), gradebooks[EXAM][:size]
    residuals = [
        [float(row["predicted"]) for row in result.rows] - exam
        for result in (our_result, peer_result)
    ]
    errors = np.sqrt(np.square(residuals).mean(axis=1))
    assert errors[0] < exam.std()
    students, note = f"{past_classes * size:,} past students", "RMSE {:.2f}, against {:.2f}"
    peer = "a scikit-learn script", peer_result.seconds
    yield Timing(f"`predict`, {students}", our_result.seconds, *peer, 1, note=note.format(*errors))

    site.run_command("load", "gradebook", past, "--term", EARLIER_TERMS[0], "--course", "K")
    loaded = site.run_command("load", "gradebook", current, "--term", TERM, "--course", "K")
    assert _count_forecasts(site) == size
    yield Timing(f"`load gradebook`, {students}", loaded.seconds)


def _count_forecasts(site: BenchmarkInstallation) -> int:
    with site.use_database():
        entries = GradebookRow.objects.filter(student__number__startswith="S")
        return entries.exclude(predicted=None).count()


def _count_models(site: BenchmarkInstallation) -> int:
    with site.use_database():
        return TrainedModel.objects.filter(source="marks").count()
