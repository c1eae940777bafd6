"""Exports, the quality report and printed reports, at one size and at ten times that."""

import io
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import docx
from django.urls import reverse
from python_calamine import CalamineWorkbook

from core.campus.models import Role, RoleGrant, User
from core.jobs.registry import run_jobs_in_foreground
from grading.models import Result
from tools.benchmarks import data_loading
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.timing import Timing

_SCALE_FACTOR = 10
_REPORT_LABEL, _MAX_REPORT_SECONDS = "`export report`", 10
_TOLERANCE = 1.2  # the expected variation between two measurements
_MIN_MEGABYTES = 1.0  # less is hidden by the allocator's free memory


class ExportCost(NamedTuple):
    rows: int
    seconds: float
    megabytes: float


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    baseline, tenfold = (
        _measure_costs(context, context.university.teachers * n) for n in (1, _SCALE_FACTOR)
    )
    report = baseline[_REPORT_LABEL]
    yield Timing(
        f"{_REPORT_LABEL}, {report.rows:,} teachers",
        report.seconds,
        target_seconds=_MAX_REPORT_SECONDS,
    )
    for label, large in tenfold.items():
        small = baseline[label]
        max_ratio = _TOLERANCE * large.rows / small.rows
        yield Timing(
            f"{label}, {large.rows:,} teachers",
            large.seconds,
            f"{small.rows:,} teachers",
            small.seconds,
            other_targets={
                "time in proportion": large.seconds <= max_ratio * small.seconds,
                "memory in proportion": large.megabytes <= max_ratio * small.megabytes,
            },
            note=f"{large.megabytes:.3g} MB, against {small.megabytes:.3g}",
        )


def _measure_costs(context: BenchmarkContext, teachers: int) -> dict[str, ExportCost]:
    university = replace(context.university, teachers=teachers, classes=teachers, class_size=6)
    site = context.create_installation()
    with site.use_database():
        with run_jobs_in_foreground():
            data_loading.load_table("staff", university.build_staff_table())
            data_loading.load_table("ratings", university.build_ratings_table())
        clerk = User.objects.create(username="clerk")
        RoleGrant.objects.create(user=clerk, role=Role.OFFICE)
        result = Result.objects.select_related("version").earliest("pk")
        results, printout = (
            reverse(f"grading:{name}", args=[result.version.round_id])
            for name in ("results", "printout")
        )
        workbook, *downloading = _fetch(site, f"{results}?download=xlsx")
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_index(0)
        assert sheet.height == teachers + 1
        reports, *printing = _fetch(site, f"{printout}?college={result.college_id}")
        report_count = Result.objects.filter(college=result.college_id).count()
        assert reports.count(b"<article") == report_count
    exported = site.run_command("export", "results", "--term", data_loading.TERM)
    assert len(exported.rows) == teachers
    path = site.directory / "report.docx"
    report = site.run_command("export", "report", "--term", data_loading.TERM, "-o", path)
    assert (
        sum(int(cell.text) for cell in docx.Document(str(path)).tables[0].rows[1].cells[1:])
        == teachers
    )
    return {
        _REPORT_LABEL: ExportCost(teachers, report.seconds, report.megabytes),
        "`export results`": ExportCost(teachers, exported.seconds, exported.megabytes),
        "Download all results": ExportCost(teachers, *downloading),
        "Print a college's reports": ExportCost(report_count, *printing),
    }


def _fetch(site: BenchmarkInstallation, url: str) -> tuple[bytes, float, float]:
    """Fetch `url` in a new process, so that earlier work does not affect its memory."""
    body = site.directory / "body"
    script = [sys.executable, "-m", "tools.benchmarks.scripts.fetch", "clerk", url, str(body)]
    seconds, megabytes = map(float, site.time_process(script).output.split())
    return body.read_bytes(), seconds, max(megabytes, _MIN_MEGABYTES)
