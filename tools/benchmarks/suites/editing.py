"""A ratings upload, its undo and matrix editing, through pages with real workers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from django.test import Client
from django.urls import reverse

from core.campus.models import Role
from core.uploads.models import Upload, UploadStatus
from evaluation.calculation import tree
from evaluation.forms.matrices import get_cell_name
from evaluation.parsers.schemes import Indicator
from evaluation.services import schemes
from grading.models import ResultVersion
from tools.benchmarks import page_actions, workers
from tools.benchmarks.client import create_client, get_form_values
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.data_loading import TERM, get_demo_user
from tools.benchmarks.timing import Timing, time_call
from tools.benchmarks.workbooks import write_workbook


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    university = replace(
        context.university, classes=context.university.classes // 5, seed=context.seed + 1
    )
    path = write_workbook(context.directory / "corrected.xlsx", university.build_ratings_table())
    with workers.run_idle_workers(context.forecast_site.site.copy()):
        office = create_client(get_demo_user(Role.OFFICE))
        yield from _time_upload_and_undo(office, path, f"{university.response_count:,} responses")
        yield _time_matrix_keystroke(office, items=15 if context.is_large else 3)


def _time_upload_and_undo(office: Client, path: Path, workload: str) -> Iterator[Timing]:
    """Confirming and undoing are timed until the term is rescored."""
    draft = ResultVersion.objects.filter(round__term__code=TERM).values_list("digest", flat=True)
    before = draft.get()
    with path.open("rb") as file:
        yield from page_actions.time_upload(
            office, "ratings", workload, {"term": TERM, "file": file}
        )
    assert draft.get() != before
    undo = reverse("uploads:undo", args=[Upload.objects.latest("pk").pk])
    yield page_actions.time_post(
        office, f"Undo {workload}", undo, {}, page_actions.has_upload_status(UploadStatus.UNDONE)
    )
    assert draft.get() == before


def _time_matrix_keystroke(office: Client, items: int) -> Timing:
    """Each item is nine times every later one, which makes the editor look for hints."""
    scheme = schemes.create_scheme(
        tree.build_tree([Indicator(f"{n}", (f"指标{n}",), 1) for n in range(items)])
    )
    url = reverse("evaluation:scheme-matrix", args=[scheme.pk])
    cells = {get_cell_name(*cell): "9" for cell in combinations(range(items), 2)}
    data = get_form_values(office, url) | cells
    responses = [
        time_call(lambda: office.post(url, data, headers={"HX-Request": "true"})) for _ in range(3)
    ]
    assert all(b"data-sets" in response.content for response, _ in responses)
    seconds = min(seconds for _, seconds in responses)
    return Timing(
        f"A keystroke in an inconsistent matrix of {items} items", seconds, target_seconds=0.1
    )
