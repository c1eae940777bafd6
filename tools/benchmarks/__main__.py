"""`python -m tools.benchmarks`: time the suites, and print a Markdown table for each."""

import argparse
import os
import secrets
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

import django

from tools.benchmarks import report
lazy from tools.benchmarks import forecast_accuracy, network_accuracy, transcript_accuracy
lazy from tools.benchmarks.context import LARGE, SMALL, BenchmarkContext

SUITES = (
    *("scoring", "forecasting", "pages", "concurrency", "editing", "actions"),
    *("loading", "startup", "networks", "mail", "exports", "backup", "surveys"),
    *("api", "transcripts", "comments"),
)
ACCURACY = "accuracy"


def main() -> None:
    options = _parse_options()
    with tempfile.TemporaryDirectory(prefix="xuejian-benchmarks-") as directory:
        _isolate_environment(Path(directory))
        if options.suites == [ACCURACY]:
            _print_accuracy()
        elif failed := _print_timings(options, Path(directory)):
            sys.exit(f"These suites failed: {', '.join(failed)}")


def _print_timings(options: argparse.Namespace, directory: Path) -> list[str]:
    """Print each suite's table, and return the names of suites that raised."""
    sizes = [SMALL] if options.small else [SMALL, LARGE]
    contexts, failed = [BenchmarkContext(size, options.seed, directory) for size in sizes], []
    print(report.describe_environment(options.seed))
    for name in options.suites:
        suite = import_module(f"tools.benchmarks.suites.{name.replace('-', '_')}")
        print(f"\n### {name.replace('-', ' ').capitalize()}\n")
        try:
            for line in report.format_table(
                row for context in contexts for row in suite.run_suite(context)
            ):
                print(line, flush=True)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    return failed


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", default=list(SUITES), metavar="SUITE",
        help=f"any of {', '.join(SUITES)} (default: all); or {ACCURACY} alone",
    )  # fmt: skip
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    options = parser.parse_args()
    if options.suites != [ACCURACY] and (unknown := set(options.suites) - set(SUITES)):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    return options


def _isolate_environment(directory: Path) -> None:
    """Isolate this process and its children from any real installation, even one in `.env`."""
    real_settings = ("DATABASE_URL", "REDIS_URL", "EMAIL_URL", "DEFAULT_FROM_EMAIL", "SITE_URL")
    os.environ |= dict.fromkeys(real_settings, "") | {
        "DJANGO_SETTINGS_MODULE": "xuejian.settings",
        "XUEJIAN_DATA_DIR": str(directory / "harness"),
        "SECRET_KEY": secrets.token_urlsafe(50),  # shared, so that served sites accept our sessions
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONDONTWRITEBYTECODE": "",  # an installed copy does not compile itself at every start
        "LC_ALL": "C.UTF-8",
    }
    django.setup()


def _print_accuracy() -> None:
    for lines in (
        forecast_accuracy.report_accuracy(),
        [""],
        transcript_accuracy.report_accuracy(),
        [""],
        network_accuracy.report_accuracy(0),
    ):
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
