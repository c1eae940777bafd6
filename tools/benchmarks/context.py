"""The benchmark inputs of one size, built once and shared between suites."""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from core.outbox.models import MessengerSettings
from tools.benchmarks import data_loading, workers
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.university import SyntheticUniversity

SMALL, LARGE = 1, 100
"""Sizes, in hundredths of a large university."""


class TimedInstallation(NamedTuple):
    site: BenchmarkInstallation
    seconds: float


@dataclass
class BenchmarkContext:
    size: int
    seed: int
    directory: Path

    @property
    def is_large(self) -> bool:
        return self.size == LARGE

    def get_target[T](self, target: T) -> T | None:
        """Return `target` for the large inputs, and None for the small ones."""
        return target if self.is_large else None

    def create_installation(self, **settings: str) -> BenchmarkInstallation:
        return BenchmarkInstallation(self.directory, **settings)

    def create_migrated_installation(self) -> BenchmarkInstallation:
        """Return an empty installation whose migrations have run, so that they are not timed."""
        site = self.create_installation()
        with site.use_database():
            return site

    @property
    def university(self) -> SyntheticUniversity:
        teachers, students, classes = (self.size * n for n in (30, 400, 100))
        courses = 300 if self.is_large else 10
        return SyntheticUniversity(
            teachers, students, classes, courses, class_size=100, seed=self.seed
        )

    @property
    def demo(self) -> BenchmarkInstallation:
        return _create_demo(self.directory)

    @cached_property
    def loaded_site(self) -> BenchmarkInstallation:
        """The demo with the university added. Its forecasts are queued but not yet computed."""
        site = self.demo.copy()
        with site.use_database():
            MessengerSettings.objects.update(is_enabled=False)  # the demo's have no secret
            data_loading.load_university(self.university)
        return site

    @cached_property
    def forecast_site(self) -> TimedInstallation:
        """`loaded_site` after two workers have computed the forecasts, with the time taken."""
        site = self.loaded_site.copy()
        return TimedInstallation(site, workers.time_queue_drain(site, count=2))


@cache
def _create_demo(directory: Path) -> BenchmarkInstallation:
    with (site := BenchmarkInstallation(directory)).run_demo_server(), site.use_database():
        workers.wait_until_idle()
    return site.copy()
