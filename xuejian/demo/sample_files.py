"""Writing the demo's input files, and importing them as `xuejian load` does."""

from pathlib import Path
from typing import Any

from django.conf import settings

from core import spreadsheets
from core.campus.models import User
from core.jobs.registry import run_jobs_in_foreground
from core.uploads import pipeline
from core.uploads.models import Upload
from xuejian.demo.sample_tables import SampleTable

LOADED_DIRECTORY, UNLOADED_DIRECTORY = "loaded", "to-try"


def get_sample_directory(name: str) -> Path:
    return Path(settings.DATA_DIR, name)


def import_sample_file(
    kind: str, name: str, table: SampleTable, *, owner: User | None = None, **options: Any
) -> None:
    """Write and import `table`. The upload then appears in the history of any `owner`."""
    upload = Upload(kind=kind, file_name=name, options=options)
    book = spreadsheets.load_book(write_sample_file(LOADED_DIRECTORY, name, table))
    with run_jobs_in_foreground():
        pipeline.commit_import(upload, pipeline.parse_upload(upload, book))
    Upload.objects.filter(pk=upload.pk).update(owner=owner)


def write_sample_file(directory_name: str, name: str, table: SampleTable) -> bytes:
    if name.endswith(".csv"):
        content = spreadsheets.write_csv(*table, bom=True)
    else:
        metadata = [("说明", "示例数据，人物均为虚构。All people and figures are made up.")]
        content = spreadsheets.write_xlsx(*table, title="数据", about=metadata, about_title="说明")
    get_sample_directory(directory_name).mkdir(mode=0o700, exist_ok=True)
    (get_sample_directory(directory_name) / name).write_bytes(content)
    return content
